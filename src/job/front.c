#include "job/front.h"

#include "job/signals.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    /* How long a keeper may stay silent after the deadline before we kill it. The short limit
     * applies when we cannot end the job until its processes have become our own children. */
    KEEPER_TIMEOUT = 2500,
    SHORT_KEEPER_TIMEOUT = 20,
    FIRST_KILL_PAUSE = 5,
    /* More than there are kinds of signal, yet a flood of them cannot keep us from the clock. */
    MAX_FLUSHED_SIGNALS = 128,
};

pid_t front_fork(struct front *front, struct shared_state *shared, millis grace)
{
    *front = (struct front){.shared = shared, .tree.shared = shared, .grace = grace};
    if (!spared_init(&front->tree.spared) || !linux_adopt_orphans() || !alarm_init(&front->alarm))
        return -1;
    /* The watch over an earlier keeper has blocked them. */
    signals_allow_stops(true);
    return front->tree.keeper = fork();
}

/* The caller's shell takes the job to be suspended only when we are. */
static void suspend_self(int number)
{
    /* Raising a stop signal would cancel a SIGCONT that has come meanwhile. */
    sigset_t pending;
    sigpending(&pending);
    if (sigismember(&pending, SIGCONT))
        return;
    raise(number);
    signals_allow_stops(true);
    signals_allow_stops(false);
}

static void pass_on(const struct front *front, const struct received_signal *received)
{
    const int number = received->number;
    if (!front->shared->ending_signal && signals_asks_to_end(number))
        front->shared->ending_signal = number;
    /* Without a keeper we are ending the job, and must not be suspended either. */
    if (!front->tree.keeper || number == SIGNAL_WAKE || received->sender == front->shared->front)
        return;
    const bool reached_command = signals_is_from_terminal(received);
    const bool is_stop = signals_is_stop(number);
    if (!is_stop || !reached_command)
        sigqueue(front->tree.keeper, number, (union sigval){.sival_int = reached_command});
    if (is_stop)
        suspend_self(number);
}

static void reap(struct front *front)
{
    front->has_children = tree_reap(&front->tree.keeper, &(int){0}, &(signal_set){0});
}

static void flush_signals(struct front *front)
{
    struct received_signal received;
    for (size_t i = 0;
         i < MAX_FLUSHED_SIGNALS && linux_take_signal(signals_taken(), false, &received); i++)
        pass_on(front, &received);
    front->shared->wants_flush = false;
    if (front->tree.keeper)
        kill(front->tree.keeper, SIGNAL_WAKE);
}

/* Handles one signal, or returns at `until`. */
static void attend(struct front *front, millis until)
{
    if (until != FOREVER)
        alarm_set(&front->alarm, until);
    struct received_signal received;
    if (linux_take_signal(signals_taken(), true, &received))
        pass_on(front, &received);
    if (front->shared->wants_flush)
        flush_signals(front);
    reap(front);
}

static bool job_may_run(const struct front *front)
{
    const int stage = front->shared->stage;
    return stage == STAGE_RUNNING || stage == STAGE_LAPSING;
}

static millis kill_lead(const struct front *front)
{
    return millis_min(front->shared->kill_lead, front->grace);
}

/* For when the keeper has ended. */
static bool has_job(const struct front *front)
{
    const struct spared *spared = &front->tree.spared;
    return front->has_children && !(spared->count && spared_has_all_children(spared));
}

/* Sends SIGTERM, which was due at `due`, unless the keeper has. */
static void terminate_job(struct front *front, millis due, millis kill_at)
{
    if (!shared_advance(front->shared, STAGE_RUNNING, STAGE_LAPSING))
        return;
    tree_terminate(&front->tree, REACH_ALL, due, millis_max(kill_at - clock_now(), 0));
}

static struct sweep kill_job(struct front *front)
{
    if (!front->killed_at)
        front->killed_at = clock_now();
    return tree_kill(&front->tree, REACH_ALL);
}

/* What survives for long is stuck, or not ours to kill, so the pauses grow. */
static void pause_between_kills(struct front *front)
{
    const millis now = clock_now();
    attend(front, now + millis_max(FIRST_KILL_PAUSE, millis_min(now - front->killed_at, SECOND)));
}

/* Kills the job alongside the keeper, and kills the keeper too if that has hung. */
static void enforce_deadline(struct front *front, millis due)
{
    size_t found_before = SIZE_MAX;
    while (front->tree.keeper && job_may_run(front)) {
        const struct sweep sweep = kill_job(front);
        /* The keeper may merely be stopped. The value keeps it from passing this signal on. */
        sigqueue(front->tree.keeper, SIGCONT, (union sigval){.sival_int = true});

        const millis seen_at = front->shared->keeper_seen_at;
        const bool is_out_of_reach = sweep.has_hidden || sweep.error || sweep.found > found_before;
        const millis timeout =
            is_out_of_reach && seen_at < due ? SHORT_KEEPER_TIMEOUT : KEEPER_TIMEOUT;
        if (clock_now() >= millis_max(seen_at, front->killed_at) + timeout && job_may_run(front))
            kill(front->tree.keeper, SIGKILL);
        found_before = sweep.found;
        pause_between_kills(front);
    }
}

static void watch_keeper(struct front *front)
{
    const struct shared_state *shared = front->shared;
    while (front->tree.keeper) {
        if (shared->stage <= STAGE_RUNNING)
            spared_update(&front->tree.spared, front->tree.keeper);
        /* Read the clock first. If we are suspended between these lines, the deadline is then the
         * newer of the two, and a lease that was renewed meanwhile does not look lapsed. */
        const millis now = clock_now();
        const int stage = shared->stage;
        const millis deadline = shared->deadline;
        /* The keeper gets a head start with SIGTERM: as the job's parent, it reaches more of it. */
        const millis due = stage == STAGE_RUNNING   ? deadline - front->grace + front->grace / 8
                           : stage == STAGE_LAPSING ? deadline - kill_lead(front)
                                                    : FOREVER;
        if (now < due)
            attend(front, due);
        else if (stage == STAGE_LAPSING)
            enforce_deadline(front, due);
        else
            terminate_job(front, due, deadline);
    }
}

static void end_watch(struct front *front)
{
    /* A signal that came as the keeper ended must still be noted. */
    flush_signals(front);
    spared_free(&front->tree.spared);
    alarm_free(&front->alarm);
}

/* Returns false if something is left at `until`. */
static bool kill_until(struct front *front, millis until)
{
    while (has_job(front)) {
        kill_job(front);
        if (clock_now() >= until)
            return false;
        pause_between_kills(front);
    }
    end_watch(front);
    return true;
}

bool front_watch(struct front *front)
{
    const struct shared_state *shared = front->shared;
    signals_allow_stops(false);
    watch_keeper(front);
    if (!job_may_run(front)) {
        end_watch(front);
        return true;
    }
    const millis now = clock_now();
    terminate_job(front, now, millis_min(now + front->grace, shared->deadline));
    const millis kill_at = millis_min(now + front->grace, shared->deadline - kill_lead(front));
    while (has_job(front) && clock_now() < kill_at)
        attend(front, kill_at);
    return kill_until(front, clock_now() + SECOND);
}

void front_await_survivors(struct front *front)
{
    kill_until(front, FOREVER);
}

void front_exit(int status)
{
    if (WIFSIGNALED(status))
        signals_die(WTERMSIG(status));
    _Exit(WEXITSTATUS(status));
}
