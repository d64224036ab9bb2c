/* A lease in a quorum lasts while a majority confirms it, and is lost once too many refuse. */
#include "lock/quorum/quorum.h"

void quorum_amend_renewal(const struct lease *lease, size_t server, struct renew_request *renewal)
{
    /* If a majority has confirmed the lease since this server refused it, then the lock is ours,
     * and the server has lost it or has a leftover in its place. */
    const struct refusal *refusal = &lease->quorum->refusals[server];
    if (refusal->since && lease->confirmed_at > refusal->since && !lease->is_lost) {
        renewal->may_reassert = true;
        renewal->displaces = refusal->rival_fence;
    }
}

/* A server that only lacked the lease may have been repaired since it refused. So it is asked
 * again, before its refusal and a later one can add up to a loss. */
static void doubt_other_refusals(struct lease *lease, size_t latest, millis now)
{
    struct client *client = lease->client;
    struct ballot ballots[MAX_SERVERS];
    vote_cast(client, ballots);
    for (size_t i = 0; i < client->count; i++) {
        if (i != latest && ballots[i].vote == VOTE_NO && !client->servers[i].reply.renew.is_taken) {
            client->servers[i].state = SERVER_PENDING;
            lease->confirmations[i].renew_at = now;
        }
    }
}

static void note_refusal(struct lease *lease, size_t i, millis now)
{
    const int64_t rival_fence = lease->client->servers[i].reply.renew.rival_fence;
    struct refusal *refusal = &lease->quorum->refusals[i];
    if (refusal->since && refusal->rival_fence == rival_fence)
        return;
    if (!refusal->since)
        doubt_other_refusals(lease, i, now);
    *refusal = (struct refusal){now, rival_fence};
    /* We have one server less to spare, so the others are asked soon, and this one right after. */
    for (size_t j = 0; j < lease->client->count; j++)
        lease->confirmations[j].renew_at =
            millis_min(lease->confirmations[j].renew_at, now + (j == i ? 2 : 1) * QUICK_RENEWAL);
}

bool quorum_has_lost(struct lease *lease, const struct moment *now)
{
    for (size_t i = 0; i < lease->client->count; i++) {
        const struct server *server = &lease->client->servers[i];
        if (server->has_news && server->reply.verdict == VERDICT_NO)
            note_refusal(lease, i, now->time);
        if (server->has_news && server->reply.verdict == VERDICT_YES)
            lease->quorum->refusals[i].since = 0;
    }
    const struct tally tally = vote_count(lease->client);
    return vote_blocks(&tally, VOTE_NO);
}

millis quorum_confirmed_at(const struct lease *lease)
{
    struct ballot ballots[MAX_SERVERS];
    vote_cast(lease->client, ballots);
    for (size_t i = 0; i < lease->client->count; i++)
        ballots[i].confirmed_at = lease->confirmations[i].sent_at;
    return vote_tally(ballots, lease->client->count).confirmed_at;
}
