#include "calls.h"

#include "../arena.h"
#include "../notebooks.h"
#include "commands.h"
#include "dozing.h"
#include "findings.h"
#include "tick_oracle.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
    CANNOT_EXECUTE = 126,
    TIME_TO_STOP = 100,
};

/* A call's process. Each attempt has a new keeper, as in modes/run.c. */
struct caller_process {
    struct call *call;
    struct command_line line;
    struct node_process *process;
    millis began_at; /* on the node's clock, as all times here */
    millis dozes_until;
    int64_t retries;
    bool got_sigterm;
    struct caller_process *next;

    struct execution *execution; /* of this attempt, or NULL */
    millis job_ends_at;
    int job_status;
    bool was_terminated;
    struct shared_state *shared;
    struct keeper keeper;
    struct lock locks[2];
};

enum node_condition node_conditions[MOST_NODES];

static struct conduct (*conduct_of)(struct cron_job *job);
static struct caller_process *callers;

static millis time_of(const struct caller_process *caller)
{
    return process_now(caller->process).time;
}

static void wake(void *subject)
{
    struct node_process *process = subject;
    if (!process->has_ended)
        process_step(process);
}

void calls_rouse(struct cron_job *job)
{
    job->family->roused_at = true_time();
    for (struct caller_process *caller = callers; caller; caller = caller->next) {
        if (caller->call->job->family == job->family && caller->dozes_until) {
            caller->dozes_until = 0;
            world_at(world.now + random_between(ROUSING_TIME + 1, 2 * ROUSING_TIME) * MS, wake,
                     caller->process);
        }
    }
}

void calls_rouse_all(void)
{
    for (size_t i = 0; i < diary.job_count; i++)
        calls_rouse(&diary.jobs[i]);
}

/* The command, which only takes time. */

static bool start_job(void *context, const struct launch *launch)
{
    struct caller_process *caller = context;
    const struct call *call = caller->call;
    struct conduct conduct = conduct_of(call->job);
    if (node_conditions[call->node] == NODE_FAILS_JOBS)
        conduct = (struct conduct){20, true};
    caller->shared->deadline = launch->deadline;
    caller->shared->stage = STAGE_RUNNING;
    caller->job_ends_at = time_of(caller) + conduct.length;
    caller->job_status = EXITED(conduct.fails);

    struct execution *execution = caller->execution = arena_new(sizeof *execution);
    *execution = (struct execution){.call = call,
                                    .started = true_time(),
                                    .ended = FOREVER,
                                    .settled = FOREVER,
                                    .fate = conduct.fails ? FATE_FAILED : FATE_SUCCEEDED,
                                    .earlier = call->job->executions,
                                    .earlier_attempt = call->due ? call->due->attempts : NULL};
    tell(call->job, "%s STARTS %s", call->name,
         call->due ? calendar_date(call->due->at).text : "by hand");
    oracle_judge_start(execution);
    call->job->executions = execution;
    if (call->due)
        call->due->attempts = execution;
    report.tallies[TALLY_STARTS]++;
    report.tallies[TALLY_RETRIES] += execution->earlier_attempt != NULL;
    calls_rouse(call->job);
    return true;
}

static struct job_state look_at_job(void *context)
{
    const struct caller_process *caller = context;
    const bool runs = time_of(caller) < caller->job_ends_at;
    return (struct job_state){.command_runs = runs,
                              .has_descendants = runs,
                              .status = caller->job_status,
                              .fatal_signal = caller->got_sigterm ? SIGTERM : 0,
                              .was_asked_to_end = caller->got_sigterm,
                              .was_terminated = caller->was_terminated};
}

static int stop_job(struct caller_process *caller)
{
    const millis max_runtime = caller->call->job->max_runtime;
    struct execution *execution = caller->execution;
    if (time_of(caller) >= caller->job_ends_at || caller->job_status == SIGNALED(SIGTERM))
        return 0;
    const bool has_timed_out = max_runtime && true_time() - execution->started >= max_runtime - 1;
    execution->fate = has_timed_out ? FATE_FAILED : FATE_KILLED;
    caller->job_status = SIGNALED(SIGTERM);
    caller->job_ends_at = time_of(caller) + TIME_TO_STOP;
    return 0;
}

static int terminate_job(void *caller, enum reach reach, millis due, millis grace)
{
    (void)reach, (void)due, (void)grace;
    return stop_job(caller);
}

static int kill_job(void *caller, enum reach reach)
{
    (void)reach;
    return stop_job(caller);
}

static void set_no_alarm(void *caller, millis at)
{
    (void)caller, (void)at;
}

static const char *keep_no_output(void *caller)
{
    (void)caller;
    return NULL;
}

static void close_job(void *caller)
{
    (void)caller;
}

/* The keeper. */

static struct client *open_spare(void *process)
{
    return process_connect(process);
}

static void begin_attempt(struct caller_process *caller)
{
    struct node_process *process = caller->process;
    process->run = lock_new_run(&process->settings.terms, process_now(process).wall);
    if (caller->call->cannot_execute)
        process->run.exit_code = CANNOT_EXECUTE;
    caller->execution = NULL;
    caller->job_ends_at = caller->job_status = 0;
    caller->shared = arena_new(sizeof *caller->shared);
    struct keeper_setup setup = {.applicant = process_applicant(process),
                                 .locks = caller->locks,
                                 .spare = {process, open_spare},
                                 .notebook = notebook_of(process->node),
                                 .status = &caller->shared->status,
                                 .job = {.context = caller,
                                         .shared = caller->shared,
                                         .start = start_job,
                                         .look = look_at_job,
                                         .terminate = terminate_job,
                                         .kill = kill_job,
                                         .set_alarm = set_no_alarm,
                                         .let_go = keep_no_output,
                                         .close = close_job}};
    setup.applicant.retries_since = caller->retries ? caller->began_at : 0;
    for (size_t i = 0; i <= process->settings.other_lock_count; i++)
        setup.clients[i] = process_connect(process);
    keeper_init(&caller->keeper, &setup);
}

static void note_answer(struct call *call)
{
    if (call->answered != FOREVER)
        return;
    call->answered = true_time();
    if (call->due) {
        call->job->first_answered = millis_min(call->job->first_answered, true_time());
        call->job->last_answered = true_time();
    }
}

static void note_job_end(struct caller_process *caller)
{
    static const char *const fates[] = {"succeeds", "FAILS", "is KILLED"};
    caller->execution->ended = true_time();
    tell(caller->call->job, "%s: its command %s", caller->call->name,
         fates[caller->execution->fate]);
}

static void add_phantom(const struct call *call, struct cron_job *job)
{
    struct execution *phantom = arena_new(sizeof *phantom);
    *phantom = (struct execution){.call = call,
                                  .started = call->began,
                                  .ended = true_time(),
                                  .settled = diary_lapse_time(call->job),
                                  .earlier = job->phantoms};
    job->phantoms = phantom;
}

/* Whether a request or a grant of this keeper may be left that it has not been able to take back.
 */
static bool may_leave_grant(const struct caller_process *caller, bool has_died)
{
    const struct call *call = caller->call;
    const struct wait *wait = &caller->locks->wait;
    if (call->cannot_execute)
        return false;
    if (diary_had_outage(call->job, call->node, true_time() - SLACK, true_time()))
        return has_died || wait->is_unclean || !lock_answer(caller->locks)->verdict ||
               caller->keeper.collection.lost;
    const bool is_idle = wait->state == WAIT_SLEEPING || wait->state == WAIT_BLOCKING ||
                         wait->state == WAIT_LOOKING || wait->state == WAIT_REFUSED;
    /* The others may have left for a grant that is given back only now. */
    return has_died ? !is_idle : caller->got_sigterm && caller->locks->lease.granted_at;
}

static void end_attempt(struct caller_process *caller, bool has_died)
{
    struct call *call = caller->call;
    struct cron_job *job = call->job;
    struct execution *execution = caller->execution;
    const struct keeper *keeper = &caller->keeper;
    if (execution) {
        if (execution->ended == FOREVER) {
            execution->fate = FATE_KILLED;
            note_job_end(caller);
        }
        const bool is_in_doubt =
            keeper->release.failure.reason || keeper->run->outcome == OUTCOME_LOST;
        execution->may_have_vanished =
            has_died ||
            (is_in_doubt && diary_had_outage(job, call->node, execution->started, true_time()));
        execution->settled = execution->may_have_vanished ? diary_lapse_time(job) : true_time();
        calls_rouse(job);
    } else if (may_leave_grant(caller, has_died)) {
        tell(job, "%s may leave a grant behind", call->name);
        add_phantom(call, job);
        if (call->due)
            call->due->may_be_used_up = true;
    }
    keeper_free(&caller->keeper);
}

static void retry(struct caller_process *caller)
{
    struct node_process *process = caller->process;
    end_attempt(caller, false);
    while (process->session_count)
        session_close(process->sessions[--process->session_count]);
    caller->retries++;
    begin_attempt(caller);
}

static bool take_step(struct caller_process *caller, struct moment *now)
{
    struct keeper *keeper = &caller->keeper;
    if (caller->execution && caller->execution->ended == FOREVER &&
        now->time >= caller->job_ends_at)
        note_job_end(caller);
    const bool is_done = keeper_step(keeper, now);
    if (lock_answer(caller->locks)->verdict)
        note_answer(caller->call);
    if (!is_done) {
        caller->dozes_until = dozing_limit(keeper, caller->call, now);
        if (keeper->state == KEEPER_WORKING)
            caller->dozes_until = millis_min(caller->dozes_until, caller->job_ends_at);
        moment_reached(now, caller->job_ends_at);
        return false;
    }
    keeper_finish(keeper);
    if (!keeper_wants_retry(keeper, now->time) || caller->retries >= caller->call->job->retries)
        return true;
    retry(caller);
    now->wake_at = now->time;
    return false;
}

static bool step(void *context, struct moment *now)
{
    struct caller_process *caller = context;
    if (!moment_reached(now, caller->dozes_until))
        return false;
    caller->dozes_until = 0;
    speaker = caller->call;
    const bool is_done = take_step(caller, now);
    speaker = NULL;
    if (caller->dozes_until > now->wake_at) {
        now->wake_at = caller->dozes_until;
        caller->process->steps = 0;
    } else {
        caller->dozes_until = 0;
    }
    return is_done;
}

static size_t *count_of_callers(const struct call *call)
{
    return call->due ? &call->job->versions[call->version].callers : &call->job->callers_by_hand;
}

static void end(void *context, bool has_died)
{
    struct caller_process *caller = context;
    struct call *call = caller->call;
    struct cron_job *job = call->job;
    const enum outcome outcome = caller->process->run.outcome;
    const bool is_routine = outcome == OUTCOME_SUCCEEDED ||
                            (outcome == OUTCOME_ALREADY_RAN && true_time() < call->began + SLACK);
    if (!is_routine || trace_level > TRACE_SHORT)
        tell(job, "%s ends: %s", call->name, has_died ? "killed" : outcome_names[outcome]);
    const bool had_outage = diary_had_outage(job, call->node, call->began, true_time());
    if (call->cannot_execute && !has_died && !had_outage)
        note_answer(call);
    end_attempt(caller, has_died);
    call->ended = true_time();
    call->lands_by = had_outage ? millis_max(true_time(), diary.outages->until) : true_time();
    call->was_stopped |= has_died;
    --*count_of_callers(call);
    if (call->due)
        job->versions[call->version].last_call_ended =
            millis_max(job->versions[call->version].last_call_ended, call->lands_by);
    oracle_judge_exit(call);

    struct caller_process **place = &callers;
    while (*place != caller)
        place = &(*place)->next;
    *place = caller->next;
    if (job->other_lock)
        calls_rouse(job);
    command_free(caller->process);
    free(caller);
}

static void start(struct cron_job *job, size_t node, bool has_tick)
{
    static const struct behaviour behaviour = {step, end};
    if (node_conditions[node] == NODE_DOWN)
        return;
    struct call *call = arena_new(sizeof *call);
    *call = (struct call){.job = job,
                          .version = version_on(job, node),
                          .node = node,
                          .began = true_time(),
                          .answered = FOREVER,
                          .ended = FOREVER,
                          .lands_by = FOREVER,
                          .cannot_execute = node_conditions[node] == NODE_LACKS_PROGRAMS};
    if (has_tick) {
        call->due = diary_due_at(job, call->version, true_time() + SLACK);
        call->sibling = call->due->calls;
        call->due->calls = call;
    }
    if (has_tick && call->cannot_execute) {
        call->earlier_unstartable = job->unstartable_calls;
        job->unstartable_calls = call;
    }
    ++*count_of_callers(call);
    report.tallies[TALLY_CALLS]++;

    struct caller_process *caller = xcalloc(1, sizeof *caller);
    caller->call = call;
    caller->next = callers;
    callers = caller;
    command_add_call(&caller->line, call);
    caller->process = command_start(
        &caller->line, node, job->versions[call->version].timetable.zone, &behaviour, caller);
    caller->began_at = time_of(caller);
    memcpy(call->name, caller->process->name, sizeof call->name);
    if (!call->sibling || call->sibling->began < true_time() - SLACK || trace_level > TRACE_SHORT)
        tell(job, "%s asks for %s%s", call->name,
             has_tick ? calendar_date(call->due->at).text : "a run by hand",
             call->cannot_execute ? ", but cannot execute it" : "");
    begin_attempt(caller);
}

void calls_fire(struct cron_job *job, size_t node)
{
    start(job, node, true);
}

void calls_run_by_hand(struct cron_job *job, size_t node)
{
    start(job, node, false);
}

void calls_terminate(size_t node)
{
    for (struct caller_process *caller = callers; caller; caller = caller->next) {
        if (caller->call->node != node)
            continue;
        caller->got_sigterm = caller->call->was_stopped = true;
        caller->was_terminated = time_of(caller) < caller->job_ends_at;
        stop_job(caller);
        keeper_call_off(&caller->keeper, SIGTERM);
        caller->dozes_until = 0;
        world_at(world.now, wake, caller->process);
    }
}

void calls_begin(struct conduct (*choose_conduct)(struct cron_job *job))
{
    conduct_of = choose_conduct;
    memset(node_conditions, 0, sizeof node_conditions);
}
