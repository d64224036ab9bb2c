/* Which of a lock's runs and holders count for health. No I/O. */
#pragma once

#include "inspect/view.h"

/* A run, be it running or on record, and how long ago it started. */
struct start {
    const struct run *run; /* NULL if there is none; then the age is FOREVER */
    millis age;
};

/* Whether the holder runs this job now. */
bool runs_is_running(const struct holder *holder);

/* Whether the holder has been granted a tick, but is not known to have started it. */
bool runs_is_pending(const struct holder *holder);

struct start runs_latest_start(const struct view *view);

/* NULL if no run has ended. */
const struct record *runs_last_to_end(const struct view *view);

/* False for NULL. */
bool runs_has_failed(const struct record *record);

/* How long the longest success took, or ABSENT. Only known if a holder is over LEAST_OVERRUN. */
millis runs_longest_success(const struct view *view);
