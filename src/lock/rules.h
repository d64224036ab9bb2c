/* All that differs between one server and a quorum. A client gets its rules when it is made, and no
 * other code asks how many servers there are. single.c has the rules for one server, and quorum/
 * those for several. */
#pragma once

#include "lock/failure.h"
#include "lock/messages.h"

struct claim;
struct client;
struct lease;

/* What the servers' answers to a question amount to. */
enum result {
    RESULT_OPEN, /* too few have answered */
    RESULT_WON,
    RESULT_REFUSED,
    RESULT_BARRED,    /* too few can answer, and asking again will not help */
    RESULT_TOO_EARLY, /* the servers that would grant have only just started */
    RESULT_CONTENDED, /* a rival's tentative claim is in the way */
    RESULT_UNSURE,    /* servers need repair before they can answer */
    RESULT_DIVIDED,   /* a majority has answered, but neither side has one */
};

/* What each server has reported of one lock; NULL where it has not answered. */
struct reports {
    struct inspect_reply *of[MAX_SERVERS];
};

struct rules {
    bool has_queue;             /* waiters stand in line, and block until they are woken */
    bool identifies_servers;    /* each reply must say who sent it */
    enum failure_reason outage; /* when too few servers answer */

    /* Any question. `are_enough` says whether the chosen servers can speak for the lock. */
    enum result (*decide)(struct client *client, struct moment *now);
    bool (*are_enough)(const struct client *client, const bool chosen[MAX_SERVERS]);

    /* At the start and the end of a lease's life. */
    void (*open)(struct lease *lease);
    void (*close)(struct lease *lease);

    /* Adjusts a bid or a renewal that was composed as for one server. */
    void (*amend)(const struct lease *lease, size_t server, struct request *request);

    /* A bid. `step_bid` returns false while it must wait. It ends each round with the functions at
     * the end of claim.h. `must_hear_all` is asked when a refused run is about to leave. */
    void (*begin_bid)(struct lease *lease);
    bool (*step_bid)(struct claim *claim, struct moment *now);
    bool (*must_hear_all)(const struct claim *claim);

    /* Renewals. `has_lost` sees the servers' news before the lease clears them. */
    bool (*has_lost)(struct lease *lease, const struct moment *now);
    millis (*confirmed_at)(const struct lease *lease);

    /* Bringing servers that differ back in step. `step_repair` is true if no repair is under way.
     */
    void (*repair)(struct lease *lease, millis until, const struct moment *now);
    void (*repair_in_background)(struct lease *lease, const struct moment *now);
    bool (*step_repair)(struct lease *lease, struct moment *now);

    /* Reading a lock. `is_in_doubt` says whether slow servers are worth waiting for. `reconcile`
     * moves what is true into one report, and leaves the rest for the caller to free. */
    bool (*is_in_doubt)(const struct client *client, const struct reports *reports);
    struct inspect_reply (*reconcile)(const struct client *client, const struct reports *reports);
};

extern const struct rules single_rules;
extern const struct rules quorum_rules;

static inline const struct rules *rules_for(size_t server_count)
{
    return server_count > 1 ? &quorum_rules : &single_rules;
}
