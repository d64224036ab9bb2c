#include "job/job.h"

#include "job/capture.h"
#include "job/hook.h"
#include "job/signals.h"
#include "job/spawn.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum {
    LONGEST_CATCH_UP = 100,
    /* A COMMAND that runs on for longer than this has taken SIGINT as a mere keystroke. */
    LONGEST_ANSWER_TO_INTERRUPT = 1000,
    OUTPUT_WAIT_IN_A_HURRY = 2000,
    /* More than there are kinds of signal, yet a flood of them cannot keep us from the clock. */
    MAX_SIGNALS_AT_ONCE = 128,
};

/* Whether `count` more descriptors could be opened. False with errno. */
static bool has_room_for(const struct job *job, size_t count)
{
    int lowest = 0;
    for (size_t i = 0; i < count; i++) {
        const int fd = fcntl(job->signal_fd, F_DUPFD_CLOEXEC, lowest);
        if (fd < 0) {
            errno = EMFILE;
            return false;
        }
        close(fd);
        lowest = fd + 1;
    }
    return true;
}

bool job_init(struct job *job, struct shared_state *shared, size_t sockets, bool keeps_output)
{
    *job = (struct job){.shared = shared,
                        .tree = {.shared = shared, .lineage.session = shared->session}};
    /* With a name of its own, the keeper survives `killall redlock-run`, and stops the job. */
    linux_set_name("redlock-keeper");
    linux_signal_when_parent_dies(SIGNAL_WAKE);
    job->state.is_orphaned = getppid() != shared->front;
    job->signal_fd = signals_open();
    return job->signal_fd >= 0 && (!keeps_output || capture_open()) && linux_adopt_orphans() &&
           alarm_init(&job->alarm) && tree_reserve_fds(&job->tree) && has_room_for(job, sockets);
}

void job_release_fds(struct job *job)
{
    tree_release_fds(&job->tree);
}

/* As a target for kill(): COMMAND's group if the job has it to itself, and otherwise COMMAND. Until
 * we reap COMMAND, neither number can be given to a stranger. */
static pid_t own_group(const struct job *job)
{
    const pid_t group = getpgid(job->pid);
    /* A group outside our pid namespace reads as 0, which to kill() would mean our own. */
    return group > 1 && (group == job->shared->group || group == job->pid) ? -group : job->pid;
}

static void note_fatal_signal(struct job *job, int number)
{
    struct job_state *state = &job->state;
    if (!state->fatal_signal)
        state->fatal_signal = number;
    job->received |= signal_set_of(number);
    job->is_in_a_hurry |= job->is_let_go;
    state->was_asked_to_end |= signals_asks_to_end(number);
    const bool job_runs = job->pid || job->is_catching_up || job->waits_for_all;
    if (!signals_asks_to_end(number) || !job_runs || job->is_let_go)
        return;
    state->was_cut_short |= !job->pid;
    if (number == SIGTERM)
        state->was_terminated = true;
    else if (job->pid)
        job->interrupted_at = clock_now();
    else
        state->was_interrupted = true;
}

static void pass_on(struct job *job, int number)
{
    if (job->pid) {
        const pid_t target = number == SIGTERM || number == SIGINT ? own_group(job) : job->pid;
        if (number == SIGTERM && target < 0 && !job->tree.lineage.told_group)
            tree_note_told(&job->tree, -target);
        kill(target, number);
        return;
    }
    /* While we wait for what COMMAND has left, its orphans take its place. The first request to end
     * is not passed on here, since the policy sends SIGTERM to the whole tree for it. */
    const bool is_awaited =
        job->has_terminated_rest || (job->waits_for_all && !signals_asks_to_end(number));
    if (is_awaited && !job->is_let_go)
        tree_signal_children(&job->tree, number);
}

static void handle(struct job *job, const struct received_signal *received)
{
    const int number = received->number;
    /* The SIGPIPE for a write of our own names us as its sender. */
    if (number == SIGNAL_WAKE || received->sender == getpid())
        return;
    if (signals_is_fatal(number))
        note_fatal_signal(job, number);
    /* The front marks a signal that COMMAND has had from the terminal. */
    const bool is_marked = received->sender == job->shared->front && received->value;
    if (!is_marked && !received->is_from_kernel)
        pass_on(job, number);
}

/* This also reaps what the job has left, since the hook may be waiting for that to disappear. */
static void reap_hook(struct job *job)
{
    tree_reap(&job->hook, &job->state.hook_status, &job->deaths);
    if (!job->hook)
        linux_aim_kill_switch(&job->shared->kill_switch, 0);
}

static void take_news(struct job *job)
{
    struct received_signal received;
    for (size_t i = 0; i < MAX_SIGNALS_AT_ONCE && linux_read_signal(job->signal_fd, &received); i++)
        handle(job, &received);
    job->state.is_orphaned = getppid() != job->shared->front;
    /* Another thread's name lookup may have taken the descriptors while a sweep had them free. */
    tree_reserve_fds(&job->tree);
    if (job->hook)
        reap_hook(job);
    else if (job->state.has_descendants)
        job->state.has_descendants = tree_reap(&job->pid, &job->state.status, &job->deaths);
}

static void await_news(struct job *job, millis until)
{
    poll(&(struct pollfd){.fd = job->signal_fd, .events = POLLIN}, 1,
         (int)millis_min(millis_max(until - clock_now(), 0), MINUTE));
    take_news(job);
}

/* A signal to the caller's whole group may end a process before the front has told us of it. This
 * waits, briefly, until the front has passed on all the signals that it has, or is dead. */
static void catch_up(struct job *job)
{
    const millis until =
        millis_min(job->shared->deadline - job->grace, clock_now() + LONGEST_CATCH_UP);
    job->is_catching_up = true;
    job->shared->wants_flush = true;
    shared_wake_front(job->shared);
    for (bool is_flushed = false; !is_flushed && !job->state.is_orphaned && clock_now() < until;) {
        is_flushed = !job->shared->wants_flush;
        await_news(job, is_flushed ? 0 : until);
    }
    job->is_catching_up = false;
}

void job_attend(struct job *job)
{
    struct job_state *state = &job->state;
    const bool command_ran = job->pid != 0;
    const bool awaited_rest = !command_ran && job->waits_for_all && state->has_descendants;
    take_news(job);
    const bool has_command_ended = command_ran && !job->pid;
    if (has_command_ended && job->interrupted_at)
        state->was_interrupted = clock_now() - job->interrupted_at < LONGEST_ANSWER_TO_INTERRUPT;
    const bool may_have_been_signalled = has_command_ended
                                             ? state->has_descendants || state->status
                                             : awaited_rest && !state->has_descendants;
    if (may_have_been_signalled && !job->shared->was_signalled)
        catch_up(job);
}

static bool start(void *context, const struct launch *launch)
{
    struct job *job = context;
    /* Until now, Ctrl-Z had to suspend us too. But a suspended job still needs its lease. */
    signals_allow_stops(false);
    tree_release_fds(&job->tree);
    const pid_t pid = spawn(launch, job->shared);
    if (pid < 0)
        return false;
    capture_close_inlets();
    tree_reserve_fds(&job->tree);
    job->pid = job->tree.lineage.command = pid;
    job->grace = launch->grace;
    job->waits_for_all = launch->waits_for_all;
    job->state.has_descendants = true;
    return true;
}

static struct job_state look(void *context)
{
    struct job *job = context;
    struct job_state state = job->state;
    state.command_runs = job->pid != 0;
    state.hook_runs = job->hook != 0;
    state.has_attached = state.has_descendants && WIFEXITED(state.status) && state.status &&
                         !job->waits_for_all && !job->is_let_go && tree_has_attached(&job->tree);
    state.was_cut_short |= (job->received & job->deaths) != 0;
    state.output_wait = capture_wait();
    state.output_error = capture_error();
    return state;
}

static int terminate(void *context, enum reach reach, millis due, millis grace)
{
    struct job *job = context;
    job->has_terminated_rest |= reach == REACH_UNTOLD;
    job->is_in_a_hurry |= reach == REACH_ALL;
    /* The deadline may have come forward, and the sweep changes the shared `kill_lead`. */
    shared_wake_front(job->shared);
    const int error = tree_terminate(&job->tree, reach, due, grace).error;
    shared_wake_front(job->shared);
    return error;
}

static int kill_job(void *context, enum reach reach)
{
    struct job *job = context;
    job->is_in_a_hurry |= reach == REACH_ALL;
    return tree_kill(&job->tree, reach).error;
}

static void set_alarm(void *context, millis at)
{
    alarm_set(&((struct job *)context)->alarm, at);
}

static const char *let_go(void *context)
{
    struct job *job = context;
    linux_aim_kill_switch(&job->shared->kill_switch, 0);
    spared_free(&job->tree.lineage.told);
    job->is_let_go = true;
    job->is_in_a_hurry |= WIFSIGNALED(job->state.status);
    return capture_stop();
}

static void close_job(void *context)
{
    struct job *job = context;
    for (millis until = FOREVER; capture_wait() && clock_now() < until;) {
        if (job->is_in_a_hurry || job->state.is_orphaned)
            until = millis_min(until, clock_now() + OUTPUT_WAIT_IN_A_HURRY);
        await_news(job, until);
    }
    capture_close();
}

static bool start_hook(void *context, const struct hook *hook)
{
    struct job *job = context;
    assert(!job->pid && !job->hook);
    /* A lock may be held, so Ctrl-Z must not suspend us. */
    signals_allow_stops(false);
    tree_release_fds(&job->tree);
    const pid_t pid = hook_start(hook, &job->shared->kill_switch);
    job->hook = pid > 0 ? pid : 0;
    job->state.hook_status = 0;
    job->shared->has_started_hook = true;
    return pid >= 0;
}

static void kill_hook(void *context)
{
    const struct job *job = context;
    if (job->hook)
        hook_kill(job->hook);
}

struct job_control job_control(struct job *job)
{
    return (struct job_control){.context = job,
                                .shared = job->shared,
                                .start = start,
                                .look = look,
                                .terminate = terminate,
                                .kill = kill_job,
                                .set_alarm = set_alarm,
                                .let_go = let_go,
                                .close = close_job,
                                .start_hook = start_hook,
                                .kill_hook = kill_hook};
}
