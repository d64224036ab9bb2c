#include "lock/claim.h"

#include "lock/deadline.h"

#include <stdlib.h>

enum {
    MAX_DOUBLINGS = 6,
    LONGEST_BACKOFF = 500,
};

millis claim_jitter(struct claim *claim, millis least, millis most)
{
    /* Seeded by the run's id, so that a simulation can replay it. The generator is Knuth's. */
    if (!claim->random)
        claim->random = strtoull(claim->lease->nonces.id, NULL, 16);
    claim->random = claim->random * 6364136223846793005U + 1442695040888963407U;
    return least + (millis)(claim->random >> 33) % (most - least + 1);
}

millis claim_backoff(struct claim *claim, millis first, unsigned tries)
{
    const millis most = first << (tries < MAX_DOUBLINGS ? tries : MAX_DOUBLINGS);
    return claim_jitter(claim, most / 4, most);
}

static struct request compose_bid(void *context, size_t server, const struct moment *now)
{
    const struct claim *claim = context;
    const struct terms *terms = claim->lease->terms;
    struct request request = lease_request(claim->lease, OPERATION_ACQUIRE, now);
    struct acquire_request *bid = &request.acquire;
    *bid = claim->request;
    bid->may_skip = bid->may_skip_paused = true;
    bid->retries = terms->retries;
    bid->schedule = terms->tick.schedule;
    bid->zone = terms->tick.zone;
    bid->next_due = terms->tick.schedule ? terms->tick.ends_at : ABSENT;
    bid->due = terms->tick.schedule ? terms->tick.begins_at : ABSENT;
    bid->splay = terms->splay ? terms->splay : ABSENT;
    bid->retry_delay = terms->retry_delay;
    bid->memento = claim->lease->client->memento.text;
    bid->reclaims_expired = terms->reclaims_expired;
    bid->ticket = claim->ticket ? claim->ticket : ABSENT;
    bid->is_late = terms->tick.is_late;
    bid->wall_clock = terms->tick.period ? now->wall : ABSENT;
    bid->least_age = terms->least_age;
    bid->least_age_with_past = terms->least_age_with_past;
    claim->lease->client->rules->amend(claim->lease, server, &request);
    return request;
}

static void begin_round(struct claim *claim, const struct moment *now)
{
    claim->state = CLAIM_IN_ROUND;
    claim->round_began_at = now->time;
    claim->lease->run->waited = now->time - claim->lease->asked_at;
    const struct question question = {.compose = compose_bid,
                                      .context = claim,
                                      .until = claim->until,
                                      .straggler_timeout = claim->straggler_timeout};
    lease_ask(claim->lease, question, now);
}

void claim_bid(struct claim *claim, millis until, const struct moment *now)
{
    claim_free(claim);
    claim->answer = (struct answer){
        .details = {.retry_in = ABSENT, .place = ABSENT, .holder.run = run_unknown()}};
    claim->until = until;
    claim->last_result = RESULT_OPEN;
    claim->rounds = 0;
    claim->straggler_timeout = STRAGGLER_TIMEOUT;
    claim->lease->client->rules->begin_bid(claim->lease);
    begin_round(claim, now);
}

void claim_report_unstartable(struct claim *claim, millis until, const struct moment *now)
{
    assert(claim->lease->run->exit_code > 0);
    const struct question question = {.compose = compose_bid,
                                      .context = claim,
                                      .until = until,
                                      .linger = UNATTENDED_LINGER,
                                      .lingers_for_all = true};
    lease_ask(claim->lease, question, now);
}

void claim_end_round(struct claim *claim, enum verdict verdict, const struct moment *now)
{
    assert(claim->state == CLAIM_IN_ROUND);
    if (verdict) {
        claim->answer.verdict = verdict;
        claim->state = CLAIM_ANSWERED;
        /* Its times count from when it was read, so it must not be brought again later. */
        claim->request.pattern = NULL;
        return;
    }
    const millis round = millis_min(now->time - claim->round_began_at, STRAGGLER_TIMEOUT);
    /* Never more than half of the time that is left, so that there is room for another round. */
    const millis longest =
        millis_max(millis_min(LONGEST_BACKOFF, (claim->until - now->time) / 2), 4);
    const millis pause = claim_backoff(claim, 4 + 2 * round, claim->rounds++);
    claim->retry_at =
        now->time + (pause > longest ? claim_jitter(claim, longest / 4, longest) : pause);
    claim->state = CLAIM_BACKING_OFF;
}

void claim_give_up(struct claim *claim)
{
    const struct client *client = claim->lease->client;
    bool is_up[MAX_SERVERS];
    for (size_t i = 0; i < client->count; i++)
        is_up[i] = client->servers[i].state == SERVER_PENDING ||
                   client->servers[i].state == SERVER_ANSWERED;
    struct failure *failure = &claim->answer.failure;
    if (claim->last_result == RESULT_OPEN || !client->rules->are_enough(client, is_up))
        *failure = client_failure(client);
    else if (claim->last_result == RESULT_WON)
        *failure = failure_of(FAILURE_TOO_SLOW);
    else if (claim->last_result == RESULT_UNSURE)
        *failure = failure_of(FAILURE_UNREPAIRED);
    /* "Busy" is silent for a tick, and here it may be that no node runs the tick. A step is never
     * busy. */
    else if (claim->lease->terms->tick.period || claim->lease->terms->is_step)
        *failure = failure_of(FAILURE_NO_WINNER);
    claim->answer.verdict = failure->reason ? VERDICT_NONE : VERDICT_BUSY;
    claim->state = CLAIM_ANSWERED;
}

void claim_take_grant(struct claim *claim, struct acquire_reply *grant, const struct moment *now)
{
    struct run *run = claim->lease->run;
    claim->lease->granted_at = now->time;
    run->fence = millis_max(grant->fence, 1);
    run->slot = millis_max(grant->slot, 1);
    run->attempt = millis_max(grant->attempt, 1);
    if (claim->lease->terms->is_step)
        run->tick = grant->holder.run.tick;
    claim_free(claim);
    claim->answer.details.is_first_use = grant->is_first_use;
    claim->answer.details.conflict = grant->conflict;
    grant->conflict = (struct conflict){0};
}

enum verdict claim_begin_lease(struct claim *claim, const struct moment *now)
{
    struct lease *lease = claim->lease;
    lease_begin(lease);
    if (now->time <= deadline_to_start(lease->confirmed_at, lease->terms->ttl))
        return VERDICT_YES;
    claim_note_slowness(claim, now);
    return VERDICT_NONE;
}

void claim_note_slowness(struct claim *claim, const struct moment *now)
{
    /* If our own deadline cut the round short, Redis is not to blame. */
    if (now->time < claim->until)
        claim->last_result = RESULT_WON;
}

enum verdict claim_take_refusal(struct claim *claim, struct reply *reply)
{
    struct answer *answer = &claim->answer;
    if (reply->verdict == VERDICT_YOUNG) {
        answer->details.retry_in = millis_max(reply->acquire.retry_in, STRAGGLER_TIMEOUT);
        return VERDICT_YOUNG;
    }
    claim_free(claim);
    answer->details = reply->acquire;
    reply->acquire.holder = (struct holder){0};
    reply->acquire.conflict = (struct conflict){0};
    return reply->verdict;
}

bool claim_step(struct claim *claim, struct moment *now)
{
    claim->until = client_be_patient(claim->lease->client, claim->until);
    while (claim->state != CLAIM_ANSWERED) {
        if (!claim->lease->client->rules->step_bid(claim, now))
            return false;
        if (claim->state != CLAIM_BACKING_OFF)
            continue;
        if (!moment_reached(now, millis_min(claim->retry_at, claim->until)))
            return false;
        if (now->time < claim->until)
            begin_round(claim, now);
        else
            claim_give_up(claim);
    }
    return true;
}

bool claim_left_traces(const struct claim *claim)
{
    const struct client *client = claim->lease->client;
    const bool has_left_queue =
        claim->request.is_last && verdict_is_obstacle(claim->answer.verdict);
    /* What an earlier round has entered for a step stays until its last withdrawal. */
    bool may_hold = claim->lease->granted_at || (claim->lease->terms->is_step && claim->rounds);
    for (const struct server *server = client->servers; server < client->servers + client->count;
         server++)
        may_hold |= server->is_in_doubt || server->reply.acquire.fence > 0 ||
                    (server->unanswered && server->is_connected);
    return (claim->ticket && !has_left_queue) || may_hold;
}

void claim_free(struct claim *claim)
{
    holder_free(&claim->answer.details.holder);
    conflict_free(&claim->answer.details.conflict);
}
