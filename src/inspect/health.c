#include "inspect/health.h"

#include "base/memory.h"
#include "schedule/due.h"
#include "schedule/zone.h"

#include <stdlib.h>

const char *const health_names[HEALTH_STATE_COUNT] = {
    [HEALTH_UNREADABLE] = "unreadable", [HEALTH_PAUSED] = "paused", [HEALTH_MISSED] = "missed",
    [HEALTH_SKIPPED] = "skipped",       [HEALTH_FAILED] = "failed", [HEALTH_OK] = "ok",
};

bool health_is_trouble(enum health_state state)
{
    return state != HEALTH_NONE && state != HEALTH_PAUSED && state != HEALTH_OK;
}

/* A command that started, or a hold for a tick; as history.counts() in the script. */
static bool counts(const struct origin *origin, const struct run *run)
{
    return run->outcome != OUTCOME_NOT_STARTED && (origin->program || run->tick != ABSENT);
}

const struct record *health_last_run(const struct view *view)
{
    for (size_t i = 0; i < view->runs.count; i++)
        if (counts(&view->runs.all[i].origin, &view->runs.all[i].run))
            return &view->runs.all[i];
    return NULL;
}

struct start {
    const struct run *run; /* NULL if no run that counts has ever started */
    millis age;
};

static struct start latest_start(const struct view *view)
{
    const struct record *ended = health_last_run(view);
    struct start latest = {ended ? &ended->run : NULL, ended ? ended->age : FOREVER};
    for (size_t i = 0; i < view->holders.count; i++) {
        const struct holder *holder = &view->holders.all[i];
        if (counts(&holder->origin, &holder->run) && holder->run.duration < latest.age)
            latest = (struct start){&holder->run, holder->run.duration};
    }
    return latest;
}

/* A one-minute tick tells the time by the clock of its node, which is the clock that due times are
 * on. Returns ABSENT if `tick` is far from `unix_time`, as a tick of any other length is. */
static millis time_of_tick(int64_t tick, millis unix_time)
{
    return tick != ABSENT && llabs(unix_time / MINUTE - tick) < DAY / MINUTE ? tick * MINUTE
                                                                             : ABSENT;
}

static millis time_of_start(struct start start, millis now)
{
    if (!start.run)
        return ABSENT;
    const millis due = time_of_tick(start.run->tick, start.run->started);
    return due == ABSENT ? now - start.age : due + millis_max(start.run->waited, 0);
}

static millis due_after(const struct view *view, millis unix_time)
{
    struct due_times due;
    return view_due_around(view, unix_time, &due) ? due.next : FOREVER;
}

/* The first due time for which no node has asked, since which no run has started, and which did not
 * fall in the pause. */
static millis next_due(const struct view *view, struct start start, millis now)
{
    const struct view_schedule *schedule = &view->schedule;
    if (!schedule->expression || schedule->next_due == ABSENT)
        return ABSENT;
    const millis asked_for = time_of_tick(view->asks.tick, now - view->asks.first_ago);
    const millis covered_until = millis_max(time_of_start(start, now), asked_for);
    millis due = schedule->next_due;
    if (due <= covered_until)
        due = due_after(view, covered_until);
    const millis paused_at = now - view->pause_age;
    const millis resumed_at =
        paused_at + view->pause.run.duration + millis_max(view->pause.expires_in, 0);
    if (view->pause_version && due >= paused_at && due <= resumed_at)
        due = due_after(view, resumed_at);
    return due == FOREVER ? ABSENT : due;
}

static bool has_skipped(const struct view_asks *asks, struct start start, millis grace)
{
    if (!asks->is_known || (start.run && start.run->tick == asks->tick))
        return false;
    return (asks->given_up_ago != ABSENT && asks->given_up_ago <= start.age) ||
           (asks->first_ago > grace && asks->first_ago <= start.age);
}

static bool has_failed(const struct record *record)
{
    const enum outcome outcome = record ? record->run.outcome : OUTCOME_NONE;
    return outcome == OUTCOME_FAILED || outcome == OUTCOME_TIMED_OUT || outcome == OUTCOME_LOST ||
           outcome == OUTCOME_VANISHED;
}

struct health health_of(const struct view *view, millis now, millis grace)
{
    if (view->is_unreadable || !view->has_ticks)
        return (struct health){view->is_unreadable ? HEALTH_UNREADABLE : HEALTH_NONE, ABSENT, 0};
    const struct start start = latest_start(view);
    const millis due = next_due(view, start, now);
    struct health health = {HEALTH_OK, due, due - now};
    if (view_pause(view))
        health.state = HEALTH_PAUSED;
    else if (due != ABSENT && now - due > grace)
        health.state = HEALTH_MISSED;
    else if (has_skipped(&view->asks, start, grace))
        health.state = HEALTH_SKIPPED;
    else if (has_failed(health_last_run(view)))
        health.state = HEALTH_FAILED;
    return health;
}
