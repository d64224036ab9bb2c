/* Getting the lock: bids until one wins or it is time to give up, and sleeps in between. It waits
 * in the queue, stands by, and sits out outages and restarts. No I/O, and no clock of its own. */
#pragma once

#include "lock/claim.h"
#include "run/prerequisites.h"

/* The first six count from the lease's `asked_at`. */
struct wait_limits {
    millis delay; /* before the first bid, for --splay */
    millis wait;
    millis wait_for_retry; /* for a lock of --lock: at least this, when the tick is retried */
    millis standby;
    millis after;         /* for the jobs of --after */
    millis patience;      /* with a Redis that has not answered yet */
    millis yield;         /* before a new tick, on the host where the job last failed */
    bool skips_if_paused; /* as a tick does, because the run has one on another lock */
    millis outage;        /* how long to keep trying a Redis that does not answer */
    millis last_request;  /* how long such a Redis then gets to hear that we have left */
};

enum wait_state {
    WAIT_NEW,
    WAIT_LOOKING, /* at the jobs of --after */
    WAIT_BIDDING,
    WAIT_BLOCKING, /* on a wake key */
    WAIT_SLEEPING,
    WAIT_LEAVING,
    WAIT_GRANTED,
    WAIT_REFUSED, /* `claim.answer` says why */
};

/* Starts out zeroed, but for `limits`, `prerequisites`, `main_run` and `claim.lease`. If the
 * lease's `asked_at` is 0, the first step sets it. */
struct wait {
    struct wait_limits limits;
    struct prerequisites *prerequisites; /* or NULL */
    const struct run *main_run;          /* for a lock of --lock: the run under NAME; or NULL */
    struct claim claim;

    enum wait_state state;
    bool has_news;        /* an answer has come, and we wait on; for the reader to clear */
    bool is_unclean;      /* Redis did not confirm that we have left */
    bool will_start_over; /* so leaving gives no tick up */
    bool has_yielded;
    bool has_lost_tick;        /* and only looks again, for a memento */
    struct acquire_reply loss; /* what the first answer said of that; it owns nothing */
    unsigned bids;
    char *standby_key;
    const char *blocks_on; /* that, or the wake key of the lease */
    millis until;          /* when we stop waiting, or standing by */
    millis give_up_at;     /* if Redis stays away */
    millis answered_at;    /* when Redis last answered */
    millis young_until;    /* by when a restarted server must be old enough; 0 if none was seen */
    millis bid_at;
    millis leaving_is_news_at;
};

enum {
    /* A waiter bids at this time after its start, so that its first notice is up to date. */
    FIRST_NOTICE = 2000,
    /* How long the host that failed lets the others ask first. */
    LONGEST_YIELD = 3000,
};

/* The jobs of --after that keep us waiting, one a line; or NULL. */
const char *wait_unmet(const struct wait *wait);

/* True once the lock is granted or refused. */
bool wait_step(struct wait *wait, struct moment *now);

/* How much longer the run may wait, for the lock or for Redis. */
millis wait_time_left(const struct wait *wait, const struct moment *now);

/* Stops waiting, or gives a granted lock back. wait_step() sees that to its end. A run that will
 * start over keeps its tick open, and outwaits an outage to be heard. */
void wait_call_off(struct wait *wait, bool will_start_over, const struct moment *now);

/* Once refused: makes it a new wait, whose time limits still count from the first. */
void wait_start_over(struct wait *wait);

void wait_free(struct wait *wait);
