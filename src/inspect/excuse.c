#include "inspect/excuse.h"

#include "base/memory.h"
#include "inspect/runs.h"

#include <stdlib.h>

/* A waiter finds out about a success only with its next look, and may then let others ask first. */
#define HANDOVER (8 * SECOND)

/* The waiting jobs that the search has reached. To reach an unfinished one again is a cycle. */
struct visits {
    struct visit {
        const struct view *view;
        bool is_excused;
    } * all;
    size_t count;
};

static bool has_just_succeeded(const struct view *view)
{
    const struct record *last = runs_last_to_end(view);
    return last && last->run.outcome == OUTCOME_SUCCEEDED &&
           last->age - last->run.duration < HANDOVER;
}

static bool is_at_work(const struct view *view)
{
    for (size_t i = 0; i < view->holders.count; i++)
        if (runs_is_running(&view->holders.all[i]))
            return true;
    /* Between attempts, somebody stands by for the next. */
    for (size_t i = 0; i < view->waiting.count; i++)
        if (view->waiting.all[i].is_standby)
            return runs_has_failed(runs_last_to_end(view));
    return false;
}

static bool has_holder(const struct view *view, int64_t tick)
{
    for (size_t i = 0; i < view->holders.count; i++)
        if (view->holders.all[i].run.tick == tick)
            return true;
    return false;
}

/* It goes no deeper than there are views. NOLINTNEXTLINE(misc-no-recursion) */
static bool is_excused(const struct view *view, struct visits *visits)
{
    for (size_t i = 0; i < visits->count; i++)
        if (visits->all[i].view == view)
            return visits->all[i].is_excused;
    const size_t own = visits->count++;
    visits->all = xgrow(visits->all, own, sizeof *visits->all);
    visits->all[own] = (struct visit){view, false};

    const struct view_asks *asks = &view->asks;
    /* A waiter that has just been granted the lock is a holder, and has yet to report its start. */
    const bool still_waits = view_has_waiter(view, asks->tick);
    const bool has_caller = still_waits || has_holder(view, asks->tick);
    for (size_t i = 0; i < asks->awaited_count; i++) {
        const struct view *other = asks->awaited[i].view;
        if (!other)
            return false;
        if (!(has_caller && has_just_succeeded(other)) &&
            !(still_waits && (view_pause(other) || is_at_work(other) || is_excused(other, visits))))
            return false;
    }
    return visits->all[own].is_excused = asks->awaited_count > 0;
}

bool excuse_holds(const struct view *view)
{
    struct visits visits = {0};
    const bool holds = is_excused(view, &visits);
    free(visits.all);
    return holds;
}
