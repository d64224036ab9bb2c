/* Whether a job with ticks has been running as it should. No I/O, and no clock but the one passed
 * in. */
#pragma once

#include "inspect/view.h"

/* The first that applies counts. */
enum health_state {
    HEALTH_NONE, /* the lock has no ticks */
    HEALTH_UNREADABLE,
    HEALTH_PAUSED,
    HEALTH_CONFLICT,
    HEALTH_MISSED,
    HEALTH_SKIPPED,
    HEALTH_OVERRUNNING,
    HEALTH_FAILED,
    HEALTH_OK,
    HEALTH_STATE_COUNT,
};

struct health {
    enum health_state state;
    millis next_due; /* the first that no node has come for, so perhaps past; or ABSENT */
    millis due_in;   /* the same, from now */

    /* The cause, where the state has one. These point into the view. */
    const struct holder *holder; /* that is overrunning, or has not started a skipped tick */
    const struct record *failure;
};

/* HEALTH_NONE has none. */
extern const char *const health_names[HEALTH_STATE_COUNT];

/* `now` is Unix time, and `grace` is how late a run may start. A wait for --after is excused only
 * if views_link() has found the other jobs. See zone_enter() about threads. */
struct health health_of(const struct view *view, millis now, millis grace);

bool health_is_trouble(enum health_state state);
