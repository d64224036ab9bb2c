#include "run/wait.h"

#include <stdlib.h>

enum {
    /* A waiter must bid again before it loses its place, with time for two requests. */
    LONGEST_SLEEP = PLACE_LIFE - 800,
    SHORTEST_SLEEP = LONGEST_SLEEP - 300,
    /* Redis ends a BLPOP up to 100 ms late. Waiting for that is cheaper than a new connection. */
    BLOCKING_SLACK = 150,
    GIVING_BACK = 500,
};

const char *wait_unmet(const struct wait *wait)
{
    return wait->prerequisites ? wait->prerequisites->unmet : NULL;
}

static void begin(struct wait *wait, const struct moment *now)
{
    struct lease *lease = wait->claim.lease;
    const struct terms *terms = lease->terms;
    lease->asked_at = lease->asked_at ? lease->asked_at : now->time;
    wait->state = WAIT_SLEEPING;
    wait->answered_at = wait->bid_at = millis_max(now->time, lease->asked_at + wait->limits.delay);
    wait->until = lease->asked_at + wait->limits.patience;
    wait->give_up_at = millis_max(wait->until, wait->bid_at + wait->limits.outage);
    if (wait->limits.wait && lease->client->rules->has_queue) {
        char *suffix = xformat("%s%s", lease->nonces.id, terms->is_shared ? SHARED_SUFFIX : "");
        lease->wake_key = keys_companion(terms->prefix, lease->keys.lock, KEY_WAKE, suffix);
        free(suffix);
    }
    if (wait->limits.standby) {
        char *suffix = xformat("%s:%s", lease->tick_field, terms->name);
        wait->standby_key = keys_companion(terms->prefix, lease->keys.lock, KEY_WAKE, suffix);
        free(suffix);
    }
}

static void leave(struct wait *wait, millis timeout, const struct moment *now)
{
    struct lease *lease = wait->claim.lease;
    if (wait->state != WAIT_GRANTED)
        lease->run->waited = now->time - lease->asked_at;
    /* Only a last bid tells Redis by itself that the tick is given up. */
    lease->gives_up_tick =
        wait->state == WAIT_GRANTED ||
        (wait->claim.answer.verdict == VERDICT_BUSY && wait->state != WAIT_BIDDING);
    lease->gives_up_tick &= !wait->will_start_over;
    const bool is_listed =
        wait->state == WAIT_SLEEPING || wait->state == WAIT_BLOCKING || wait->state == WAIT_LOOKING;
    const bool has_traces =
        (is_listed && wait->claim.answer.verdict) || claim_left_traces(&wait->claim);
    const bool hears_all = lease->client->rules->must_hear_all(&wait->claim);
    wait->state = has_traces || hears_all ? WAIT_LEAVING : WAIT_REFUSED;
    if (wait->state == WAIT_LEAVING)
        lease_abandon(lease, now->time + timeout, hears_all, now);
    lease->run->fence = lease->run->slot = lease->run->attempt = ABSENT;
}

static void fail(struct wait *wait, struct failure failure, const struct moment *now)
{
    wait->claim.answer.verdict = VERDICT_NONE;
    wait->claim.answer.failure = failure;
    leave(wait, wait->limits.last_request, now);
}

static millis limit_of_waiting(const struct wait *wait)
{
    return wait_unmet(wait) ? wait->limits.after : wait->limits.wait;
}

static void bid(struct wait *wait, const struct moment *now)
{
    const struct wait_limits *limits = &wait->limits;
    struct claim *claim = &wait->claim;
    const struct lease *lease = claim->lease;
    const struct tick *tick = &lease->terms->tick;
    if (tick->period && now->time - wait->answered_at > HOUR && now->wall >= tick->ends_at) {
        fail(wait, failure_of(FAILURE_TICK_MAY_BE_FORGOTTEN), now);
        return;
    }
    struct acquire_request *request = &claim->request;
    const millis standby_left = lease->asked_at + limits->standby - now->time;
    request->after = wait_unmet(wait);
    request->wake_key = request->after ? NULL : lease->wake_key;
    request->is_last = now->time >= lease->asked_at + limit_of_waiting(wait);
    request->standby_key = standby_left > 0 ? wait->standby_key : NULL;
    request->only_looks = wait->has_lost_tick;
    request->tick_yield = limits->yield && !wait->has_yielded ? limits->yield : ABSENT;
    /* In a short tick, the attempts must still fit. */
    request->retry_yield = millis_max(millis_min(LONGEST_YIELD, standby_left / 4), 0);
    /* We may have been suspended past our time, which is no fault of Redis's. */
    if (now->time >= wait->give_up_at)
        wait->give_up_at = now->time + millis_min(SECOND, limits->outage);
    wait->state = WAIT_BIDDING;
    wait->bids++;
    claim_bid(claim, millis_min(wait->give_up_at, now->time + limits->outage), now);
}

static bool outwaits_restart(struct wait *wait, millis now)
{
    struct answer *answer = &wait->claim.answer;
    if (!wait->young_until)
        wait->young_until = now + 2 * (millis_max(wait->claim.lease->terms->least_age_with_past,
                                                  answer->details.retry_in) +
                                       2 * SECOND);
    answer->failure = failure_of(FAILURE_RESTARTING);
    wait->give_up_at =
        millis_max(wait->until, now + answer->details.retry_in + wait->limits.outage);
    return now < millis_max(wait->young_until, wait->until);
}

/* Whether to sleep and bid again. */
static bool goes_on(struct wait *wait, millis now)
{
    const struct wait_limits *limits = &wait->limits;
    struct claim *claim = &wait->claim;
    const enum verdict verdict = claim->answer.verdict;
    if (!verdict)
        return claim->answer.failure.kind == FAULT_TRANSIENT && now < wait->give_up_at;
    wait->answered_at = now;
    if (verdict == VERDICT_YOUNG)
        return outwaits_restart(wait, now);
    if (verdict == VERDICT_ALREADY_RAN) {
        claim_free(claim);
        wait->loss = claim->answer.details;
        wait->has_lost_tick = true;
        wait->give_up_at = now;
        return claim->answer.details.retry_in != ABSENT;
    }

    const bool stands_by = verdict == VERDICT_STANDBY;
    wait->has_yielded |= verdict == VERDICT_YIELDING;
    wait->until = claim->lease->asked_at + (stands_by ? limits->standby : limit_of_waiting(wait));
    /* The last bid may be as slow as this one, for example while a replica is awaited. */
    const millis last_bid = now - claim->round_began_at + SECOND;
    wait->give_up_at =
        millis_max(millis_max(wait->until, now) + millis_min(last_bid, limits->outage),
                   claim->lease->asked_at + limits->patience);
    claim->request.was_waiting |= verdict == VERDICT_BUSY;
    /* A pause skips a tick at once, but any other run may wait for its end. */
    const bool may_wait =
        verdict == VERDICT_BUSY || (verdict == VERDICT_PAUSED &&
                                    !claim->lease->terms->tick.period && !limits->skips_if_paused);
    return stands_by || verdict == VERDICT_YIELDING || (may_wait && !claim->request.is_last);
}

static struct request compose_sleep(void *context, size_t server, const struct moment *now)
{
    (void)server;
    const struct wait *wait = context;
    const bool stands_by = wait->claim.answer.verdict == VERDICT_STANDBY;
    return (struct request){.operation = OPERATION_SLEEP,
                            .sleep = {stands_by ? wait->standby_key : wait->claim.lease->wake_key,
                                      millis_max(wait->bid_at - now->time, 1)}};
}

static void begin_sleep(struct wait *wait, const struct moment *now)
{
    struct claim *claim = &wait->claim;
    const enum verdict verdict = claim->answer.verdict;
    const millis retry_in = claim->answer.details.retry_in;
    const millis first_notice_at = claim->lease->asked_at + FIRST_NOTICE;
    /* These say how long to wait, and that may go beyond our limits. */
    const bool is_told_to_wait =
        verdict == VERDICT_YOUNG || verdict == VERDICT_YIELDING || verdict == VERDICT_ALREADY_RAN;
    const bool can_be_woken = claim->lease->client->rules->has_queue &&
                              verdict_is_obstacle(verdict) && !is_told_to_wait &&
                              (verdict == VERDICT_STANDBY || claim->request.wake_key);
    /* The place in the queue has been running out since the bid, however late the reply came. */
    const millis elapsed = now->time - claim->round_began_at;
    millis span = can_be_woken || verdict == VERDICT_YOUNG
                      ? millis_max(claim_jitter(claim, SHORTEST_SLEEP, LONGEST_SLEEP) - elapsed, 0)
                      : claim_backoff(claim, 25, wait->bids);
    if (retry_in != ABSENT)
        span =
            is_told_to_wait && verdict != VERDICT_YOUNG ? retry_in : millis_min(span, retry_in + 1);
    wait->bid_at =
        millis_min(now->time + span, is_told_to_wait || !verdict ? FOREVER : wait->until);
    if ((verdict == VERDICT_BUSY || verdict == VERDICT_PAUSED) && now->time < first_notice_at)
        wait->bid_at = millis_min(wait->bid_at, first_notice_at);

    wait->has_news = true;
    wait->state = can_be_woken ? WAIT_BLOCKING : WAIT_SLEEPING;
    if (can_be_woken)
        client_ask(claim->lease->client,
                   &(struct question){.compose = compose_sleep, .context = wait}, now);
}

static void on_answer(struct wait *wait, const struct moment *now)
{
    if (wait->has_lost_tick) {
        /* A further look changes nothing about the first answer, even if it fails. */
        wait->loss.retry_in = wait->claim.answer.verdict == VERDICT_ALREADY_RAN
                                  ? wait->claim.answer.details.retry_in
                                  : ABSENT;
        claim_free(&wait->claim);
        wait->claim.answer = (struct answer){VERDICT_ALREADY_RAN, .details = wait->loss};
    }
    const enum verdict verdict = wait->claim.answer.verdict;
    if (verdict == VERDICT_YES) {
        wait->state = WAIT_GRANTED;
        wait->claim.lease->run->started = now->wall;
    } else if (goes_on(wait, now->time)) {
        begin_sleep(wait, now);
    } else {
        leave(wait, verdict ? GIVING_BACK : wait->limits.last_request, now);
    }
}

static void stop_blocking(struct wait *wait, const struct moment *now)
{
    struct client *client = wait->claim.lease->client;
    /* Where blocking fails but bidding works, we still must not spin. */
    const enum fault_kind fault = client->servers[0].fault.kind;
    const millis pause = fault >= FAULT_PERMANENT                   ? SECOND
                         : fault || client->servers[0].was_rerouted ? SECOND / 4
                                                                    : 0;
    wait->bid_at = millis_min(wait->bid_at, now->time + pause);
    wait->state = WAIT_SLEEPING;
    client_cancel(client);
}

/* Others may have known a young server for longer than we have. */
static bool has_news_of_age(struct wait *wait)
{
    struct client *client = wait->claim.lease->client;
    const bool has_news = client->has_shared_sighting;
    client->has_shared_sighting = false;
    return has_news && wait->claim.answer.verdict == VERDICT_YOUNG;
}

bool wait_step(struct wait *wait, struct moment *now)
{
    struct client *client = wait->claim.lease->client;
    if (wait->state == WAIT_SLEEPING)
        lease_step_repair(wait->claim.lease, now);
    for (;;) {
        switch (wait->state) {
        case WAIT_NEW:
            begin(wait, now);
            break;
        case WAIT_LOOKING:
            if (!prerequisites_step(wait->prerequisites, now))
                return false;
            if (wait->prerequisites->failure.reason)
                fail(wait, wait->prerequisites->failure, now);
            else
                bid(wait, now);
            break;
        case WAIT_BIDDING:
            if (!claim_step(&wait->claim, now))
                return false;
            on_answer(wait, now);
            break;
        case WAIT_BLOCKING:
            if (client->servers[0].unanswered &&
                !moment_reached(now, wait->bid_at + BLOCKING_SLACK))
                return false;
            stop_blocking(wait, now);
            break;
        case WAIT_SLEEPING:
            if (!has_news_of_age(wait) && !moment_reached(now, wait->bid_at))
                return false;
            if (wait->prerequisites && !wait->has_lost_tick)
                wait->state = WAIT_LOOKING;
            else
                bid(wait, now);
            break;
        case WAIT_LEAVING:
            if (!client_step(client, now))
                return false;
            wait->is_unclean = client->result != RESULT_WON;
            wait->state = WAIT_REFUSED;
            break;
        case WAIT_GRANTED:
        case WAIT_REFUSED:
            return true;
        }
    }
}

void wait_call_off(struct wait *wait, bool will_start_over, const struct moment *now)
{
    wait->will_start_over = will_start_over;
    if (wait->state == WAIT_BLOCKING)
        client_cancel(wait->claim.lease->client);
    if (wait->state == WAIT_NEW)
        wait->state = WAIT_REFUSED;
    else if (wait->state != WAIT_LEAVING && wait->state != WAIT_REFUSED)
        leave(wait, GIVING_BACK, now);
}

void wait_start_over(struct wait *wait)
{
    assert(wait->state == WAIT_REFUSED);
    wait_free(wait);
    *wait = (struct wait){.limits = wait->limits,
                          .prerequisites = wait->prerequisites,
                          .has_yielded = true,
                          .claim.lease = wait->claim.lease};
    lease_start_over(wait->claim.lease);
}

void wait_free(struct wait *wait)
{
    claim_free(&wait->claim);
    free(wait->standby_key);
}
