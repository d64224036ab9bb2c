#include "run/refusal.h"

#include "output/message.h"
#include "output/remedy.h"

#include <sysexits.h>

/* Stands for the status of -E. */
#define CONFLICT (-1)

static struct refusal of_verdict(const struct lock *lock, const struct settings *settings)
{
    static const struct refusal refusals[] = {
        [VERDICT_SKEWED] = {OUTCOME_UNAVAILABLE, EX_UNAVAILABLE},
        [VERDICT_BUSY] = {OUTCOME_BUSY, CONFLICT},
        [VERDICT_SKIPPED] = {OUTCOME_BUSY, CONFLICT},
        [VERDICT_PAUSED] = {OUTCOME_PAUSED, CONFLICT},
        [VERDICT_ALREADY_RAN] = {OUTCOME_ALREADY_RAN, CONFLICT},
        [VERDICT_SUPERSEDED] = {OUTCOME_SUPERSEDED, CONFLICT},
        [VERDICT_OTHER_LIMIT] = {OUTCOME_NOT_STARTED, EX_USAGE},
        [VERDICT_NESTED] = {OUTCOME_NOT_STARTED, EX_USAGE},
    };
    const struct answer *answer = lock_answer(lock);
    if (answer->verdict == VERDICT_NO && lock->terms.is_step)
        return (struct refusal){OUTCOME_LOST, EXIT_LOST};
    if (answer->verdict >= COUNT(refusals) || !refusals[answer->verdict].outcome) {
        const int code = remedy_report(&answer->failure);
        return (struct refusal){code == EX_NOPERM ? OUTCOME_DENIED : OUTCOME_UNAVAILABLE, code};
    }
    struct refusal refusal = refusals[answer->verdict];
    if (refusal.exit_code == CONFLICT)
        refusal.exit_code = answer->details.has_failed_for_good ? settings->failed_tick_status
                                                                : settings->conflict_status;
    return refusal;
}

struct refusal refusal_report(const struct collection *collection, const struct progress *progress)
{
    const struct lock *lost = collection->lost;
    assert(lost || collection->refused);
    if (lost) {
        message_error("not run: the lock %s was %s during the wait for another", lost->terms.name,
                      lost->lease.is_revoked ? "revoked" : "lost");
        return (struct refusal){lost->lease.is_revoked ? OUTCOME_REVOKED : OUTCOME_LOST, EXIT_LOST};
    }
    message_set_subject(collection->refused->terms.name);
    progress_tell_refusal(progress, collection->refused);
    const struct refusal refusal = of_verdict(collection->refused, progress->settings);
    message_set_subject(collection->locks->terms.name);
    return refusal;
}
