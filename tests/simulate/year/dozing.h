/* Skips quiet time. A holder renews every second, and a waiter asks about as often, which would be
 * nearly all of a year's work. So a process that only repeats itself gets no turn for a while, as
 * on a busy machine. It wakes well before any of its own limits, and whenever something is about to
 * happen to its family of jobs. */
#pragma once

#include "diary.h"
#include "run/keeper.h"

enum {
    /* Only a request that is sent this long after an event is sure to see all of it. */
    ROUSING_TIME = 200,
    /* How long before an event a call is roused. */
    WAKING_TIME = 1500,
};

/* Until when, on its own clock, the keeper's next step can be put off. */
millis dozing_limit(const struct keeper *keeper, const struct call *call, const struct moment *now);
