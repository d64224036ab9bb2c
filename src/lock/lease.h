/* One run's lease on a lock, from the grant (see claim.h) to the release. */
#pragma once

#include "lock/client.h"
#include "schedule/tick.h"

enum {
    /* The time between renewals while a lease is in trouble. */
    QUICK_RENEWAL = 100
};

struct terms {
    const char *prefix;
    const char *name;
    const char *token;     /* NULL for a random one */
    const char *enclosing; /* the run ids of the wrappers around us, or NULL */
    millis ttl;
    millis min_hold;
    millis least_age; /* of a server that grants; see script/lib/youth.lua */
    millis least_age_with_past;
    struct tick tick;
    int64_t retries; /* ABSENT without --retry */
    millis retry_delay;
    millis splay;
    int64_t limit;
    int64_t sequence; /* ABSENT without --sequence */
    bool is_shared;
    bool is_urgent;
    bool is_step;  /* of --within: `token` is that of the hold */
    bool is_extra; /* a lock of --lock */
    bool reclaims_expired;
    bool is_scratch; /* leave nothing behind */
};

/* A run's random names. They are unrelated, because the token is a secret and the id is not. */
struct nonces {
    char id[sizeof "0123456789abcdef"];
    char token[sizeof "01234567-89ab-cdef-0123-456789abcdef"];
};

/* What one server has last confirmed. */
struct confirmation {
    uint32_t connection; /* 0: nothing yet */
    millis expires;      /* by its clock */
    millis sent_at;      /* of the request that it confirmed; 0 for never */
    millis renew_at;
};

struct lease {
    struct client *client;
    const struct terms *terms;
    const struct origin *origin; /* one without a program is --acquire's */
    struct run *run;             /* the grant fills in fence, slot and attempt */
    int64_t job;                 /* this and the next three: see struct caller */
    int64_t shell_sum;
    millis called_at;
    bool wants_memento;
    struct nonces nonces;
    struct keys keys;
    char tick_field[64];
    char *wake_key;      /* set once we mean to wait in the queue */
    char *next_wake_key; /* of the waiter that was next at our grant, or NULL */
    const char *output;  /* for the release to keep, or NULL */
    bool was_terminated; /* with lease_release(): see struct release_request */
    bool gives_up_tick;  /* with lease_abandon(): see struct withdraw_request */
    int64_t seq;
    struct quorum *quorum; /* what the rules of a quorum remember; NULL for one server */

    millis asked_at;
    millis granted_at;   /* 0 until then */
    millis confirmed_at; /* the lease runs from here */
    struct confirmation confirmations[MAX_SERVERS];
    char *hold_id; /* for a step: the id of its hold, and a copy of that */
    char *hold_copy;
    bool is_borrowed;   /* a step under a running wrapper, whose lease covers it */
    bool is_collecting; /* see struct caller */
    bool has_started;
    bool is_lost;
    bool is_taken; /* lost, and known to be somebody else's */
    bool is_revoked;
};

/* The caller has set the members up to `nonces`, and zeroed the rest. */
void lease_init(struct lease *lease);
void lease_free(struct lease *lease);

/* After lease_abandon(): makes it a new lease, with an id that follows from the old one. */
void lease_start_over(struct lease *lease);

const char *lease_token(const struct lease *lease);

/* A request that says who we are. The operation's own part is left to fill in. */
struct request lease_request(const struct lease *lease, enum operation operation,
                             const struct moment *now);

/* Asks a new question, with the lease as its context. */
void lease_ask(struct lease *lease, struct question question, const struct moment *now);

/* Starts the lease, from the replies that granted it. */
void lease_begin(struct lease *lease);

/* Brings the next renewal forward to `at`. */
void lease_renew_by(struct lease *lease, millis at);

/* Call this once the command has started, or the token is handed over. */
void lease_note_start(struct lease *lease, const struct moment *now);

/* Takes in the answers to renewals, sends those that are due, and sees to repairs. */
void lease_step(struct lease *lease, struct moment *now);

/* Goes on with the repair of a quorum. True if none is under way. */
bool lease_step_repair(struct lease *lease, struct moment *now);

/* While it is collecting: whether a pause or a higher sequence has come since the grant. */
bool lease_is_held_up(struct lease *lease, const struct moment *now);

/* When the job must be dead, unless another renewal is confirmed. */
millis lease_deadline(const struct lease *lease);

/* Each of the rest asks a question, which client_step() sees to its end. */

/* Releases the lock and stores the run. RESULT_REFUSED means that the lock was no longer ours. */
void lease_release(struct lease *lease, millis until, const struct moment *now);

/* Takes back whatever a claim may have left, in order to claim again. */
void lease_undo(struct lease *lease, const struct moment *now);

/* The same, for good: also leaves the queue, and voids requests that are still on their way.
 * With `hears_all`, it waits a moment even for servers that have never answered. */
void lease_abandon(struct lease *lease, millis until, bool hears_all, const struct moment *now);
