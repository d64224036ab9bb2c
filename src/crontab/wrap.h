/* Writing the line that runs a job under redlock-run. */
#pragma once

#include "crontab/converter.h"
#include "crontab/line.h"

/* The shell that the variables above a line have chosen. */
struct shell {
    const char *path;  /* NULL for cron's default */
    bool has_bash_env; /* bash then reads a file, which may define any command as a function */
};

/* The parts of a converted command. */
struct wrapping {
    const char *guard;        /* stays in front, as it is */
    const char *const *words; /* options, and last the name */
    size_t count;
    const char *job; /* as written in the crontab, with its comment and input */
};

/* Whether the shell has the grammar of sh. */
bool wrap_is_bourne(const struct shell *shell);

/* Sets `wrapped` to the command that runs the job under the lock. Returns NULL, or else why that
 * cannot be done. The caller frees both. */
char *wrap_job(const struct converter *converter, const struct shell *shell,
               const struct wrapping *wrapping, char **wrapped);

/* Whether the % that starts the job's input looks meant for the command, as in `date +%F`. */
bool wrap_suspects_percent(const struct line *job);
