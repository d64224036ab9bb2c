/* One round of a bid in a quorum. The servers grant tentative claims, and a second request commits
 * them if a majority has. Otherwise a split vote could leave a tick marked, and run by nobody. */
#include "lock/deadline.h"
#include "lock/quorum/answers.h"
#include "lock/quorum/quorum.h"

#include <assert.h>
#include <string.h>

enum {
    /* A division is more than bad timing only when it comes up this often. */
    DIVISIONS_TO_BELIEVE = 3,
    MOST_REPAIRS = 6,
    READERS_BELIEVED_FOR = 10 * SECOND,
};

static struct quorum_bid *bid_of(const struct claim *claim)
{
    return &claim->lease->quorum->bid;
}

static struct repair *repair_of(const struct claim *claim)
{
    return &claim->lease->quorum->repair;
}

void quorum_begin_bid(struct lease *lease)
{
    lease->quorum->bid = (struct quorum_bid){.phase = BID_CLAIMING};
    memset(lease->quorum->refusals, 0, sizeof lease->quorum->refusals);
}

static bool may_hold_claims(const struct client *client)
{
    for (size_t i = 0; i < client->count; i++)
        if (client->servers[i].reply.verdict == VERDICT_YES || client->servers[i].unanswered)
            return true;
    return false;
}

/* As claim_end_round(), but a round that did not win takes its claims back. */
static void end_round(struct claim *claim, enum verdict verdict, const struct moment *now)
{
    if (verdict != VERDICT_YES &&
        (bid_of(claim)->phase == BID_COMMITTING || may_hold_claims(claim->lease->client)))
        lease_undo(claim->lease, now);
    bid_of(claim)->phase = BID_CLAIMING;
    claim_end_round(claim, verdict, now);
}

/* Ends a round in which the servers differed, and repairs them before the next. */
static void repair(struct claim *claim, const struct moment *now)
{
    end_round(claim, VERDICT_NONE, now);
    if (!bid_of(claim)->repairs++)
        claim->retry_at = now->time;
    repair_start(repair_of(claim), claim->until, now);
    bid_of(claim)->phase = BID_REPAIRING;
}

/* Whether a server refuses that no repair of this bid has reached. */
static bool refusal_may_be_stale(const struct claim *claim)
{
    const struct client *client = claim->lease->client;
    const unsigned repairs = bid_of(claim)->repairs;
    for (size_t i = 0; i < client->count && repairs < MOST_REPAIRS; i++)
        if (verdict_is_obstacle(client->servers[i].reply.verdict) &&
            (!repairs || !repair_of(claim)->servers[i].read_at))
            return true;
    return false;
}

/* Takes the details from the deciding reply, but the holder from any that names one. */
static enum verdict take_refusal(struct claim *claim)
{
    struct client *client = claim->lease->client;
    struct reply *deciding = client_deciding_reply(client);
    struct acquire_reply *naming = &deciding->acquire;
    for (size_t i = 0; i < client->count && naming->holder_count < 0; i++)
        if (client->servers[i].reply.verdict)
            naming = &client->servers[i].reply.acquire;
    /* Our memory is to blame only if no server knew of the tick by itself. */
    for (size_t i = 0; i < client->count; i++) {
        const struct reply *reply = &client->servers[i].reply;
        deciding->acquire.is_tick_from_memory &=
            reply->verdict != VERDICT_ALREADY_RAN || reply->acquire.is_tick_from_memory;
    }
    assert(deciding->verdict != VERDICT_YES);
    const struct holder holder = naming->holder;
    naming->holder = deciding->acquire.holder;
    deciding->acquire.holder = holder;
    return claim_take_refusal(claim, deciding);
}

static void on_refusal(struct claim *claim, const struct moment *now)
{
    struct client *client = claim->lease->client;
    struct quorum_bid *bid = bid_of(claim);
    /* Comparing many readers is expensive, so a waiter does that only now and then. */
    const bool doubts_readers =
        claim->request.is_last || now->time >= repair_of(claim)->next_try_at + READERS_BELIEVED_FOR;
    if (refusal_may_be_stale(claim) && answers_refusals_differ(client, doubts_readers)) {
        repair(claim, now);
        return;
    }
    const enum verdict verdict = take_refusal(claim);
    /* A server that would grant lacks a fact. If that fact is a run's lease, the run mends it. */
    if (vote_count(client).votes[VOTE_YES] && !bid->repairs &&
        (verdict != VERDICT_BUSY || claim->answer.details.holder.kind != HELD_BY_RUN))
        repair_in_background(repair_of(claim), now);

    const bool skips =
        claim->lease->terms->tick.period &&
        (verdict == VERDICT_PAUSED ||
         (claim->request.is_last && (verdict == VERDICT_BUSY || verdict == VERDICT_SKIPPED)));
    bool *may_skip = verdict == VERDICT_PAUSED ? &bid->may_skip_paused : &bid->may_skip;
    if (skips && !*may_skip) {
        *may_skip = true;
        end_round(claim, VERDICT_NONE, now);
        claim->retry_at = now->time;
    } else if (skips && verdict != VERDICT_PAUSED) {
        client_linger(client, now);
        bid->phase = BID_HEARING_OUT;
    } else {
        end_round(claim, verdict, now);
    }
}

static void on_young_servers(struct claim *claim, const struct moment *now)
{
    const struct client *client = claim->lease->client;
    struct reply soonest = {.verdict = VERDICT_YOUNG, .acquire.retry_in = FOREVER};
    for (size_t i = 0; i < client->count; i++)
        if (client->servers[i].reply.verdict == VERDICT_YOUNG)
            soonest.acquire.retry_in =
                millis_min(soonest.acquire.retry_in, client->servers[i].reply.acquire.retry_in);
    end_round(claim, claim_take_refusal(claim, &soonest), now);
}

static struct request compose_commit(void *lease, size_t server, const struct moment *now)
{
    (void)server;
    struct request request = lease_request(lease, OPERATION_RENEW, now);
    request.renew = (struct renew_request){.displaces = ABSENT};
    return request;
}

/* Commits the highest of the figures that the granting servers propose. */
static void commit(struct claim *claim, const struct moment *now)
{
    struct client *client = claim->lease->client;
    struct acquire_reply grant = {0};
    for (size_t i = 0; i < client->count; i++) {
        struct reply *reply = &client->servers[i].reply;
        bid_of(claim)->has_claim_on[i] = reply->verdict == VERDICT_YES;
        if (reply->verdict == VERDICT_YES) {
            grant.fence = millis_max(grant.fence, reply->acquire.fence);
            grant.slot = millis_max(grant.slot, reply->acquire.slot);
            grant.attempt = millis_max(grant.attempt, reply->acquire.attempt);
            grant.is_first_use |= reply->acquire.is_first_use;
            grant.holder.run.tick = reply->acquire.holder.run.tick;
            if (!grant.conflict.host) {
                grant.conflict = reply->acquire.conflict;
                reply->acquire.conflict = (struct conflict){0};
            }
        }
    }
    claim_take_grant(claim, &grant, now);
    bid_of(claim)->phase = BID_COMMITTING;
    const struct question question = {
        .compose = compose_commit, .until = claim->until, .straggler_timeout = SECOND};
    lease_ask(claim->lease, question, now);
}

/* A repair leaves a commit alone only while it can see the claims. Once the claims may have
 * expired, a commit counts only on the servers that had granted one. */
static void on_commit(struct claim *claim, const struct moment *now)
{
    const struct client *client = claim->lease->client;
    const millis life = millis_min(CLAIM_LIFE, claim->lease->terms->ttl);
    const bool is_late = now->time > deadline_for(claim->round_began_at, life);
    bool counts[MAX_SERVERS];
    for (size_t i = 0; i < client->count; i++)
        counts[i] = client->servers[i].reply.verdict == VERDICT_YES &&
                    (bid_of(claim)->has_claim_on[i] || !is_late);
    if (client->rules->are_enough(client, counts)) {
        end_round(claim, claim_begin_lease(claim, now), now);
    } else {
        claim_note_slowness(claim, now);
        end_round(claim, VERDICT_NONE, now);
    }
}

static void on_skew(struct claim *claim, const struct moment *now)
{
    const struct client *client = claim->lease->client;
    for (size_t i = 0; i < client->count; i++)
        if (client->servers[i].reply.verdict == VERDICT_SKEWED)
            claim->answer.skew = now->wall - client->servers[i].reply.acquire.now;
    end_round(claim, VERDICT_SKEWED, now);
}

static void on_division(struct claim *claim, const struct moment *now)
{
    const struct tally tally = vote_count(claim->lease->client);
    if (bid_of(claim)->divisions < DIVISIONS_TO_BELIEVE - 1) {
        bid_of(claim)->divisions++;
        claim->straggler_timeout *= 4;
        repair(claim, now);
    } else if (tally.votes[VOTE_YES] + tally.votes[VOTE_YOUNG] >= tally.majority) {
        on_young_servers(claim, now);
    } else if (refusal_may_be_stale(claim)) {
        repair(claim, now);
    } else if (claim->lease->terms->is_step && tally.votes[VOTE_YES] &&
               client_deciding_reply(claim->lease->client)->verdict == VERDICT_NO) {
        /* A minority's word does not show that the hold has ended. The silent servers decide. */
        claim->straggler_timeout =
            millis_min(4 * claim->straggler_timeout, claim->until - now->time);
        end_round(claim, VERDICT_NONE, now);
    } else {
        on_refusal(claim, now);
    }
}

static void on_contention(struct claim *claim, const struct moment *now)
{
    end_round(claim, VERDICT_NONE, now);
}

/* The reply of a server that some nodes use alone, if it differs from the result; or NULL. */
static struct reply *find_veto(struct client *client)
{
    for (size_t i = 0; i < client->count; i++) {
        struct reply *reply = &client->servers[i].reply;
        if (reply->is_binding && reply->verdict != VERDICT_SKEWED &&
            (reply->verdict == VERDICT_YES) != (client->result == RESULT_WON))
            return reply;
    }
    return NULL;
}

/* A repair comes first, since either side may only have missed something. */
static void on_veto(struct claim *claim, const struct moment *now)
{
    const enum verdict verdict = find_veto(claim->lease->client)->verdict;
    claim->last_result = RESULT_DIVIDED;
    if (verdict == VERDICT_CONTENDED)
        on_contention(claim, now);
    else if (verdict == VERDICT_YOUNG)
        on_young_servers(claim, now);
    else if (verdict == VERDICT_UNSURE || !bid_of(claim)->repairs)
        repair(claim, now);
    else
        on_refusal(claim, now);
}

static void on_votes(struct claim *claim, const struct moment *now)
{
    static void (*const on_result[])(struct claim *, const struct moment *) = {
        [RESULT_REFUSED] = on_refusal,      [RESULT_TOO_EARLY] = on_young_servers,
        [RESULT_CONTENDED] = on_contention, [RESULT_UNSURE] = repair,
        [RESULT_DIVIDED] = on_division,
    };
    struct client *client = claim->lease->client;
    if ((client->result == RESULT_WON || client->result == RESULT_REFUSED) && find_veto(client)) {
        on_veto(claim, now);
    } else if (client->result == RESULT_WON && answers_attempts_differ(client)) {
        claim->last_result = RESULT_DIVIDED;
        repair(claim, now);
    } else if (client->result == RESULT_WON) {
        commit(claim, now);
    } else if (answers_blame_our_clock(client)) {
        on_skew(claim, now);
    } else if (client_has_failed(client)) {
        claim_give_up(claim);
    } else {
        claim->last_result = client->result;
        on_result[client->result](claim, now);
    }
}

static void on_all_heard(struct claim *claim, const struct moment *now)
{
    end_round(claim, answers_skip_verdict(claim->lease->client), now);
}

bool quorum_step_bid(struct claim *claim, struct moment *now)
{
    static void (*const on_answers[])(struct claim *, const struct moment *) = {
        [BID_CLAIMING] = on_votes, [BID_COMMITTING] = on_commit, [BID_HEARING_OUT] = on_all_heard};
    struct quorum_bid *bid = bid_of(claim);
    while (claim->state != CLAIM_ANSWERED) {
        const bool is_repaired = repair_continue(repair_of(claim), now);
        if (bid->phase == BID_REPAIRING && !is_repaired && !moment_reached(now, claim->until))
            return false;
        if (claim->state == CLAIM_BACKING_OFF) {
            bid->phase = BID_CLAIMING;
            return true;
        }
        if (!client_step(claim->lease->client, now))
            return false;
        assert(bid->phase != BID_REPAIRING);
        on_answers[bid->phase](claim, now);
    }
    return true;
}

/* While a pause, a hold or a sequence turns every run away, only those runs can repair a server
 * that has lost it. So they must hear from the slowest server too. */
bool quorum_must_hear_all(const struct claim *claim)
{
    const struct client *client = claim->lease->client;
    const enum verdict verdict = claim->answer.verdict;
    bool has_unheard = false;
    for (size_t i = 0; i < client->count; i++)
        has_unheard |= !client->servers[i].was_heard && !client->servers[i].fault.kind;
    const enum holder_kind kind = claim->answer.details.holder.kind;
    /* A bid that skips a tick has waited for all servers already. */
    const bool is_for_hold = verdict == VERDICT_BUSY && !bid_of(claim)->may_skip &&
                             (kind == HELD_BY_ACQUIRE || kind == HELD_BY_MIN_HOLD);
    return has_unheard &&
           (verdict == VERDICT_PAUSED || verdict == VERDICT_SUPERSEDED || is_for_hold);
}
