/* What a quorum remembers about one lease, and the hooks that rules.c collects from this folder. */
#pragma once

#include "lock/claim.h"
#include "lock/quorum/repair.h"
#include "lock/quorum/vote.h"

enum bid_phase {
    BID_CLAIMING,
    BID_COMMITTING,
    BID_HEARING_OUT, /* to learn whether we are the node that reports a skipped tick */
    BID_REPAIRING,   /* between two rounds */
};

struct quorum_bid {
    enum bid_phase phase;
    unsigned divisions;
    unsigned repairs;
    bool may_skip;        /* a majority has found the lock busy */
    bool may_skip_paused; /* or paused */
    bool has_claim_on[MAX_SERVERS];
};

/* A server's refusal to renew the lease. */
struct refusal {
    millis since; /* 0 if it does not refuse */
    int64_t rival_fence;
};

struct quorum {
    struct quorum_bid bid;
    struct refusal refusals[MAX_SERVERS];
    struct repair repair;
};

/* bid.c */
void quorum_begin_bid(struct lease *lease);
bool quorum_step_bid(struct claim *claim, struct moment *now);
bool quorum_must_hear_all(const struct claim *claim);

/* renewal.c */
void quorum_amend_renewal(const struct lease *lease, size_t server, struct renew_request *renewal);
bool quorum_has_lost(struct lease *lease, const struct moment *now);
millis quorum_confirmed_at(const struct lease *lease);

/* reconcile.c */
bool quorum_is_in_doubt(const struct client *client, const struct reports *reports);
struct inspect_reply quorum_reconcile(const struct client *client, const struct reports *reports);
