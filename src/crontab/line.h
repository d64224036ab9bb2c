/* One line of a crontab, taken apart as Debian's cron does it. */
#pragma once

#include "schedule/schedule.h"

#include <stddef.h>

enum {
    /* Debian's cron ignores a whole crontab if one command, with its input, is longer. */
    MAX_COMMAND_BYTES = 998
};

enum line_kind {
    LINE_OTHER,     /* blank, a comment, or a job for @reboot */
    LINE_DIRECTIVE, /* a comment that starts with "redlock-run:" */
    LINE_VARIABLE,
    LINE_JOB,
};

/* The strings belong to the line, and are NULL where they do not apply. */
struct line {
    enum line_kind kind;
    char *variable;
    char *value; /* of the variable, without quotes; or what follows "redlock-run:" */

    char *expression; /* the job's time fields, with one space between them */
    struct schedule schedule;
    char *user;
    size_t command_at; /* where the command starts in the line */
    char *command;     /* as written, up to the first unescaped % */
    char *input;       /* as written, from that % on; or empty */
};

/* Returns NULL, or why `text` is no crontab line and how to mend it, which the caller frees. Either
 * way, `line` is to be freed. */
char *line_parse(const char *text, bool has_user_field, struct line *line);
void line_free(struct line *line);

/* The command as Debian's cron hands it to the shell. The caller frees it. */
char *line_shell_text(const struct line *line);
