/* The memory that the front and the keeper share. It holds no pointers. */
#pragma once

#include "base/clock.h"
#include "job/linux.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/wait.h>

/* The wait() status of a process that exited with `code`, or that the signal `number` ended. */
#define EXITED(code) ((code) << 8)
#define SIGNALED(number) (number)

enum stage {
    STAGE_ACQUIRING,
    STAGE_RUNNING,
    STAGE_LAPSING,   /* the lease is running out; the process that set this sends SIGTERM */
    STAGE_RELEASING, /* nothing of the job is left to watch */
    STAGE_DONE,      /* the keeper has printed its messages and written the report */
};

struct shared_state {
    _Atomic int stage;
    _Atomic millis deadline;  /* by which the job must be dead */
    _Atomic millis kill_lead; /* how much earlier to start killing, on a machine that is slow */
    _Atomic int status;       /* as from wait(): how the front is to end */
    _Atomic int exec_error;

    _Atomic millis keeper_seen_at; /* when the keeper last attended to the job */
    _Atomic bool wants_flush;      /* the keeper waits for the front to pass on pending signals */
    _Atomic bool was_signalled;    /* we have told a living process of the job to end */
    _Atomic bool was_refused;      /* we were not permitted to signal one */
    _Atomic bool has_started_hook;

    _Atomic int ending_signal; /* the first SIGTERM, SIGINT or SIGQUIT that the front took, or 0 */

    pid_t front;
    pid_t session;       /* the caller's */
    _Atomic pid_t group; /* that was made for COMMAND, or 0 if it stays in the caller's */
    struct kill_switch kill_switch; /* aimed at that group, or else at COMMAND */
    max_align_t notes[];            /* whatever else the two need to share */
};

/* It stays shared across fork(). NULL with errno. */
struct shared_state *shared_new(size_t size_of_notes);

/* Prepares for another keeper, once the last has ended. It keeps the notes and `ending_signal`.
 * False with errno. */
bool shared_reset(struct shared_state *shared);

/* False if the other process has moved on from `from` first. */
bool shared_advance(struct shared_state *shared, enum stage from, enum stage to);

/* Has the front look at the shared state again. For the keeper to call. */
void shared_wake_front(const struct shared_state *shared);
