/* Getting all of a run's locks, one after another, while those that it has are renewed. A run
 * without --lock has a collection of one.
 *
 * Runs that take locks in the order of their names cannot deadlock. But a run with a tick takes
 * NAME first, so that the nodes which lose the tick leave the other locks alone. If it then waits
 * out of order for a holder that is itself still collecting, it gives all back and starts over in
 * order. */
#pragma once

#include "run/lock.h"
#include "run/vetting.h"

enum {
    MAX_LOCKS = 1 + MAX_OTHER_LOCKS
};

enum collection_state {
    COLLECTION_NEW,
    COLLECTION_TAKING,
    COLLECTION_VETTING,    /* the lock that was granted last, at its first use */
    COLLECTION_CONFIRMING, /* tells NAME's server that the run is about to start */
    COLLECTION_LEAVING,
    COLLECTION_HELD,
    COLLECTION_REFUSED, /* nothing is held */
};

/* Starts out zeroed, but for `locks` and `count`. The first is NAME. All leases have one id. */
struct collection {
    struct lock *locks;
    size_t count;

    enum collection_state state;
    struct lock *order[MAX_LOCKS];
    struct vetting vettings[MAX_LOCKS]; /* in the order of `locks` */
    size_t held;                        /* how many, from the start of `order` */
    millis complete_at;                 /* when the last lock was granted */
    bool will_start_over;
    bool is_in_order;
    struct lock *refused; /* the one that ended the attempt; NULL if it was called off */
    struct lock *lost;    /* or else the one that was lost or revoked meanwhile */
};

/* True once all are held, or none is. */
bool collection_step(struct collection *collection, struct moment *now);

/* Stops waiting, and gives back what is held. collection_step() sees that to its end. */
void collection_call_off(struct collection *collection, const struct moment *now);

void collection_free(struct collection *collection);
