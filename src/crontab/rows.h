/* The lines of a crontab, each with what the lines above mean for it. */
#pragma once

#include "crontab/audit.h"
#include "crontab/directive.h"
#include "crontab/wrap.h"
#include "crontab/zones.h"

struct row {
    size_t number; /* counted from 1 */
    char *text;    /* as it will come out */
    struct line line;
    struct directive directive; /* which this line is, or ends with */

    /* For a job. The pointers are NULL where there is none. */
    struct row *steering; /* the row whose directive steers it, which may be itself */
    const struct directive *defaults;
    struct shell shell;
    struct zones zones;
    bool is_held_back; /* by a comment that has an error */
    bool is_converted;

    char *error;
    char **notes;
    size_t note_count;
};

struct rows {
    struct row *items;
    size_t count;
};

struct rows rows_read(const struct converter *converter, struct calendar *calendar,
                      const char *input, size_t size);
void rows_free(struct rows *rows);

/* These two take over `text`, which may be NULL. A row keeps only its first error. */
void row_fail(struct row *row, char *text);
void row_note(struct row *row, char *text);

/* DIRECTIVE_OFF, DIRECTIVE_LOCK or DIRECTIVE_NONE. */
enum directive_kind row_steered_by(const struct row *job);
