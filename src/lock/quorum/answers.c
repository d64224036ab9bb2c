#include "lock/quorum/answers.h"

#include "lock/quorum/vote.h"

/* One node is to report a skipped tick, but each server may have told a different one that it was
 * the first to skip it. So all go by the first server in the list that has an opinion on that. Any
 * other refusal is a straggler's, and may be stale. */
enum verdict answers_skip_verdict(const struct client *client)
{
    for (size_t i = 0; i < client->count; i++) {
        const enum verdict verdict = client->servers[i].reply.verdict;
        if (verdict == VERDICT_BUSY || verdict == VERDICT_SKIPPED)
            return verdict;
    }
    return VERDICT_SKIPPED;
}

bool answers_refusals_differ(struct client *client, bool doubts_readers)
{
    const struct reply *deciding = client_deciding_reply(client);
    const struct run *holder = &deciding->acquire.holder.run;
    const bool names_matter =
        !holder->shared || doubts_readers || vote_count(client).votes[VOTE_YES];
    for (size_t i = 0; i < client->count; i++) {
        const struct reply *reply = &client->servers[i].reply;
        if (!verdict_is_obstacle(reply->verdict))
            continue;
        if (deciding->verdict != VERDICT_BUSY && deciding->verdict != VERDICT_SKIPPED
                ? reply->verdict != deciding->verdict
                : names_matter && reply->acquire.holder.run.fence != holder->fence)
            return true;
    }
    return false;
}

bool answers_blame_our_clock(const struct client *client)
{
    size_t count = 0;
    for (size_t i = 0; i < client->count; i++)
        count += client->servers[i].reply.verdict == VERDICT_SKEWED;
    return count > (client->count - 1) / 2;
}

bool answers_attempts_differ(const struct client *client)
{
    int64_t seen = 0;
    for (size_t i = 0; i < client->count; i++) {
        const struct reply *reply = &client->servers[i].reply;
        if (reply->verdict != VERDICT_YES)
            continue;
        if (seen && reply->acquire.attempt != seen)
            return true;
        seen = reply->acquire.attempt;
    }
    return false;
}
