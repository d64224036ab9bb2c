#include "run/keeper.h"

#include "job/job.h"
#include "output/message.h"
#include "output/remedy.h"
#include "run/locks.h"
#include "run/supervisor.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <sysexits.h>

struct keeper {
    const struct settings *settings;
    struct shared_state *shared;
    struct run *run;
    struct job job;
    struct supervisor supervisor;
    struct locks *locks;
};

static void conclude(struct keeper *keeper, enum outcome outcome, int status)
{
    /* The outcome comes last. If we die, the front takes it to mean that there is a status. */
    keeper->shared->status = status;
    keeper->run->exit_code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    keeper->run->outcome = outcome;
}

static bool is_called_off(void *context)
{
    struct keeper *keeper = context;
    job_attend(&keeper->job);
    return supervisor_called_off_by(&keeper->supervisor) != 0;
}

/* What the job must go by: the worst that can be said of any of its leases. */
static struct lease_news news_of(const struct locks *locks)
{
    struct lease_news news = {.deadline = FOREVER};
    for (const struct lease *lease = locks->leases; lease < locks->leases + locks->count; lease++) {
        news.deadline = millis_min(news.deadline, lease_deadline(lease));
        news.is_lost |= lease->is_lost;
        news.is_revoked |= lease->is_revoked;
        news.is_taken |= lease->is_taken;
    }
    return news;
}

static bool start(struct keeper *keeper)
{
    const struct lease *lease = keeper->locks->leases;
    const struct run *run = keeper->run;
    const char *enclosing = lease->terms->enclosing;
    /* A plain lock taken inside a pool's slot must not send the job to slot 1. */
    const bool has_own_slot = !enclosing || keeper->settings->values.of[OPT_LIMIT].text;
    const char *outer_slot = has_own_slot ? NULL : getenv("REDLOCK_SLOT");
    char *variables[] = {
        xformat("REDLOCK_NAME=%s", lease->terms->name),
        xformat("REDLOCK_TOKEN=%s", lease_token(lease)),
        xformat("REDLOCK_FENCE=%" PRId64, run->fence),
        outer_slot ? xformat("REDLOCK_SLOT=%s", outer_slot)
                   : xformat("REDLOCK_SLOT=%" PRId64, run->slot),
        xformat("REDLOCK_ATTEMPT=%" PRId64, run->attempt),
        lease->terms->tick.period ? xformat("REDLOCK_TICK=%" PRId64, run->tick)
                                  : xstrdup("REDLOCK_TICK"),
        xformat(ENCLOSING_VARIABLE "=%s%s%s", lease->nonces.id, enclosing ? "," : "",
                enclosing ? enclosing : ""),
        NULL,
    };
    const bool has_started = supervisor_start(&keeper->supervisor, variables,
                                              news_of(keeper->locks).deadline, clock_now());
    for (char **variable = variables; *variable; variable++)
        free(*variable);
    return has_started;
}

static bool step_job(void *context, struct moment *now)
{
    struct keeper *keeper = context;
    for (size_t i = 0; i < keeper->locks->count; i++)
        lease_step(&keeper->locks->leases[i], now);
    const struct lease_news news = news_of(keeper->locks);
    return !supervisor_step(&keeper->supervisor, &news, now);
}

static void attend_job(void *context)
{
    job_attend(&((struct keeper *)context)->job);
}

/* Returns when nothing is left that the lock must cover. */
static void supervise(struct keeper *keeper)
{
    session_run(keeper->locks->sessions, keeper->locks->count,
                &(struct task){keeper, step_job, attend_job, keeper->job.signal_fd});
    const struct ending ending = supervisor_finish(&keeper->supervisor);
    keeper->run->duration = ending.duration;
    keeper->locks->leases[0].output = ending.output;
    if (ending.outcome == OUTCOME_VANISHED)
        keeper->run->outcome = ending.outcome;
    else
        conclude(keeper, ending.outcome, ending.status);
}

/* The lease that was lost, or else the one that was renewed longest ago. */
static const struct lease *weakest_lease(const struct locks *locks)
{
    const struct lease *weakest = locks->leases;
    for (const struct lease *lease = weakest; lease < locks->leases + locks->count; lease++)
        if (!weakest->is_lost && (lease->is_lost || lease->confirmed_at < weakest->confirmed_at))
            weakest = lease;
    return weakest;
}

/* Returns NULL, or a lease that Redis could not be told about. */
static const struct lease *release_some(struct keeper *keeper, size_t first, size_t end,
                                        millis until)
{
    const struct lease *lease = locks_release(keeper->locks, first, end, until);
    const enum result result = lease->quorum->result;
    if (result == RESULT_REFUSED && keeper->run->outcome <= OUTCOME_TIMED_OUT)
        conclude(keeper, OUTCOME_LOST, EXITED(EXIT_LOST));
    return result == RESULT_OPEN || result == RESULT_BARRED ? lease : NULL;
}

static void release(struct keeper *keeper)
{
    struct locks *locks = keeper->locks;
    const struct lease *weakest = weakest_lease(locks);
    const bool was_lost = keeper->run->outcome == OUTCOME_LOST;
    struct phrase lapse = remedy_for_lapse(weakest);
    if (weakest->terms->is_extra)
        format_into(lapse.text, sizeof lapse.text, "--lock %s: %s", weakest->terms->name,
                    remedy_for_lapse(weakest).text);
    const millis now = clock_now();
    /* Once the lease has run out, a release only serves the history. */
    const millis lease_left = weakest->confirmed_at + weakest->terms->ttl - now;
    const millis timeout = millis_min(session_timeout(keeper->settings),
                                      was_lost ? SECOND : millis_max(lease_left, SECOND));
    /* NAME comes last, so that its record can say if another lock turns out to be lost. */
    const struct lease *other =
        locks->count > 1 ? release_some(keeper, 1, locks->count, now + timeout / 2) : NULL;
    const struct lease *own = release_some(keeper, 0, 1, now + timeout);

    message_set_nonblocking(false);
    const int late_failure = supervisor_close(&keeper->supervisor);
    if (late_failure && keeper->run->outcome == OUTCOME_SUCCEEDED)
        conclude(keeper, OUTCOME_FAILED, late_failure);
    supervisor_explain(&keeper->supervisor, keeper->run->outcome, lapse.text);
    if (!own && !other) {
        message_step("released");
        acquire_finish_repairs(locks->sessions, &locks->collection);
    } else if (!was_lost) {
        const struct failure failure = quorum_failure((own ? own : other)->quorum);
        message_error("warning: could not release the lock, which will expire by itself: %s",
                      remedy_for_failure(&failure).text);
    }
}

static void call_off(struct keeper *keeper)
{
    const int number = supervisor_called_off_by(&keeper->supervisor);
    message_notice("not run: %s", strsignal(number));
    conclude(keeper, OUTCOME_NOT_STARTED, SIGNALED(number));
}

static void fail(struct keeper *keeper, int error)
{
    message_error("cannot start the command: %s", strerror(error));
    conclude(keeper, OUTCOME_NOT_STARTED, EXITED(EX_OSERR));
}

static void keep(struct keeper *keeper)
{
    struct locks *locks = keeper->locks;
    const struct interruption interruption = {keeper->job.signal_fd, is_called_off, keeper};
    if (!acquire_all(keeper->settings, locks->sessions, &locks->collection, &interruption)) {
        if (keeper->run->outcome)
            keeper->shared->status = EXITED((int)keeper->run->exit_code);
        else
            call_off(keeper);
    } else if (is_called_off(keeper)) {
        acquire_give_all_back(locks->sessions, &locks->collection);
        call_off(keeper);
    } else if (!start(keeper)) {
        const int error = errno;
        acquire_give_all_back(locks->sessions, &locks->collection);
        fail(keeper, error);
    } else {
        supervise(keeper);
        release(keeper);
    }
}

void keeper_run(const struct settings *settings, struct shared_state *shared,
                const struct origin *origin, const struct nonces *nonces, struct run *run)
{
    /* Not on the stack, so that the pages of unused locks are never touched. */
    static struct locks locks;
    struct keeper keeper = {.settings = settings, .shared = shared, .run = run, .locks = &locks};
    const size_t sockets = settings->servers.count * (1 + settings->other_lock_count);
    if (job_init(&keeper.job, shared, sockets, settings->keeps_output)) {
        supervisor_init(&keeper.supervisor, settings, job_control(&keeper.job));
        locks_init(&locks, settings, origin, nonces, run);
        keep(&keeper);
    } else {
        fail(&keeper, errno);
    }
    /* The connections stay open until we exit, and the report may need a descriptor. */
    job_release_fds(&keeper.job);
}
