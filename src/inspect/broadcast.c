#include "inspect/broadcast.h"

#include "inspect/connect.h"
#include "redis/shards.h"

#include <stdlib.h>

/* The part of the work that falls to one shard. */
struct share {
    const struct broadcast *broadcast;
    const struct client *client;
    const char *prefix;
    const struct view **views;
};

static void send_one(struct batch *batch, size_t index)
{
    const struct share *share = batch->context;
    struct keys keys = keys_new(share->prefix, share->views[index]->name);
    struct request request =
        share->broadcast->compose(share->broadcast->context, share->views[index]);
    request.keys = &keys;
    request.caller.url_number =
        share->client->rules->identifies_servers ? (int64_t)batch->group : ABSENT;
    session_send(batch->link, request, 0);
    keys_free(&keys);
}

static bool receive_one(struct batch *batch, size_t index, struct response *response)
{
    (void)index;
    struct event event =
        session_decode(batch->link, (enum operation)(response->tag % OPERATION_COUNT), response);
    batch->fault = event.fault;
    reply_free(&event.reply);
    return !event.fault.kind;
}

static struct batch plan(struct share *share, const struct shard *shard)
{
    const struct catalog *catalog = share->broadcast->catalog;
    struct batch batch = {.link = shard->link,
                          .group = shard->server,
                          .context = share,
                          .send = send_one,
                          .receive = receive_one};
    share->views = xcalloc(catalog->count + 1, sizeof(struct view *));
    for (size_t i = 0; i < catalog->count; i++) {
        char *key = xformat("%s%s", share->prefix, catalog->views[i].name);
        if (share->broadcast->is_chosen[i] && shard_has(shard, cluster_slot(key)))
            share->views[batch.count++] = &catalog->views[i];
        free(key);
    }
    return batch;
}

struct failure broadcast_run(const struct broadcast *broadcast, const struct settings *settings)
{
    const size_t servers = settings->servers.count;
    const millis timeout = session_timeout(settings->redis_timeout);
    struct fault faults[MAX_SERVERS] = {0};
    struct session session;
    connect_session(&session, settings);
    struct shards shards = shards_find(session.links, servers, servers / 2 + 1, timeout, faults);
    struct share *shares = xcalloc(shards.count + 1, sizeof *shares);
    struct batch *batches = xcalloc(shards.count + 1, sizeof *batches);
    for (size_t i = 0; i < shards.count; i++) {
        shares[i] = (struct share){broadcast, &session.client, settings->terms.prefix, NULL};
        batches[i] = plan(&shares[i], &shards.all[i]);
    }
    batch_run(batches, shards.count, servers / 2 + 1, timeout);
    for (size_t i = 0; i < shards.count; i++) {
        if (!batch_is_complete(&batches[i]))
            faults[batches[i].group] = batches[i].fault;
        free(shares[i].views);
    }
    bool has_answered[MAX_SERVERS];
    for (size_t i = 0; i < servers; i++)
        has_answered[i] = !faults[i].kind;
    const bool are_enough = session.client.rules->are_enough(&session.client, has_answered);
    const struct failure failure =
        are_enough ? (struct failure){0} : failure_from_faults(faults, servers);
    free(batches);
    free(shares);
    shards_free(&shards);
    session_close(&session);
    return failure;
}
