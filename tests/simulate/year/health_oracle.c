/* For each state, the oracle finds whether it applies: yes, no, or maybe. The last is for events
 * within SLACK of each other, and for what Redis may not have been told. */
#include "health_oracle.h"

#include "findings.h"
#include "tick_oracle.h"

#include <string.h>

/* In the order in which they apply. */
enum state {
    PAUSED,
    CONFLICT,
    MISSED,
    SKIPPED,
    OVERRUNNING,
    FAILED,
    OK,
    STATE_COUNT,
};

static const char *const state_names[STATE_COUNT] = {"paused",      "conflict", "missed", "skipped",
                                                     "overrunning", "failed",   "ok"};

enum {
    /* The history has 100 runs. Phantoms shorten it, and a server's absence lengthens it. */
    SURELY_IN_HISTORY = 60,
    PERHAPS_IN_HISTORY = 400,
    /* A call may reach Redis this long after it began. */
    LATEST_ARRIVAL = 16 * MINUTE,
};

static enum certainty certainty(bool is_possible, bool is_sure)
{
    return !is_possible ? NO : is_sure ? YES : MAYBE;
}

/* Redis has the schedule of the latest call that has reached it. A call counts from its beginning,
 * which was up to its splay earlier. */
static bool may_be_stored(const struct cron_job *job, size_t number)
{
    const struct version *version = &job->versions[number];
    return version->callers ||
           (version->last_call_ended &&
            version->last_call_ended + job->splay + SLACK >= job->last_answered);
}

static bool is_surely_in_stored_schedule(const struct due_run *due)
{
    for (size_t version = 0; version < VERSIONS; version++)
        if (may_be_stored(due->job, version) && !due->next[version])
            return false;
    return true;
}

void oracle_note_due(struct due_run *due)
{
    const struct cron_job *job = due->job;
    due->must_be_expected = job->first_answered < true_time() && diary_is_deployed(due) &&
                            is_surely_in_stored_schedule(due);
    for (size_t version = 0; version < VERSIONS; version++)
        due->may_be_expected |= may_be_stored(job, version) && due->next[version];
}

/* Whether Redis has surely heard of the due run. With `counts_all` false, only from a call that
 * could have run it. */
static bool was_answered(const struct due_run *due, bool counts_all)
{
    for (const struct call *call = due->calls; call; call = call->sibling)
        if (call->answered < true_time() - LONGEST_CHECK &&
            (counts_all || (!call->cannot_execute &&
                            !diary_may_be_paused(due->job, call->began, call->answered))))
            return true;
    return false;
}

static enum certainty is_paused(const struct cron_job *job, millis time)
{
    return certainty(diary_may_be_paused(job, time, time), diary_is_surely_paused(job, time));
}

/* Whether Redis may have heard nothing of the run since its grant. Until the lease lapses, it
 * cannot tell that from a grant that was never used. */
static bool may_be_unreported(const struct execution *run)
{
    const struct call *call = run->call;
    const millis now = true_time();
    if (run->settled <= now - SLACK)
        return false;
    if (run->fate == FATE_KILLED && run->ended < run->started + SLACK)
        return true;
    return diary_had_outage(call->job, call->node, run->started, run->started + SLACK) &&
           (run->ended != FOREVER || diary_had_outage(call->job, call->node, now - SLACK, now));
}

static enum certainty has_started_since(const struct due_run *due)
{
    enum certainty found = NO;
    for (const struct execution *run = due->job->executions; run && run->started >= due->at - SLACK;
         run = run->earlier) {
        const struct due_run *own = run->call->due;
        if (run->started < true_time() - SLACK && !may_be_unreported(run) &&
            (own ? own->at >= due->at : run->started > due->at + SLACK))
            return YES;
        found = MAYBE;
    }
    return found;
}

static bool has_phantom_since(const struct cron_job *job, millis time)
{
    /* A caller that is cut off may have a grant, which it can neither use nor give back. */
    for (size_t i = job->dues_begun; i-- && job->dues[i].at >= time - SLACK;)
        for (const struct call *call = job->dues[i].calls; call; call = call->sibling)
            if (call->ended == FOREVER && !job->dues[i].attempts &&
                diary_had_outage(job, call->node, true_time() - SLACK, true_time()))
                return true;
    return job->phantoms && job->phantoms->settled >= time;
}

static enum certainty has_caller(const struct due_run *due)
{
    enum certainty found = NO;
    for (const struct call *call = due->calls; call; call = call->sibling) {
        if (call->ended == FOREVER && call->answered < true_time() - SLACK &&
            !call->cannot_execute &&
            !diary_had_outage(due->job, call->node, true_time() - SLACK, true_time()))
            return YES;
        found = call->ended > true_time() - SLACK ? MAYBE : found;
    }
    return found;
}

static enum certainty is_wait_excused(const struct due_run *due, size_t depth);

/* Whether the job is paused, running, between attempts, or waits with an excuse itself. */
/* NOLINTNEXTLINE(misc-no-recursion): it follows a chain of --after. */
static enum certainty is_under_way(const struct cron_job *job, size_t depth)
{
    const millis now = true_time();
    const struct execution *run = job->executions;
    if (is_paused(job, now) == YES || (run && run->ended == FOREVER && run->started < now - SLACK &&
                                       !diary_had_outage(job, run->call->node, run->started, now)))
        return YES;
    bool is_possible = is_paused(job, now) || diary_may_be_held(job, now - SLACK, now);
    const struct due_run *latest = diary_due_at(job, 0, now + SLACK);
    for (const struct due_run *due = latest; due >= job->dues && due + 2 >= latest; due--) {
        const enum certainty goes_on = due->attempts         ? oracle_has_attempt_left(due)
                                       : due->may_be_used_up ? MAYBE
                                                             : is_wait_excused(due, depth + 1);
        if (goes_on == YES && has_caller(due) == YES && due == latest && job->retries &&
            due->next[0] > now + SLACK)
            return YES;
        if (goes_on == YES && !due->attempts)
            return YES;
        is_possible |= goes_on && has_caller(due);
    }
    return certainty(is_possible, false);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static enum certainty is_wait_excused(const struct due_run *due, size_t depth)
{
    if (depth > MOST_CRON_JOBS || !*due->job->after)
        return NO;
    bool is_possible = false;
    bool is_sure = has_caller(due) == YES && !due->may_be_skipped;
    /* The excuse ends when the next run is due, also by an edited line. */
    for (const struct due_run *later = due + 1; later < due->job->dues + due->job->dues_begun;
         later++)
        is_sure &= !later->calls;
    for (size_t version = 0; version < VERSIONS; version++)
        is_sure &= !due->next[version] || due->next[version] > true_time() + SLACK;
    bool surely_waits = false;
    for (struct cron_job *const *other = due->job->after; *other; other++) {
        const enum certainty is_met = oracle_has_succeeded(*other, due->at);
        if (is_met == YES)
            continue;
        const enum certainty goes_on = is_under_way(*other, depth);
        if (!is_met && !goes_on)
            return NO;
        is_possible = true;
        is_sure &= goes_on == YES;
        surely_waits |= !is_met;
    }
    return certainty(is_possible && has_caller(due), is_sure && surely_waits);
}

/* What is known of the due runs that have not started. */
struct backlog {
    bool is_red;      /* some run is surely overdue */
    bool has_phantom; /* which Redis may take for a start */
    bool may_be_missed;
    bool may_be_skipped;
    millis since;
};

static bool was_given_up(const struct due_run *due)
{
    for (const struct call *call = due->calls; call; call = call->sibling)
        if (call->ended != FOREVER)
            return true;
    return false;
}

static void add_to_backlog(struct backlog *backlog, const struct due_run *due,
                           bool may_have_started)
{
    const struct cron_job *job = due->job;
    const millis late = true_time() - due->at - diary.grace;
    const millis least_splay = millis_min(job->splay, 15 * SECOND);
    const enum certainty pause = is_paused(job, due->at);
    const enum certainty excuse = is_wait_excused(due, 0);
    if (pause == YES || excuse == YES || !(due->may_be_expected || due->calls))
        return;
    const bool may_be_overdue = late > least_splay - SLACK;
    /* A grant that is given back leaves no trace, not even of the calls that it turned away. */
    backlog->may_be_missed |= may_be_overdue && (!was_answered(due, false) || due->may_be_used_up);
    backlog->may_be_skipped |= due->calls && (may_be_overdue || was_given_up(due));
    /* A call that could not run its tick only leaves its schedule, which a later call replaces. */
    const bool is_known = due->must_be_expected || was_answered(due, false) ||
                          (was_answered(due, true) && is_surely_in_stored_schedule(due));
    if (late > job->splay + SLACK && !pause && !excuse && !may_have_started && is_known) {
        backlog->is_red = true;
        backlog->has_phantom = has_phantom_since(job, due->at);
        backlog->since = due->at;
    }
}

static struct backlog backlog_of(const struct cron_job *job)
{
    struct backlog backlog = {0};
    bool was_asked = false;
    for (size_t i = job->dues_begun; i--;) {
        const enum certainty start = has_started_since(&job->dues[i]);
        if (start == YES)
            break;
        add_to_backlog(&backlog, &job->dues[i], start == MAYBE);
        was_asked |= job->dues[i].calls != NULL;
    }
    /* Of several due runs, any may give the state its name. */
    backlog.may_be_skipped |= backlog.may_be_missed && was_asked;
    return backlog;
}

static enum certainty has_failed_run(const struct cron_job *job)
{
    bool may_be_good = false;
    bool may_be_bad = false;
    const struct execution *run = job->executions;
    for (; run; run = run->earlier) {
        if (run->ended == FOREVER) {
            /* In an outage, Redis may see the lease lapse before the holder is heard again. */
            may_be_bad |= diary_had_outage(job, run->call->node, true_time() - SLACK, true_time());
            continue;
        }
        may_be_good |= run->fate == FATE_SUCCEEDED;
        may_be_bad |=
            run->fate != FATE_SUCCEEDED || run->may_have_vanished || run->settled == FOREVER;
        if (run->settled < true_time() - LONGEST_CHECK)
            break;
    }
    may_be_bad |= has_phantom_since(job, run ? run->started : 0);
    return certainty(may_be_bad, run && !may_be_good);
}

static enum certainty has_unstartable_tick(const struct cron_job *job)
{
    const millis last_start = job->executions ? job->executions->started : 0;
    const struct execution *settled = job->executions;
    while (settled && settled->started > true_time() - SLACK)
        settled = settled->earlier;
    enum certainty found = NO;
    for (const struct call *call = job->unstartable_calls; call; call = call->earlier_unstartable) {
        const millis heard_by = call->answered == FOREVER ? call->lands_by : call->ended;
        if (settled && heard_by + SLACK < settled->started)
            break;
        const struct execution *attempt = call->due->attempts;
        while (attempt && attempt->earlier_attempt)
            attempt = attempt->earlier_attempt;
        if (attempt && attempt->started < call->began - SLACK && !attempt->may_have_vanished)
            continue;
        if (call->answered < true_time() - LONGEST_CHECK && last_start < call->due->at - SLACK &&
            !has_phantom_since(job, call->due->at) && !job->other_lock)
            return YES;
        found = MAYBE;
    }
    return found;
}

static millis overrun_limit(const struct cron_job *job, bool is_lowest)
{
    millis longest = -1;
    bool has_sure_success = false;
    size_t age = 0;
    for (const struct execution *run = job->executions; run && age < PERHAPS_IN_HISTORY;
         run = run->earlier, age++) {
        if (run->ended == FOREVER || run->fate != FATE_SUCCEEDED)
            continue;
        const bool is_sure = age < SURELY_IN_HISTORY && !run->may_have_vanished;
        has_sure_success |= is_sure;
        longest = millis_max(longest, is_sure || !is_lowest ? run->ended - run->started : 0);
    }
    const millis limit = longest < 0 ? DAY : millis_max(HOUR, 4 * longest);
    return is_lowest || has_sure_success ? limit : millis_max(limit, DAY);
}

static enum certainty is_overrunning(const struct cron_job *job)
{
    const struct execution *run = job->executions;
    const millis now = true_time();
    if (!run || job->max_runtime || run->settled < now - SLACK || now - run->started < HOUR - SLACK)
        return NO;
    return certainty(now - run->started > overrun_limit(job, true) - SLACK,
                     run->ended == FOREVER &&
                         now - run->started > overrun_limit(job, false) + SLACK &&
                         !diary_had_outage(job, run->call->node, now - SLACK, now));
}

static bool has_call(const struct due_run *due, size_t version, millis answered_by)
{
    for (const struct call *call = due->calls; call; call = call->sibling)
        if (call->version == version && call->answered <= answered_by &&
            (answered_by == FOREVER || !call->cannot_execute))
            return true;
    return false;
}

/* The latest due times of a version that nodes have brought, with none left out between them. */
struct streak {
    millis first;
    millis last;
};

static struct streak sure_streak(const struct cron_job *job, size_t version)
{
    struct streak streak = {FOREVER, 0};
    for (const struct due_run *due = diary_due_at(job, version, true_time());
         due->at > job->split_from; due--) {
        if (!due->next[version])
            continue;
        const millis in_time = millis_min(true_time(), due->at + job->splay + MINUTE / 2);
        if (due->next[!version] || !has_call(due, version, in_time - SECOND))
            break;
        streak.first = due->at;
        streak.last = millis_max(streak.last, due->at);
    }
    return streak;
}

/* The latest due time that a version has surely let pass, or the beginning of the split. */
static millis last_pass(const struct cron_job *job, size_t version)
{
    const millis time = true_time() - diary.grace - job->splay - SLACK;
    for (const struct due_run *due = diary_due_at(job, version, true_time());
         due->at > job->split_from; due--)
        if (due->next[version] && due->at < time && !has_call(due, version, FOREVER) &&
            !(due->next[!version] && due->calls))
            return due->at;
    return job->split_from;
}

static enum certainty has_conflict(const struct cron_job *job)
{
    if (!job->split_from || !job->has_different_dues)
        return NO;
    const millis since = millis_max(last_pass(job, 0), last_pass(job, 1));
    const struct streak old = sure_streak(job, 0);
    const struct streak new = sure_streak(job, 1);
    const millis together = millis_min(millis_min(old.last, new.last), job->split_until) -
                            millis_max(old.first, new.first);
    return certainty(millis_min(true_time(), job->split_until) - since > HOUR - LATEST_ARRIVAL,
                     together > HOUR + job->splay + MINUTE && job->split_until == FOREVER);
}

static enum state state_named(const char *name)
{
    enum state state = 0;
    while (state < STATE_COUNT && strcmp(state_names[state], name) != 0)
        state++;
    return state;
}

void oracle_judge_health(const struct cron_job *job, const char *name)
{
    const struct backlog backlog = backlog_of(job);
    const enum certainty failure = has_failed_run(job);
    const enum certainty unstartable = has_unstartable_tick(job);
    const bool is_watched = job->first_answered < true_time() - LONGEST_CHECK;
    const enum certainty applies[STATE_COUNT + 1] = {
        [PAUSED] = is_paused(job, true_time()),
        [CONFLICT] = has_conflict(job),
        [MISSED] = certainty(backlog.may_be_missed, false),
        [SKIPPED] = certainty(backlog.may_be_skipped, false),
        [OVERRUNNING] = is_overrunning(job),
        [FAILED] = failure > unstartable ? failure : unstartable,
        [OK] = YES};
    /* A tick that cannot be executed is `failed`, although it has not started either. */
    const bool must_be_unrun = backlog.is_red && !backlog.has_phantom && !unstartable;
    enum state required = PAUSED;
    while (applies[required] != YES && !(required == SKIPPED && must_be_unrun))
        required++;
    bool may_be_red = false;
    for (enum state state = CONFLICT; state < OK; state++)
        may_be_red |= applies[state] != NO;
    const bool must_be_red = required != OK || backlog.is_red;
    report.tallies[TALLY_CHECKS]++;
    report.tallies[TALLY_OPEN_CHECKS] += may_be_red && !must_be_red;

    const enum state state = name ? state_named(name) : OK;
    const char *cause = backlog.is_red && required > CONFLICT ? "unrun" : state_names[required];
    if (!name && !is_watched)
        return;
    if (state == OK && must_be_red && required != PAUSED)
        find(FINDING_FALSE_GREEN, job, "health says %s, but the job is %s%s%s",
             name ? name : "nothing", cause, backlog.is_red ? "; a run was due at " : "",
             backlog.is_red ? calendar_date(backlog.since).text : "");
    else if (state != OK && state != PAUSED && !may_be_red)
        find(FINDING_FALSE_RED, job, "health says %s without a cause", name);
    else if (!applies[state] || state > required)
        find(FINDING_WRONG_STATE, job, "health says %s, but the job is %s", name ? name : "nothing",
             required == OK ? "not that" : cause);
}
