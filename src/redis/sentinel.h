/* Keeps a channel pointed at the master that the sentinels name.
 *
 * They are asked before each connection, and again before requests on a standing one: after a
 * failover the old master goes on accepting writes for some 10 s. */
#pragma once

#include "redis/channel.h"

struct sentinel {
    struct url login;
    struct channel channel;
    bool asking;
    size_t failures; /* in this lap of the sentinels */
    struct fault gravest;
    millis asked_at;
    millis answered_at;
    uint32_t answered_for; /* the number of the master's connection that the answer is good for */
};

struct sentinel *sentinel_new(const struct url *url, const char *password);
void sentinel_free(struct sentinel *sentinel);

/* Takes in answers, and asks if `master` has something to send. Returns the instant from which
 * `master` may transmit. */
millis sentinel_steer(struct sentinel *sentinel, struct channel *master);
