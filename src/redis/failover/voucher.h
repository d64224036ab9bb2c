/* Keeps a replicated master's reply back until the master is vouched for.
 *
 * After a partition or a failover there are two masters, and what the old one confirms will be
 * lost. So a reply counts only if every replica that could be promoted has the write, and at least
 * one; or, so that a dead replica stops nothing, if a majority of the witnesses still names this
 * master. Otherwise the request ends with a transient fault. */
#pragma once

#include "redis/failover/sentinel.h"

/* Starts out zeroed, but for `sentinels` and `witnesses`. */
struct voucher {
    struct sentinels *sentinels; /* NULL in a cluster */
    struct witnesses *witnesses;
    uint16_t slot; /* of the latest request */

    /* What is known of the master on one connection. */
    struct replication {
        uint32_t connection;
        millis counted_at; /* when we asked how many replicas are connected; 0 for never */
        size_t connected;
        size_t most_connected;
        bool is_counting;
        bool is_waiting;
        bool refuses_wait;
    } replication;
};

/* Asks what the channel's requests need asked, and releases or fails their replies. */
void voucher_step(struct voucher *voucher, struct channel *channel, struct moment *now);
