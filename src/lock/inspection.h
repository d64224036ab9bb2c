/* The messages by which a lock is read. They are part of messages.h, and follow its rules. */
#pragma once

#include "lock/record.h"

/* In milliseconds: no shorter run is overrunning. */
#define LEAST_OVERRUN 3600000

/* Two crontab lines that give one job different due times. */
struct conflict {
    char *host; /* NULL if there is no conflict */
    char *schedule;
    char *zone;
    char *other_host;
    char *other_schedule;
    char *other_zone;
    millis overdue; /* for how long one of the two has let a due time pass */
};

/* A schedule from before an edit, which may still owe a run. */
struct former_schedule {
    char *expression;
    char *zone;
    millis first_due;
    millis watched_until;
    bool was_prolonged; /* in a full list, in place of a new entry */
};

struct former_schedules {
    struct former_schedule *all;
    size_t count;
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
    struct holder pause;           /* the latest; its `expires_in` is 0 once it has ended */
    int64_t pause_version;         /* 0 if there was none */
    struct records earlier_pauses; /* each has only an age and a duration */
    int64_t forgotten;             /* the version of the latest --forget, or 0 */
    int64_t fence;                 /* the highest granted */
    int64_t sequence;              /* the highest that has started */
    int64_t sequence_fence;
    bool has_ticks;
    struct records landmarks;   /* see struct view */
    struct records unstartable; /* the latest call with a tick whose command could not start */
    char *schedule;
    char *zone;
    struct former_schedules formers;
    millis first_due;
    millis last_due;
    millis next_due;
    millis paused_due;
    millis started_due;
    millis splay;
    millis schedule_age;
    struct conflict conflict;
    int64_t unrun_tick; /* the latest that was asked for, and could not start */
    millis unrun_due;
    millis unrun_splay;
    millis unrun_for;    /* since the first such request after a grant */
    millis given_up_ago; /* since the last that was skipped, or gave up */
    int64_t given_up_tick;
    char *awaited; /* the jobs of --after that this tick waits for, one a line */
    int64_t skipped_ticks;
    char *sure_for; /* in a quorum: the lifetime of the server in which it was last repaired */
    int64_t over;   /* in a quorum: all holders with a lower fence have ended */
};

void conflict_free(struct conflict *conflict);
void former_schedules_add(struct former_schedules *formers, struct former_schedule former);
void former_schedules_cut(struct former_schedules *formers, size_t count);
void inspect_reply_free(struct inspect_reply *reply);
