/* The rules for one server: its reply is the answer, and there is nothing to repair. */
#include "lock/claim.h"

#include <stdlib.h>

#define UNUSED __attribute__((unused))

static enum result decide(struct client *client, struct moment *now UNUSED)
{
    const struct server *server = client->servers;
    if (server->state != SERVER_ANSWERED)
        return server->state == SERVER_BARRED ? RESULT_BARRED : RESULT_OPEN;
    switch (server->reply.verdict) {
    case VERDICT_YES:
        return RESULT_WON;
    case VERDICT_YOUNG:
        return RESULT_TOO_EARLY;
    case VERDICT_CONTENDED: /* other nodes use this server as part of a quorum */
        return RESULT_CONTENDED;
    default:
        return RESULT_REFUSED;
    }
}

static bool are_enough(const struct client *client UNUSED, const bool chosen[MAX_SERVERS])
{
    return chosen[0];
}

/* The grant is final. If it came too late to be of use, the next round refreshes it. */
static enum verdict take_grant(struct claim *claim, struct acquire_reply *grant,
                               const struct moment *now)
{
    claim_take_grant(claim, grant, now);
    free(claim->lease->next_wake_key);
    claim->lease->next_wake_key = grant->next_wake_key;
    grant->next_wake_key = NULL;
    return claim_begin_lease(claim, now);
}

static bool step_bid(struct claim *claim, struct moment *now)
{
    struct client *client = claim->lease->client;
    struct reply *reply = &client->servers->reply;
    if (claim->state != CLAIM_IN_ROUND)
        return true;
    if (!client_step(client, now))
        return false;
    /* The process exits after its last bid, so it must first finish waking the next waiter. */
    if (client->result == RESULT_REFUSED && claim->request.is_last && client->servers->chores &&
        !moment_reached(now, client->stops_waiting_at + UNATTENDED_LINGER))
        return false;
    if (reply->acquire.ticket > 0)
        claim->ticket = reply->acquire.ticket;

    if (client->result == RESULT_WON) {
        claim_end_round(claim, take_grant(claim, &reply->acquire, now), now);
    } else if (reply->verdict == VERDICT_SKEWED) {
        claim->answer.skew = now->wall - reply->acquire.now;
        claim_end_round(claim, VERDICT_SKEWED, now);
    } else if (client_has_failed(client)) {
        claim_give_up(claim);
    } else {
        claim->last_result = client->result;
        const bool is_settled = client->result != RESULT_CONTENDED;
        claim_end_round(claim, is_settled ? claim_take_refusal(claim, reply) : VERDICT_NONE, now);
    }
    return true;
}

static bool has_lost(struct lease *lease, const struct moment *now UNUSED)
{
    return decide(lease->client, NULL) == RESULT_REFUSED;
}

static millis confirmed_at(const struct lease *lease)
{
    return lease->confirmations->sent_at;
}

static struct inspect_reply reconcile(const struct client *client UNUSED,
                                      const struct reports *reports)
{
    if (!reports->of[0])
        return (struct inspect_reply){.unrun_for = ABSENT};
    const struct inspect_reply report = *reports->of[0];
    *reports->of[0] = (struct inspect_reply){0};
    return report;
}

/* One server has no use for the remaining hooks. */

static void keep_nothing(struct lease *lease UNUSED)
{
}

static void amend(const struct lease *lease UNUSED, size_t server UNUSED,
                  struct request *request UNUSED)
{
}

static bool must_hear_all(const struct claim *claim UNUSED)
{
    return false;
}

static void repair(struct lease *lease UNUSED, millis until UNUSED, const struct moment *now UNUSED)
{
}

static void repair_in_background(struct lease *lease UNUSED, const struct moment *now UNUSED)
{
}

static bool step_repair(struct lease *lease UNUSED, struct moment *now UNUSED)
{
    return true;
}

static bool is_in_doubt(const struct client *client UNUSED, const struct reports *reports UNUSED)
{
    return false;
}

const struct rules single_rules = {
    .has_queue = true,
    .outage = FAILURE_SERVER,
    .decide = decide,
    .are_enough = are_enough,
    .open = keep_nothing,
    .close = keep_nothing,
    .amend = amend,
    .begin_bid = keep_nothing,
    .step_bid = step_bid,
    .must_hear_all = must_hear_all,
    .has_lost = has_lost,
    .confirmed_at = confirmed_at,
    .repair = repair,
    .repair_in_background = repair_in_background,
    .step_repair = step_repair,
    .is_in_doubt = is_in_doubt,
    .reconcile = reconcile,
};
