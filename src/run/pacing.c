#include "run/pacing.h"

enum {
    /* A waiter must bid again before it loses its place, with time for two requests. */
    LONGEST_SLEEP = PLACE_LIFE - 800,
    SHORTEST_SLEEP = LONGEST_SLEEP - 300,
    FIRST_BACKOFF = 25,
};

static const struct pace stop = {.goes_on = false};

static struct pace sleep_until(millis bid_at)
{
    return (struct pace){.goes_on = true, .bid_at = bid_at};
}

static millis after_backoff(struct wait *wait, millis now)
{
    return now + claim_backoff(&wait->claim, FIRST_BACKOFF, wait->bids);
}

/* The place in the queue has been running out since the bid, however late the reply came. */
static millis in_time_for_place(struct wait *wait, millis now)
{
    struct claim *claim = &wait->claim;
    return millis_max(claim->round_began_at + claim_jitter(claim, SHORTEST_SLEEP, LONGEST_SLEEP),
                      now);
}

/* When the answer may change without anybody waking us. */
static millis when_answer_expires(const struct wait *wait, millis now)
{
    const millis retry_in = wait->claim.answer.details.retry_in;
    return retry_in == ABSENT ? FOREVER : now + retry_in + 1;
}

millis pacing_end_of_waiting(const struct wait *wait)
{
    return wait->claim.lease->asked_at +
           (wait_unmet(wait) ? wait->limits.after : wait->limits.wait);
}

static millis end_of_standby(const struct wait *wait)
{
    return wait->claim.lease->asked_at + wait->limits.standby;
}

static void stay_until(struct wait *wait, millis until, millis now)
{
    const struct claim *claim = &wait->claim;
    /* The last bid may be as slow as this one, for example while a replica is awaited. */
    const millis last_bid = millis_min(now - claim->round_began_at + SECOND, wait->limits.outage);
    wait->until = until;
    wait->give_up_at = millis_max(millis_max(until, now) + last_bid,
                                  claim->lease->asked_at + wait->limits.patience);
}

/* Blocks on the key where the servers can wake us, and otherwise polls. */
static struct pace await_change(struct wait *wait, const char *wake_key, millis until, millis now)
{
    stay_until(wait, until, now);
    const bool can_be_woken = wake_key && wait->claim.lease->client->rules->has_queue;
    const millis usual = can_be_woken ? in_time_for_place(wait, now) : after_backoff(wait, now);
    return (struct pace){true, millis_min(millis_min(usual, until), when_answer_expires(wait, now)),
                         can_be_woken ? wake_key : NULL};
}

static struct pace outwait_outage(struct wait *wait, millis now)
{
    const bool may_pass = wait->claim.answer.failure.kind == FAULT_TRANSIENT;
    return may_pass && now < wait->give_up_at ? sleep_until(after_backoff(wait, now)) : stop;
}

static struct pace outwait_youth(struct wait *wait, millis now)
{
    struct answer *answer = &wait->claim.answer;
    const struct lease *lease = wait->claim.lease;
    const millis youth = millis_max(lease->terms->least_age_with_past, answer->details.retry_in);
    const millis until = millis_max(wait->until, lease->asked_at + wait->limits.patience);
    if (!wait->young_until)
        wait->young_until = now + 2 * (youth + 2 * SECOND);
    answer->failure = failure_of(FAILURE_RESTARTING);
    wait->give_up_at = millis_max(until, now + answer->details.retry_in + wait->limits.outage);
    if (now >= millis_max(wait->young_until, until))
        return stop;
    return sleep_until(millis_min(in_time_for_place(wait, now), when_answer_expires(wait, now)));
}

/* This sleep may go beyond our limits, and the bid after it still gets its full time. */
static struct pace let_others_ask(struct wait *wait, millis now)
{
    const millis bid_at = now + wait->claim.answer.details.retry_in;
    wait->has_yielded = true;
    wait->give_up_at = millis_max(wait->give_up_at, bid_at + wait->limits.outage);
    return sleep_until(bid_at);
}

static struct pace wait_in_line(struct wait *wait, millis now)
{
    const struct claim *claim = &wait->claim;
    const millis first_notice_at = claim->lease->asked_at + FIRST_NOTICE;
    if (claim->request.is_last)
        return stop;
    struct pace pace =
        await_change(wait, claim->request.wake_key, pacing_end_of_waiting(wait), now);
    if (now < first_notice_at)
        pace.bid_at = millis_min(pace.bid_at, first_notice_at);
    return pace;
}

static struct pace wait_while_busy(struct wait *wait, millis now)
{
    wait->claim.request.was_waiting = true;
    return wait_in_line(wait, now);
}

/* A run with a tick leaves a paused lock at once. The exception is a call that was there before the
 * pause: its due run is not skipped, and no other call may come for it. */
static struct pace wait_while_paused(struct wait *wait, millis now)
{
    struct claim *claim = &wait->claim;
    const struct tick *tick = &claim->lease->terms->tick;
    if (!tick->period && !wait->limits.skips_if_paused)
        return wait_in_line(wait, now);
    const millis paused_for = claim->answer.details.holder.run.duration;
    /* No pause is named if another call has found that the tick was due in one. */
    if (paused_for == ABSENT)
        return stop;
    claim->request.came_before_pause |= claim->round_began_at - paused_for > claim->lease->asked_at;
    const millis limit = wait->prerequisites ? wait->limits.after : wait->limits.wait;
    const millis until = millis_max(claim->lease->asked_at + limit, end_of_standby(wait));
    return tick->schedule && claim->request.came_before_pause && now < until
               ? await_change(wait, NULL, until, now)
               : stop;
}

static struct pace stand_by(struct wait *wait, millis now)
{
    return await_change(wait, wait->standby_key, end_of_standby(wait), now);
}

/* The tick is lost. A further look only fetches a memento, and is not worth an outage. */
static struct pace look_again(struct wait *wait, millis now)
{
    claim_free(&wait->claim);
    wait->loss = wait->claim.answer.details;
    wait->has_lost_tick = true;
    wait->give_up_at = now;
    return wait->loss.retry_in == ABSENT ? stop : sleep_until(now + wait->loss.retry_in);
}

struct pace pacing_decide(struct wait *wait, millis now)
{
    /* Any other verdict is final. */
    static struct pace (*const rules[])(struct wait *, millis) = {
        [VERDICT_NONE] = outwait_outage,      [VERDICT_YOUNG] = outwait_youth,
        [VERDICT_YIELDING] = let_others_ask,  [VERDICT_BUSY] = wait_while_busy,
        [VERDICT_PAUSED] = wait_while_paused, [VERDICT_STANDBY] = stand_by,
        [VERDICT_ALREADY_RAN] = look_again,
    };
    const enum verdict verdict = wait->claim.answer.verdict;
    assert(verdict != VERDICT_YES);
    wait->claim.request.came_before_pause |=
        verdict == VERDICT_BUSY || verdict == VERDICT_YOUNG || verdict == VERDICT_YIELDING;
    return verdict < COUNT(rules) && rules[verdict] ? rules[verdict](wait, now) : stop;
}
