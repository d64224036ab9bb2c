/* What we ask the script, and what it answers.
 *
 * This file is the one definition of both sides: script/messages.awk reads it, and gives the codec and
 * the script the same names. So keep to one member a line. An operation's structs are named after
 * its file in script/ops/. A member that is NULL, false or ABSENT is nil in Lua, and the other way
 * round.
 */
#pragma once

#include "lock/keys.h"
#include "lock/record.h"

#define LAYOUT 1
#define HISTORY_LENGTH 100
#define MAX_SLOTS 1024
#define EXIT_LOST 125

/* The key's value while slots are taken, or it has shared holders. No token may be the same. */
#define SLOTS_MARKER "redlock-run:slots"
#define SHARED_MARKER "redlock-run:shared"

/* Ends the wake key of a shared waiter. */
#define SHARED_SUFFIX ":shared"

/* In milliseconds: how long a tentative claim lasts, and a place in the queue without a new bid. */
#define CLAIM_LIFE 2000
#define PLACE_LIFE 2800

/* Of several refusals, the last in this order is the one to report. */
enum verdict {
    VERDICT_NONE,
    VERDICT_SKEWED,
    VERDICT_UNSURE, /* the server may have forgotten something, and needs repair */
    VERDICT_YES,
    VERDICT_YOUNG,
    VERDICT_CONTENDED,
    VERDICT_NO,
    VERDICT_BUSY,
    VERDICT_SKIPPED,
    VERDICT_PAUSED,
    VERDICT_STANDBY,
    VERDICT_ALREADY_RAN,
    VERDICT_SUPERSEDED,
    VERDICT_OTHER_LIMIT,
    VERDICT_NESTED,
    VERDICT_NEWER_LAYOUT,
    VERDICT_NEEDS_FACTS, /* TIME or INFO is refused in scripts; ask again with their answers */
};

struct texts {
    char **all;
    size_t count;
};

/* Who is asking. Whoever only looks or repairs has no id, and sends just the members before that.
 */
struct caller {
    int64_t via;    /* in a quorum, the number of the server's URL */
    bool has_queue; /* declare the queue's keys; while its slot migrates, a cluster refuses that */
    bool has_server_facts;
    int64_t server_time_us;
    int64_t server_uptime_s;
    const char *server_id;
    const char *tick_field;
    const char *id;
    const char *token;
    int64_t seq; /* grows with each new question, so that a late request can be told */
    enum holder_kind kind;
    struct origin origin;
    struct run run;
    millis age; /* of the grant */
    millis ttl;
    millis min_hold;
    int64_t limit;
    millis tick_memory;
    int64_t job;        /* with a tick: a checksum of the user and the command */
    bool is_extra;      /* a lock of --lock, which keeps no history of the run */
    bool is_collecting; /* the run has yet to get further locks */
    bool is_scratch;    /* leave nothing behind */
    const char *target; /* for the second half of an errand, as the first has found them */
    int64_t version;
};

struct acquire_request {
    const char *enclosing;   /* the ids of the runs around us */
    const char *wake_key;    /* to wait in the queue */
    const char *standby_key; /* to stand by */
    int64_t ticket;
    bool is_last;         /* if the lock is busy, leave the queue */
    bool may_skip;        /* mark the tick skipped then */
    bool may_skip_paused; /* or if the lock is paused */
    bool was_waiting;     /* so it may still run a tick that others have skipped */
    bool is_late;         /* for its tick */
    bool reclaims_expired;
    int64_t retries;
    const char *schedule;
    const char *zone; /* in which this node reads the schedule */
    millis next_due;
    millis wall_clock;
    int64_t min_uptime_s;
    millis promoted_for; /* how long the server has been master, if it took over from another */
    millis min_promoted_for;
};

struct acquire_reply {
    int64_t fence;
    int64_t slot;
    int64_t attempt;
    millis expires;  /* by the server's clock */
    millis retry_in; /* when the answer may change without anybody waking us */
    int64_t ticket;
    int64_t place;        /* in the queue, from 1 */
    char *next_wake_key;  /* with a grant: who is likely to be woken by the release */
    struct holder holder; /* or the pause */
    int64_t holder_count;
    bool is_collecting; /* that holder waits for further locks */
    int64_t sequence;   /* the highest that has started, if it is above ours */
    int64_t limit;      /* the holders', if it differs from ours */
    millis now;         /* the server's clock, if it is too far from ours */
    bool is_first_tick; /* to a late bid: no earlier one is on record */
    bool has_namesake;  /* another job on this host has the tick */
};

struct hold_request {
    bool is_renewal;
    bool may_reassert;
    int64_t displaces; /* the fence of a rival that is known to be a leftover */
};

struct hold_reply {
    millis expires;
    bool is_revoked;
    bool is_held_up; /* to a caller that is collecting: a new bid would be paused or superseded */
    bool is_taken;   /* with a refusal: somebody else has the lock */
    int64_t rival_fence;
};

struct release_request {
    millis expires; /* as this server last confirmed; 0 for never */
    bool may_reassert;
    const char *output; /* to keep; opaque to the script */
};

struct withdraw_request {
    bool is_final;      /* the caller will not bid again */
    bool gives_up_tick; /* that nobody else has */
    const char *wake_key;
};

struct token_request {
    bool renews; /* or else releases */
};

struct token_reply {
    struct holder holder; /* a running wrapper that has this token */
};

struct revoke_request {
    int64_t up_to_fence;
    const char *digest;
};

struct revoke_reply {
    struct holder holder; /* one that has yet to let go */
};

struct inspect_request {
    int64_t run_count;
    bool wants_output;
};

struct inspect_reply {
    bool is_unreadable; /* then the rest is of no use */
    bool is_newer_layout;
    bool is_known;
    millis now;
    struct holders holders;
    struct records runs;
    struct records successes; /* the last, unless it is the newest run */
    struct records outputs;   /* of the latest run that kept any, and the latest such failure */
    int64_t waiters;          /* in the queue */
    struct waiters waiting;
    struct holder pause;   /* the latest; its `expires_in` is 0 once it has ended */
    int64_t pause_version; /* 0 if there was none */
    int64_t forgotten;     /* the version of the latest --forget, or 0 */
    bool has_ticks;
    char *schedule;
    char *zone;
    millis next_due;
    millis schedule_age;
    int64_t unrun_tick;  /* the latest that was asked for while the lock was busy */
    millis unrun_for;    /* since the first such request after a grant */
    millis given_up_ago; /* since the last that was skipped, or gave up */
    int64_t skipped_ticks;
    char *sure_for; /* in a quorum: the lifetime of the server in which it was last repaired */
    int64_t over;   /* in a quorum: all holders with a lower fence have ended */
};

struct pause_request {
    millis pause_for; /* ABSENT to resume */
};

struct sync_request {
    bool is_whole;         /* the summary is to have all ticks */
    const char *summaries; /* to merge, as a JSON array; without them, the server gives its own */
    millis read_at;        /* when this server gave its own, by its clock */
    const char *epoch;     /* in which it was unsure before they were all read */
};

struct sync_reply {
    char *summary;
    char *epoch; /* if it is unsure */
    millis now;
};

/* Not for the script: blocks until somebody pushes to the key, or the time is up. */
struct sleep_request {
    const char *wake_key;
    millis timeout;
};

enum operation {
    OPERATION_ACQUIRE,
    OPERATION_HOLD,
    OPERATION_RELEASE,
    OPERATION_WITHDRAW,
    OPERATION_TOKEN,
    OPERATION_REVOKE,
    OPERATION_INSPECT,
    OPERATION_PAUSE,
    OPERATION_FORGET,
    OPERATION_SYNC,
    OPERATION_WAKE,
    OPERATION_SLEEP,
    OPERATION_COUNT,
};

struct request {
    enum operation operation;
    const struct keys *keys;
    struct texts wake_keys; /* to declare */
    bool is_read_only;      /* needs Redis 7 */
    struct caller caller;
    union {
        struct acquire_request acquire;
        struct hold_request hold;
        struct release_request release;
        struct withdraw_request withdraw;
        struct token_request token;
        struct revoke_request revoke;
        struct inspect_request inspect;
        struct pause_request pause;
        struct sync_request sync;
        struct sleep_request sleep;
    };
};

/* Only the part for the request's operation is filled in. It owns its strings. */
struct reply {
    enum verdict verdict;
    char *server; /* in a quorum, what tells this server from the others */
    bool is_unsure;
    struct texts wake_keys; /* that the request had not declared, and so has left to the caller */
    char *target;           /* from the first half of an errand */
    int64_t version;
    struct acquire_reply acquire;
    struct hold_reply hold;
    struct token_reply token;
    struct revoke_reply revoke;
    struct inspect_reply inspect;
    struct sync_reply sync;
};

void reply_free(struct reply *reply);
