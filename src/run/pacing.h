/* Whether a wait goes on after an answer, and when it bids next. It has one rule for each verdict.
 */
#pragma once

#include "run/wait.h"

struct pace {
    bool goes_on;
    millis bid_at;
    const char *wake_key; /* on which to block until then; NULL to sleep */
};

/* For the latest answer, which is no grant. It also moves the wait's `until` and `give_up_at`. */
struct pace pacing_decide(struct wait *wait, millis now);

/* When a busy lock, or a job of --after, is no longer waited for. */
millis pacing_end_of_waiting(const struct wait *wait);
