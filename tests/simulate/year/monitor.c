#include "monitor.h"

#include "calls.h"
#include "commands.h"
#include "dozing.h"
#include "findings.h"
#include "health_oracle.h"
#include "inspect/health.h"
#include "inspect/look.h"

#include <stdlib.h>

struct check {
    struct command_line line;
    struct node_process *process;
    millis began;
    size_t count;
    struct cron_job *jobs[MOST_CRON_JOBS];
    struct keys keys[MOST_CRON_JOBS];
    struct look looks[MOST_CRON_JOBS];
};

static void (*tell_of_trouble)(struct cron_job *job);

static void judge(struct check *check, const struct moment *now)
{
    struct view views[MOST_CRON_JOBS];
    for (size_t i = 0; i < check->count; i++) {
        if (check->looks[i].failure.reason)
            return;
        views[i] = check->looks[i].view;
    }
    views_link(views, check->count);
    for (size_t i = 0; i < check->count; i++) {
        const enum health_state state =
            health_of(&views[i], now->wall, check->process->settings.grace).state;
        const char *name = views[i].is_known ? health_names[state] : NULL;
        tell(check->jobs[i], "health is %s", name ? name : "unknown");
        oracle_judge_health(check->jobs[i], name);
        if (health_is_trouble(state))
            tell_of_trouble(check->jobs[i]);
    }
}

static bool step(void *context, struct moment *now)
{
    struct check *check = context;
    bool is_done = true;
    for (size_t i = 0; i < check->count; i++)
        is_done &= look_step(&check->looks[i], now);
    /* A slower check has no single moment that it could be held to. */
    if (is_done && true_time() - check->began <= LONGEST_CHECK && true_time() < diary.closes_at)
        judge(check, now);
    return is_done;
}

static void end(void *context, bool has_died)
{
    (void)has_died;
    struct check *check = context;
    for (size_t i = 0; i < check->count; i++) {
        view_free(&check->looks[i].view);
        keys_free(&check->keys[i]);
    }
    command_free(check->process);
    free(check);
}

static void begin_check(void *subject)
{
    static const struct behaviour behaviour = {step, end};
    const struct cron_job *job = subject;
    struct check *check = xcalloc(1, sizeof *check);
    command_add(&check->line, "--health");
    command_add_duration(&check->line, "grace", diary.grace);
    /* It runs in whatever zone the last call had, which must make no difference. */
    check->process =
        command_start(&check->line, random_below(diary.node_count), NULL, &behaviour, check);
    check->began = true_time();
    const struct settings *settings = &check->process->settings;
    for (struct cron_job *other = diary.jobs; other < diary.jobs + diary.job_count; other++) {
        if (other->family != job->family || !other->dues)
            continue;
        const size_t i = check->count++;
        check->jobs[i] = other;
        check->keys[i] = keys_new(settings->terms.prefix, other->name);
        check->looks[i] = (struct look){.client = process_connect(check->process),
                                        .name = other->name,
                                        .request = LISTING_REQUEST,
                                        .timeout = session_timeout(settings->redis_timeout)};
        check->looks[i].client->keys = &check->keys[i];
    }
}

static void prepare_check(void *job)
{
    calls_rouse(job);
    world_at(world.now + WAKING_TIME * MS, begin_check, job);
}

void monitor_check_at(struct cron_job *job, millis time)
{
    if (time < diary.closes_at)
        world_at(world_time(time), prepare_check, job);
}

void monitor_begin(void (*on_trouble)(struct cron_job *job))
{
    tell_of_trouble = on_trouble;
}
