/* What users do in a world. */
#pragma once

#include "world.h"

void workload_begin(void);

enum bait {
    BAIT_TICK,
    BAIT_ACQUIRE,
    BAIT_PAUSE,
    BAIT_MIN_HOLD,
    BAIT_LONG_JOB,
    BAIT_SEQUENCE,
    BAIT_COUNT,
};

/* For an ambush: does one thing that servers must remember, and then holds all new work back.
 * Returns the node that does it, or does it first. */
size_t workload_lay_bait(enum bait bait);

enum deed {
    DEED_RUN,
    DEED_ACQUIRE, /* for a minute */
    DEED_SHORTEN, /* that hold, to a second */
    DEED_FORGET,
    DEED_HIGH_SEQUENCE,
    DEED_LOW_SEQUENCE,
    DEED_LONG_JOB,
    DEED_NEW_TICK,
    DEED_SAME_TICK,
    DEED_LONG_STEP, /* under the hold of DEED_ACQUIRE */
    DEED_RELEASE,
    DEED_REVOKE,
    DEED_NOTHING,
};

/* For an ambush of several acts: does just this, and holds all other work back. */
void workload_do(enum deed deed);

/* Starts one run, on another node, that the bait should keep out. */
void workload_challenge(void);

void workload_go_on(void);
