/* What really happened in a world. It is all that the oracle knows. Times are true Unix time, and
 * an end that has not come yet is FOREVER. Lists have their latest item first. */
#pragma once

#include "../world.h"
#include "calendar.h"

enum {
    MOST_CRON_JOBS = 7,
    MOST_PREREQUISITES = 2,
    /* A job has its first line, and the one that an edit or another time zone makes of it. */
    VERSIONS = 2,
    ANY_NODE = MOST_NODES,
    /* How far a node's or a server's clock may be off. */
    MOST_SKEW = 1000,
    /* Two clocks and a few round trips. Of events that are closer, the oracle accepts any order. */
    SLACK = 5000,
};

struct version {
    struct timetable timetable;
    char expression[40];
    size_t callers;
    millis last_call_ended;
};

/* One due time of a job. */
struct due_run {
    struct cron_job *job;
    millis at;
    millis next[VERSIONS]; /* the following due time, in each version that has this one; else 0 */
    struct call *calls;
    struct execution *attempts;

    /* The oracle's notes. */
    bool may_be_expected; /* by Redis, from the schedules that it has been told */
    bool must_be_expected;
    bool may_be_used_up; /* by a grant that its caller never used */
    bool may_be_skipped;
    const struct call *unexcused; /* one that left for no reason that concerns it alone */
};

/* One invocation of redlock-run with a command. */
struct call {
    struct cron_job *job;
    struct due_run *due; /* NULL for a run by hand */
    size_t version;
    size_t node;
    char name[16];
    millis began;
    millis answered; /* when Redis first answered it, or FOREVER */
    millis ended;
    millis lands_by; /* no request of it reaches Redis later */
    bool cannot_execute;
    bool was_stopped;     /* by SIGTERM, or by its node's death */
    struct call *sibling; /* for the same due run */
    struct call *earlier_unstartable;
};

enum fate {
    FATE_SUCCEEDED,
    FATE_FAILED, /* or timed out */
    FATE_KILLED, /* with its node, by a shutdown, or because the lease ran out */
};

/* One start of a job's command. Or else a phantom: a grant that Redis may have made to a caller who
 * then died or was cut off. Redis cannot tell that from a run that has vanished. */
struct execution {
    const struct call *call;
    millis started;
    millis ended;
    millis settled; /* by when Redis must know of the end, and the lock is free */
    enum fate fate;
    bool may_have_vanished; /* Redis may not have heard how it ended */
    struct execution *earlier;
    struct execution *earlier_attempt;
};

/* It begins between the first two times, and ends between the last two. */
struct pause_span {
    millis ordered;
    millis confirmed;
    millis end_ordered;
    millis end_confirmed;
    struct pause_span *earlier;
};

/* A time in which some nodes cannot count on Redis. */
struct outage {
    millis from;
    millis until;
    size_t nodes; /* a bit for each */
    bool has_restart;
    struct outage *earlier;
};

struct cron_job {
    char name[16];
    struct version versions[VERSIONS];
    bool has_different_dues;
    size_t edited_nodes; /* a bit for each node that has the second version */
    bool is_being_edited;
    size_t first_edited_node;
    millis split_from; /* the latest time in which the nodes differed for long */
    millis split_until;

    /* Its options. 0 and NULL mean that one is not given, but there is always a ttl. */
    millis ttl;
    millis wait;
    millis splay;
    millis standby;
    millis max_runtime;
    millis redis_timeout;
    millis retry_delay;
    int64_t retries;
    struct cron_job *other_lock;
    struct cron_job *after[MOST_PREREQUISITES + 1];

    struct due_run *dues; /* in order; none for a lock that is only taken by hand */
    size_t due_count;
    size_t dues_begun;
    struct execution *executions;
    struct execution *phantoms;
    struct pause_span *pauses;
    struct call *unstartable_calls;
    size_t callers_by_hand;
    millis first_answered; /* of the calls with a tick; FOREVER for none */
    millis last_answered;

    /* Jobs that wait for each other share the first one as their family. */
    struct cron_job *family;
    millis roused_at; /* see dozing.h */
};

struct diary {
    size_t node_count;
    millis opens_at;
    millis closes_at; /* cron fires no more after this */
    millis grace;
    int64_t mishap_percent; /* of the due runs */
    struct cron_job jobs[MOST_CRON_JOBS];
    size_t job_count;
    struct outage *outages;
    bool has_had_restart;
};

extern struct diary diary;

static inline millis true_time(void)
{
    return EPOCH + world.now / MS;
}

static inline micros world_time(millis time)
{
    return (time - EPOCH) * MS;
}

static inline size_t every_node(void)
{
    return ((size_t)1 << diary.node_count) - 1;
}

static inline size_t version_on(const struct cron_job *job, size_t node)
{
    return job->edited_nodes >> node & 1;
}

static inline millis period_of(const struct cron_job *job)
{
    return rhythm_periods[job->versions->timetable.rhythm];
}

/* Whether some node's crontab has a line with this due time. */
bool diary_is_deployed(const struct due_run *due);

/* The latest due run of a version that is not after `time`. */
struct due_run *diary_due_at(const struct cron_job *job, size_t version, millis time);

/* These say whether something may have been so at any moment of a span. */
bool diary_had_outage(const struct cron_job *job, size_t node, millis from, millis until);
bool diary_may_be_paused(const struct cron_job *job, millis from, millis until);
bool diary_may_be_held(const struct cron_job *job, millis from, millis until);

bool diary_is_surely_paused(const struct cron_job *job, millis time);

/* By when the lease of a holder that is gone now must have ended. */
millis diary_lapse_time(const struct cron_job *job);
