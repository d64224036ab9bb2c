/* Starts a simulated process from a command line, which the real settings_load() reads. */
#pragma once

#include "../process.h"
#include "diary.h"

struct command_line {
    char text[400];
    size_t length;
    char *words[40];
    int count;
};

/* Adds one word. The line starts out zeroed. */
void command_add(struct command_line *line, const char *format, ...) PRINTF_LIKE(2);

/* Adds an option with a duration, unless that is 0. */
void command_add_duration(struct command_line *line, const char *option, millis duration);

/* Adds the options, the name and the command of a call. */
void command_add_call(struct command_line *line, const struct call *call);

/* The line must last as long as the process. `zone` is its TZ, or NULL for any. */
struct node_process *command_start(struct command_line *line, size_t node, const char *zone,
                                   const struct behaviour *behaviour, void *context);

void command_free(struct node_process *process);
