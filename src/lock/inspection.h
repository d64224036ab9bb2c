/* The messages by which a lock is read. They are part of messages.h, and follow its rules. */
#pragma once

#include "lock/record.h"

/* Two crontab lines that give one job different due times. */
struct conflict {
    char *host; /* NULL if there is no conflict */
    char *schedule;
    char *zone;
    char *other_host;
    char *other_schedule;
    char *other_zone;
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

void conflict_free(struct conflict *conflict);
void inspect_reply_free(struct inspect_reply *reply);
