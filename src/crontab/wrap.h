/* Writing the line that runs a job under redlock-run. */
#pragma once

#include "crontab/converter.h"
#include "crontab/line.h"

/* What the variables above a line mean for it. The strings are NULL where none is set. */
struct surroundings {
    const char *shell;
    const char *zone;  /* from TZ or CRON_TZ */
    bool has_bash_env; /* bash then reads a file, which may define any command as a function */
};

/* What goes between the binary and the job. */
struct locking {
    const char *const *words; /* options, and last the name */
    size_t count;
};

/* Sets `wrapped` to the command of `job` under the lock, with its input. Returns NULL, or else why
 * that cannot be done. The caller frees both. */
char *wrap_job(const struct converter *converter, const struct line *job,
               const struct surroundings *surroundings, struct locking locking, char **wrapped);

/* Whether the % that starts the job's input looks meant for the command, as in `date +%F`. */
bool wrap_suspects_percent(const struct line *job);
