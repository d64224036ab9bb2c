/* --metrics: Prometheus's text format. Alert rules depend on these names. */
#include "inspect/catalog.h"
#include "inspect/health.h"
#include "inspect/runs.h"
#include "modes/modes.h"
#include "output/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* That of --grace. */
static millis grace;

/* Each of these gives NAN for a lock that has no such figure. */

static double held(const struct view *view)
{
    return view->holders.count > 0;
}

static double waiters(const struct view *view)
{
    return (double)view->waiters;
}

static double seconds(millis time)
{
    return time < 0 ? NAN : (double)time / SECOND;
}

static double last_start(const struct view *view)
{
    const struct record *last = view_last_run(view);
    millis newest = last ? last->run.started : ABSENT;
    for (size_t i = 0; i < view->holders.count; i++)
        if (!view->holders.all[i].is_collecting && !view->holders.all[i].is_unconfirmed)
            newest = millis_max(newest, view->holders.all[i].run.started);
    if (runs_latest_start(view).run)
        newest = millis_max(newest, runs_latest_start(view).run->started);
    return seconds(newest);
}

static double last_success(const struct view *view)
{
    const struct record *success = view_last_success(view);
    return success ? seconds(success->run.started + success->run.duration) : NAN;
}

static double last_duration(const struct view *view)
{
    return view_last_run(view) ? seconds(view_last_run(view)->run.duration) : NAN;
}

static double last_exit_code(const struct view *view)
{
    return view_last_run(view) ? (double)view_last_run(view)->run.exit_code : NAN;
}

static double healthy(const struct view *view)
{
    const enum health_state state = health_of(view, clock_wall(), grace).state;
    return state == HEALTH_NONE ? NAN : (double)!health_is_trouble(state);
}

static double paused(const struct view *view)
{
    return view_pause(view) != NULL;
}

static double next_due(const struct view *view)
{
    return seconds(health_of(view, clock_wall(), grace).next_due);
}

static double oldest_holder_age(const struct view *view)
{
    millis oldest = ABSENT;
    for (size_t i = 0; i < view->holders.count; i++)
        oldest = millis_max(oldest, view->holders.all[i].run.duration);
    return seconds(oldest);
}

static double skipped_ticks(const struct view *view)
{
    return view->has_ticks ? (double)view->skipped_ticks : NAN;
}

static const struct metric {
    const char *name;
    double (*measure)(const struct view *view);
    const char *help;
} metrics[] = {
    {"redlock_held", held, "Whether the lock is held."},
    {"redlock_waiters", waiters, "How many wait in line for the lock."},
    {"redlock_last_start_timestamp_seconds", last_start, "When the newest run started."},
    {"redlock_last_success_timestamp_seconds", last_success, "When the last successful run ended."},
    {"redlock_last_duration_seconds", last_duration, "How long the last finished run took."},
    {"redlock_last_exit_code", last_exit_code,
     "The exit status of the last finished run; -1 if it vanished."},
    {"redlock_healthy", healthy, "Whether a job with ticks is ok or paused."},
    {"redlock_paused", paused, "Whether the lock is paused."},
    {"redlock_next_due_timestamp_seconds", next_due,
     "When the next run is due, or was if it is late."},
    {"redlock_oldest_holder_age_seconds", oldest_holder_age,
     "How long the oldest holder has had the lock."},
    {"redlock_skipped_ticks_total", skipped_ticks, "How many ticks found the lock busy."},
};

static void print_sample(const char *metric, const char *name, double value)
{
    /* Two samples with one label would spoil the whole scrape. */
    char *label = text_distinct(name);
    printf("%s{name=\"", metric);
    for (const char *letter = label; *letter; letter++) {
        if (*letter == '"' || *letter == '\\')
            putchar('\\');
        putchar(*letter);
    }
    printf("\"} %.14g\n", value);
    free(label);
}

int mode_metrics(const struct settings *settings)
{
    grace = settings->grace;
    struct catalog catalog = catalog_all(settings, "*");
    for (const struct metric *metric = metrics; metric < metrics + COUNT(metrics); metric++) {
        printf("# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
               strstr(metric->name, "_total") ? "counter" : "gauge");
        for (size_t i = 0; i < catalog.count; i++) {
            const double value = metric->measure(&catalog.views[i]);
            if (!isnan(value) && (!catalog.views[i].is_unreadable || metric->measure == healthy))
                print_sample(metric->name, catalog.views[i].name, value);
        }
    }
    catalog_free(&catalog);
    return 0;
}
