#include "run/supervisor.h"

#include "base/duration.h"
#include "job/capture.h"
#include "job/shell.h"
#include "lock/deadline.h"
#include "modes/modes.h"
#include "output/message.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    /* How long a slow reader of kept output can delay the release, and our exit if we were stopped
     * or have stopped the job. */
    OUTPUT_WAIT_BEFORE_RELEASE = 100,
    OUTPUT_WAIT_AFTER_STOP = 2000,
};

bool supervisor_init(struct supervisor *supervisor, const struct settings *settings,
                     struct shared_state *shared)
{
    *supervisor = (struct supervisor){.settings = settings, .shared = shared};
    const char *shell_string = settings->arguments.shell_string;
    supervisor->waits_for_shell_string =
        !settings->waits_for_all && shell_string && shell_backgrounds_by_mistake(shell_string);
    const size_t sockets = settings->servers.count * (1 + settings->other_lock_count);
    return (!settings->keeps_output || capture_open()) &&
           job_init(&supervisor->job, shared, sockets);
}

int supervisor_fd(const struct supervisor *supervisor)
{
    return supervisor->job.signal_fd;
}

static bool waits_for_all(const struct supervisor *supervisor)
{
    return supervisor->settings->waits_for_all || supervisor->waits_for_shell_string;
}

static struct situation observe(const struct supervisor *supervisor)
{
    const struct settings *settings = supervisor->settings;
    const struct job *job = &supervisor->job;
    return (struct situation){
        .now = clock_now(),
        .deadline = supervisor->shared->deadline,
        .kill_lead = supervisor->shared->kill_lead,
        .runtime_ends = supervisor->started_at + settings->max_runtime,
        .kill_after = settings->kill_after,
        .grace = deadline_grace(settings->terms.ttl, settings->kill_after),
        .waits_for_all = waits_for_all(supervisor),
        .command_runs = job->pid != 0,
        .command_was_killed = !job->pid && WIFSIGNALED(job->status),
        .has_descendants = job->has_descendants,
        .was_terminated = job->was_terminated,
        .was_interrupted = job->was_interrupted,
        .is_orphaned = job->is_orphaned,
        .is_lost = supervisor->lease.is_lost || supervisor->shared->stage == STAGE_LAPSING,
        .is_revoked = supervisor->lease.is_revoked,
        .is_taken = supervisor->lease.is_taken,
    };
}

void supervisor_attend(struct supervisor *supervisor)
{
    struct job *job = &supervisor->job;
    const bool was_running = job->pid != 0;
    const bool was_waiting = !was_running && job->has_descendants && !supervisor->plan.reason;
    job_attend(job);
    /* The last descendant may have died of a signal that the front has yet to tell us of. */
    if (was_waiting && !job->has_descendants)
        job_catch_up(job, supervisor->shared->deadline - observe(supervisor).grace);
    if (!was_running || job->pid || supervisor->plan.reason)
        return;
    if (job->has_descendants || WIFSIGNALED(job->status)) {
        const struct situation situation = observe(supervisor);
        job_catch_up(job, situation.deadline - situation.grace);
    }
    if (supervisor->waits_for_shell_string && job->has_descendants && !WIFSIGNALED(job->status) &&
        !job->fatal_signal)
        message_notice("/bin/sh reads &> as & and >, and left the command in the background; "
                       "waiting for it. Write >FILE 2>&1 instead");
}

int supervisor_called_off_by(const struct supervisor *supervisor)
{
    const struct job *job = &supervisor->job;
    return job->fatal_signal ? job->fatal_signal : job->is_orphaned ? SIGKILL : 0;
}

bool supervisor_start(struct supervisor *supervisor, char *const *variables, millis deadline)
{
    char *const *command = supervisor->settings->arguments.command;
    message_step("starting %s", *command);
    supervisor->started_at = clock_now();
    const struct launch launch = {command, variables, deadline, capture_inlet(STDOUT_FILENO),
                                  capture_inlet(STDERR_FILENO)};
    const bool has_started = job_start(&supervisor->job, &launch);
    if (has_started)
        capture_close_inlets();
    return has_started;
}

static void tell_of_failed_sweep(struct supervisor *supervisor, const struct sweep *sweep)
{
    if (sweep->error && !supervisor->has_told_of_failed_sweep) {
        message_error("cannot look for the command's processes in /proc: %s",
                      strerror(sweep->error));
        supervisor->has_told_of_failed_sweep = true;
    }
}

static void terminate_job(struct supervisor *supervisor, const struct situation *situation)
{
    struct shared_state *shared = supervisor->shared;
    /* When we give the lease up early, the killing comes forward too, for both of our processes. */
    if (supervisor->plan.reason == STOP_LOST && situation->term_lead) {
        shared->deadline -= situation->term_lead;
        shared_wake_front(shared);
    }
    const millis deadline = shared->deadline;
    const millis grace = millis_min(supervisor->plan.kill_at, deadline) - situation->now;
    const millis due = millis_min(situation->now, deadline - situation->grace);
    const struct sweep sweep = tree_terminate(&supervisor->job.tree, due, millis_max(grace, 0));
    shared_wake_front(shared);
    tell_of_failed_sweep(supervisor, &sweep);
    message_step("sent SIGTERM to the job");
}

static void kill_job(struct supervisor *supervisor)
{
    if (!supervisor->killed_at)
        supervisor->killed_at = clock_now();
    const bool has_survived = clock_now() - supervisor->killed_at >= SECOND;
    const struct sweep sweep = tree_kill(&supervisor->job.tree);
    tell_of_failed_sweep(supervisor, &sweep);
    if (has_survived && !supervisor->has_told_of_survivors) {
        supervisor_tell_of_survivors();
        supervisor->has_told_of_survivors = true;
    }
}

bool supervisor_step(struct supervisor *supervisor, const struct lease_news *lease, millis *until)
{
    struct shared_state *shared = supervisor->shared;
    supervisor->lease = *lease;
    if (shared->stage == STAGE_RUNNING)
        shared->deadline = lease->deadline;
    struct situation situation = observe(supervisor);
    starvation_observe(&supervisor->starvation, &situation, supervisor->settings->terms.ttl);
    situation.term_lead = supervisor->starvation.term_lead;
    shared->keeper_seen_at = situation.now;
    const struct decision decision = policy_decide(&supervisor->plan, &situation);
    const bool is_lost = supervisor->plan.reason == STOP_LOST;
    *until = millis_min(decision.until, supervisor->starvation.sample_at);
    /* Both moves fail if the front has declared the lease lapsing since we looked. The next step
     * then decides again, with that knowledge. */
    if (decision.action == ACTION_RELEASE &&
        (shared_advance(shared, STAGE_RUNNING, STAGE_RELEASING) ||
         (situation.is_lost && shared_advance(shared, STAGE_LAPSING, STAGE_RELEASING))))
        return false;
    if (decision.action == ACTION_KILL)
        kill_job(supervisor);
    if (decision.action == ACTION_TERMINATE &&
        (!is_lost || shared_advance(shared, STAGE_RUNNING, STAGE_LAPSING)))
        terminate_job(supervisor, &situation);
    alarm_set(&supervisor->job.alarm, decision.until);
    return true;
}

/* Whether a signal ended work that we were to wait for. COMMAND's status then tells too little. */
static bool was_cut_short(const struct supervisor *supervisor)
{
    return waits_for_all(supervisor) && supervisor->plan.reason == STOP_SIGNAL &&
           (supervisor->job.signal_after_command || supervisor->shared->was_signalled);
}

static struct ending ending_of(const struct supervisor *supervisor)
{
    const int status = supervisor->job.status;
    const bool has_failed = status || was_cut_short(supervisor);
    if (supervisor->shared->exec_error)
        return (struct ending){.outcome = OUTCOME_NOT_STARTED, .status = status};
    switch (supervisor->plan.reason) {
    case STOP_REVOKED:
        return (struct ending){.outcome = OUTCOME_REVOKED, .status = EXITED(EXIT_LOST)};
    case STOP_LOST:
        return (struct ending){.outcome = OUTCOME_LOST, .status = EXITED(EXIT_LOST)};
    case STOP_TIMEOUT:
        return (struct ending){.outcome = OUTCOME_TIMED_OUT, .status = EXITED(EXIT_TIMED_OUT)};
    case STOP_ORPHANED:
        return (struct ending){.outcome = OUTCOME_VANISHED, .status = status};
    default:
        return (struct ending){.outcome = has_failed ? OUTCOME_FAILED : OUTCOME_SUCCEEDED,
                               .status = status};
    }
}

static void await_output(struct supervisor *supervisor, millis until)
{
    while (!capture_is_delivered() && clock_now() < until) {
        if (supervisor->plan.reason || supervisor_called_off_by(supervisor))
            until = millis_min(until, clock_now() + OUTPUT_WAIT_AFTER_STOP);
        poll(&(struct pollfd){.fd = supervisor_fd(supervisor), .events = POLLIN}, 1,
             (int)millis_min(millis_max(until - clock_now(), 0), MINUTE));
        job_attend(&supervisor->job);
    }
}

struct ending supervisor_finish(struct supervisor *supervisor)
{
    job_let_go(&supervisor->job);
    struct ending ending = ending_of(supervisor);
    ending.duration = clock_now() - supervisor->started_at;
    const char *output = capture_stop();
    ending.output = ending.outcome == OUTCOME_NOT_STARTED ? NULL : output;
    /* The next holder may write to the same log. */
    await_output(supervisor, clock_now() + OUTPUT_WAIT_BEFORE_RELEASE);
    return ending;
}

static void deliver_output(struct supervisor *supervisor)
{
    await_output(supervisor, FOREVER);
    const int error = capture_close();
    if (error)
        message_error("warning: could not pass the command's output on: %s", strerror(error));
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

void supervisor_explain(struct supervisor *supervisor, enum outcome outcome, const char *lapse)
{
    deliver_output(supervisor);
    const struct settings *settings = supervisor->settings;
    const char *deed = supervisor_what_we_did(supervisor->shared);
    /* A job may need longer to clean up than it was given, and its owner should hear of that. */
    const bool ran_out_of_grace = supervisor->killed_at && settings->kill_after &&
                                  !supervisor->shared->was_refused && outcome != OUTCOME_LOST &&
                                  !supervisor->lease.is_lost && !supervisor->lease.is_taken;
    char killing[128] = "";
    if (ran_out_of_grace)
        format_into(killing, sizeof killing, "; it needed SIGKILL, as --kill-after %s ran out",
                    duration_show(settings->kill_after).text);

    if (outcome == OUTCOME_NOT_STARTED)
        message_error("cannot run %s: %s", *settings->arguments.command,
                      strerror(supervisor->shared->exec_error));
    else if (outcome == OUTCOME_TIMED_OUT)
        message_error("timed out: %s after --max-runtime %s%s", deed,
                      duration_show(settings->max_runtime).text, killing);
    else if (outcome == OUTCOME_REVOKED)
        message_error("the lock was revoked; %s%s", deed, killing);
    else if (outcome == OUTCOME_VANISHED)
        message_error("the wrapper was killed; %s%s", deed, killing);
    else if (outcome == OUTCOME_LOST && supervisor->plan.reason != STOP_LOST)
        message_error("lost the lock while the command ran: its key was deleted or taken over");
    else if (outcome == OUTCOME_LOST)
        message_error("lost the lock, and %s: %s", deed, lapse);
    else if (outcome == OUTCOME_FAILED && !supervisor->job.status)
        message_error("a signal ended what the command had left running, so the run counts as "
                      "failed%s",
                      killing);
    else if (ran_out_of_grace)
        message_error("%s after a signal%s", deed, killing);
}
