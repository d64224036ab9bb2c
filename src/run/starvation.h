/* Notices that the keeper is short of CPU time while Redis is silent. Its next wait may then
 * outlast the whole grace, so the job must be stopped while we still can. No I/O, and no clock. */
#pragma once

#include "run/policy.h"

/* It starts out zeroed. */
struct starvation {
    millis deadline;  /* as of the last step; a renewal moves it */
    millis waited;    /* for the CPU since then, by the samples */
    millis sample_at; /* the keeper must ask for a step by then; its lateness is the sample */
    millis term_lead; /* for the situation */
};

/* Call this in each step. */
void starvation_observe(struct starvation *starvation, const struct situation *situation,
                        millis ttl);
