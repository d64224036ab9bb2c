/* One line of a crontab, taken apart as Debian's cron does it. */
#pragma once

#include "schedule/schedule.h"

#include <stddef.h>

enum {
    /* Debian's cron ignores a whole crontab if one command, with its input, is longer. */
    MAX_COMMAND_BYTES = 998
};

enum line_kind {
    LINE_BLANK,
    LINE_COMMENT,
    LINE_DISABLED, /* a job that is commented out */
    LINE_VARIABLE,
    LINE_JOB,
    LINE_OTHER, /* a job for @reboot, or no crontab line */
};

/* The strings belong to the line, and are NULL where they do not apply. */
struct line {
    enum line_kind kind;
    char *variable;
    char *value; /* of the variable, without quotes */

    char *expression; /* the job's time fields, with one space between them */
    struct schedule schedule;
    char *user;
    size_t command_at;      /* where the command starts in the line */
    char *command;          /* as written, up to the first unescaped % */
    char *input;            /* as written, from that % on; or empty */
    bool has_stray_percent; /* that % is inside quotes or a substitution */
    size_t comment_at; /* where the blanks and the comment after the command start in the line */
    char *doubt;       /* why the job's fields may not be what they seem */
};

/* Returns NULL, or why `text` is no crontab line and how to mend it, which the caller frees. Either
 * way, `line` is to be freed. */
char *line_parse(const char *text, bool has_user_field, struct line *line);
void line_free(struct line *line);

/* What a shell gets of the job, as written. Only busybox can run a line with a stray %, and it
 * knows no input, so then that is included. The caller frees it. */
char *line_script(const struct line *job);

/* The length of a job's `text` up to its first unescaped %. */
size_t line_command_length(const char *text);

/* A command as Debian's cron hands it to the shell. The caller frees it. */
char *line_unescape(const char *command);
