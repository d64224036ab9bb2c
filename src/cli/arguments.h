/* The command line. */
#pragma once

#include "cli/values.h"

struct arguments {
    enum mode mode;
    const char *name;         /* the lock's, or a glob; NULL for a mode that takes none */
    const char *file;         /* for MODE_CRONTAB; "-" is stdin */
    char **command;           /* for MODE_RUN */
    const char *shell_string; /* that of -c, or NULL */
    char *shell_command[5];
};

/* Puts the options in `values`, and wipes secrets and COMMAND's arguments from `argv`. Exits after
 * --help, --version or a mistake. */
void arguments_parse(struct arguments *arguments, struct values *values, int argc, char **argv);

/* Reads somebody else's command line, and never exits. Only if it would run a command, this sets
 * `name`, and `command` to the words after it. Returns NULL, or a complaint that the caller frees.
 */
char *arguments_inspect(struct arguments *arguments, struct values *values, int argc, char **argv);

/* Exits with EX_USAGE, unless `complaint` is NULL. */
void arguments_refuse(const char *complaint);
