#include "tick_oracle.h"

#include "findings.h"

#define LONGEST_PATIENCE (15 * MINUTE)
#define NOTABLY_LATE (5 * MINUTE)
/* The host that failed goes last, and a quorum's callers back off from each other. */
#define RETRY_LATENESS (15 * SECOND)

enum {
    STANDBY_ATTEMPTS = 3
};

static enum certainty higher(enum certainty a, enum certainty b)
{
    return a > b ? a : b;
}

/* Whether a run has succeeded that started since `time`, or was one for that due time. */
static enum certainty success_since(const struct cron_job *job, millis time, millis known_by)
{
    enum certainty found = NO;
    for (const struct execution *run = job->executions; run && run->started >= time - SLACK;
         run = run->earlier) {
        const struct due_run *due = run->call->due;
        if (run->ended > true_time() || run->fate != FATE_SUCCEEDED)
            continue;
        const bool is_since = due ? due->at >= time : run->started > time + SLACK;
        found = higher(
            found, is_since && !run->may_have_vanished && run->settled <= known_by ? YES : MAYBE);
    }
    return found;
}

enum certainty oracle_has_succeeded(const struct cron_job *other, millis due)
{
    const enum certainty success =
        success_since(other, diary_due_at(other, 0, due)->at, true_time() - SLACK);
    const bool is_known = other->first_answered < true_time() - SLACK;
    return success == YES && !is_known ? MAYBE : success;
}

static enum certainty are_prerequisites_met(const struct due_run *due)
{
    enum certainty least = YES;
    for (struct cron_job *const *other = due->job->after; *other; other++) {
        const enum certainty success = oracle_has_succeeded(*other, due->at);
        least = success < least ? success : least;
    }
    return least;
}

static millis tick_end(const struct call *call)
{
    return call->due->next[call->version];
}

static millis retry_delay(const struct call *call)
{
    const struct cron_job *job = call->job;
    return job->retry_delay
               ? job->retry_delay
               : millis_min(MINUTE, (tick_end(call) - call->due->at) / (job->retries + 1));
}

enum certainty oracle_has_attempt_left(const struct due_run *due)
{
    const struct cron_job *job = due->job;
    const struct execution *last = due->attempts;
    int64_t count = 0;
    for (const struct execution *attempt = last; attempt; attempt = attempt->earlier_attempt)
        count++;
    if (count >= (job->retries ? job->retries + 1 : job->standby ? STANDBY_ATTEMPTS : 1))
        return NO;
    if (last->ended > true_time())
        return MAYBE;
    const bool is_repeatable =
        last->fate == FATE_KILLED || (last->fate == FATE_FAILED && job->retries);
    /* A phantom after a failure is no reason for a further attempt, but it may use one up. */
    if (!is_repeatable)
        return last->may_have_vanished ? MAYBE : NO;
    return due->may_be_used_up || success_since(job, last->ended, true_time()) ? MAYBE : YES;
}

static void judge_further_attempt(const struct call *call)
{
    const struct execution *last = call->due->attempts;
    if (!oracle_has_attempt_left(call->due))
        find(FINDING_RUN_TOO_OFTEN, call->job, "the run of %s had no attempt left",
             calendar_date(call->due->at).text);
    else if (last->fate == FATE_FAILED && !last->may_have_vanished &&
             true_time() < last->ended + retry_delay(call) - 2 * MOST_SKEW)
        find(FINDING_RUN_TOO_EARLY, call->job, "the retry's delay is not over");
}

void oracle_judge_start(const struct execution *execution)
{
    const struct call *call = execution->call;
    const struct cron_job *job = call->job;
    const struct due_run *due = call->due;
    if (job->executions && job->executions->ended > true_time())
        find(FINDING_RUN_TOO_EARLY, job, "%s still runs", job->executions->call->name);
    if (diary_is_surely_paused(job, true_time()))
        find(FINDING_RUN_TOO_EARLY, job, "it is paused");
    if (!due)
        return;
    if (due->attempts)
        judge_further_attempt(call);
    if (!are_prerequisites_met(due))
        find(FINDING_RUN_TOO_EARLY, job, "a job of --after has not succeeded");
    if (call->began > due->at + NOTABLY_LATE + SLACK &&
        success_since(job, due->at, call->began) == YES)
        find(FINDING_RUN_TOO_OFTEN, job, "the run of %s has been made up for",
             calendar_date(due->at).text);
}

static bool is_there(const struct call *call, millis since)
{
    return call->ended >= since;
}

/* Callers do not pile up. */
static bool has_senior(const struct call *call)
{
    for (const struct call *other = call->due->calls; other; other = other->sibling)
        if (other->node == call->node && other->began < call->began &&
            is_there(other, call->ended - SLACK))
            return true;
    return false;
}

/* With --lock, a caller holds the job's own lock and its tick while it waits for the other. */
static bool may_be_collecting(const struct due_run *due, const struct call *except)
{
    for (const struct call *call = due->calls; call && due->job->other_lock; call = call->sibling)
        if (call != except && is_there(call, true_time() - SLACK))
            return true;
    return false;
}

static bool has_outwaited_outage(const struct call *call)
{
    const struct cron_job *job = call->job;
    const millis patience = millis_max(LONGEST_PATIENCE, millis_max(job->wait, job->standby));
    const millis limit = millis_min(tick_end(call), call->began + patience);
    return diary_had_outage(job, call->node, call->ended - SLACK, call->ended) &&
           (job->redis_timeout || call->ended >= limit - 2 * MOST_SKEW);
}

/* After a restart, a quorum's first bid takes some ten round trips, which a second may not hold. */
static bool has_outwaited_repair(const struct call *call)
{
    const millis timeout = call->job->redis_timeout;
    return world.server_count > 1 && diary.has_had_restart && timeout && timeout <= SECOND &&
           call->answered == FOREVER && call->ended - call->began >= timeout * 3 / 4;
}

/* The reasons for leaving that say nothing about other calls for the same tick. */
static bool has_own_excuse(const struct call *call)
{
    const struct due_run *due = call->due;
    const bool may_be_late = call->began > due->at + NOTABLY_LATE - SLACK;
    return call->was_stopped || call->cannot_execute || has_outwaited_outage(call) ||
           has_outwaited_repair(call) || has_senior(call) || may_be_collecting(due, call) ||
           diary_may_be_paused(call->job, call->ended - SLACK, call->ended) ||
           (may_be_late && success_since(call->job, due->at, true_time()));
}

static bool may_be_blocked(const struct call *call, millis from, millis until)
{
    const struct cron_job *job = call->job;
    if (diary_may_be_held(job, from, until))
        return true;
    return job->other_lock &&
           (diary_may_be_held(job->other_lock, from, until) || job->callers_by_hand ||
            job->versions[0].callers || job->versions[1].callers);
}

static bool may_have_skipped(const struct call *call)
{
    const struct cron_job *job = call->job;
    const struct due_run *due = call->due;
    const millis waited = call->ended - call->began + 2 * MOST_SKEW;
    const millis splay = millis_min(job->splay, (tick_end(call) - call->began) / 2);
    if (diary_may_be_paused(job, due->at, due->at))
        return true;
    if (are_prerequisites_met(due) != YES &&
        waited >= (job->wait ? job->wait : tick_end(call) - call->began))
        return true;
    return waited >= millis_max(job->wait, splay) &&
           may_be_blocked(call, call->ended - SLACK, call->ended + SLACK);
}

/* This comes a moment later, since a rival may have been granted the lock but not yet started. */
static void judge_unrun(void *subject)
{
    struct due_run *due = subject;
    for (const struct call *call = due->calls; call; call = call->sibling)
        due->may_be_skipped |= call->ended != FOREVER && may_have_skipped(call);
    if (!due->may_be_skipped)
        find(FINDING_TICK_UNRUN, due->job, "%s could have started the run of %s",
             due->unexcused->name, calendar_date(due->at).text);
}

static void judge_unstarted(const struct call *call)
{
    struct due_run *due = call->due;
    due->may_be_skipped |= may_have_skipped(call);
    if (!has_own_excuse(call))
        due->unexcused = call;
    /* What such a call leaves behind cannot be its excuse. */
    if (due->unexcused == call && call->answered == FOREVER)
        find(FINDING_TICK_UNRUN, call->job, "%s gave up on Redis before its time", call->name);
    for (const struct call *other = due->calls; other; other = other->sibling)
        if (other->ended == FOREVER)
            return;
    if (due->unexcused && !due->may_be_skipped && !due->may_be_used_up)
        world_at(world.now + SLACK * MS, judge_unrun, due);
}

static millis end_of_standby(const struct call *call)
{
    return call->job->standby ? call->began + call->job->standby : tick_end(call);
}

static bool is_retry_in_doubt(const struct due_run *due)
{
    const enum certainty is_owed = oracle_has_attempt_left(due);
    return !is_owed || (is_owed == MAYBE && due->attempts->ended != FOREVER) ||
           due->may_be_used_up || due->may_be_skipped;
}

/* This comes a moment later, since the last attempt may have been granted but not yet started. */
static void judge_early_leave(void *subject)
{
    const struct call *call = subject;
    if (!is_retry_in_doubt(call->due) &&
        !diary_had_outage(call->job, ANY_NODE, call->ended, true_time()))
        find(FINDING_RETRY_UNMADE, call->job, "%s did not stand by", call->name);
}

/* A caller must stay for a further attempt, and make it in time. */
static void judge_standby(struct call *call)
{
    const struct cron_job *job = call->job;
    const struct execution *last = call->due->attempts;
    if (is_retry_in_doubt(call->due) || has_own_excuse(call))
        return;
    if (call->ended < end_of_standby(call) - SLACK && !may_have_skipped(call))
        world_at(world.now + SLACK * MS, judge_early_leave, call);
    const millis from = millis_max(last->settled + (job->retries ? retry_delay(call) : 0),
                                   call->began + job->splay + SLACK);
    const millis until = from + RETRY_LATENESS + (diary.has_had_restart ? job->ttl : 0);
    if (until < millis_min(end_of_standby(call), call->ended) &&
        !diary_had_outage(job, ANY_NODE, from, until) && !diary_may_be_paused(job, from, until) &&
        !may_be_blocked(call, from, until))
        find(FINDING_RETRY_UNMADE, job, "%s could have made another attempt", call->name);
}

void oracle_judge_exit(struct call *call)
{
    if (call->due && call->due->attempts)
        judge_standby(call);
    else if (call->due)
        judge_unstarted(call);
}
