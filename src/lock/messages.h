/* What we ask the script, and what it answers.
 *
 * This file is the one definition of both sides: script/messages.awk reads it, and gives the codec
 * and the script the same names. So keep to one member a line. An operation's structs are named
 * after its file in script/ops/. A member that is NULL, false or ABSENT is nil in Lua, and the
 * other way round.
 */
#pragma once

#include "lock/inspection.h"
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
/* How soon a holder with a tick reports that its command has started. */
#define FIRST_REPORT 250
/* How late a due run may start, unless --grace says otherwise. */
#define USUAL_GRACE 300000

/* Of several refusals, the last in this order is the one to report. */
enum verdict {
    VERDICT_NONE,
    VERDICT_SKEWED,
    VERDICT_UNSURE, /* the server may have forgotten something, and needs repair */
    VERDICT_YES,
    VERDICT_YOUNG,
    VERDICT_CONTENDED,
    VERDICT_YIELDING, /* the job last failed on the caller's host, so others may ask first */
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

/* What is known of a server's present life; see script/lib/youth.lua. */
struct sighting {
    int64_t identity;  /* 0 if nothing is known */
    millis first_seen; /* by the server's clock */
    bool has_past; /* there is evidence of an earlier life, whose leases it may have forgotten */
    bool is_shard; /* of a cluster, so other locks may be on other servers */
};

/* Who is asking. Whoever only looks or repairs has no id, and sends just the members before that.
 */
struct caller {
    int64_t url_number; /* in a quorum, the number of the server's URL */
    bool has_queue; /* declare the queue's keys; while its slot migrates, a cluster refuses that */
    bool has_server_facts;
    int64_t server_time_us;
    const char *server_info;
    struct sighting sighting;
    const char *tick_field;
    const char *id;
    const char *token;
    const char *enclosing; /* the ids of the runs and steps around us */
    int64_t seq;           /* grows with each new question, so that a late request can be told */
    enum holder_kind kind;
    struct origin origin;
    struct run run;
    millis age; /* of the grant */
    millis ttl;
    millis min_hold;
    int64_t limit;
    millis tick_memory;
    int64_t job;       /* with a tick: a checksum of the user and the command */
    int64_t shell_sum; /* with -c: a checksum of its string */
    millis called_at;  /* with a tick: when the call began, by its node's clock */
    bool wants_memento;
    bool has_started;   /* its command has */
    bool is_step;       /* of --within; its requests go to step.lua */
    const char *hold;   /* for a step: a copy of its hold, in case Redis forgets that */
    bool is_extra;      /* a lock of --lock, which keeps no history of the run */
    bool is_collecting; /* the run has yet to get further locks */
    bool is_scratch;    /* leave nothing behind */
    const char *target; /* the holder that an errand or a step has found */
    int64_t version;    /* for the second half of an errand, as the first has found it */
    bool is_confirmed;  /* enough servers have said yes to that half */
};

struct acquire_request {
    const char *wake_key;    /* to wait in the queue */
    const char *standby_key; /* to stand by */
    int64_t ticket;
    bool is_last;           /* if the lock is busy, leave the queue */
    bool may_skip;          /* mark the tick skipped then */
    bool may_skip_paused;   /* or if the lock is paused */
    bool came_before_pause; /* an earlier answer showed that, and a slow request cannot */
    bool was_waiting;       /* so it may still run a tick that others have skipped */
    bool is_late;           /* for its tick */
    bool only_looks;        /* for a memento of a tick that the caller has lost */
    bool reclaims_expired;
    int64_t retries;
    millis retry_delay;
    millis retry_yield;  /* how much longer the host that failed waits */
    millis tick_yield;   /* the same before a new tick; ABSENT once the caller has waited */
    const char *after;   /* the jobs of --after that have yet to succeed, one a line */
    const char *memento; /* what this node remembers of the job */
    const char *pattern; /* the copy of a pattern's pause that covers this lock */
    const char *schedule;
    const char *zone; /* in which this node reads the schedule */
    millis due;
    millis next_due;
    millis splay;
    millis wall_clock;
    millis least_age; /* of a server that grants */
    millis least_age_with_past;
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
    int64_t sequence;         /* the highest that has started, if it is above ours */
    int64_t limit;            /* the holders', if it differs from ours */
    millis now;               /* the server's clock, if it is too far from ours */
    bool has_namesake;        /* another job on this host has the tick */
    bool has_failed_for_good; /* the tick had, before the call began */
    bool is_tick_from_memory; /* Redis knows of the tick only from the caller's memento */
    bool is_pause_news;       /* this is the first tick that a doubtful pause skips */
    bool is_first_use;        /* with a grant: no run has started under this name yet */
    struct conflict conflict; /* with a grant */
};

struct renew_request {
    bool is_renewal;
    bool may_reassert;
    bool watches_replicas;
    int64_t displaces; /* the fence of a rival that is known to be a leftover */
};

struct renew_reply {
    millis expires;
    bool is_revoked;
    bool is_held_up; /* to a caller that is collecting: a new bid would be paused or superseded */
    bool is_taken;   /* with a refusal: somebody else has the lock */
    int64_t rival_fence;
};

struct release_request {
    millis expires; /* as this server last confirmed; 0 for never */
    bool may_reassert;
    bool watches_replicas;
    bool was_terminated; /* a SIGTERM from outside kept the run from succeeding */
    const char *output;  /* to keep; opaque to the script */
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
    struct holder holder; /* a running wrapper that has this token, or a hold with running steps */
    bool had_lost_key;
    int64_t step_code; /* the status of a step that has failed */
};

struct revoke_request {
    int64_t up_to_fence;
    const char *digest;
};

struct revoke_reply {
    struct holder holder; /* one that has yet to let go */
};

struct pause_request {
    millis pause_for;    /* ABSENT to resume */
    millis earlier_left; /* of a pause that stands already; 0 if none does */
};

/* The pause of a pattern; see script/ops/patterns.lua. */
struct pattern {
    char *glob;
    int64_t version;
    struct holder pause;
    char *copy; /* opaque: for another server, or for a lock that it covers */
};

struct patterns {
    struct pattern *all;
    size_t count;
};

struct patterns_request {
    const char *copies;  /* to merge, as a JSON array; without them, it only reads */
    const char *endings; /* the copies of those to end */
    const char *glob;    /* to pause */
    millis pause_for;
};

struct patterns_reply {
    struct patterns patterns;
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

struct restore_request {
    const char *memento;
};

/* Not for the script: blocks until somebody pushes to the key, or the time is up. */
struct sleep_request {
    const char *wake_key;
    millis timeout;
};

enum operation {
    OPERATION_ACQUIRE,
    OPERATION_RENEW,
    OPERATION_RELEASE,
    OPERATION_WITHDRAW,
    OPERATION_TOKEN,
    OPERATION_REVOKE,
    OPERATION_INSPECT,
    OPERATION_PAUSE,
    OPERATION_FORGET,
    OPERATION_SYNC,
    OPERATION_WAKE,
    OPERATION_RESTORE,
    OPERATION_SIGHTING,
    OPERATION_PATTERNS,
    OPERATION_STEP, /* only names the script for a step's requests */
    OPERATION_SLEEP,
    OPERATION_COUNT,
};

struct request {
    enum operation operation;
    const struct keys *keys;
    const char *common_key; /* instead of `keys`: one that all locks of the prefix share */
    struct texts wake_keys; /* to declare */
    bool is_read_only;      /* needs Redis 7 */
    struct caller caller;
    union {
        struct acquire_request acquire;
        struct renew_request renew;
        struct release_request release;
        struct withdraw_request withdraw;
        struct token_request token;
        struct revoke_request revoke;
        struct inspect_request inspect;
        struct pause_request pause;
        struct sync_request sync;
        struct restore_request restore;
        struct patterns_request patterns;
        struct sleep_request sleep;
    };
};

/* Only the part for the request's operation is filled in. It owns its strings. */
struct reply {
    enum verdict verdict;
    char *server; /* in a quorum, what tells this server from the others */
    bool is_unsure;
    bool is_deserted;       /* the server has had replicas, and none keeps up */
    bool is_binding;        /* some nodes use this server of a quorum alone, so it must agree */
    bool knows_of_binding;  /* one of the quorum's servers is such a one */
    struct texts wake_keys; /* that the request had not declared, and so has left to the caller */
    char *target;           /* from the first half of an errand, or a step's bid */
    int64_t version;
    bool needs_confirmation; /* the errand must ask once more */
    char *hold_copy;         /* see `hold` in struct caller */
    struct sighting sighting;
    bool should_share;         /* that sighting, with all locks and nodes */
    bool is_past_callers_word; /* only the caller knew of the server's earlier life */
    char *memento;             /* see script/lib/mementos.lua */
    int64_t memento_rank;      /* a higher one replaces a lower one */
    millis memento_life;
    bool is_memento_early; /* it is true only once the caller's command has started */
    bool had_forgotten;    /* the caller's memento was needed */
    struct acquire_reply acquire;
    struct renew_reply renew;
    struct token_reply token;
    struct revoke_reply revoke;
    struct inspect_reply inspect;
    struct sync_reply sync;
    struct patterns_reply patterns;
};

void patterns_add(struct patterns *patterns, struct pattern pattern);
void patterns_free(struct patterns *patterns);
void reply_free(struct reply *reply);
