#include "inspect/view.h"

#include "base/memory.h"
#include "schedule/zone.h"

#include <stdlib.h>
#include <string.h>

static int order(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_slot_then_newest(const void *left, const void *right)
{
    const struct run *a = &((const struct holder *)left)->run;
    const struct run *b = &((const struct holder *)right)->run;
    return a->slot != b->slot ? order(a->slot, b->slot) : order(b->fence, a->fence);
}

static int by_newest_then_outcome(const void *left, const void *right)
{
    const struct run *a = &((const struct record *)left)->run;
    const struct run *b = &((const struct record *)right)->run;
    return a->fence != b->fence ? order(b->fence, a->fence) : order(a->outcome, b->outcome);
}

/* A run may have several records, which come sorted by outcome. The commonest outcome counts.
 * "Vanished" is only inferred from a missing release, so any other outcome is better informed. */
static size_t most_credible(const struct record *versions, size_t count)
{
    size_t best = 0;
    for (size_t i = 0, alike = 0, most = 0; i < count; i++) {
        const enum outcome outcome = versions[i].run.outcome;
        alike = i && versions[i - 1].run.outcome == outcome ? alike + 1 : 1;
        if (outcome != OUTCOME_VANISHED && alike > most) {
            most = alike;
            best = i + 1 - alike;
        }
    }
    return best;
}

static bool is_running(const struct view *view, int64_t fence)
{
    for (size_t i = 0; i < view->holders.count; i++)
        if (view->holders.all[i].run.fence == fence &&
            view->holders.all[i].kind != HELD_BY_MIN_HOLD && !view->holders.all[i].is_stranded)
            return true;
    return false;
}

static void sort(void *all, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count)
        qsort(all, count, size, compare);
}

static void settle_runs(const struct view *view, struct records *runs)
{
    sort(runs->all, runs->count, sizeof(struct record), by_newest_then_outcome);
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < runs->count; first = end) {
        const int64_t fence = runs->all[first].run.fence;
        while (end < runs->count && runs->all[end].run.fence == fence)
            end++;
        const size_t best = first + most_credible(&runs->all[first], end - first);
        for (size_t i = first; i < end; i++) {
            if (i == best && !is_running(view, fence))
                runs->all[kept++] = runs->all[i];
            else
                record_free(&runs->all[i]);
        }
    }
    runs->count = kept;
}

static void settle_outputs(struct records *outputs)
{
    size_t kept = 0;
    for (size_t i = 0; i < outputs->count; i++) {
        struct record *record = &outputs->all[i];
        const struct run *newest = &outputs->all[0].run;
        const bool is_latest_failure = kept == 1 && newest->outcome == OUTCOME_SUCCEEDED &&
                                       record->run.outcome != OUTCOME_SUCCEEDED &&
                                       record->run.fence != newest->fence;
        if (record->output && (!kept || is_latest_failure))
            outputs->all[kept++] = *record;
        else
            record_free(record);
    }
    outputs->count = kept;
}

static int by_turn(const void *left, const void *right)
{
    const struct waiter *a = left;
    const struct waiter *b = right;
    if (a->is_standby != b->is_standby)
        return order(a->is_standby, b->is_standby);
    return a->ticket != b->ticket ? order(a->ticket, b->ticket)
                                  : order(b->run.waited, a->run.waited);
}

static int by_age(const void *left, const void *right)
{
    return order(((const struct record *)left)->age, ((const struct record *)right)->age);
}

static struct view_asks asks_of(const struct inspect_reply *report)
{
    struct view_asks asks = {.is_known = true,
                             .tick = report->unrun_tick,
                             .due = report->unrun_due,
                             .splay = millis_max(report->unrun_splay, 0),
                             .first_ago = report->unrun_for,
                             .given_up_ago = report->given_up_ago,
                             .given_up_tick = report->given_up_tick};
    for (char *rest = report->awaited; rest;) {
        asks.awaited = xgrow(asks.awaited, asks.awaited_count, sizeof *asks.awaited);
        asks.awaited[asks.awaited_count++] = (struct awaited){.name = xstrdup(strsep(&rest, "\n"))};
    }
    return asks;
}

static void take_report(struct view *view, const struct inspect_reply *report)
{
    *view = (struct view){
        .name = view->name,
        .is_known = report->is_known,
        .holders = report->holders,
        .waiters = millis_max(report->waiters, 0) % INT32_MAX,
        .waiting = report->waiting,
        .pause = report->pause,
        .pause_age = report->now - report->pause.run.started,
        .pause_version = millis_max(report->pause_version, 0),
        .runs = report->runs,
        .successes = report->successes,
        .outputs = report->outputs,
        .has_ticks = report->has_ticks,
        .earlier_pauses = report->earlier_pauses,
        .sequence = report->sequence,
        .landmarks = report->landmarks,
        .unstartable = report->unstartable,
        .conflict = report->conflict,
        .schedule = {.expression = report->schedule,
                     .zone = report->zone,
                     .formers = report->formers,
                     .first_due = report->first_due,
                     .last_due = report->last_due,
                     .next_due = report->next_due,
                     .paused_due = report->paused_due,
                     .started_due = report->started_due,
                     .splay = millis_max(report->splay, 0)},
        .skipped_ticks = millis_max(report->skipped_ticks, 0),
    };
    if (report->unrun_for != ABSENT)
        view->asks = asks_of(report);
    free(report->awaited);
    free(report->sure_for);
}

void view_fill(struct view *view, struct inspect_reply report)
{
    if (report.is_unreadable) {
        view->is_known = view->is_unreadable = true;
        view->is_newer_layout = report.is_newer_layout;
        view->sequence = ABSENT;
        reply_free(&(struct reply){.inspect = report});
        return;
    }
    take_report(view, &report);
    sort(view->holders.all, view->holders.count, sizeof(struct holder), by_slot_then_newest);
    sort(view->waiting.all, view->waiting.count, sizeof(struct waiter), by_turn);
    sort(view->unstartable.all, view->unstartable.count, sizeof(struct record), by_age);
    sort(view->outputs.all, view->outputs.count, sizeof(struct record), by_newest_then_outcome);
    settle_runs(view, &view->runs);
    records_cut(&view->runs, HISTORY_LENGTH);
    settle_runs(view, &view->landmarks);
    settle_outputs(&view->outputs);
    view->is_known |= view->holders.count || view_pause(view);
}

void views_link(struct view *views, size_t count)
{
    for (size_t own = 0; own < count; own++) {
        struct view *view = &views[own];
        for (size_t i = 0; i < view->asks.awaited_count; i++) {
            struct awaited *awaited = &view->asks.awaited[i];
            awaited->view = NULL;
            for (size_t other = 0; other < count && !awaited->view; other++)
                if (strcmp(views[other].name, awaited->name) == 0)
                    awaited->view = &views[other];
        }
    }
}

bool view_due_around(const char *expression, const char *zone, millis unix_time,
                     struct due_times *times)
{
    struct schedule schedule;
    char *complaint = expression ? schedule_parse(expression, &schedule) : NULL;
    if (complaint || !expression) {
        free(complaint);
        return false;
    }
    if (!*schedule.zone && zone && zone_is_rule(zone))
        format_into(schedule.zone, sizeof schedule.zone, "%s", zone);
    return due_around(&schedule, unix_time, times);
}

bool view_has_waiter(const struct view *view, int64_t tick)
{
    for (size_t i = 0; i < view->waiting.count; i++)
        if (view->waiting.all[i].run.tick == tick && !view->waiting.all[i].is_standby)
            return true;
    return false;
}

const struct holder *view_pause(const struct view *view)
{
    return view->pause_version && view->pause.expires_in != 0 ? &view->pause : NULL;
}

const struct record *view_last_run(const struct view *view)
{
    return view->runs.count ? view->runs.all : NULL;
}

static const struct record *newest_success(const struct records *records,
                                           const struct record *newest)
{
    for (size_t i = 0; i < records->count; i++) {
        const struct run *run = &records->all[i].run;
        if (run->outcome == OUTCOME_SUCCEEDED && (!newest || run->fence > newest->run.fence))
            newest = &records->all[i];
    }
    return newest;
}

const struct record *view_last_success(const struct view *view)
{
    /* A server does not repeat a success that is among the runs. */
    return newest_success(&view->runs, newest_success(&view->successes, NULL));
}

void view_free(struct view *view)
{
    holders_cut(&view->holders, 0);
    waiters_cut(&view->waiting, 0);
    holder_free(&view->pause);
    records_cut(&view->runs, 0);
    records_cut(&view->successes, 0);
    records_cut(&view->outputs, 0);
    records_cut(&view->earlier_pauses, 0);
    records_cut(&view->landmarks, 0);
    records_cut(&view->unstartable, 0);
    conflict_free(&view->conflict);
    for (size_t i = 0; i < view->asks.awaited_count; i++)
        free(view->asks.awaited[i].name);
    free(view->asks.awaited);
    free(view->schedule.expression);
    free(view->schedule.zone);
    former_schedules_cut(&view->schedule.formers, 0);
    free(view->name);
}
