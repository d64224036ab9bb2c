#include "fleet.h"

#include "../arena.h"
#include "../network.h"
#include "../notebooks.h"
#include "chance.h"
#include "diary.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* A world ends after about so many, which keeps it quick to replay. A quorum costs more. */
    DUE_RUNS = 200,
    QUORUM_DUE_RUNS = 50,
};

#define LONGEST_WORLD (4 * rhythm_periods[YEARLY])

static const char *const zones[] = {"UTC0", "CET-1CEST,M3.5.0,M10.5.0/3", "EST5EDT,M3.2.0,M11.1.0"};

static void draw_machines(void)
{
    diary.node_count = (size_t)(random_percent(85) ? random_between(3, 4) : random_between(5, 10));
    world.server_count = (size_t)(random_percent(75) ? 1 : random_percent(90) ? 3 : 5);
    for (struct node *node = world.nodes; node < world.nodes + MOST_NODES; node++)
        *node = (struct node){.clock.offset = DAY * MS,
                              .wall_offset = EPOCH - DAY + random_between(-MOST_SKEW, MOST_SKEW),
                              .has_memory = random_percent(80)};
    notebooks_begin();
    servers_begin();
    network_begin();
    for (struct redis *server = servers; server < servers + world.server_count; server++)
        server->clock = (struct clock){(EPOCH + random_between(-MOST_SKEW, MOST_SKEW)) * MS, 0};
}

static void draw_options(struct cron_job *job)
{
    const millis period = period_of(job);
    job->ttl = period >= DAY && random_percent(50) ? 40 * MINUTE : 30 * SECOND;
    job->retries = ONE_OF(0, 0, 0, 1, 2, 3);
    job->retry_delay = job->retries && random_percent(30) ? millis_min(10 * MINUTE, period / 6) : 0;
    job->standby = random_percent(12) ? millis_min(period * 3 / 4, HOUR) : 0;
    job->splay = random_percent(15) ? ONE_OF(20 * SECOND, 10 * MINUTE) : 0;
    job->wait = random_percent(20) ? ONE_OF(20 * SECOND, period / 2, 2 * period) : 0;
    job->wait = millis_min(job->wait, 2 * DAY) / SECOND * SECOND;
    job->max_runtime = random_percent(20) ? ONE_OF(30 * SECOND, 2 * HOUR) : 0;
    job->redis_timeout = random_percent(15) ? ONE_OF(SECOND, 5 * SECOND) : 0;
}

/* The second version has another time, or another zone. */
static void draw_edit(struct cron_job *job)
{
    struct timetable *timetable = &job->versions[1].timetable;
    *timetable = job->versions->timetable;
    if (timetable->rhythm == MINUTELY || random_percent(30)) {
        timetable->zone = zones[timetable->zone == zones[0] ? 1 : 0];
        job->has_different_dues = timetable->rhythm > HOURLY;
    } else {
        timetable->minute = (timetable->minute + (int)ONE_OF(2, 31, 58)) % 60;
        timetable->hour += random_percent(50);
        job->has_different_dues = true;
    }
    calendar_expression(timetable, job->versions[1].expression, sizeof job->versions->expression);
}

static struct cron_job *add_job(const char *title)
{
    struct cron_job *job = &diary.jobs[diary.job_count];
    *job = (struct cron_job){.family = job, .first_answered = FOREVER, .ttl = 30 * SECOND};
    format_into(job->name, sizeof job->name, "%s%zu", title, diary.job_count++);
    return job;
}

static void draw_job(enum rhythm rhythm, const char *zone, struct cron_job *prerequisite)
{
    struct cron_job *job = add_job("job");
    /* Summer time skips or repeats the hours from 1 to 3. */
    struct timetable timetable = {rhythm, (int)ONE_OF(0, 30, 47), (int)ONE_OF(0, 1, 2, 2, 3, 22),
                                  zone};
    if (prerequisite && random_percent(70))
        timetable = prerequisite->versions->timetable;
    job->versions->timetable = timetable;
    calendar_expression(&timetable, job->versions->expression, sizeof job->versions->expression);
    draw_options(job);
    if (prerequisite) {
        job->family = prerequisite->family;
        job->after[0] = prerequisite;
        job->after[1] = job->family != prerequisite && random_percent(40) ? job->family : NULL;
    }
}

static void draw_jobs(const char *zone)
{
    const enum rhythm fastest =
        (enum rhythm)ONE_OF(MINUTELY, FIVE_MINUTELY, HOURLY, DAILY, DAILY, DAILY, WEEKLY, MONTHLY);
    draw_job(fastest, zone, NULL);
    for (int64_t more = random_between(1, 4); more; more--) {
        struct cron_job *previous = &diary.jobs[diary.job_count - 1];
        const bool follows = random_percent(30);
        const int64_t least = follows ? previous->versions->timetable.rhythm : fastest;
        const int64_t slowest = fastest >= DAILY ? YEARLY : fastest + 2;
        draw_job((enum rhythm)random_between(least, slowest), zone, follows ? previous : NULL);
    }
    struct cron_job *last = &diary.jobs[diary.job_count - 1];
    if (last->family != last && random_percent(4))
        last->family->after[0] = last;
    for (struct cron_job *job = diary.jobs; job <= last; job++)
        if ((job == last || job[1].family != job->family) && job->family->after[0] != job &&
            random_percent(60))
            draw_edit(job);
    struct cron_job *job = &diary.jobs[random_below(diary.job_count)];
    if (random_percent(25)) {
        job->other_lock = add_job(random_percent(50) ? "db" : "volume");
        job->other_lock->family = job->family;
        if (period_of(job) >= HOUR && !*job->after && random_percent(50))
            job->wait = FOREVER;
    }
}

static void draw_span(const char *zone)
{
    int64_t dues_in_longest = 0;
    for (const struct cron_job *job = diary.jobs; job < diary.jobs + diary.job_count; job++)
        dues_in_longest += job->versions->timetable.zone ? LONGEST_WORLD / period_of(job) : 0;
    assert(dues_in_longest > 0);
    const int64_t dues = world.server_count > 1 ? QUORUM_DUE_RUNS : DUE_RUNS;
    const millis length = millis_min(LONGEST_WORLD, LONGEST_WORLD / dues_in_longest * dues);
    diary.opens_at = EPOCH + WEEK + random_between(0, rhythm_periods[YEARLY]);
    if (length < 100 * DAY && random_percent(50))
        diary.opens_at = calendar_next_change(zone, diary.opens_at + length) - length / 2;
    diary.closes_at = diary.opens_at + length;
    world.now = world_time(diary.opens_at);
}

/* Merges the due times of the job's versions. */
static void list_dues(struct cron_job *job)
{
    const millis margin = 2 * period_of(job) + 2 * HOUR;
    millis *lists[VERSIONS] = {0};
    size_t counts[VERSIONS] = {0};
    size_t done[VERSIONS] = {0};
    for (size_t i = 0; i < VERSIONS && *job->versions[i].expression; i++)
        lists[i] = calendar_list(&job->versions[i].timetable, diary.opens_at - margin,
                                 diary.closes_at + margin, &counts[i]);
    job->dues = arena_new((counts[0] + counts[1]) * sizeof *job->dues);
    for (;;) {
        millis at = FOREVER;
        for (size_t i = 0; i < VERSIONS; i++)
            if (lists[i] && done[i] + 1 < counts[i])
                at = millis_min(at, lists[i][done[i]]);
        if (at == FOREVER)
            break;
        struct due_run *due = &job->dues[job->due_count++];
        *due = (struct due_run){.job = job, .at = at};
        for (size_t i = 0; i < VERSIONS; i++)
            if (lists[i] && done[i] + 1 < counts[i] && lists[i][done[i]] == at)
                due->next[i] = lists[i][++done[i]];
    }
    free(lists[0]);
    free(lists[1]);
}

void fleet_begin(uint64_t seed)
{
    world_begin(seed);
    diary = (struct diary){.grace = ONE_OF(MINUTE, 5 * MINUTE, 5 * MINUTE)};
    const char *zone = zones[random_below(COUNT(zones))];
    draw_machines();
    draw_jobs(zone);
    draw_span(zone);
    for (struct cron_job *job = diary.jobs; job < diary.jobs + diary.job_count; job++)
        if (*job->versions->expression)
            list_dues(job);
}

static void describe_duration(const char *option, millis duration)
{
    if (duration == FOREVER)
        printf(" --%s forever", option);
    else if (duration)
        printf(" --%s %" PRId64 "s", option, duration / SECOND);
}

void fleet_describe(void)
{
    printf("%zu nodes and %zu server(s), from %s", diary.node_count, world.server_count,
           calendar_date(diary.opens_at).text);
    printf(" to %s UTC, checked with", calendar_date(diary.closes_at).text);
    describe_duration("grace", diary.grace);
    for (const struct cron_job *job = diary.jobs; job < diary.jobs + diary.job_count; job++) {
        printf("\n  %s:", job->name);
        for (size_t i = 0; i < VERSIONS && *job->versions[i].expression; i++)
            printf("%s '%s' in %.3s", i ? ", or" : "", job->versions[i].expression,
                   job->versions[i].timetable.zone);
        if (job->retries)
            printf(" --retry %" PRId64, job->retries);
        for (struct cron_job *const *other = job->after; *other; other++)
            printf(" --after %s", (*other)->name);
        if (job->other_lock)
            printf(" --lock %s", job->other_lock->name);
        describe_duration("retry-delay", job->retry_delay);
        describe_duration("standby", job->standby);
        describe_duration("splay", job->splay);
        describe_duration("wait", job->wait);
        describe_duration("ttl", job->ttl);
        describe_duration("max-runtime", job->max_runtime);
        describe_duration("redis-timeout", job->redis_timeout);
    }
    putchar('\n');
}
