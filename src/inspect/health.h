/* Whether a job with ticks has been running as it should. No I/O, and no clock but the one passed
 * in. */
#pragma once

#include "inspect/view.h"

/* The first that applies counts. */
enum health_state {
    HEALTH_NONE, /* the lock has no ticks */
    HEALTH_UNREADABLE,
    HEALTH_PAUSED,
    HEALTH_MISSED,
    HEALTH_SKIPPED,
    HEALTH_FAILED,
    HEALTH_OK,
    HEALTH_STATE_COUNT,
};

struct health {
    enum health_state state;
    millis next_due; /* the first due time that nothing accounts for, so perhaps past; or ABSENT */
    millis due_in;   /* the same, from now */
};

/* HEALTH_NONE has none. */
extern const char *const health_names[HEALTH_STATE_COUNT];

/* `now` is Unix time, and `grace` is how late a run may start. See zone_enter() about threads. */
struct health health_of(const struct view *view, millis now, millis grace);

bool health_is_trouble(enum health_state state);

/* The latest run to end that counts for health, or NULL. */
const struct record *health_last_run(const struct view *view);
