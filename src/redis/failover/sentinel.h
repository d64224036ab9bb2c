/* Keeps a channel pointed at the master that most sentinels name.
 *
 * All sentinels are asked before each connection, and again before requests on an open one: after a
 * failover the old master goes on accepting writes for some 10 s. */
#pragma once

#include "redis/failover/witness.h"

struct sentinels {
    struct witnesses *witnesses;
    const char *master_name;
    struct address *peers; /* sentinels that others have named; asked only if needed */
    size_t peer_count;
    size_t peers_down; /* the most that any sentinel has reported */

    bool is_polling;
    millis asked_at;
    millis first_answer_at; /* in this poll, or FOREVER */
    millis settled_at;
    uint32_t settled_for; /* the number of the master's connection that the poll is good for */
};

void sentinels_init(struct sentinels *sentinels, struct witnesses *witnesses,
                    const struct url *url);
void sentinels_free(struct sentinels *sentinels);

/* Asks those that are due; see witness_is_due(). */
void sentinels_ask(const struct sentinels *sentinels, millis since);

/* Takes in answers, and polls if `master` has something to send, or is overdue. Returns whether
 * `master` may transmit. */
bool sentinels_steer(struct sentinels *sentinels, struct channel *master, struct moment *now);
