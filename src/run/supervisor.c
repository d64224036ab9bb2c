#include "run/supervisor.h"

#include "base/duration.h"
#include "lock/deadline.h"
#include "output/message.h"
#include "shell/background.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sysexits.h>

enum {
    /* How long we wait for COMMAND's descendants after the caller's SIGTERM before we say so. */
    SILENT_WAIT = 5000
};

void supervisor_init(struct supervisor *supervisor, const struct settings *settings,
                     struct job_control job)
{
    *supervisor = (struct supervisor){.settings = settings, .job = job};
    const char *shell_string = settings->arguments.shell_string;
    supervisor->waits_for_shell_string =
        !settings->waits_for_all && shell_string && shell_backgrounds_by_mistake(shell_string);
}

static struct job_state look(const struct supervisor *supervisor)
{
    return supervisor->job.look(supervisor->job.context);
}

static bool waits_for_all(const struct supervisor *supervisor)
{
    return supervisor->settings->waits_for_all || supervisor->waits_for_shell_string;
}

static millis grace_of(const struct settings *settings)
{
    return deadline_grace(settings->terms.ttl, settings->kill_after);
}

static struct situation situation_of(const struct supervisor *supervisor,
                                     const struct job_state *job, millis now)
{
    const struct settings *settings = supervisor->settings;
    const struct shared_state *shared = supervisor->job.shared;
    return (struct situation){
        .now = now,
        .deadline = shared->deadline,
        .kill_lead = shared->kill_lead,
        .runtime_ends = supervisor->started_at + settings->max_runtime,
        .kill_after = settings->kill_after,
        .grace = grace_of(settings),
        .waits_for_all = waits_for_all(supervisor),
        .counts_down = settings->has_kill_after,
        .command_runs = job->command_runs,
        .command_was_killed = !job->command_runs && WIFSIGNALED(job->status),
        .has_descendants = job->has_descendants,
        .has_attached = job->has_attached,
        .was_terminated = job->was_terminated,
        .was_interrupted = job->was_interrupted,
        .is_orphaned = job->is_orphaned,
        .is_lost = supervisor->lease.is_lost || shared->stage == STAGE_LAPSING,
        .is_revoked = supervisor->lease.is_revoked,
        .is_taken = supervisor->lease.is_taken,
    };
}

int supervisor_called_off_by(const struct supervisor *supervisor)
{
    const struct job_state job = look(supervisor);
    return job.fatal_signal ? job.fatal_signal : job.is_orphaned ? SIGKILL : 0;
}

bool supervisor_start(struct supervisor *supervisor, char *const *variables, millis deadline,
                      millis now)
{
    const struct settings *settings = supervisor->settings;
    message_step("starting %s", settings->program);
    supervisor->started_at = now;
    const struct launch launch = {settings->arguments.command, variables, deadline,
                                  grace_of(settings), waits_for_all(supervisor)};
    return supervisor->job.start(supervisor->job.context, &launch);
}

static void tell_of_failed_sweep(struct supervisor *supervisor, int error)
{
    if (error && !supervisor->has_told_of_failed_sweep) {
        message_error("cannot look for the command's processes in /proc: %s", strerror(error));
        supervisor->has_told_of_failed_sweep = true;
    }
}

static void terminate_job(struct supervisor *supervisor, const struct situation *situation,
                          enum reach reach)
{
    const struct job_control *job = &supervisor->job;
    const millis kill_at = supervisor->plan.kill_at;
    /* When we give the lease up early, the killing comes forward too, for both of our processes. */
    if (supervisor->plan.reason == STOP_LOST)
        job->shared->deadline -= situation->term_lead;
    const millis deadline = job->shared->deadline;
    const millis grace = kill_at == FOREVER
                             ? FOREVER
                             : millis_max(millis_min(kill_at, deadline) - situation->now, 0);
    const millis due = millis_min(situation->now, deadline - situation->grace);
    supervisor->terminated_at = situation->now;
    tell_of_failed_sweep(supervisor, job->terminate(job->context, reach, due, grace));
    message_step("sent SIGTERM to the job");
}

static void kill_job(struct supervisor *supervisor, enum reach reach, millis now)
{
    if (!supervisor->killed_at)
        supervisor->killed_at = now;
    tell_of_failed_sweep(supervisor, supervisor->job.kill(supervisor->job.context, reach));
    if (now - supervisor->killed_at >= SECOND && !supervisor->has_told_of_survivors) {
        supervisor_tell_of_survivors();
        supervisor->has_told_of_survivors = true;
    }
}

/* Says why we are still here, although COMMAND has ended. */
static void tell_of_waiting(struct supervisor *supervisor, struct moment *now)
{
    const struct plan *plan = &supervisor->plan;
    if (supervisor->waits_for_shell_string && !plan->reason &&
        !supervisor->has_told_of_shell_string) {
        message_notice("/bin/sh reads &> as & and >, and left the command in the background; "
                       "waiting for it. Write >FILE 2>&1 instead");
        supervisor->has_told_of_shell_string = true;
    }
    if (plan->reason == STOP_REQUESTED && plan->has_passed_on && !supervisor->killed_at &&
        !supervisor->has_told_of_waiting &&
        moment_reached(now, supervisor->terminated_at + SILENT_WAIT)) {
        message_notice("the command has ended, but processes that it started still run after "
                       "SIGTERM; waiting for them, with the lock held");
        supervisor->has_told_of_waiting = true;
    }
}

/* Returns whether the lock must still cover something. */
static bool apply_policy(struct supervisor *supervisor, const struct lease_news *lease,
                         struct moment *now)
{
    struct shared_state *shared = supervisor->job.shared;
    supervisor->lease = *lease;
    if (shared->stage == STAGE_RUNNING)
        shared->deadline = lease->deadline;
    const struct job_state job = look(supervisor);
    struct situation situation = situation_of(supervisor, &job, now->time);
    starvation_observe(&supervisor->starvation, &situation, supervisor->settings->terms.ttl);
    situation.term_lead = supervisor->starvation.term_lead;
    shared->keeper_seen_at = situation.now;
    const struct decision decision = policy_decide(&supervisor->plan, &situation);
    const bool is_lost = supervisor->plan.reason == STOP_LOST;
    /* Both moves fail if the front has declared the lease lapsing since we looked. The next step
     * then decides again, with that knowledge. */
    if (decision.action == ACTION_RELEASE &&
        (shared_advance(shared, STAGE_RUNNING, STAGE_RELEASING) ||
         (situation.is_lost && shared_advance(shared, STAGE_LAPSING, STAGE_RELEASING))))
        return false;
    if (decision.action == ACTION_KILL)
        kill_job(supervisor, decision.reach, now->time);
    if (decision.action == ACTION_TERMINATE &&
        (!is_lost || shared_advance(shared, STAGE_RUNNING, STAGE_LAPSING)))
        terminate_job(supervisor, &situation, decision.reach);
    if (!job.command_runs && job.has_descendants)
        tell_of_waiting(supervisor, now);
    supervisor->job.set_alarm(supervisor->job.context, decision.until);
    now->wake_at =
        millis_min(now->wake_at, millis_min(decision.until, supervisor->starvation.sample_at));
    return true;
}

bool supervisor_step(struct supervisor *supervisor, const struct lease_news *lease,
                     struct moment *now)
{
    if (!supervisor->has_ended) {
        if (apply_policy(supervisor, lease, now))
            return true;
        supervisor->has_ended = true;
        supervisor->ended_at = now->time;
        /* Signals and deaths that come from now on cannot change the outcome. */
        supervisor->was_cut_short =
            waits_for_all(supervisor) &&
            (look(supervisor).was_cut_short ||
             (supervisor->plan.reason && supervisor->job.shared->was_signalled));
        supervisor->output = supervisor->job.let_go(supervisor->job.context);
    }
    return !moment_reached(now, supervisor->ended_at + look(supervisor).output_wait);
}

/* The wait() status for a job that has succeeded only because we did its writing. */
static int status_for_lost_output(int error)
{
    return error == EPIPE ? SIGNALED(SIGPIPE) : error ? EXITED(EX_OSERR) : 0;
}

static struct ending ending_of(const struct supervisor *supervisor, const struct job_state *job)
{
    if (supervisor->job.shared->exec_error)
        return (struct ending){.outcome = OUTCOME_NOT_STARTED, .status = job->status};
    switch (supervisor->plan.reason) {
    case STOP_REVOKED:
        return (struct ending){.outcome = OUTCOME_REVOKED, .status = EXITED(EXIT_LOST)};
    case STOP_LOST:
        return (struct ending){.outcome = OUTCOME_LOST, .status = EXITED(EXIT_LOST)};
    case STOP_TIMEOUT:
        return (struct ending){.outcome = OUTCOME_TIMED_OUT, .status = EXITED(EXIT_TIMED_OUT)};
    case STOP_ORPHANED:
        return (struct ending){.outcome = OUTCOME_VANISHED, .status = job->status};
    default:
        break;
    }
    if (job->status || supervisor->was_cut_short)
        return (struct ending){.outcome = OUTCOME_FAILED,
                               .status = job->status,
                               .was_terminated = job->was_terminated};
    const int status = status_for_lost_output(job->output_error);
    return (struct ending){.outcome = status ? OUTCOME_FAILED : OUTCOME_SUCCEEDED,
                           .status = status};
}

struct ending supervisor_finish(const struct supervisor *supervisor)
{
    const struct job_state job = look(supervisor);
    struct ending ending = ending_of(supervisor, &job);
    ending.duration = supervisor->ended_at - supervisor->started_at;
    ending.output = ending.outcome == OUTCOME_NOT_STARTED ? NULL : supervisor->output;
    ending.was_asked_to_end = job.was_asked_to_end;
    return ending;
}

int supervisor_close(struct supervisor *supervisor)
{
    supervisor->job.close(supervisor->job.context);
    const int error = look(supervisor).output_error;
    /* Like any other program, we say nothing when our reader has left. */
    if (error && error != EPIPE)
        message_error("could not pass the command's output on: %s", strerror(error));
    return status_for_lost_output(error);
}

void supervisor_tell_of_survivors(void)
{
    message_error(
        "part of the command survives SIGKILL (another user's, or stuck in I/O); waiting for it");
}

const char *supervisor_what_we_did(const struct shared_state *shared)
{
    if (shared->was_refused)
        return "could not stop the command (part of it ran as another user)";
    return shared->was_signalled ? "stopped the command" : "the command has ended";
}

void supervisor_explain(const struct supervisor *supervisor, enum outcome outcome,
                        const char *lapse)
{
    const struct shared_state *shared = supervisor->job.shared;
    const struct settings *settings = supervisor->settings;
    const char *deed = supervisor_what_we_did(shared);
    /* A job may need longer to clean up than it was given, and its owner should hear of that. */
    const bool ran_out_of_grace = supervisor->killed_at && settings->kill_after &&
                                  !shared->was_refused && outcome != OUTCOME_LOST &&
                                  !supervisor->lease.is_lost && !supervisor->lease.is_taken;
    char killing[128] = "";
    if (ran_out_of_grace)
        format_into(killing, sizeof killing, "; it needed SIGKILL, as --kill-after %s ran out",
                    duration_show(settings->kill_after).text);

    if (outcome == OUTCOME_NOT_STARTED)
        message_error("cannot run %s: %s", settings->program, strerror(shared->exec_error));
    else if (outcome == OUTCOME_TIMED_OUT)
        message_error("timed out: %s after --max-runtime %s%s", deed,
                      duration_show(settings->max_runtime).text, killing);
    else if (outcome == OUTCOME_REVOKED)
        message_error("the lock was %s; %s%s",
                      settings->terms.is_step ? "released or revoked" : "revoked", deed, killing);
    else if (outcome == OUTCOME_VANISHED)
        message_error("the wrapper was killed; %s%s", deed, killing);
    else if (outcome == OUTCOME_LOST && supervisor->plan.reason != STOP_LOST)
        message_error("lost the lock while the command ran: its key was deleted or taken over");
    else if (outcome == OUTCOME_LOST)
        message_error("lost the lock, and %s: %s", deed, lapse);
    else if (supervisor->was_cut_short && !look(supervisor).status)
        message_error("a signal ended what the command had left running, so the run counts as "
                      "failed%s",
                      killing);
    else if (supervisor->plan.reason == STOP_LEFTOVERS &&
             (shared->was_signalled || shared->was_refused))
        message_error("the command failed and left processes running; %s%s",
                      shared->was_refused ? "could not stop them all" : "stopped them", killing);
    else if (ran_out_of_grace)
        message_error("%s after a signal%s", deed, killing);
}
