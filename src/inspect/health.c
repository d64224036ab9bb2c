#include "inspect/health.h"

#include "inspect/excuse.h"
#include "inspect/runs.h"

#include <stdlib.h>

enum {
    /* A run is overrunning after this many times its longest success, or a day if it has none. */
    OVERRUN_FACTOR = 4,
};

const char *const health_names[HEALTH_STATE_COUNT] = {
    [HEALTH_UNREADABLE] = "unreadable", [HEALTH_PAUSED] = "paused",
    [HEALTH_CONFLICT] = "conflict",     [HEALTH_MISSED] = "missed",
    [HEALTH_SKIPPED] = "skipped",       [HEALTH_OVERRUNNING] = "overrunning",
    [HEALTH_FAILED] = "failed",         [HEALTH_OK] = "ok",
};

/* What the rules below share. */
struct facts {
    const struct view *view;
    millis now;
    millis grace;
    struct start start;               /* the latest */
    const struct record *unstartable; /* unless a run has started since */
    const struct holder *pending;     /* the oldest that has a tick and has not started */
    millis covered_until;             /* no due time up to this is owed */
};

bool health_is_trouble(enum health_state state)
{
    return state != HEALTH_NONE && state != HEALTH_PAUSED && state != HEALTH_OK;
}

/* A one-minute tick tells the time by the clock of its node, which is the clock that due times are
 * on. Returns ABSENT if `tick` is far from `unix_time`, as a tick of any other length is. */
static millis time_of_tick(int64_t tick, millis unix_time)
{
    return tick != ABSENT && llabs(unix_time / MINUTE - tick) < DAY / MINUTE ? tick * MINUTE
                                                                             : ABSENT;
}

/* Either clock may be ahead, so the earlier of ours and the server's counts. */
static millis clock_time_of(struct start start, millis now)
{
    return start.run ? millis_min(now - start.age, start.run->started) : ABSENT;
}

static millis time_of(struct start start, millis now)
{
    if (!start.run)
        return ABSENT;
    const millis due = time_of_tick(start.run->tick, start.run->started);
    return due == ABSENT ? clock_time_of(start, now) : due + millis_max(start.run->waited, 0);
}

/* FOREVER if there is none. */
static millis former_due_after(const struct former_schedule *former, millis unix_time)
{
    if (unix_time >= former->watched_until)
        return FOREVER;
    struct due_times due = {.next = former->first_due};
    if (unix_time >= former->first_due &&
        !view_due_around(former->expression, former->zone, unix_time, &due))
        return FOREVER;
    return due.next <= former->watched_until ? due.next : FOREVER;
}

/* FOREVER if it is unknown. The nodes' own word comes first: this machine may lack their zone. */
static millis stored_due_after(const struct view_schedule *stored, millis unix_time)
{
    if (unix_time < stored->first_due)
        return stored->first_due;
    if (stored->last_due != ABSENT && stored->last_due <= unix_time && unix_time < stored->next_due)
        return stored->next_due;
    struct due_times due;
    if (view_due_around(stored->expression, stored->zone, unix_time, &due))
        return due.next;
    return unix_time < stored->last_due   ? stored->last_due
           : unix_time < stored->next_due ? stored->next_due
                                          : FOREVER;
}

static millis due_after(const struct view_schedule *stored, millis unix_time)
{
    millis due = stored_due_after(stored, unix_time);
    for (size_t i = 0; i < stored->formers.count; i++)
        due = millis_min(due, former_due_after(&stored->formers.all[i], unix_time));
    return due;
}

/* The end of the pause in which `due` fell, or ABSENT. A pause without expiry ends now. */
static millis end_of_pause(const struct facts *facts, millis due)
{
    const struct view *view = facts->view;
    millis began = facts->now - view->pause_age;
    millis ended = began + view->pause.run.duration + millis_max(view->pause.expires_in, 0);
    if (view->pause_version && began <= due && due <= ended)
        return ended;
    for (size_t i = 0; i < view->earlier_pauses.count; i++) {
        began = facts->now - view->earlier_pauses.all[i].age;
        ended = began + view->earlier_pauses.all[i].run.duration;
        if (began <= due && due <= ended)
            return ended;
    }
    return due == view->schedule.paused_due ? due : ABSENT;
}

/* The first due time after `unix_time` that fell in no pause, or FOREVER. */
static millis unpaused_due_after(const struct facts *facts, millis unix_time)
{
    if (!facts->view->schedule.expression)
        return FOREVER;
    millis due = FOREVER;
    do
        due = due_after(&facts->view->schedule, unix_time);
    while (due != FOREVER && (unix_time = end_of_pause(facts, due)) != ABSENT);
    return due;
}

static bool is_overdue(const struct facts *facts, millis due)
{
    if (due == FOREVER || facts->now - due <= facts->grace)
        return false;
    const millis splay = facts->view->schedule.splay;
    return !splay ||
           facts->now - due >
               facts->grace + millis_min(splay, (due_after(&facts->view->schedule, due) - due) / 2);
}

/* The due time of the latest tick that was asked for in vain, or ABSENT. */
static millis refused_due(const struct facts *facts)
{
    const struct view_asks *asks = &facts->view->asks;
    if (!asks->is_known || !facts->view->schedule.expression)
        return ABSENT;
    return asks->due != ABSENT ? asks->due : time_of_tick(asks->tick, facts->now - asks->first_ago);
}

static millis asked_until(const struct facts *facts)
{
    millis until = millis_max(facts->covered_until, refused_due(facts));
    for (size_t i = 0; i < facts->view->holders.count; i++) {
        const struct holder *holder = &facts->view->holders.all[i];
        if (runs_is_pending(holder))
            until = millis_max(
                until, time_of((struct start){&holder->run, holder->run.duration}, facts->now));
    }
    return until;
}

/* One call may give up while others still wait for the same tick. */
static bool has_given_up(const struct facts *facts)
{
    const struct view_asks *asks = &facts->view->asks;
    return asks->given_up_ago != ABSENT && asks->given_up_ago <= facts->start.age &&
           !view_has_waiter(facts->view, asks->given_up_tick);
}

static bool is_owed(const struct facts *facts, millis due)
{
    return due > facts->covered_until && end_of_pause(facts, due) == ABSENT;
}

/* Whether a due run has not started in time. The refused tick is owed too, even if it is from
 * before an edit of the schedule, or from release 1.1.0, which kept no first due time. */
static bool owes_due_run(const struct facts *facts)
{
    const millis refused = refused_due(facts);
    millis owed = unpaused_due_after(facts, facts->covered_until);
    if (is_owed(facts, refused))
        owed = millis_min(owed, refused);
    if (refused != ABSENT && has_given_up(facts) &&
        is_owed(facts, time_of_tick(facts->view->asks.given_up_tick, refused)))
        return true;
    return is_overdue(facts, owed) && !(owed == refused && excuse_holds(facts->view));
}

/* Without a due time, only the requests themselves show that a run is owed. */
static bool owes_asked_run(const struct facts *facts)
{
    const struct view_asks *asks = &facts->view->asks;
    const struct run *pending = facts->pending ? &facts->pending->run : NULL;
    if (pending && !facts->view->schedule.expression && pending->duration <= facts->start.age &&
        pending->duration > facts->grace)
        return true;
    if (!asks->is_known || refused_due(facts) != ABSENT ||
        (facts->start.run && facts->start.run->tick == asks->tick))
        return false;
    return has_given_up(facts) ||
           (asks->first_ago > facts->grace + asks->splay && asks->first_ago <= facts->start.age);
}

static const struct holder *find_overrunning(const struct view *view)
{
    const millis longest = runs_longest_success(view);
    const millis limit =
        longest == ABSENT
            ? DAY
            : millis_max(LEAST_OVERRUN,
                         OVERRUN_FACTOR * millis_min(longest, FOREVER / OVERRUN_FACTOR));
    for (size_t i = 0; i < view->holders.count; i++) {
        const struct holder *holder = &view->holders.all[i];
        if (runs_is_running(holder) && !holder->run.has_max_runtime && holder->run.duration > limit)
            return holder;
    }
    return NULL;
}

static struct facts gather(const struct view *view, millis now, millis grace)
{
    struct facts facts = {
        .view = view, .now = now, .grace = grace, .start = runs_latest_start(view)};
    facts.covered_until = millis_max(time_of(facts.start, now), view->schedule.started_due);
    /* A late run of an older tick has still started after the due times in between. */
    facts.covered_until = millis_max(facts.covered_until, clock_time_of(facts.start, now));
    const struct record *call = view->unstartable.count ? view->unstartable.all : NULL;
    if (call && call->age < facts.start.age &&
        !(facts.start.run && facts.start.run->tick == call->run.tick)) {
        /* Its tick is trouble already, and "failed" says more than "missed". */
        facts.unstartable = call;
        facts.covered_until =
            millis_max(facts.covered_until, time_of((struct start){&call->run, call->age}, now));
    }
    for (size_t i = 0; i < view->holders.count; i++) {
        const struct holder *holder = &view->holders.all[i];
        if (runs_is_pending(holder) &&
            (!facts.pending || holder->run.duration > facts.pending->run.duration))
            facts.pending = holder;
    }
    return facts;
}

struct health health_of(const struct view *view, millis now, millis grace)
{
    struct health health = {.state = view->is_unreadable ? HEALTH_UNREADABLE : HEALTH_NONE,
                            .next_due = ABSENT};
    if (view->is_unreadable || !view->has_ticks)
        return health;
    const struct facts facts = gather(view, now, grace);
    const millis unasked = unpaused_due_after(&facts, asked_until(&facts));
    health.next_due = unasked == FOREVER ? ABSENT : unasked;
    health.due_in = health.next_due - now;
    const struct holder *overrunning = find_overrunning(view);
    const struct record *last = runs_last_to_end(view);
    if (view_pause(view)) {
        health.state = HEALTH_PAUSED;
    } else if (view->conflict.host && view->conflict.overdue <= grace) {
        health.state = HEALTH_CONFLICT;
    } else if (is_overdue(&facts, unasked)) {
        health.state = HEALTH_MISSED;
    } else if (owes_due_run(&facts) || owes_asked_run(&facts)) {
        health.state = HEALTH_SKIPPED;
        health.holder = facts.pending;
    } else if (overrunning) {
        health.state = HEALTH_OVERRUNNING;
        health.holder = overrunning;
    } else if (facts.unstartable || runs_has_failed(last)) {
        health.state = HEALTH_FAILED;
        health.failure = facts.unstartable ? facts.unstartable : last;
    } else {
        health.state = HEALTH_OK;
    }
    return health;
}
