#include "run/policy.h"

enum {
    FIRST_KILL_PAUSE = 5,
    /* A rival may be running already, so every moment of this grace is an overlap. */
    GRACE_WHEN_TAKEN = 250,
    /* Time for what a failed COMMAND has left to end by itself, as a tee(1) will. */
    LEFTOVERS_WAIT = 2000,
    /* Nothing tells us when a process detaches itself, so we look this often. */
    LEFTOVERS_POLL = 50,
};

/* Whether the job is still at its work, as opposed to having left a daemon behind. */
static bool job_runs(const struct situation *situation)
{
    const bool awaits_rest = situation->waits_for_all || situation->was_terminated;
    return situation->command_runs || (awaits_rest && situation->has_descendants);
}

/* Whether the lock must still cover something. */
static bool has_work(const struct plan *plan, const struct situation *situation)
{
    return job_runs(situation) ||
           (plan->reason > STOP_LEFTOVERS ? situation->has_descendants : situation->has_attached);
}

static millis timeout_time(const struct plan *plan, const struct situation *situation)
{
    return job_runs(situation) && plan->reason <= STOP_REQUESTED ? situation->runtime_ends
                                                                 : FOREVER;
}

/* When the lease counts as lost while something is left to stop, so that it has its grace. */
static millis lapse_time(const struct situation *situation)
{
    return situation->deadline - situation->grace - situation->term_lead;
}

static enum stop_reason reason_now(const struct plan *plan, const struct situation *situation)
{
    const bool runs = job_runs(situation);
    const bool needs_grace = has_work(plan, situation);
    if (situation->is_revoked && runs)
        return STOP_REVOKED;
    /* An end that we see only after the deadline is a loss too: it may have come too late. */
    if (situation->is_lost || situation->is_taken ||
        situation->now >= (needs_grace ? lapse_time(situation) : situation->deadline))
        return STOP_LOST;
    if (situation->now >= timeout_time(plan, situation))
        return STOP_TIMEOUT;
    if (situation->is_orphaned && (runs || situation->command_was_killed))
        return STOP_ORPHANED;
    if (situation->was_terminated)
        return STOP_REQUESTED;
    if (situation->command_was_killed)
        return STOP_SIGNAL;
    if (situation->waits_for_all && situation->was_interrupted)
        return STOP_REQUESTED;
    return situation->has_attached ? STOP_LEFTOVERS : STOP_NONE;
}

static millis grace_for(enum stop_reason reason, const struct situation *situation)
{
    if (situation->is_taken)
        return millis_min(situation->grace, GRACE_WHEN_TAKEN);
    if (reason == STOP_LOST || situation->is_lost)
        return situation->grace;
    return reason == STOP_REQUESTED && !situation->counts_down ? FOREVER : situation->kill_after;
}

/* A new reason can bring SIGTERM and SIGKILL forward, but never puts them off. */
static void revise(struct plan *plan, const struct situation *situation)
{
    const enum stop_reason reason = reason_now(plan, situation);
    if (!reason)
        return;
    if (!plan->reason)
        plan->terminate_at = plan->kill_at = FOREVER;
    const bool can_wait =
        reason == STOP_LEFTOVERS && !situation->is_revoked && !situation->is_orphaned;
    const millis terminate_at = situation->now + (can_wait ? LEFTOVERS_WAIT : 0);
    plan->terminate_at = millis_min(plan->terminate_at, terminate_at);
    plan->kill_at = millis_min(plan->kill_at, terminate_at + grace_for(reason, situation));
    /* A stop that spares the detached processes must not count as their SIGTERM. */
    if (reason > plan->reason && plan->reason == STOP_LEFTOVERS)
        plan->has_terminated = false;
    if (reason > plan->reason)
        plan->reason = reason;
}

static struct decision wait_until(const struct plan *plan, const struct situation *situation,
                                  millis until)
{
    if (situation->now < lapse_time(situation))
        until = millis_min(until, lapse_time(situation));
    if (plan->reason == STOP_LEFTOVERS)
        until = millis_min(until, situation->now + LEFTOVERS_POLL);
    return (struct decision){.action = ACTION_WAIT,
                             .until = millis_min(until, timeout_time(plan, situation))};
}

struct decision policy_decide(struct plan *plan, const struct situation *situation)
{
    revise(plan, situation);
    const millis now = situation->now;
    if (!has_work(plan, situation))
        return (struct decision){.action = ACTION_RELEASE, .until = now};
    if (!plan->reason)
        return wait_until(plan, situation, FOREVER);

    const enum reach reach = plan->reason == STOP_LEFTOVERS ? REACH_ATTACHED : REACH_ALL;
    const millis kill_lead = millis_min(situation->kill_lead, situation->grace);
    const millis kill_at = millis_min(plan->kill_at, situation->deadline - kill_lead);
    if (now >= kill_at) {
        /* What survives for long is stuck, or not ours to kill, so the pauses grow. */
        const millis pause = millis_max(FIRST_KILL_PAUSE, millis_min(now - kill_at, SECOND));
        return (struct decision){ACTION_KILL, now + pause, reach};
    }
    if (plan->reason == STOP_REQUESTED) {
        /* COMMAND has had the caller's signal, and may want to stop its children in its own order.
         * So the rest of the tree gets SIGTERM only after COMMAND has ended. */
        if (situation->command_runs || plan->has_passed_on)
            return wait_until(plan, situation, kill_at);
        plan->has_passed_on = true;
        return (struct decision){ACTION_TERMINATE, now, REACH_UNTOLD};
    }
    if (plan->has_terminated)
        return wait_until(plan, situation, kill_at);
    if (now < plan->terminate_at)
        return wait_until(plan, situation, millis_min(kill_at, plan->terminate_at));
    plan->has_terminated = true;
    return (struct decision){ACTION_TERMINATE, now, reach};
}
