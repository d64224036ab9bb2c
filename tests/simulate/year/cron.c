#include "cron.h"

#include "../arena.h"
#include "calls.h"
#include "dozing.h"
#include "findings.h"
#include "health_oracle.h"

enum {
    /* cron starts a line within this time, by its node's clock. */
    LATEST_START = 800
};

struct firing {
    struct cron_job *job;
    struct due_run *due; /* NULL for a catch-up line */
    size_t node;
};

static void (*announce_due)(struct due_run *due);
static millis announcement_lead;

static void fire(void *subject)
{
    const struct firing *firing = subject;
    if (!firing->due || firing->due->next[version_on(firing->job, firing->node)])
        calls_fire(firing->job, firing->node);
}

static void prepare(void *job)
{
    calls_rouse(job);
}

static void plan(struct cron_job *job, struct due_run *due, millis minute)
{
    world_at(world_time(minute - WAKING_TIME), prepare, job);
    for (size_t number = 0; number < diary.node_count; number++) {
        const struct node *node = &world.nodes[number];
        const millis skew = node->wall_offset + node->clock.offset / MS - EPOCH;
        struct firing *firing = arena_new(sizeof *firing);
        *firing = (struct firing){job, due, number};
        world_at(world_time(minute - skew + 2) + random_between(0, LATEST_START * MS), fire,
                 firing);
    }
}

void cron_catch_up(struct cron_job *job, millis minute)
{
    if (minute < diary.closes_at)
        plan(job, NULL, minute);
}

static void note_due(void *subject)
{
    struct due_run *due = subject;
    oracle_note_due(due);
    report.tallies[TALLY_DUE_RUNS] += diary_is_deployed(due);
    report.tallies[TALLY_QUORUM_DUE_RUNS] += diary_is_deployed(due) && world.server_count > 1;
}

static void begin_due(void *subject);

static void await_due(struct cron_job *job)
{
    if (job->dues[job->dues_begun].at < diary.closes_at)
        world_at(world_time(job->dues[job->dues_begun].at - announcement_lead), begin_due, job);
}

static void begin_due(void *subject)
{
    struct cron_job *job = subject;
    struct due_run *due = &job->dues[job->dues_begun++];
    plan(job, due, due->at);
    world_at(world_time(due->at), note_due, due);
    if (diary_is_deployed(due))
        announce_due(due);
    await_due(job);
}

void cron_begin(void (*announce)(struct due_run *due), millis lead)
{
    announce_due = announce;
    announcement_lead = lead;
    for (struct cron_job *job = diary.jobs; job < diary.jobs + diary.job_count; job++) {
        if (!job->dues)
            continue;
        while (job->dues[job->dues_begun].at < diary.opens_at + lead)
            job->dues_begun++;
        await_due(job);
    }
}
