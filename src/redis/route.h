/* Where a link connects next, when, and how long it waits for a sign of life. No I/O. */
#pragma once

#include "base/clock.h"
#include "redis/reply.h"
#include "redis/url.h"

struct route {
    struct address target;
    bool asking; /* the target is importing our slot */
    millis retry_at;
    millis first_timeout;
    millis longest_timeout;

    struct address *hosts;
    size_t host_count;
    size_t host;
    size_t quick_tries; /* failures left before the next pause */
    unsigned redirections;
    unsigned stalls;
    millis round_trip;
};

void route_init(struct route *route, const struct address *hosts, size_t count);
void route_free(struct route *route);

/* Remembers the nodes in a reply to CLUSTER SLOTS, as seeds for when the known ones die. */
void route_learn(struct route *route, const redisReply *slots);

/* Follows `error` if it is a redirection. False if it is not, or if there have been too many. */
bool route_redirect(struct route *route, const char *error);

/* `round_trip` is negative for a blocking command, whose duration is not one. */
void route_succeeded(struct route *route, millis round_trip);

/* Moves on to the next host. After trying them all, pauses until 250 ms after `attempt_began`. */
void route_failed(struct route *route, bool stalled, millis attempt_began);

/* How long to wait for a sign of life. It starts short, so that a dead connection is soon replaced,
 * and doubles after each round of timeouts, so that a slow server can still answer. */
millis route_timeout(const struct route *route);
