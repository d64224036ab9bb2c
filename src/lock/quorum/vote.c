#include "lock/quorum/vote.h"

#include <string.h>

enum {
    SERVER_ID_LENGTH = 40
};

bool vote_same_server(const struct server_identity *a, const struct server_identity *b)
{
    /* Different servers may share the address of a proxy. */
    if (strlen(a->id) == SERVER_ID_LENGTH && strlen(b->id) == SERVER_ID_LENGTH)
        return strcmp(a->id, b->id) == 0;
    return (*a->id && strcmp(a->id, b->id) == 0) || (*a->peer && strcmp(a->peer, b->peer) == 0);
}

static millis nth_newest(const millis *times, size_t count, size_t n)
{
    millis best = 0;
    for (size_t i = 0; i < count; i++) {
        size_t as_new = 0;
        for (size_t j = 0; j < count; j++)
            as_new += times[j] >= times[i];
        if (as_new >= n)
            best = millis_max(best, times[i]);
    }
    return best;
}

struct tally vote_tally(const struct ballot *ballots, size_t count)
{
    struct tally tally = {0};
    size_t voter_of[MAX_SERVERS];
    enum vote votes[MAX_SERVERS];
    millis confirmations[MAX_SERVERS];
    for (size_t i = 0; i < count; i++) {
        size_t twin = 0;
        while (twin < i && !vote_same_server(&ballots[twin].identity, &ballots[i].identity))
            twin++;
        const size_t voter = voter_of[i] = twin < i ? voter_of[twin] : tally.voters++;
        if (twin == i || ballots[i].vote < votes[voter])
            votes[voter] = ballots[i].vote;
        if (twin == i || ballots[i].confirmed_at < confirmations[voter])
            confirmations[voter] = ballots[i].confirmed_at;
    }
    for (size_t voter = 0; voter < tally.voters; voter++)
        tally.votes[votes[voter]]++;
    tally.majority = tally.voters / 2 + 1;
    tally.confirmed_at = nth_newest(confirmations, tally.voters, tally.majority);
    return tally;
}

static enum vote vote_of(const struct server *server)
{
    static const enum vote without_answer[] = {[SERVER_BARRED] = VOTE_BARRED,
                                               [SERVER_FAILING] = VOTE_FAILING,
                                               [SERVER_PENDING] = VOTE_PENDING};
    if (server->state != SERVER_ANSWERED)
        return without_answer[server->state];
    switch (server->reply.verdict) {
    case VERDICT_YES:
        return VOTE_YES;
    case VERDICT_YOUNG:
        return VOTE_YOUNG;
    case VERDICT_CONTENDED:
        return VOTE_CONTENDED;
    case VERDICT_UNSURE:
        return VOTE_UNSURE;
    default:
        return VOTE_NO;
    }
}

void vote_cast(const struct client *client, struct ballot ballots[MAX_SERVERS])
{
    for (size_t i = 0; i < client->count; i++)
        ballots[i] = (struct ballot){.vote = vote_of(&client->servers[i]),
                                     .identity = client->servers[i].identity};
}

struct tally vote_count(const struct client *client)
{
    struct ballot ballots[MAX_SERVERS];
    vote_cast(client, ballots);
    return vote_tally(ballots, client->count);
}

bool vote_is_quorate(const struct tally *tally)
{
    const size_t *votes = tally->votes;
    return tally->voters - votes[VOTE_BARRED] - votes[VOTE_FAILING] - votes[VOTE_PENDING] >=
           tally->majority;
}

bool vote_blocks(const struct tally *tally, enum vote vote)
{
    return tally->voters - tally->votes[vote] < tally->majority;
}

enum result vote_result(const struct tally *tally, bool awaits_stragglers)
{
    const size_t *votes = tally->votes;
    if (votes[VOTE_YES] >= tally->majority)
        return RESULT_WON;
    if (vote_blocks(tally, VOTE_BARRED))
        return RESULT_BARRED;
    if (!vote_is_quorate(tally))
        return RESULT_OPEN;
    if (vote_blocks(tally, VOTE_NO))
        return RESULT_REFUSED;
    const size_t vacant = votes[VOTE_YES] + votes[VOTE_YOUNG];
    const size_t likelier = vacant > votes[VOTE_NO] ? vacant : votes[VOTE_NO];
    if (awaits_stragglers && votes[VOTE_PENDING] &&
        likelier + votes[VOTE_PENDING] >= tally->majority)
        return RESULT_OPEN;
    if (votes[VOTE_UNSURE])
        return RESULT_UNSURE;
    const size_t out = votes[VOTE_BARRED] + votes[VOTE_FAILING];
    if (vacant >= tally->majority && tally->voters - out - votes[VOTE_YOUNG] < tally->majority)
        return RESULT_TOO_EARLY;
    return votes[VOTE_CONTENDED] ? RESULT_CONTENDED : RESULT_DIVIDED;
}
