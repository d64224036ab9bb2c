/* What Redis Cluster adds to the protocol: slots, redirections and the map of nodes. */
#pragma once

#include "redis/reply.h"
#include "redis/url.h"

enum {
    CLUSTER_SLOTS = 16384
};

uint16_t cluster_slot(const char *key);

enum redirection {
    REDIRECTION_NONE,
    REDIRECTION_MOVED,
    REDIRECTION_ASK,
};

/* If `error` is a redirection, changes `node` from the one that sent it to the one it names. */
enum redirection cluster_redirection(const char *error, struct address *node);

/* One entry of the reply to CLUSTER SLOTS is: first slot, last slot, master, replicas. Reads the
 * entry's `index`th node, the master being 0. `asked` is the node that replied. */
bool cluster_node(const redisReply *range, size_t index, const struct address *asked,
                  struct address *node);

/* The entry of the reply to CLUSTER SLOTS that covers `slot`, or NULL. */
const redisReply *cluster_range(const redisReply *map, uint16_t slot);
