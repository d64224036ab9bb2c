#include "run/policy.h"

enum {
    FIRST_KILL_PAUSE = 5,
    /* A rival may be running already, so every moment of this grace is an overlap. */
    GRACE_WHEN_TAKEN = 250,
};

/* Whether the job is still at its work, as opposed to having left a daemon behind. */
static bool job_runs(const struct situation *situation)
{
    return situation->command_runs || (situation->waits_for_all && situation->has_descendants);
}

/* When the lease counts as lost while something is left to stop, so that it has its grace. */
static millis lapse_time(const struct situation *situation)
{
    return situation->deadline - situation->grace - situation->term_lead;
}

static enum stop_reason reason_now(const struct plan *plan, const struct situation *situation)
{
    const bool runs = job_runs(situation);
    const bool needs_grace = runs || (plan->reason && situation->has_descendants);
    if (situation->is_revoked && runs)
        return STOP_REVOKED;
    /* An end that we see only after the deadline is a loss too: it may have come too late. */
    if (situation->is_lost || situation->is_taken ||
        situation->now >= (needs_grace ? lapse_time(situation) : situation->deadline))
        return STOP_LOST;
    if (runs && !plan->reason && situation->now >= situation->runtime_ends)
        return STOP_TIMEOUT;
    if (situation->is_orphaned && (runs || situation->command_was_killed))
        return STOP_ORPHANED;
    if (situation->was_terminated || situation->command_was_killed ||
        (situation->was_interrupted && !situation->command_runs))
        return STOP_SIGNAL;
    return STOP_NONE;
}

static millis grace_for(enum stop_reason reason, const struct situation *situation)
{
    if (situation->is_taken)
        return millis_min(situation->grace, GRACE_WHEN_TAKEN);
    return reason == STOP_LOST || situation->is_lost ? situation->grace : situation->kill_after;
}

/* A new reason can bring SIGKILL forward, but never puts it off. */
static void revise(struct plan *plan, const struct situation *situation)
{
    const enum stop_reason reason = reason_now(plan, situation);
    if (!reason)
        return;
    const millis kill_at = situation->now + grace_for(reason, situation);
    plan->kill_at = plan->reason ? millis_min(plan->kill_at, kill_at) : kill_at;
    if (reason > plan->reason)
        plan->reason = reason;
}

struct decision policy_decide(struct plan *plan, const struct situation *situation)
{
    revise(plan, situation);
    const millis now = situation->now;
    const millis lapses_at = lapse_time(situation);
    if (!situation->has_descendants || (!job_runs(situation) && !plan->reason))
        return (struct decision){ACTION_RELEASE, now};
    if (!plan->reason)
        return (struct decision){ACTION_WAIT, millis_min(lapses_at, situation->runtime_ends)};

    const millis kill_lead = millis_min(situation->kill_lead, situation->grace);
    const millis kill_at = millis_min(plan->kill_at, situation->deadline - kill_lead);
    /* COMMAND has had the caller's signal, and may want to stop its children in its own order. So
     * the rest of the tree gets SIGTERM only after COMMAND has ended. */
    const bool is_commands_turn = plan->reason == STOP_SIGNAL && situation->command_runs;
    if (now >= kill_at) {
        /* What survives for long is stuck, or not ours to kill, so the pauses grow. */
        const millis pause = millis_max(FIRST_KILL_PAUSE, millis_min(now - kill_at, SECOND));
        return (struct decision){ACTION_KILL, now + pause};
    }
    if (!plan->has_terminated && !is_commands_turn) {
        plan->has_terminated = true;
        return (struct decision){ACTION_TERMINATE, now};
    }
    return (struct decision){ACTION_WAIT,
                             now < lapses_at ? millis_min(kill_at, lapses_at) : kill_at};
}
