/* The rules for several independent servers, of which a majority decides. */
#include "lock/quorum/quorum.h"

#include <stdlib.h>

enum {
    BINDING_HEARING = 1000
};

/* Whether a server may yet answer that some nodes use alone; see script/quorum/topology.lua. */
static bool awaits_binding_server(const struct client *client)
{
    bool is_known = false;
    bool is_pending = false;
    for (size_t i = 0; i < client->count; i++) {
        const struct server *server = &client->servers[i];
        if (server->reply.is_binding)
            return false;
        is_known |= server->reply.knows_of_binding;
        is_pending |= server->state == SERVER_PENDING;
    }
    return is_known && is_pending;
}

static enum result decide(struct client *client, struct moment *now)
{
    const struct tally tally = vote_count(client);
    if (!vote_is_quorate(&tally))
        client->stops_waiting_at = FOREVER;
    else if (client->stops_waiting_at == FOREVER)
        client->stops_waiting_at = now->time + client->question.straggler_timeout;
    const millis until = millis_min(client->question.until, client->stops_waiting_at);
    const enum result result = vote_result(&tally, !moment_reached(now, until));
    if ((result == RESULT_WON || result == RESULT_REFUSED) && awaits_binding_server(client) &&
        !moment_reached(
            now, millis_min(client->question.until, client->stops_waiting_at + BINDING_HEARING)))
        return RESULT_OPEN;
    return result;
}

static bool are_enough(const struct client *client, const bool chosen[MAX_SERVERS])
{
    struct ballot ballots[MAX_SERVERS];
    vote_cast(client, ballots);
    for (size_t i = 0; i < client->count; i++)
        ballots[i].vote = chosen[i] ? VOTE_YES : VOTE_NO;
    const struct tally tally = vote_tally(ballots, client->count);
    return tally.votes[VOTE_YES] >= tally.majority;
}

static void open_quorum(struct lease *lease)
{
    lease->quorum = xcalloc(1, sizeof *lease->quorum);
    repair_init(&lease->quorum->repair, lease->client, &lease->keys,
                lease->terms->tick.period ? lease->tick_field : NULL);
}

static void close_quorum(struct lease *lease)
{
    repair_free(&lease->quorum->repair);
    free(lease->quorum);
    lease->quorum = NULL;
    lease->client->sides[SIDE_REPAIR] = NULL;
}

static void amend(const struct lease *lease, size_t server, struct request *request)
{
    if (request->operation == OPERATION_RENEW) {
        quorum_amend_renewal(lease, server, &request->renew);
        return;
    }
    assert(request->operation == OPERATION_ACQUIRE);
    /* A minority must not mark the tick skipped for a holder that the majority knows to be gone. */
    request->acquire.may_skip = lease->quorum->bid.may_skip;
    request->acquire.may_skip_paused = lease->quorum->bid.may_skip_paused;
}

static void start_repair(struct lease *lease, millis until, const struct moment *now)
{
    repair_start(&lease->quorum->repair, until, now);
}

static void start_repair_in_background(struct lease *lease, const struct moment *now)
{
    repair_in_background(&lease->quorum->repair, now);
}

static bool step_repair(struct lease *lease, struct moment *now)
{
    return repair_step(&lease->quorum->repair, now);
}

const struct rules quorum_rules = {
    .has_queue = false, /* the servers could disagree on who is first */
    .identifies_servers = true,
    .outage = FAILURE_NO_MAJORITY,
    .decide = decide,
    .are_enough = are_enough,
    .open = open_quorum,
    .close = close_quorum,
    .amend = amend,
    .begin_bid = quorum_begin_bid,
    .step_bid = quorum_step_bid,
    .must_hear_all = quorum_must_hear_all,
    .has_lost = quorum_has_lost,
    .confirmed_at = quorum_confirmed_at,
    .repair = start_repair,
    .repair_in_background = start_repair_in_background,
    .step_repair = step_repair,
    .is_in_doubt = quorum_is_in_doubt,
    .reconcile = quorum_reconcile,
};
