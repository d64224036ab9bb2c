#include "lock/view.h"

#include "base/memory.h"

#include <stdlib.h>

static bool is_same_run(const struct record *a, const struct record *b)
{
    return a->fence == b->fence;
}

static void add(struct sightings *sightings, const redisReply *reply)
{
    struct record record = record_read(reply);
    for (size_t i = 0; i < sightings->count; i++) {
        struct sighting *known = &sightings->all[i];
        if (is_same_run(&known->record, &record) && known->record.outcome == record.outcome) {
            known->witnesses++;
            record_free(&record);
            return;
        }
    }
    sightings->all = xgrow(sightings->all, sightings->count, sizeof *sightings->all);
    sightings->all[sightings->count++] = (struct sighting){.record = record, .witnesses = 1};
}

static void add_all(struct sightings *sightings, const redisReply *list)
{
    for (size_t i = 0; i < reply_count(list); i++)
        add(sightings, reply_element(list, i));
}

bool view_add(struct view *view, const redisReply *reply)
{
    const redisReply *holders = reply_field(reply, "holders");
    if (!holders)
        return false;
    view->is_known |= reply_field(reply, "known") != NULL;
    view->vacant_on += reply_count(holders) == 0;
    view->waiters += reply_number(reply_field(reply, "waiters"), 0) % INT32_MAX;
    add_all(&view->holders, holders);
    add_all(&view->runs, reply_field(reply, "runs"));
    if (reply_field(reply, "success"))
        add(&view->successes, reply_field(reply, "success"));
    return true;
}

static int order(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

/* Of the versions of one run the first counts. A server that missed the release thinks that the run
 * vanished, so any other outcome is better informed. */
static int by_recency_and_credit(const void *left, const void *right)
{
    const struct sighting *a = left;
    const struct sighting *b = right;
    const bool a_vanished = a->record.outcome == OUTCOME_VANISHED;
    if (!is_same_run(&a->record, &b->record))
        return order(b->record.fence, a->record.fence);
    if (a_vanished != (b->record.outcome == OUTCOME_VANISHED))
        return a_vanished ? 1 : -1;
    if (a->witnesses != b->witnesses)
        return a->witnesses > b->witnesses ? -1 : 1;
    return order(a->record.outcome, b->record.outcome);
}

static int by_slot_and_credit(const void *left, const void *right)
{
    const struct sighting *a = left;
    const struct sighting *b = right;
    if (a->witnesses != b->witnesses)
        return a->witnesses > b->witnesses ? -1 : 1;
    if (a->record.slot != b->record.slot)
        return order(a->record.slot, b->record.slot);
    return order(b->record.fence, a->record.fence);
}

static void sort(struct sightings *sightings, int (*compare)(const void *, const void *))
{
    if (sightings->count)
        qsort(sightings->all, sightings->count, sizeof *sightings->all, compare);
}

static void cut(struct sightings *sightings, size_t count)
{
    while (sightings->count > count)
        record_free(&sightings->all[--sightings->count].record);
}

static bool is_running(const struct view *view, const struct record *run)
{
    for (size_t i = 0; i < view->holders.count; i++) {
        const struct record *holder = &view->holders.all[i].record;
        if (is_same_run(holder, run) && holder->kind != HELD_BY_MIN_HOLD)
            return true;
    }
    return false;
}

void view_settle(struct view *view, size_t majority)
{
    sort(&view->holders, by_slot_and_credit);
    /* A quorum has no slots, so all holders but one are leftovers on a minority. */
    if (view->vacant_on >= majority || majority > 1)
        cut(&view->holders, view->vacant_on >= majority ? 0 : 1);

    struct sightings *runs = &view->runs;
    sort(runs, by_recency_and_credit);
    size_t kept = 0;
    for (size_t i = 0; i < runs->count; i++) {
        struct record *run = &runs->all[i].record;
        if ((kept && is_same_run(&runs->all[kept - 1].record, run)) || is_running(view, run))
            record_free(run);
        else
            runs->all[kept++] = runs->all[i];
    }
    runs->count = kept;
    cut(runs, HISTORY_LENGTH);
    sort(&view->successes, by_recency_and_credit);
}

const struct record *view_last_run(const struct view *view)
{
    return view->runs.count ? &view->runs.all[0].record : NULL;
}

const struct record *view_last_success(const struct view *view)
{
    const struct record *newest = view->successes.count ? &view->successes.all[0].record : NULL;
    /* A server does not repeat a success that is among the runs. */
    for (size_t i = 0; i < view->runs.count; i++) {
        const struct record *run = &view->runs.all[i].record;
        if (run->outcome == OUTCOME_SUCCEEDED && (!newest || run->fence > newest->fence))
            newest = run;
    }
    return newest;
}

void view_free(struct view *view)
{
    struct sightings *lists[] = {&view->holders, &view->runs, &view->successes};
    for (size_t i = 0; i < COUNT(lists); i++) {
        cut(lists[i], 0);
        free(lists[i]->all);
    }
    free(view->name);
}
