/* Sends a request for each of many locks: pipelined, to all shards of all servers. */
#pragma once

#include "inspect/catalog.h"

struct broadcast {
    const struct catalog *catalog;
    const bool *is_chosen; /* for each of its views */
    /* The request must be safe to repeat. Its keys are filled in afterwards. */
    struct request (*compose)(const void *context, const struct view *view);
    const void *context;
};

/* The failure has no reason if enough servers have answered every request. */
struct failure broadcast_run(const struct broadcast *broadcast, const struct settings *settings);
