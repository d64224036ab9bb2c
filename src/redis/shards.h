/* The masters behind a set of links: one for each link, or one for each shard of a cluster. */
#pragma once

#include "redis/batch.h"
#include "redis/cluster.h"

struct shard {
    struct link *link;
    size_t server;  /* which of the given links it is behind */
    uint8_t *slots; /* a bit for each slot; NULL if it has all keys and is the given link itself */
};

struct shards {
    struct shard *all;
    size_t count;
};

/* Leaves out the servers that do not answer, with the cause in their element of `faults`. */
struct shards shards_find(struct link *const *links, size_t count, size_t needed, millis timeout,
                          struct fault *faults);

/* Makes one shard of each link without asking. In a cluster, redirections then find the keys. */
struct shards shards_assume(struct link *const *links, size_t count);
void shards_free(struct shards *shards);

bool shard_has(const struct shard *shard, uint16_t slot);
