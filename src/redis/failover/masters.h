/* The other masters of a cluster as witnesses: a failover needs the votes of most of them. */
#pragma once

#include "redis/failover/witness.h"

/* Reads off the channel's map how many witnesses and replicas it takes to vouch for the owner of
 * `slot`. */
void masters_count(struct witnesses *witnesses, const struct channel *channel, uint16_t slot);

/* Asks the other masters who owns `slot`, if they are due; see witness_is_due(). */
void masters_ask(struct witnesses *witnesses, const struct channel *channel, uint16_t slot,
                 millis since);
void masters_take_answers(struct witnesses *witnesses, const struct channel *channel,
                          uint16_t slot);
