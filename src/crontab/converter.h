/* What converting a crontab needs from the world outside this folder. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>
#include <stddef.h>

/* What the options of a run have settled, so that the converter must add nothing for it. */
struct choices {
    bool has_tick;
    bool has_sharing; /* -s, -x or --limit */
    bool waits_for_all;
};

/* What a command line of redlock-run asks for. The caller frees the strings. */
struct invocation {
    char *name;     /* NULL unless it runs a command */
    char *schedule; /* or NULL */
    size_t name_at; /* the index of the name among the words */
    struct choices choices;
};

struct converter {
    const char *binary;      /* the absolute path of redlock-run */
    const char *user;        /* whose crontab it is; NULL if the lines have a user field */
    const char *system_zone; /* its likely name, for messages */
    const char *own_zone;    /* the TZ in the converter's environment, or NULL */
    millis now;

    /* Reads the options and the name that start `words`, which are the arguments of redlock-run.
     * Returns NULL, or a complaint that the caller frees. */
    char *(*read_invocation)(const char *const *words, size_t count, struct invocation *invocation);

    /* Whether `program` is known to be a script without a #! line, which each shell runs itself. */
    bool (*lacks_interpreter)(const char *program);
};
