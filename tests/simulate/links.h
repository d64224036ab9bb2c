/* redis/link.h over the simulated network. links.c takes the place of redis/link.c in the
 * simulator, and keeps its contract, with the real timeouts and pauses of redis/route.c. */
#pragma once

#include "redis/link.h"

struct node_process;

/* The links that are made from now on belong to `process`. */
void links_belong_to(struct node_process *process);

/* Sends what is queued. Returns when the link must be looked at again. */
millis links_transmit(struct link *link);
