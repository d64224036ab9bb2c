/* Where a node keeps its memory. run/state_dir.c keeps it in files, and the simulation has its own.
 * The memory is an extra, so no function here can fail. */
#pragma once

#include "base/clock.h"

#include <stdlib.h>

enum note_kind {
    NOTE_SERVER = 's',
    NOTE_JOB = 'j',
};

struct note {
    char *key;
    char *text;     /* NULL if there is no such note */
    int64_t rank;   /* a note never replaces one with a higher rank */
    millis expires; /* in Unix time */
};

struct notes {
    struct note *all;
    size_t count;
};

struct notebook {
    void *context;
    const char *place; /* for messages */
    /* What these two return is the caller's to free. */
    struct note (*read)(void *context, enum note_kind kind, const char *key);
    struct notes (*read_all)(void *context, enum note_kind kind);
    void (*write)(void *context, enum note_kind kind, const struct note *note);
};

static inline void note_free(struct note *note)
{
    free(note->key);
    free(note->text);
    *note = (struct note){0};
}
