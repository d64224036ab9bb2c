/* --revoke. */
#include "base/duration.h"
#include "inspect/catalog.h"
#include "lock/deadline.h"
#include "modes/modes.h"
#include "output/message.h"
#include "output/phrase.h"
#include "run/errands.h"

static bool seems_dead(const struct holder *holder)
{
    const millis ttl = holder->silent_for + holder->expires_in;
    return holder->silent_for > deadline_renewal_interval(ttl) * 3 / 2;
}

static void explain_delay(struct errand *errand)
{
    static bool has_explained;
    const struct reply *reply = quorum_deciding_reply(errand->lease->quorum);
    const struct holder *holder = &reply->revoke.holder;
    if (reply->verdict == VERDICT_BUSY && !has_explained && seems_dead(holder)) {
        message_notice("the holder on %s does not respond; waiting %s for its lease to expire",
                       phrase_or_dash(holder->origin.host), duration_show(holder->expires_in).text);
        has_explained = true;
    }
}

static int send_revoke(const struct settings *settings, struct revoke_request revoke)
{
    struct errand_run work;
    errands_init(&work, settings, &settings->terms,
                 (struct request){.operation = OPERATION_REVOKE, .revoke = revoke});
    work.errand.waits = true;
    work.observe = explain_delay;
    int status = 0;
    errands_run(&work, &status);
    errands_free(&work);
    return status;
}

static int revoke_holders(const struct settings *settings, const struct holders *holders)
{
    message_notice("revoking: %s", phrase_holders(holders->all, (int64_t)holders->count).text);
    struct revoke_request revoke = {.digest = holders->all[0].digest};
    for (size_t i = 0; i < holders->count; i++)
        revoke.up_to_fence = millis_max(revoke.up_to_fence, holders->all[i].run.fence);
    return send_revoke(settings, revoke);
}

/* Between two attempts at a tick, nobody holds the lock. */
static int end_retries(const struct settings *settings, const struct record *last)
{
    const int status = send_revoke(
        settings, (struct revoke_request){.up_to_fence = millis_max(last->run.fence, 0)});
    if (!status)
        message_notice("not held; a tick that has failed will not be retried");
    return status;
}

int mode_revoke(const struct settings *settings)
{
    struct catalog catalog = catalog_one(settings, (struct inspect_request){.run_count = 1});
    const struct record *last = view_last_run(catalog.views);
    int status = 0;
    if (catalog.views->holders.count)
        status = revoke_holders(settings, &catalog.views->holders);
    else if (catalog.views->has_ticks && last && last->run.outcome != OUTCOME_SUCCEEDED)
        status = end_retries(settings, last);
    else
        message_notice("not held, so there is nothing to revoke");
    catalog_free(&catalog);
    return status;
}
