/* What the keeper does next. No I/O, and no clock but the one passed in. */
#pragma once

#include "job/control.h"

#include <stdbool.h>

/* Why the job is being stopped. If several apply, the one lowest in this list counts. */
enum stop_reason {
    STOP_NONE,
    STOP_LEFTOVERS, /* COMMAND has failed, and left work behind */
    STOP_REQUESTED, /* the caller has signalled the job to end */
    STOP_SIGNAL,    /* some other signal has killed COMMAND */
    STOP_ORPHANED,
    STOP_TIMEOUT,
    STOP_LOST,
    STOP_REVOKED,
};

struct situation {
    millis now;
    millis deadline;
    millis runtime_ends;
    millis kill_after;
    millis term_lead; /* how much earlier than its grace demands to give the lease up */
    millis kill_lead; /* how long before the deadline the killing must start */
    millis grace;     /* instead of kill_after, when the lease is lost */

    bool waits_for_all; /* the job lasts until every descendant has ended */
    bool counts_down;   /* kill_after also applies to a stop that the caller has requested */
    bool command_runs;
    bool command_was_killed; /* it has ended, and by a signal */
    bool has_descendants;    /* COMMAND included */
    bool has_attached;       /* this and the next two are as in struct job_state */
    bool was_terminated;
    bool was_interrupted;
    bool is_orphaned;
    bool is_lost;
    bool is_revoked;
    bool is_taken; /* somebody else has the lock already */
};

/* What the policy remembers from one decision to the next. It starts out zeroed. */
struct plan {
    enum stop_reason reason;
    millis terminate_at; /* this and the next are set once there is a reason */
    millis kill_at;      /* FOREVER if the job may take its time */
    bool has_passed_on;  /* the caller's request has gone to what COMMAND left */
    bool has_terminated; /* we have sent a SIGTERM of our own */
};

enum action {
    ACTION_WAIT,
    ACTION_TERMINATE,
    ACTION_KILL,
    ACTION_RELEASE,
};

struct decision {
    enum action action;
    millis until;     /* when to decide again, if nothing happens before */
    enum reach reach; /* of SIGTERM or SIGKILL */
};

struct decision policy_decide(struct plan *plan, const struct situation *situation);
