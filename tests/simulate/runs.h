/* Starts the real keeper, for a run or an --acquire, and tells the checker what it does. */
#pragma once

#include "checker.h"

struct order {
    size_t node;
    size_t locks[MOST_LOCKS]; /* NAME, and then those of --lock */
    size_t lock_count;
    struct terms terms;
    millis wait;
    millis standby;
    millis retries_since;    /* as in struct applicant */
    struct tick_story *tick; /* or NULL */
    struct tenure *hold;     /* for a step; or NULL */
    millis job_length;
    bool job_fails;
    millis time_to_stop; /* after SIGTERM */
    /* If it is set, this is an --acquire, and it is called with the token. */
    void (*hand_over)(size_t node, struct tenure *tenure, const char *token);
};

void runs_start(const struct order *order);
