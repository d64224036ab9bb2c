/* One bid for a lock: rounds of requests, until one brings an answer or the time is up. What the
 * replies of a round amount to is for the client's rules to say. */
#pragma once

#include "lock/lease.h"

enum {
    STRAGGLER_TIMEOUT = 50
};

struct answer {
    enum verdict verdict; /* VERDICT_NONE: see `failure` */
    struct failure failure;
    struct acquire_reply details; /* of a grant, only `is_first_use` and `conflict` */
    millis skew;                  /* how far our clock is ahead of the server's, if too far */
};

enum claim_state {
    CLAIM_ANSWERED,
    CLAIM_IN_ROUND,
    CLAIM_BACKING_OFF,
};

/* Starts out zeroed but for the lease, and serves all bids of one run. */
struct claim {
    struct lease *lease;
    struct acquire_request request; /* the caller sets what changes from one bid to the next */
    struct answer answer;

    enum claim_state state;
    millis until;
    millis round_began_at;
    millis retry_at;
    enum result last_result; /* of the last round that was not cut short */
    unsigned rounds;
    millis straggler_timeout;
    int64_t ticket; /* our rank in the queue, once Redis has given one */
    uint64_t random;
};

void claim_bid(struct claim *claim, millis until, const struct moment *now);

/* Instead of a bid: tells Redis that the command cannot be executed. The run has its exit code.
 * client_step() sees that to its end. */
void claim_report_unstartable(struct claim *claim, millis until, const struct moment *now);

/* True once there is an `answer`. With VERDICT_YES, the lease has begun. */
bool claim_step(struct claim *claim, struct moment *now);

/* Whether bids that have not won may have left something for lease_abandon() to clear. */
bool claim_left_traces(const struct claim *claim);

/* A random duration from `least` to `most`, so that nodes do not act in step. */
millis claim_jitter(struct claim *claim, millis least, millis most);

/* A random pause that doubles with each of the first few `tries`. */
millis claim_backoff(struct claim *claim, millis first, unsigned tries);

void claim_free(struct claim *claim);

/* The rest is for the rules. */

/* Notes the fence, the slot and the attempt, and moves the conflict into the answer. */
void claim_take_grant(struct claim *claim, struct acquire_reply *grant, const struct moment *now);

/* Once a grant is final. Returns VERDICT_YES, or VERDICT_NONE if it came too late to be of use. */
enum verdict claim_begin_lease(struct claim *claim, const struct moment *now);

/* Notes that a grant could not be used in time, in case no later round does better. */
void claim_note_slowness(struct claim *claim, const struct moment *now);

/* Moves the details into the answer, and returns the reply's verdict. */
enum verdict claim_take_refusal(struct claim *claim, struct reply *reply);

/* With VERDICT_NONE, another round follows after a random pause. */
void claim_end_round(struct claim *claim, enum verdict verdict, const struct moment *now);

/* Ends the bid with the failure that the last round points to. */
void claim_give_up(struct claim *claim);
