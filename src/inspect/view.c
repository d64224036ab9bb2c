#include "inspect/view.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static void move_records(struct records *into, struct records *from)
{
    for (size_t i = 0; i < from->count; i++)
        records_add(into, from->all[i]);
    from->count = 0;
}

static void drop_schedule(struct view *view)
{
    free(view->schedule.expression);
    free(view->schedule.zone);
    view->schedule = (struct view_schedule){0};
}

static void drop_past(struct view *view)
{
    records_cut(&view->runs, 0);
    records_cut(&view->successes, 0);
    records_cut(&view->outputs, 0);
    drop_schedule(view);
    view->asks = (struct view_asks){0};
    view->is_known = view->has_ticks = false;
    view->skipped_ticks = 0;
}

static millis younger(millis a, millis b)
{
    return a == ABSENT || b == ABSENT ? millis_max(a, b) : millis_min(a, b);
}

static void add_asks(struct view_asks *asks, const struct inspect_reply *reply)
{
    if (reply->unrun_for == ABSENT)
        return;
    if (!asks->is_known)
        *asks = (struct view_asks){true, ABSENT, ABSENT, ABSENT};
    asks->tick = millis_max(asks->tick, reply->unrun_tick);
    asks->first_ago = younger(asks->first_ago, reply->unrun_for);
    asks->given_up_ago = younger(asks->given_up_ago, reply->given_up_ago);
}

static void add_past(struct view *view, struct inspect_reply *reply)
{
    const int64_t forgotten = millis_max(reply->forgotten, 0);
    if (forgotten < view->forgotten)
        return;
    if (forgotten > view->forgotten)
        drop_past(view);
    view->forgotten = forgotten;
    view->is_known |= reply->is_known;
    view->has_ticks |= reply->has_ticks;
    view->skipped_ticks = millis_max(view->skipped_ticks, reply->skipped_ticks);
    move_records(&view->runs, &reply->runs);
    move_records(&view->successes, &reply->successes);
    move_records(&view->outputs, &reply->outputs);
    add_asks(&view->asks, reply);
    if (reply->schedule &&
        (!view->schedule.expression || reply->schedule_age < view->schedule.age)) {
        drop_schedule(view);
        view->schedule = (struct view_schedule){reply->schedule, reply->zone, reply->next_due,
                                                reply->schedule_age};
        reply->schedule = reply->zone = NULL;
    }
}

static void add_pause(struct view *view, struct inspect_reply *reply)
{
    if (reply->pause_version <= view->pause_version)
        return;
    holder_free(&view->pause);
    view->pause = reply->pause;
    view->pause_age = reply->now - reply->pause.run.started;
    view->pause_version = reply->pause_version;
    reply->pause = (struct holder){0};
}

void view_add(struct view *view, struct inspect_reply *reply, bool is_sure)
{
    if (reply->is_unreadable) {
        view->is_unreadable = true;
        view->is_newer_layout |= reply->is_newer_layout;
        return;
    }
    view->readable_on++;
    view->over = millis_max(view->over, reply->over);
    view->sure_on += is_sure;
    view->vacant_on += is_sure && reply->holders.count == 0;
    view->waiters += millis_max(reply->waiters, 0) % INT32_MAX;
    for (size_t i = 0; i < reply->holders.count; i++)
        holders_add(&view->holders, reply->holders.all[i]);
    for (size_t i = 0; i < reply->waiting.count; i++)
        waiters_add(&view->waiting, reply->waiting.all[i]);
    reply->holders.count = reply->waiting.count = 0;
    add_pause(view, reply);
    add_past(view, reply);
}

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

static size_t count_witnesses(const struct holders *holders, const struct holder *holder)
{
    size_t count = 0;
    for (size_t i = 0; i < holders->count; i++)
        count += holders->all[i].run.fence == holder->run.fence;
    return count;
}

static const struct holder *most_witnessed(const struct holders *holders)
{
    const struct holder *best = holders->all;
    size_t most = 0;
    for (size_t i = 0; i < holders->count; i++) {
        const size_t count = count_witnesses(holders, &holders->all[i]);
        best = count > most ? &holders->all[i] : best;
        most = count > most ? count : most;
    }
    return best;
}

/* A quorum has no slots. So it has one holder, or only shared ones, and all others are leftovers on
 * a minority. The copies of a holder are next to each other. */
static void drop_leftovers(struct view *view, size_t majority)
{
    struct holders *holders = &view->holders;
    const struct run best = most_witnessed(holders)->run;
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < holders->count; first = end) {
        const struct run run = holders->all[first].run;
        while (end < holders->count && holders->all[end].run.fence == run.fence)
            end++;
        const bool majority_lacks_it = view->sure_on >= end - first + majority;
        const bool stays =
            best.shared && run.shared ? !majority_lacks_it : run.fence == best.fence && !kept;
        for (size_t i = first; i < end; i++) {
            if (stays && i == first)
                holders->all[kept++] = holders->all[i];
            else
                holder_free(&holders->all[i]);
        }
    }
    holders->count = kept;
}

static bool has_ended(const struct view *view, const struct holder *holder)
{
    if (holder->kind == HELD_BY_FOREIGN)
        return false;
    for (size_t i = 0; i < view->runs.count && holder->kind != HELD_BY_MIN_HOLD; i++) {
        const struct run *run = &view->runs.all[i].run;
        if (run->fence == holder->run.fence && run->outcome != OUTCOME_VANISHED)
            return true;
    }
    return holder->run.fence < view->over;
}

static void settle_holders(struct view *view, size_t majority)
{
    size_t kept = 0;
    for (size_t i = 0; i < view->holders.count; i++) {
        struct holder *holder = &view->holders.all[i];
        if (view->vacant_on >= majority || (majority > 1 && has_ended(view, holder)))
            holder_free(holder);
        else
            view->holders.all[kept++] = *holder;
    }
    view->holders.count = kept;
    if (view->holders.count < 2)
        return;
    qsort(view->holders.all, view->holders.count, sizeof(struct holder), by_slot_then_newest);
    if (majority > 1)
        drop_leftovers(view, majority);
}

/* Of the servers' versions of one run, sorted by outcome, the commonest counts. A server that
 * missed the release takes the run for vanished, so any other outcome is better informed. */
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
            view->holders.all[i].kind != HELD_BY_MIN_HOLD)
            return true;
    return false;
}

static void settle_runs(struct view *view)
{
    struct records *runs = &view->runs;
    if (runs->count)
        qsort(runs->all, runs->count, sizeof(struct record), by_newest_then_outcome);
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
    records_cut(runs, HISTORY_LENGTH);
}

static void settle_outputs(struct records *outputs)
{
    if (outputs->count)
        qsort(outputs->all, outputs->count, sizeof(struct record), by_newest_then_outcome);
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

static int by_id(const void *left, const void *right)
{
    const char *a = ((const struct waiter *)left)->id;
    const char *b = ((const struct waiter *)right)->id;
    return strcmp(a ? a : "", b ? b : "");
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

static void settle_waiters(struct view *view, size_t majority)
{
    struct waiters *waiting = &view->waiting;
    if (!waiting->count)
        return;
    qsort(waiting->all, waiting->count, sizeof(struct waiter), by_id);
    size_t kept = 0;
    for (size_t i = 0; i < waiting->count; i++) {
        if (kept && by_id(&waiting->all[kept - 1], &waiting->all[i]) == 0)
            waiter_free(&waiting->all[i]);
        else
            waiting->all[kept++] = waiting->all[i];
    }
    waiting->count = kept;
    qsort(waiting->all, kept, sizeof(struct waiter), by_turn);
    /* A quorum has no queue whose length would tell. */
    for (size_t i = 0; i < kept && majority > 1; i++)
        view->waiters += !waiting->all[i].is_standby;
}

static void drop_contents(struct view *view)
{
    drop_past(view);
    holders_cut(&view->holders, 0);
    waiters_cut(&view->waiting, 0);
    holder_free(&view->pause);
    view->pause = (struct holder){0};
    view->pause_version = view->waiters = 0;
}

void view_settle(struct view *view, size_t majority)
{
    view->is_unreadable &= view->readable_on < majority;
    if (view->is_unreadable)
        drop_contents(view);
    settle_holders(view, majority);
    settle_runs(view);
    settle_outputs(&view->outputs);
    settle_waiters(view, majority);
    view->is_known |= view->is_unreadable || view->holders.count || view_pause(view);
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
    drop_contents(view);
    free(view->name);
}
