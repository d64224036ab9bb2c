#include "run/starvation.h"

enum {
    /* Renewals are a second apart at most, so a sound lease costs no wake-up. */
    FIRST_SAMPLE = 1250,
    SAMPLE_INTERVAL = 250,
    /* Any busy machine has shorter delays, and a long outage would add them up. */
    JITTER = 20,
    /* A CPU quota adds this up in a few seconds. */
    NOTABLE_WAIT = 500,
    /* Among many busy processes, such short waits can be followed by one of eight seconds. */
    LEAD_FACTOR = 20,
};

void starvation_observe(struct starvation *starvation, const struct situation *situation,
                        millis ttl)
{
    const millis now = situation->now;
    if (starvation->deadline != situation->deadline)
        *starvation =
            (struct starvation){.deadline = situation->deadline, .sample_at = now + FIRST_SAMPLE};
    if (situation->deadline == FOREVER)
        starvation->sample_at = FOREVER;
    if (now < starvation->sample_at)
        return;
    const millis delay = now - starvation->sample_at;
    starvation->waited += delay > JITTER ? delay : 0;
    starvation->sample_at = now + SAMPLE_INTERVAL;
    if (starvation->waited < NOTABLE_WAIT)
        return;

    /* The renewal may have been held up with us, and its reply may take a quarter of the ttl. */
    const millis spare = situation->deadline - situation->grace - (now + ttl / 4);
    const millis wanted = LEAD_FACTOR * starvation->waited;
    const millis most = millis_min(ttl / 3, spare);
    starvation->term_lead = millis_max(starvation->term_lead, millis_min(wanted, most));
    /* More samples could change nothing, and would use CPU time that the killing needs. */
    if (wanted >= most)
        starvation->sample_at = FOREVER;
}
