/* What a server says of itself. */
#pragma once

#include "redis/batch.h"

struct probe {
    /* Each is empty if unknown. */
    char product[16];
    char version[32];
    char role[16];
    char run_id[48];
    char eviction_policy[32];

    bool is_proxy; /* it hangs up on some of our questions */
    bool has_time; /* and so a latency and a clock offset */
    bool allows_info;
    bool refuses_wait; /* asked only where there may be replicas to fail over to */
    bool is_in_cluster;
    size_t replicas;             /* connected */
    bool lacks_append_only_file; /* false for a server that has no such setting, like Kvrocks */
    int64_t latency_us;
    millis clock_offset; /* how far it is ahead of us */
    int64_t asked_at_us;
};

/* A batch that fills in `probe`, which starts out zeroed. */
struct batch probe_batch(struct probe *probe, struct link *link, size_t group);
