/* The promises. It sees what users would see, in true time, and never looks into a server. */
#pragma once

#include "lock/claim.h"
#include "ticks.h"

enum violation {
    VIOLATION_NONE,
    VIOLATION_OVERLAP,
    VIOLATION_SLOT,        /* one beyond --limit */
    VIOLATION_HOLD_BROKEN, /* a grant during --acquire's ttl, or during --min-hold */
    VIOLATION_TICK_TWICE,
    VIOLATION_TICK_UNRUN,
    VIOLATION_FALSE_MEMORY, /* of a tick that nobody has started */
    VIOLATION_FENCE,
    VIOLATION_LOCK_RETURNED,
    VIOLATION_TOKEN_REVIVED,
    VIOLATION_JOB_KILLED,
    VIOLATION_REVOKE_IGNORED,
    VIOLATION_STEP_OUTLIVED, /* the --release of its hold */
    VIOLATION_PAUSE_IGNORED,
    VIOLATION_PAUSE_RETURNED,
    VIOLATION_SEQUENCE_FELL,
    VIOLATION_NOT_SUPERSEDED, /* refused for a higher --sequence that never started */
    VIOLATION_DEADLOCK,
    VIOLATION_SCRIPT_ERROR,
    VIOLATION_ENDLESS,
    VIOLATION_COUNT,
};

extern const char *const violation_names[VIOLATION_COUNT];

struct findings {
    uint64_t grants;
    micros last_grant_at;
    enum violation violation; /* the first, which ends the world */
};

extern struct findings findings;

/* One run's or one --acquire's dealings with one lock. */
struct tenure {
    const char *name; /* of the process */
    size_t node;
    size_t lock;
    micros began_at;
    struct tenure *hold; /* for a step; otherwise NULL */
    bool is_hold;        /* of --acquire */
    bool has_steps;
    bool is_closing; /* its --release has been sent */
    bool is_urgent;
    bool remembers; /* its node must know that its tick has started */
    bool saw_start; /* Redis has told it so */
    bool is_shared;
    bool is_extra; /* a lock of --lock */
    int64_t limit;
    int64_t sequence;        /* or ABSENT */
    struct tick_story *tick; /* or NULL */
    millis ttl;
    millis min_hold;
    micros bid_at; /* when its latest round of bids began */
    bool may_hold; /* servers may have granted it the lock */

    const struct tenure *awaits; /* the next lock, while this one is held for its sake */
    micros awaits_since;
    micros leftover_until; /* of a try that was given back, perhaps unheard, to start over */

    int64_t fence; /* 0 until it is granted */
    int64_t slot;
    micros granted_at;
    bool job_runs;
    enum outcome outcome;
    micros held_until; /* what --acquire and --renew have promised */
    micros lapses_at;  /* the same, whatever --release does; or a run's deadline */
    micros kept_until; /* what --min-hold has promised */
    micros free_from;  /* when it is surely in nobody's way any more */
    bool is_released;  /* and Redis has confirmed that */
    bool was_renewed;  /* by its latest request, so `free_from` is when the ttl ends */
    bool has_left;     /* without starting, and knows that it leaves nothing behind */
    struct tenure *earlier;
};

void checker_begin(void);
void violate(enum violation violation, const char *format, ...) PRINTF_LIKE(2);

/* Whether somebody is known to have the lock. */
bool checker_is_held(size_t lock);

/* The first in the list of all that have had dealings with the lock. */
struct tenure *checker_latest(size_t lock);

struct tenure *checker_enter(const char *name, size_t node, size_t lock, const struct terms *terms,
                             struct tick_story *tick);

/* `step` runs under `hold`. */
void checker_enter_step(struct tenure *step, struct tenure *hold);

/* The run has `tenure`, and waits for `next`; or for nothing, if that is NULL. */
void checker_collect(struct tenure *tenure, const struct tenure *next);

/* `held_until` is 0 for a run, whose job starts now. */
void checker_grant(struct tenure *tenure, const struct run *grant, micros held_until);

/* The run has given its locks back, in order to take them anew. */
void checker_start_over(struct tenure *tenure);

/* Here and below, `tick` is the run's, which may belong to another of its locks. */
void checker_refusal(struct tenure *tenure, struct tick_story *tick, const struct answer *answer);
void checker_job_end(struct tenure *tenure, enum outcome outcome);

/* The holder was told that the lock is no longer its own. */
void checker_loss(struct tenure *tenure, struct tick_story *tick);

/* A server has refused a renewal that was in time. */
void checker_renewal_refused(const struct tenure *tenure);

/* `is_timely`: the confirmation came before the lease ran out. */
void checker_release(struct tenure *tenure, bool is_timely);

/* The process has ended. If `is_clean`, it knows that it leaves nothing behind. */
void checker_exit(struct tenure *tenure, bool has_died, bool is_clean);

/* `until` is what the new ttl promises, or 0 for --release. */
void checker_token_sent(struct tenure *tenure, micros until);
void checker_token_accepted(struct tenure *tenure, micros until, millis ttl);
void checker_token_refused(struct tenure *tenure);

void checker_revoke_begin(size_t lock);
void checker_revoke_end(size_t lock, micros began_at, bool is_done, int64_t up_to_fence);

void checker_forget_begin(size_t lock);

/* `was_sent`: it got as far as the request that makes the change. */
void checker_forget_end(size_t lock, bool was_sent, bool is_done);
