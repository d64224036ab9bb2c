/* --revoke. */
#include "base/duration.h"
#include "inspect/catalog.h"
#include "lock/deadline.h"
#include "modes/modes.h"
#include "output/message.h"
#include "output/phrase.h"
#include "run/driver.h"

#include <sysexits.h>

static bool seems_dead(const struct holder *holder)
{
    const millis ttl = holder->silent_for + holder->expires_in;
    return holder->silent_for > deadline_renewal_interval(ttl) * 3 / 2;
}

static void explain_delay(struct change *change)
{
    const struct reply *reply = change_reply(change);
    const struct holder *holder = &reply->revoke.holder;
    if (reply->verdict == VERDICT_BUSY && !change->has_explained_delay && seems_dead(holder)) {
        message_notice("the holder on %s does not respond; waiting %s for its lease to expire",
                       phrase_or_dash(holder->origin.host), duration_show(holder->expires_in).text);
        change->has_explained_delay = true;
    }
}

static bool plan(struct change *change)
{
    const struct view *view = change->view;
    const struct holders *holders = &view->holders;
    const struct record *last = view_last_run(view);
    struct revoke_request revoke = {0};
    if (view->is_unreadable) {
        change->status = catalog_tell_unreadable(view);
        return false;
    }
    if (holders->count && holders->all->is_no_string) {
        message_error(
            "not revoked: the key is not a string, so it is no lock; check --prefix and the name");
        change->status = EX_USAGE;
        return false;
    }
    if (holders->count) {
        message_notice("revoking: %s", phrase_holders(holders->all, (int64_t)holders->count).text);
        revoke.digest = holders->all[0].digest;
        for (size_t i = 0; i < holders->count; i++)
            revoke.up_to_fence = millis_max(revoke.up_to_fence, holders->all[i].run.fence);
    } else if (view->has_ticks && last && last->run.outcome != OUTCOME_SUCCEEDED) {
        /* Nobody holds the lock between two attempts at a tick, but the retries can be ended. */
        revoke.up_to_fence = millis_max(last->run.fence, 0);
    } else {
        message_notice("not held, so there is nothing to revoke");
        return false;
    }
    change->errand.request = (struct request){.operation = OPERATION_REVOKE, .revoke = revoke};
    change->errand.waits = true;
    return true;
}

static void conclude(struct change *change)
{
    const struct holders *holders = &change->view->holders;
    bool has_idle_hold = false;
    for (size_t i = 0; i < holders->count; i++)
        has_idle_hold |= holders->all[i].kind == HELD_BY_ACQUIRE && holders->all[i].steps <= 0;
    if (change->errand.state != ERRAND_NEW && !holders->count)
        message_notice("not held; a tick that has failed will not be retried");
    else if (has_idle_hold)
        message_notice("freed the lock, but stopped nothing: it was held by --acquire, and no step "
                       "was running --within it");
}

const struct change_kind revocation = {.looks_first = true,
                                       .look.run_count = 1,
                                       .plan = plan,
                                       .watch = explain_delay,
                                       .conclude = conclude};

int mode_revoke(const struct settings *settings)
{
    return driver_change(&revocation, settings, NULL).status;
}
