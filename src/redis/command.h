/* One command for a server. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

/* What must be known before a reply from a replicated master is delivered; see failover.h. */
enum assurance {
    ASSURANCE_NONE,
    ASSURANCE_MASTER,     /* the server was still the master */
    ASSURANCE_REPLICATED, /* and its connected replicas have had time to receive the write */
};

struct command {
    const char *const *words; /* ends with NULL */
    const char *script;       /* with EVALSHA: its text, which must never change or move */
    millis blocks_for;        /* how long the server may rightly take */
    bool refusal_is_reply; /* deliver ERR and NOPERM as replies, for commands we can do without */
    uint64_t tag;          /* comes back with the response */

    const char *key; /* one that it touches; needed with an assurance, and for a detour */
    /* The key is not the lock's, so a cluster may have it on another shard. The command then goes
     * there on a second connection, and the lock's own connection is left as it is. */
    bool is_detour;

    enum assurance assurance;
    millis replica_timeout; /* with an assurance: how long to wait for the replicas */

    /* The words rest on link_facts(), or on the present time. If it must wait for new facts,
     * it ends with FAULT_REROUTED. */
    bool is_perishable;
};
