#include "lock/quorum/repair.h"

#include "lock/quorum/vote.h"

#include <stdlib.h>

enum {
    HEARING = 1000,
    /* For a server that is known to be up, when the majority does not need it. */
    LINGER = 250,
    SILENCE_MEMORY = 3000,
    BACKGROUND_TIMEOUT = 2000,
};

void repair_init(struct repair *repair, struct client *client, const struct keys *keys,
                 const char *tick_field)
{
    *repair = (struct repair){.watched = client, .keys = keys, .tick_field = tick_field};
    client_init_side(&repair->client, client, SIDE_REPAIR);
}

void repair_free(struct repair *repair)
{
    for (size_t i = 0; i < repair->client.count; i++) {
        free(repair->servers[i].epoch);
        repair->servers[i].epoch = NULL;
    }
    free(repair->summaries);
    repair->summaries = NULL;
    client_free(&repair->client);
}

static struct request compose(void *context, size_t server, const struct moment *now)
{
    (void)now;
    const struct repair *repair = context;
    struct request request = {.operation = OPERATION_SYNC,
                              .keys = repair->keys,
                              .caller.tick_field = repair->tick_field,
                              .sync = {.is_whole = repair->state == REPAIR_REREADING}};
    /* A server that was not read is only asked for its summary again. */
    if (repair->state == REPAIR_MERGING && repair->servers[server].read_at)
        request.sync = (struct sync_request){.summaries = repair->summaries,
                                             .read_at = repair->servers[server].read_at,
                                             .epoch = repair->servers[server].epoch};
    return request;
}

static void ask(struct repair *repair, enum repair_state state, const struct moment *now)
{
    repair->state = state;
    repair->asked_at = now->time;
    client_ask(&repair->client,
               &(struct question){.compose = compose, .context = repair, .until = repair->until},
               now);
}

void repair_start(struct repair *repair, millis until, const struct moment *now)
{
    if (repair->state != REPAIR_IDLE)
        return;
    repair->until = until;
    repair->hearing = millis_min(HEARING, (until - now->time) / 2);
    ask(repair, REPAIR_READING, now);
}

void repair_in_background(struct repair *repair, const struct moment *now)
{
    if (now->time >= repair->next_try_at)
        repair_start(repair, now->time + BACKGROUND_TIMEOUT, now);
}

static bool has_sure_majority(const struct client *client)
{
    struct ballot ballots[MAX_SERVERS];
    vote_cast(client, ballots);
    for (size_t i = 0; i < client->count; i++)
        if (client->servers[i].reply.is_unsure)
            ballots[i].vote = VOTE_UNSURE;
    const struct tally tally = vote_tally(ballots, client->count);
    return tally.votes[VOTE_YES] >= tally.majority;
}

/* In a majority of sure servers, each fact is known to at least one. Without such a majority, a
 * fact may be known only to a server that has yet to answer. */
static bool has_heard_enough(struct repair *repair, struct moment *now)
{
    struct client *client = &repair->client;
    const bool needs_all = repair->state != REPAIR_MERGING && !has_sure_majority(client);
    const millis stops_at = repair->asked_at + (needs_all ? repair->hearing : LINGER);
    bool has_heard_all = true;
    struct ballot ballots[MAX_SERVERS];
    vote_cast(client, ballots);
    for (size_t i = 0; i < client->count; i++) {
        const enum vote vote = ballots[i].vote;
        const bool is_up = vote == VOTE_PENDING &&
                           (client->servers[i].was_heard || repair->watched->servers[i].was_heard);
        if (vote == VOTE_YES || vote == VOTE_BARRED || !(needs_all || is_up) ||
            now->time < repair->servers[i].silent_until)
            continue;
        if (!moment_reached(now, millis_min(stops_at, repair->until))) {
            client_repeat(client, i, now);
            has_heard_all = false;
        } else if (needs_all) {
            repair->servers[i].silent_until = now->time + SILENCE_MEMORY;
        }
    }
    return has_heard_all;
}

/* True if any server is unsure. */
static bool take_epochs(struct repair *repair)
{
    bool has_any = false;
    for (size_t i = 0; i < repair->client.count; i++) {
        struct sync_reply *reply = &repair->client.servers[i].reply.sync;
        has_any |= reply->epoch != NULL;
        repair->servers[i].epoch = reply->epoch;
        reply->epoch = NULL;
    }
    return has_any;
}

static void take_summaries(struct repair *repair)
{
    char *list = NULL;
    for (size_t i = 0; i < repair->client.count; i++) {
        const struct sync_reply *reply = &repair->client.servers[i].reply.sync;
        repair->servers[i].read_at = reply->summary ? reply->now : 0;
        if (reply->summary) {
            char *longer = xformat("%s%s%s", list ? list : "", list ? "," : "", reply->summary);
            free(list);
            list = longer;
        }
    }
    repair->summaries = xformat("[%s]", list ? list : "");
    free(list);
}

bool repair_continue(struct repair *repair, struct moment *now)
{
    while (repair->state != REPAIR_IDLE) {
        if (!client_step(&repair->client, now))
            return false;
        const bool has_majority = repair->client.result == RESULT_WON;
        if (has_majority && !has_heard_enough(repair, now))
            return false;
        if (!has_majority || repair->state == REPAIR_MERGING) {
            repair_free(repair);
            repair->state = REPAIR_IDLE;
            repair->next_try_at = now->time + BACKGROUND_TIMEOUT;
        } else if (repair->state == REPAIR_READING && take_epochs(repair)) {
            ask(repair, REPAIR_REREADING, now);
        } else {
            take_summaries(repair);
            ask(repair, REPAIR_MERGING, now);
        }
    }
    return true;
}

bool repair_step(struct repair *repair, struct moment *now)
{
    for (size_t i = 0; i < repair->client.count; i++)
        if (repair->watched->servers[i].is_unsure)
            repair_in_background(repair, now);
    return repair_continue(repair, now);
}
