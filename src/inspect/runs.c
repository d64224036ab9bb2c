#include "inspect/runs.h"

/* A command that started, or a hold for a tick; as history.counts() in the script. */
static bool counts(const struct origin *origin, const struct run *run)
{
    return run->outcome != OUTCOME_NOT_STARTED && (origin->program || run->tick != ABSENT);
}

bool runs_is_pending(const struct holder *holder)
{
    return holder->run.tick != ABSENT && holder->kind != HELD_BY_MIN_HOLD &&
           (holder->is_collecting || holder->is_unconfirmed);
}

bool runs_is_running(const struct holder *holder)
{
    return counts(&holder->origin, &holder->run) && holder->kind != HELD_BY_MIN_HOLD &&
           !holder->is_extra && !holder->is_collecting && !holder->is_unconfirmed;
}

struct start runs_latest_start(const struct view *view)
{
    struct start latest = {NULL, FOREVER};
    for (size_t i = 0; i < view->landmarks.count; i++) {
        const struct record *record = &view->landmarks.all[i];
        if (counts(&record->origin, &record->run) && record->age < latest.age)
            latest = (struct start){&record->run, record->age};
    }
    for (size_t i = 0; i < view->holders.count; i++) {
        const struct holder *holder = &view->holders.all[i];
        if (runs_is_running(holder) && holder->run.duration < latest.age)
            latest = (struct start){&holder->run, holder->run.duration};
    }
    return latest;
}

/* For runs that exclude each other, the fences give the order, and no clock is needed. */
static bool has_outlasted(const struct record *older, const struct record *newer)
{
    const bool may_overlap =
        (older->run.shared && newer->run.shared) || older->run.slot != newer->run.slot;
    return may_overlap && (newer->is_outlasted ||
                           older->age - older->run.duration < newer->age - newer->run.duration);
}

const struct record *runs_last_to_end(const struct view *view)
{
    const struct record *last = NULL;
    for (size_t i = 0; i < view->landmarks.count; i++) {
        const struct record *record = &view->landmarks.all[i];
        if (counts(&record->origin, &record->run) && (!last || has_outlasted(record, last)))
            last = record;
    }
    return last;
}

bool runs_has_failed(const struct record *record)
{
    const enum outcome outcome = record ? record->run.outcome : OUTCOME_NONE;
    return outcome == OUTCOME_FAILED || outcome == OUTCOME_TIMED_OUT || outcome == OUTCOME_LOST ||
           outcome == OUTCOME_VANISHED;
}

millis runs_longest_success(const struct view *view)
{
    millis longest = ABSENT;
    for (size_t i = 0; i < view->landmarks.count; i++)
        if (view->landmarks.all[i].run.outcome == OUTCOME_SUCCEEDED)
            longest = millis_max(longest, view->landmarks.all[i].run.duration);
    return longest;
}
