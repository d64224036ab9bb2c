#include "run/wait.h"

#include "run/pacing.h"

#include <stdlib.h>

enum {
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
    wait->bid_at = millis_max(now->time, lease->asked_at + wait->limits.delay);
    wait->answered_at = wait->answered_at ? wait->answered_at : wait->bid_at;
    wait->until = lease->asked_at + wait->limits.patience;
    wait->give_up_at = millis_max(wait->until, wait->bid_at + wait->limits.outage);
    if (wait->main_run && wait->main_run->attempt > 1)
        wait->limits.wait = millis_max(wait->limits.wait, wait->limits.wait_for_retry);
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

static void note_failure(struct wait *wait, struct failure failure)
{
    wait->claim.answer.verdict = VERDICT_NONE;
    wait->claim.answer.failure = failure;
}

static void bid(struct wait *wait, const struct moment *now)
{
    const struct wait_limits *limits = &wait->limits;
    struct claim *claim = &wait->claim;
    const struct lease *lease = claim->lease;
    const struct tick *tick = &lease->terms->tick;
    if (tick->period && now->time - wait->answered_at > HOUR && now->wall >= tick->ends_at) {
        note_failure(wait, failure_of(FAILURE_TICK_MAY_BE_FORGOTTEN));
        leave(wait, limits->last_request, now);
        return;
    }
    struct acquire_request *request = &claim->request;
    const millis standby_left = lease->asked_at + limits->standby - now->time;
    request->after = wait_unmet(wait);
    request->wake_key = request->after ? NULL : lease->wake_key;
    request->is_last = now->time >= pacing_end_of_waiting(wait);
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

static struct request compose_sleep(void *context, size_t server, const struct moment *now)
{
    (void)server;
    const struct wait *wait = context;
    return (struct request){.operation = OPERATION_SLEEP,
                            .sleep = {wait->blocks_on, millis_max(wait->bid_at - now->time, 1)}};
}

static void sleep_or_leave(struct wait *wait, const struct moment *now)
{
    const struct pace pace = pacing_decide(wait, now->time);
    if (!pace.goes_on) {
        leave(wait, wait->claim.answer.verdict ? GIVING_BACK : wait->limits.last_request, now);
        return;
    }
    wait->has_news = true;
    wait->bid_at = pace.bid_at;
    wait->blocks_on = pace.wake_key;
    wait->state = pace.wake_key ? WAIT_BLOCKING : WAIT_SLEEPING;
    if (pace.wake_key)
        client_ask(wait->claim.lease->client,
                   &(struct question){.compose = compose_sleep, .context = wait}, now);
}

/* A look that fails counts as a bid that fails. A bid would report that the other job has not
 * succeeded, which we do not know. */
static void on_look(struct wait *wait, const struct moment *now)
{
    if (wait->prerequisites->failure.reason) {
        note_failure(wait, wait->prerequisites->failure);
        wait->bids++;
        sleep_or_leave(wait, now);
    } else {
        bid(wait, now);
    }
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
    if (verdict)
        wait->answered_at = now->time;
    if (verdict == VERDICT_YES) {
        wait->state = WAIT_GRANTED;
        wait->claim.lease->run->started = now->wall;
    } else {
        sleep_or_leave(wait, now);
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

/* A run that will start over may spend a whole outage on leaving, and says so once. */
static void note_slow_leave(struct wait *wait, struct moment *now)
{
    const struct client *client = wait->claim.lease->client;
    if (wait->will_start_over && moment_reached(now, wait->leaving_is_news_at)) {
        note_failure(wait, client_failure(client));
        wait->give_up_at = client->question.until;
        wait->leaving_is_news_at = FOREVER;
        wait->has_news = true;
    }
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
            on_look(wait, now);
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
            if (!client_step(client, now)) {
                note_slow_leave(wait, now);
                return false;
            }
            wait->is_unclean = client_has_failed(client);
            if (wait->is_unclean && wait->will_start_over)
                note_failure(wait, client_failure(client));
            wait->state = WAIT_REFUSED;
            break;
        case WAIT_GRANTED:
        case WAIT_REFUSED:
            return true;
        }
    }
}

millis wait_time_left(const struct wait *wait, const struct moment *now)
{
    return wait->claim.lease->asked_at + millis_max(wait->limits.wait, wait->limits.patience) -
           now->time;
}

void wait_call_off(struct wait *wait, bool will_start_over, const struct moment *now)
{
    struct client *client = wait->claim.lease->client;
    /* A new bid would take a grant that is left standing for a rival's, and drop its tick. */
    const millis timeout =
        will_start_over ? millis_max(wait_time_left(wait, now), wait->limits.outage) : GIVING_BACK;
    wait->will_start_over = will_start_over;
    wait->leaving_is_news_at = now->time + wait->limits.outage;
    if (wait->state == WAIT_BLOCKING)
        client_cancel(client);
    if (wait->state == WAIT_NEW)
        wait->state = WAIT_REFUSED;
    else if (wait->state == WAIT_LEAVING)
        client->question.until = millis_min(client->question.until, now->time + timeout);
    else if (wait->state != WAIT_REFUSED)
        leave(wait, timeout, now);
}

void wait_start_over(struct wait *wait)
{
    assert(wait->state == WAIT_REFUSED);
    wait_free(wait);
    *wait =
        (struct wait){.limits = wait->limits,
                      .prerequisites = wait->prerequisites,
                      .main_run = wait->main_run,
                      .has_yielded = true,
                      .answered_at = millis_max(wait->answered_at, wait->claim.lease->confirmed_at),
                      .claim.lease = wait->claim.lease};
    lease_start_over(wait->claim.lease);
}

void wait_free(struct wait *wait)
{
    claim_free(&wait->claim);
    free(wait->standby_key);
}
