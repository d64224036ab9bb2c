/* The process that the caller knows. It passes signals on to the keeper, and stops the job if the
 * keeper does not. It touches neither the network nor stderr, so nothing can hold it up. */
#pragma once

#include "job/alarm.h"
#include "job/shared.h"
#include "job/tree.h"

struct front {
    struct shared_state *shared;
    struct tree tree;
    struct alarm alarm;
    millis grace;     /* from SIGTERM to SIGKILL */
    millis killed_at; /* when it first sent SIGKILL, or 0 */
    bool has_children;
};

/* Returns as fork() does; the child is the keeper. Children that we have already, as after
 * `helper & exec redlock-run ...`, are no part of the job. Once a keeper and its job have ended,
 * this can be called again, after shared_reset(). */
pid_t front_fork(struct front *front, struct shared_state *shared, millis grace);

/* Returns true when the keeper has ended, and the job too unless the keeper saw it end. Returns
 * false if the keeper is dead and part of the job survives SIGKILL. */
bool front_watch(struct front *front);

/* After that false: returns when the survivors have ended. */
void front_await_survivors(struct front *front);

/* Ends this process as a wait() `status` says. */
_Noreturn void front_exit(int status);
