/* What the keeper does next. No I/O, and no clock but the one passed in. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

/* Why the job is being stopped. If several apply, the one lowest in this list counts. */
enum stop_reason {
    STOP_NONE,
    STOP_SIGNAL,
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
    bool command_runs;
    bool command_was_killed; /* it has ended, and by a signal */
    bool has_descendants;    /* COMMAND included */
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
    millis kill_at;      /* set once there is a reason */
    bool has_terminated; /* the whole tree has had its SIGTERM */
};

enum action {
    ACTION_WAIT,
    ACTION_TERMINATE, /* SIGTERM to the whole tree */
    ACTION_KILL,      /* SIGKILL to the whole tree */
    ACTION_RELEASE,
};

struct decision {
    enum action action;
    millis until; /* when to decide again, if nothing happens before */
};

struct decision policy_decide(struct plan *plan, const struct situation *situation);
