/* Forking COMMAND. It waits at a gate, so that all safeguards can be in place before it runs. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

struct spawn {
    pid_t pid;
    pid_t group; /* 0 if it stays in the caller's, which has a terminal */
    int gate;
};

/* job_start() describes the arguments. `exec_error` is in shared memory. False with errno. */
bool spawn_at_gate(struct spawn *spawn, char *const *argv, char *const *variables,
                   _Atomic int *exec_error);

/* COMMAND either runs, or exits at the gate. */
void spawn_end_wait(const struct spawn *spawn, bool may_run);
