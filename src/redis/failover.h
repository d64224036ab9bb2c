/* The hooks through which a link copes with Sentinel and Cluster. failover/ implements them. For a
 * server that is neither, they do nothing. */
#pragma once

#include "redis/channel.h"

struct failover;

/* `for_sentinels` is NULL unless sentinels are to name the master. */
struct failover *failover_new(const struct url *url, const struct url *for_sentinels);
void failover_free(struct failover *failover);

/* Points the channel at the master that most sentinels name. Returns whether it may transmit. */
bool failover_steer(struct failover *failover, struct channel *master, struct moment *now);

/* Releases or fails the replies that need an assurance. */
void failover_vouch(struct failover *failover, struct channel *master, struct moment *now);

/* The channels to sentinels or to other masters, for the link to drive. NULL after the last. */
struct channel *failover_channel(const struct failover *failover, size_t index);

struct sentinel_counts failover_sentinel_counts(const struct failover *failover);
