#include "checker.h"

#include "arena.h"
#include "losses.h"
#include "network.h"
#include "notebooks.h"
#include "pauses.h"
#include "trace.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* How long an outage can keep a link quiet after its end, in a pause or a timeout. */
#define REDIS_SILENCE (SECOND * MS)

enum {
    /* Time for each run in a cycle to bid twice more, and for one to give its locks back. */
    LONGEST_CYCLE = 6 * SECOND,
    NEWS_DELAY = 5 * SECOND,
};

const char *const violation_names[VIOLATION_COUNT] = {
    [VIOLATION_OVERLAP] = "overlap",
    [VIOLATION_SLOT] = "no-such-slot",
    [VIOLATION_HOLD_BROKEN] = "hold-broken",
    [VIOLATION_TICK_TWICE] = "tick-twice",
    [VIOLATION_TICK_UNRUN] = "tick-unrun",
    [VIOLATION_FALSE_MEMORY] = "false-memory",
    [VIOLATION_FENCE] = "fence-went-back",
    [VIOLATION_LOCK_RETURNED] = "lock-returned",
    [VIOLATION_TOKEN_REVIVED] = "token-revived",
    [VIOLATION_JOB_KILLED] = "job-killed",
    [VIOLATION_REVOKE_IGNORED] = "revoke-ignored",
    [VIOLATION_STEP_OUTLIVED] = "step-outlived",
    [VIOLATION_PAUSE_IGNORED] = "pause-ignored",
    [VIOLATION_PAUSE_RETURNED] = "pause-returned",
    [VIOLATION_SEQUENCE_FELL] = "sequence-fell",
    [VIOLATION_NOT_SUPERSEDED] = "not-superseded",
    [VIOLATION_DEADLOCK] = "deadlock",
    [VIOLATION_SCRIPT_ERROR] = "script-error",
    [VIOLATION_ENDLESS] = "endless",
};

struct findings findings;

static struct ledger {
    struct tenure *latest;
    const struct tenure *highest; /* by its fence */
    unsigned revokers;
    micros last_revoker_left_at;
    unsigned forgetters;
    micros forgets_until; /* a --forget may have dropped what happened before then */
} ledgers[MOST_LOCKS];

static void watch_note(size_t node, enum note_kind kind, const struct note *note)
{
    if (kind == NOTE_JOB)
        ticks_note_memento(node, note->key, note->text);
}

void checker_begin(void)
{
    notebooks_watcher = watch_note;
    losses_begin();
    findings = (struct findings){0};
    for (size_t lock = 0; lock < MOST_LOCKS; lock++)
        ledgers[lock] = (struct ledger){.last_revoker_left_at = -NEVER, .forgets_until = -NEVER};
    pauses_begin();
}

void violate(enum violation violation, const char *format, ...)
{
    if (findings.violation)
        return;
    char text[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    trace("VIOLATION %s: %s", violation_names[violation], text);
    trace_flush();
    trace_level = TRACE_OFF;
    findings.violation = violation;
    world.is_over = true;
}

/* The tenure that has the lock: a step's hold, or else the tenure itself. */
static const struct tenure *owner(const struct tenure *tenure)
{
    return tenure->hold ? tenure->hold : tenure;
}

static bool may_be_revoked(const struct tenure *tenure)
{
    const struct ledger *ledger = &ledgers[tenure->lock];
    return ledger->revokers || ledger->last_revoker_left_at >= owner(tenure)->bid_at;
}

static bool holds(const struct tenure *tenure)
{
    return world.now < millis_max(tenure->held_until, tenure->kept_until) &&
           !may_be_revoked(tenure) && !losses_since(tenure->bid_at);
}

static bool are_rivals(const struct tenure *a, const struct tenure *b)
{
    /* A run that is still waiting has no slot yet. */
    const bool may_share_pool = a->limit > 1 && a->limit == b->limit && a->slot != b->slot;
    return owner(a) != owner(b) && !(a->is_shared && b->is_shared) && !may_share_pool;
}

static bool may_be_forgotten(size_t lock, micros time)
{
    return ledgers[lock].forgetters || ledgers[lock].forgets_until >= time || losses_since(time);
}

bool checker_is_held(size_t lock)
{
    const struct tenure *highest = ledgers[lock].highest;
    return highest && (highest->job_runs || holds(highest));
}

struct tenure *checker_latest(size_t lock)
{
    return ledgers[lock].latest;
}

struct tenure *checker_enter(const char *name, size_t node, size_t lock, const struct terms *terms,
                             struct tick_story *tick)
{
    struct tenure *tenure = arena_new(sizeof *tenure);
    *tenure = (struct tenure){.name = name,
                              .node = node,
                              .lock = lock,
                              .began_at = world.now,
                              .is_urgent = terms->is_urgent,
                              .is_shared = terms->is_shared,
                              .is_extra = terms->is_extra,
                              .limit = terms->limit,
                              .sequence = terms->sequence,
                              .tick = tick,
                              .ttl = terms->ttl,
                              .min_hold = terms->min_hold,
                              .bid_at = world.now,
                              .leftover_until = -NEVER,
                              .free_from = NEVER,
                              .earlier = ledgers[lock].latest};
    tenure->remembers = tick && world.server_count == 1 && ticks_must_remember(tenure);
    return ledgers[lock].latest = tenure;
}

void checker_enter_step(struct tenure *step, struct tenure *hold)
{
    step->hold = hold;
    step->limit = hold->limit;
    /* A step prolongs its hold. */
    hold->has_steps = true;
    hold->was_renewed = false;
    if (!hold->is_released)
        hold->free_from = NEVER;
}

/* Whether `tenure` has long waited for a chain of at most `steps` runs that ends in `last`. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool waits_for(const struct tenure *tenure, const struct tenure *last, size_t steps)
{
    if (!steps || !tenure->awaits || world.now - tenure->awaits_since < LONGEST_CYCLE * MS)
        return false;
    for (struct tenure *holder = ledgers[tenure->awaits->lock].latest; holder;
         holder = holder->earlier)
        if (are_rivals(holder, tenure->awaits) &&
            (holder == last || waits_for(holder, last, steps - 1)))
            return true;
    return false;
}

void checker_collect(struct tenure *tenure, const struct tenure *next)
{
    if (tenure->may_hold && !tenure->hold)
        losses_note_grant(tenure->lock);
    if (tenure->awaits != next)
        tenure->awaits_since = world.now;
    tenure->awaits = next;
    if (waits_for(tenure, tenure, MOST_LOCKS) &&
        servers_have_answered(tenure->awaits_since - REDIS_SILENCE, false) &&
        !pauses_may_have_held(next->lock, tenure->awaits_since))
        violate(VIOLATION_DEADLOCK, "%s has %s, and waits in a cycle", tenure->name,
                lock_names[tenure->lock]);
}

/* A run must heed all that was confirmed before then. While it waits for further locks, it hears of
 * that with its renewals, and in a quorum perhaps only after a repair. */
static micros informed_at(const struct tenure *tenure)
{
    const micros lately = world.now - NEWS_DELAY * MS;
    return servers_have_answered(lately - REDIS_SILENCE, false) ? millis_max(tenure->bid_at, lately)
                                                                : tenure->bid_at;
}

static void check_beside(const struct tenure *tenure, int64_t fence, const struct tenure *other)
{
    const bool is_rival = are_rivals(tenure, other);
    if (is_rival && other->job_runs && !losses_may_have_displaced(other))
        violate(VIOLATION_OVERLAP, "%s got the lock while the job of %s runs", tenure->name,
                other->name);
    if (is_rival && holds(other))
        violate(VIOLATION_HOLD_BROKEN, "%s got the lock while %s holds it", tenure->name,
                other->name);
    if (tenure->hold || other->hold)
        return;
    /* Shared holders may hear of their grants in any order. */
    if (is_rival ? fence <= other->fence : fence == other->fence)
        violate(VIOLATION_FENCE, "%s got fence %" PRId64 " after %s had %" PRId64, tenure->name,
                fence, other->name, other->fence);
    if (tenure->sequence != ABSENT && tenure->sequence < other->sequence &&
        (is_rival || other->granted_at < informed_at(tenure)) &&
        !may_be_forgotten(other->lock, other->bid_at))
        violate(VIOLATION_SEQUENCE_FELL, "%s starts with %" PRId64 " after %s with %" PRId64,
                tenure->name, tenure->sequence, other->name, other->sequence);
}

void checker_grant(struct tenure *tenure, const struct run *grant, micros held_until)
{
    const int64_t fence = grant->fence;
    struct ledger *ledger = &ledgers[tenure->lock];
    /* An --acquire can be revoked, and have a successor, before it hears of its own grant. */
    const bool may_be_stale = held_until && may_be_revoked(tenure);
    tenure->slot = grant->slot;
    if (!tenure->is_shared && (grant->slot < 1 || grant->slot > tenure->limit))
        violate(VIOLATION_SLOT, "%s got slot %" PRId64, tenure->name, grant->slot);
    findings.grants++;
    findings.last_grant_at = world.now;
    for (struct tenure *other = ledgers[tenure->lock].latest; other; other = other->earlier)
        if (other->fence && !may_be_stale)
            check_beside(tenure, fence, other);
    if (tenure->tick)
        ticks_start(tenure);
    if (tenure->hold && tenure->hold->is_released && tenure->hold->free_from < tenure->bid_at &&
        !losses_since(tenure->hold->bid_at))
        violate(VIOLATION_TOKEN_REVIVED, "%s starts under a hold that has ended", tenure->name);
    if (!tenure->hold && !tenure->is_urgent && pauses_have_held(tenure->lock, informed_at(tenure)))
        violate(VIOLATION_PAUSE_IGNORED, "%s got the lock during a pause", tenure->name);
    if (!ledger->highest || fence > ledger->highest->fence)
        ledger->highest = tenure;
    tenure->fence = fence;
    tenure->granted_at = world.now;
    tenure->job_runs = !held_until;
    tenure->held_until = tenure->lapses_at = held_until;
    tenure->kept_until = tenure->bid_at + at_least(tenure->min_hold);
}

static bool may_be_in_way(const struct tenure *other, micros since)
{
    return (other->may_hold && other->free_from >= since) || other->leftover_until >= since;
}

/* Each process has a host name of its own. */
static void check_busy(const struct tenure *tenure, const char *host)
{
    const struct tenure *named = NULL;
    for (struct tenure *other = ledgers[tenure->lock].latest; other; other = other->earlier) {
        const bool is_in_way = may_be_in_way(other, tenure->bid_at);
        /* A quorum may rightly refuse, yet name a leftover on a minority. */
        if (is_in_way && (other != tenure || other->leftover_until >= tenure->bid_at) &&
            world.server_count > 1)
            return;
        if (!is_in_way && (other->is_released || other->has_left || other->was_renewed) &&
            other->free_from < tenure->bid_at && strcmp(other->name, host) == 0)
            named = other;
    }
    if (named)
        violate(VIOLATION_LOCK_RETURNED, "%s was refused for %s, which had let go", tenure->name,
                named->name);
}

static void check_superseded(const struct tenure *tenure)
{
    for (struct tenure *other = ledgers[tenure->lock].latest; other; other = other->earlier)
        if (other->sequence > tenure->sequence &&
            (!other->has_left || other->free_from >= tenure->bid_at || other->leftover_until > 0))
            return;
    violate(VIOLATION_NOT_SUPERSEDED, "%s was refused, but nothing above %" PRId64 " has started",
            tenure->name, tenure->sequence);
}

void checker_refusal(struct tenure *tenure, struct tick_story *tick, const struct answer *answer)
{
    if (tenure->hold && answer->verdict == VERDICT_NO) {
        checker_token_refused(tenure->hold);
    } else if (tenure->tick && answer->verdict == VERDICT_ALREADY_RAN) {
        ticks_note_taken(tenure);
    } else if (answer->verdict == VERDICT_SUPERSEDED) {
        check_superseded(tenure);
    } else if (answer->verdict == VERDICT_PAUSED) {
        /* A tick that a pause has skipped stays skipped. */
        if (tenure->is_urgent ||
            !pauses_may_have_held(tenure->lock, tick ? tick->began_at : tenure->bid_at))
            violate(VIOLATION_PAUSE_RETURNED, "%s was refused for a pause that does not apply",
                    tenure->name);
        if (tick)
            tick->was_paused = true;
    } else if (answer->verdict == VERDICT_BUSY || answer->verdict == VERDICT_SKIPPED ||
               answer->verdict == VERDICT_OTHER_LIMIT) {
        if (tick)
            tick->was_refused_as_busy = true;
        if (answer->details.holder.origin.host)
            check_busy(tenure, answer->details.holder.origin.host);
    } else if (tick && answer->failure.reason == FAILURE_NO_WINNER) {
        /* Where other runs have won the lock meanwhile, this is "busy" by another name. */
        const struct tenure *highest = ledgers[tenure->lock].highest;
        tick->was_refused_as_busy |=
            highest && highest->tick != tick && highest->granted_at > tick->began_at;
    }
}

void checker_job_end(struct tenure *tenure, enum outcome outcome)
{
    struct tick_story *tick = tenure->tick;
    tenure->job_runs = false;
    tenure->outcome = outcome;
    if (!tick || outcome == OUTCOME_VANISHED || outcome == OUTCOME_LOST)
        return;
    if (outcome == OUTCOME_FAILED && tick->retries != ABSENT)
        tick->casualties++;
    else
        tick->was_completed = true;
}

void checker_loss(struct tenure *tenure, struct tick_story *tick)
{
    if (tick)
        tick->casualties++;
    tenure->kept_until = 0;
    if (servers_have_answered(world.now - at_most(tenure->ttl), false) && !may_be_revoked(tenure) &&
        !owner(tenure)->is_closing && !losses_may_have_displaced(tenure))
        violate(VIOLATION_JOB_KILLED, "%s lost the lock while a majority answered", tenure->name);
}

void checker_renewal_refused(const struct tenure *tenure)
{
    /* Even a lone server that has crashed must take its holder back. */
    if (world.server_count == 1 && !may_be_revoked(tenure) && !owner(tenure)->is_closing &&
        !losses_may_have_displaced(tenure))
        violate(VIOLATION_JOB_KILLED, "%s was refused within its lease", tenure->name);
}

static void set_free(struct tenure *tenure)
{
    tenure->is_released = true;
    /* A server counts --min-hold from when the request reached it. */
    const micros kept = tenure->min_hold ? at_most(tenure->min_hold) + LONGEST_DELAY : 0;
    tenure->free_from = millis_min(tenure->free_from, world.now + kept);
}

void checker_release(struct tenure *tenure, bool is_timely)
{
    set_free(tenure);
    if (tenure->tick && !tenure->tick->released_at)
        tenure->tick->released_at = world.now;
    if (!is_timely)
        return;
    if (tenure->tick && tenure->tick->was_completed && tenure->outcome != OUTCOME_LOST)
        tenure->tick->is_settled = true;
    if (tenure->outcome == OUTCOME_SUCCEEDED && !tenure->is_extra && !tenure->hold)
        ticks_note_success(tenure);
}

void checker_start_over(struct tenure *tenure)
{
    if (!servers_have_answered(world.now - REDIS_SILENCE, false)) {
        const millis lease = millis_max(tenure->ttl, tenure->min_hold);
        tenure->leftover_until = world.now + at_most(lease) + LONGEST_DELAY;
    }
}

void checker_exit(struct tenure *tenure, bool has_died, bool is_clean)
{
    struct tick_story *tick = tenure->tick;
    /* One server grants at once, so whoever has asked it may be the winner. */
    const bool may_have_won = tenure->may_hold || world.server_count == 1;
    tenure->may_hold |= !is_clean;
    tenure->has_left = is_clean && !tenure->fence;
    tenure->awaits = NULL;
    if (!tenure->is_released) {
        const micros lease = at_most(millis_max(tenure->ttl, tenure->min_hold)) + LONGEST_DELAY;
        tenure->free_from = world.now + (is_clean && !tenure->fence ? 0 : lease);
    }
    if (!tick)
        return;
    tick->casualties += has_died && may_have_won;
    tick->has_survivor |= !has_died && !tenure->fence;
    if (--tick->contenders == 0)
        ticks_judge(tick, ledgers[tick->lock].last_revoker_left_at);
}

void checker_token_sent(struct tenure *tenure, micros until)
{
    /* Whatever the answer will be, the request may have been executed. */
    tenure->held_until = millis_min(tenure->held_until, until);
    tenure->was_renewed = false;
    tenure->is_closing |= !until;
    if (until)
        tenure->lapses_at = millis_min(tenure->lapses_at, until);
    if (until && !tenure->is_released)
        tenure->free_from = NEVER;
}

void checker_token_accepted(struct tenure *tenure, micros until, millis ttl)
{
    for (struct tenure *step = ledgers[tenure->lock].latest; step && !until; step = step->earlier)
        if (step->hold == tenure && step->job_runs && !losses_since(step->bid_at))
            violate(VIOLATION_STEP_OUTLIVED, "%s runs on after the release of its hold",
                    step->name);
    if (tenure->is_released && until && !may_be_revoked(tenure) && !losses_since(tenure->bid_at))
        violate(VIOLATION_TOKEN_REVIVED, "the token of %s works after its release", tenure->name);
    else if (!until)
        set_free(tenure);
    else
        tenure->lapses_at = until;
    tenure->held_until = until;
    if (until && !tenure->is_released && !tenure->has_steps) {
        /* A server counts the ttl from when the request, or a copy of it, has reached it. */
        tenure->free_from = world.now + at_most(millis_max(ttl, tenure->min_hold)) + LONGEST_DELAY;
        tenure->was_renewed = true;
    }
}

void checker_token_refused(struct tenure *tenure)
{
    if (world.now < tenure->held_until && !may_be_revoked(tenure) &&
        !losses_since(tenure->bid_at) && servers_have_answered(tenure->bid_at, false))
        violate(VIOLATION_JOB_KILLED, "the token of %s was refused within its ttl", tenure->name);
    tenure->held_until = 0;
}

void checker_revoke_begin(size_t lock)
{
    ledgers[lock].revokers++;
}

void checker_revoke_end(size_t lock, micros began_at, bool is_done, int64_t up_to_fence)
{
    ledgers[lock].revokers--;
    ledgers[lock].last_revoker_left_at = world.now;
    /* After a --forget, --revoke cannot see that a tick has failed. */
    if (is_done && (up_to_fence || !may_be_forgotten(lock, 0)))
        ticks_note_revoke(lock, began_at);
    for (struct tenure *tenure = ledgers[lock].latest; tenure; tenure = tenure->earlier) {
        if (!is_done || !tenure->fence || owner(tenure)->granted_at >= began_at ||
            losses_since(owner(tenure)->bid_at))
            continue;
        if (tenure->job_runs)
            violate(VIOLATION_REVOKE_IGNORED, "the job of %s runs on", tenure->name);
        /* A lease that has run out on a majority is not there to be revoked. A server that heard of
         * it late still counts the ttl from then. */
        const bool has_lapsed = tenure->lapses_at && tenure->lapses_at <= world.now;
        /* A release that only a minority has heard tells --revoke that the run is over. The other
         * servers keep the lease for up to a ttl, as after any release that was not confirmed. */
        const bool may_be_half_released = tenure->outcome && tenure->outcome != OUTCOME_VANISHED;
        if (world.server_count == 1 || tenure->fence <= up_to_fence ||
            !(has_lapsed || may_be_half_released))
            set_free(tenure);
    }
}

void checker_forget_begin(size_t lock)
{
    ledgers[lock].forgetters++;
}

void checker_forget_end(size_t lock, bool was_sent, bool is_done)
{
    /* One that has failed may still be on its way, or spread from a minority at any later time. */
    const micros until = is_done                  ? world.now
                         : world.server_count > 1 ? NEVER
                                                  : world.now + LONGEST_DELAY;
    ledgers[lock].forgetters--;
    if (was_sent)
        ledgers[lock].forgets_until = millis_max(ledgers[lock].forgets_until, until);
}
