/* A second connection that asks a harmless question, and replaces the main one if it is answered.
 *
 * A dead connection and a slow server look alike from that connection. So a scout goes out while a
 * reply is overdue. If the overdue reply comes first, the scout is dropped.
 *
 * A scout also serves link_reconnect(). It then waits until no reply is under way. */
#pragma once

#include "redis/channel.h"

enum scout_state {
    SCOUT_HOME,
    SCOUT_CHECKING, /* a reply is overdue */
    SCOUT_RECONNECTING,
    SCOUT_READY, /* it has reconnected, and waits for the main channel to be idle */
};

/* Starts out zeroed. */
struct scout {
    enum scout_state state;
    char *key; /* to ask about, so that a cluster leads the scout to its present master */
    struct channel channel;
    uint64_t replies_before;    /* the main channel's count, when the scout went out */
    uint32_t connection_before; /* the main channel's number, likewise */
    unsigned tries_left;        /* when reconnecting */
    millis reconnects_from;
};

void scout_set_key(struct scout *scout, const char *key);
void scout_reconnect(struct scout *scout, const struct channel *watched);

/* True if it has replaced the watched channel's connection. */
bool scout_step(struct scout *scout, struct channel *watched);
void scout_free(struct scout *scout);
