#include "dozing.h"

static bool runs(const struct cron_job *job)
{
    return job && job->executions && job->executions->ended == FOREVER;
}

/* Whether a request has seen the latest event. */
static bool is_fresh(millis sent_at, const struct call *call, const struct moment *now)
{
    return true_time() - (now->time - sent_at) >= call->job->family->roused_at + ROUSING_TIME;
}

static millis limit_of_lease(const struct lease *lease, const struct call *call,
                             const struct moment *now)
{
    /* No renewal is under way yet, and a run's two leases can both be that fresh. */
    const bool is_sound = now->time - lease->confirmed_at < SECOND * 3 / 4 && !lease->is_lost;
    return is_sound && is_fresh(lease->confirmed_at, call, now)
               ? lease->confirmed_at + lease->terms->ttl / 2
               : 0;
}

static millis limit_of_wait(const struct wait *wait, const struct call *call,
                            const struct moment *now)
{
    const struct cron_job *job = call->job;
    const struct answer *answer = &wait->claim.answer;
    if ((wait->state != WAIT_SLEEPING && wait->state != WAIT_BLOCKING) || !wait->bids ||
        !is_fresh(wait->claim.round_began_at, call, now))
        return 0;
    const millis tick_end = now->time + wait->claim.lease->terms->tick.ends_at - now->wall;
    /* A caller that has not asked for an hour gives up a tick that is over. */
    millis limit = tick_end - WAKING_TIME > now->time ? tick_end : now->time + 55 * MINUTE;
    if (answer->verdict != VERDICT_YOUNG)
        limit = millis_min(limit, answer->verdict ? wait->until : wait->give_up_at);
    limit -= WAKING_TIME;
    if (!answer->verdict)
        return diary.outages && diary.outages->until > true_time() ? limit : 0;
    const bool waits_for_event =
        answer->verdict == VERDICT_BUSY || answer->verdict == VERDICT_STANDBY;
    if (answer->verdict == VERDICT_PAUSED && diary_is_surely_paused(job, true_time()))
        return limit;
    if (waits_for_event && (wait_unmet(wait) || runs(job) || runs(job->other_lock)))
        return limit;
    const millis retry_in = answer->details.retry_in;
    return millis_min(limit, wait->answered_at + (retry_in == ABSENT ? job->ttl / 4 : retry_in));
}

millis dozing_limit(const struct keeper *keeper, const struct call *call, const struct moment *now)
{
    const struct collection *collection = &keeper->collection;
    const bool collects =
        keeper->state == KEEPER_COLLECTING && collection->state == COLLECTION_TAKING;
    if (!collects && keeper->state != KEEPER_WORKING)
        return 0;
    millis limit =
        collects ? limit_of_wait(&collection->order[collection->held]->wait, call, now)
                 : keeper->supervisor.started_at + keeper->setup.applicant.settings->max_runtime;
    for (size_t i = 0; i < collection->held; i++)
        limit = millis_min(limit, limit_of_lease(&collection->order[i]->lease, call, now));
    return limit;
}
