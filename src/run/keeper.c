#include "run/keeper.h"

#include "output/message.h"
#include "output/remedy.h"
#include "run/leases.h"
#include "run/refusal.h"
#include "run/variables.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sysexits.h>

/* Each state has a function that returns the next state, or its own while it has to wait. */
typedef enum keeper_state state_function(struct keeper *keeper, struct moment *now);

void keeper_init(struct keeper *keeper, const struct keeper_setup *setup)
{
    const struct settings *settings = setup->applicant.settings;
    assert(!setup->hand_over != !setup->job.start);
    *keeper = (struct keeper){
        .setup = *setup,
        .run = setup->applicant.run,
        .collection = {.locks = setup->locks, .count = 1 + settings->other_lock_count},
        .progress = {.settings = settings,
                     .memory_place = setup->notebook ? setup->notebook->place : NULL,
                     .is_retry = setup->applicant.retries_since != 0},
        .memory = {.notebook = setup->notebook, .settings = settings, .spare = setup->spare},
        .prerequisites.settings = settings};
    for (size_t i = 0; i < keeper->collection.count; i++) {
        const struct terms terms =
            i ? lock_extra_terms(&settings->terms, settings->other_locks[i - 1]) : settings->terms;
        lock_init(&setup->locks[i], &setup->applicant, &terms, setup->clients[i]);
    }
    if (!setup->hand_over)
        supervisor_init(&keeper->supervisor, settings, setup->job);
    if (keeper->run->exit_code != ABSENT) {
        keeper->state = keeper->run->outcome ? KEEPER_DONE : KEEPER_REPORTING;
        return;
    }
    if (settings->after_count && !setup->applicant.retries_since) {
        keeper->prerequisites.client = setup->spare.open(setup->spare.context);
        setup->locks->wait.prerequisites = &keeper->prerequisites;
    }
    if (!settings->terms.is_step)
        memory_recall(&keeper->memory, setup->locks, keeper->collection.count);
    message_step("asking for the lock");
}

static struct lock *own_lock(const struct keeper *keeper)
{
    return keeper->collection.locks;
}

static struct lock *end_of_locks(const struct keeper *keeper)
{
    return keeper->collection.locks + keeper->collection.count;
}

static void conclude(struct keeper *keeper, enum outcome outcome, int status)
{
    /* The outcome comes last. If we die, the front takes it to mean that there is a status. */
    *keeper->setup.status = status;
    keeper->run->exit_code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    keeper->run->outcome = outcome;
}

/* Health, or the hold of a step, must hear of a command that cannot be executed. */
static enum keeper_state report(struct keeper *keeper, struct moment *now)
{
    struct lock *lock = own_lock(keeper);
    if (lock->terms.tick.period || lock->terms.is_step) {
        if (!lock->lease.seq)
            claim_report_unstartable(&lock->wait.claim, now->time + lock->wait.limits.outage, now);
        if (!client_step(lock->lease.client, now))
            return KEEPER_REPORTING;
    }
    conclude(keeper, OUTCOME_NOT_STARTED, EXITED((int)keeper->run->exit_code));
    return KEEPER_DONE;
}

/* Getting the locks. */

static void tell_news(struct keeper *keeper, millis now)
{
    for (struct lock *lock = own_lock(keeper); lock < end_of_locks(keeper); lock++) {
        if (!lock->wait.has_news)
            continue;
        lock->wait.has_news = false;
        /* A full stderr must not hold up the renewal of a lock that we have. */
        message_set_nonblocking(keeper->collection.held > 0);
        message_set_subject(lock->terms.name);
        progress_tell(&keeper->progress, lock, now);
        message_set_subject(own_lock(keeper)->terms.name);
        message_set_nonblocking(false);
    }
}

static void warn_of_leftover(const struct keeper *keeper)
{
    /* A run's lease would soon expire, but that of --acquire may last for ever. */
    if (own_lock(keeper)->wait.is_unclean && keeper->setup.hand_over)
        message_error("warning: Redis may have granted the lock; see --status, and --revoke");
}

static enum keeper_state on_refusal(struct keeper *keeper)
{
    const struct collection *collection = &keeper->collection;
    warn_of_leftover(keeper);
    const struct refusal refusal = refusal_report(collection, &keeper->progress);
    conclude(keeper, refusal.outcome, EXITED(refusal.exit_code));
    const bool was_answered = !collection->lost && lock_answer(collection->refused)->verdict;
    return was_answered ? KEEPER_REPAIRING : KEEPER_DONE;
}

static enum keeper_state begin_giving_back(struct keeper *keeper, const struct moment *now)
{
    collection_call_off(&keeper->collection, now);
    return KEEPER_GIVING_BACK;
}

static enum keeper_state collect(struct keeper *keeper, struct moment *now)
{
    if (keeper->called_off_by)
        return begin_giving_back(keeper, now);
    const bool is_done = collection_step(&keeper->collection, now);
    tell_news(keeper, now->time);
    if (!is_done)
        return KEEPER_COLLECTING;
    if (keeper->collection.state == COLLECTION_REFUSED)
        return on_refusal(keeper);
    message_set_nonblocking(true);
    message_step("acquired, with fence %" PRId64 ", slot %" PRId64 ", attempt %" PRId64,
                 keeper->run->fence, keeper->run->slot, keeper->run->attempt);
    progress_tell_grant(&keeper->progress, own_lock(keeper));
    if (!keeper->setup.hand_over)
        return KEEPER_STARTING;
    client_linger(own_lock(keeper)->lease.client, now);
    return KEEPER_HEARING_OUT;
}

static enum keeper_state give_back(struct keeper *keeper, struct moment *now)
{
    if (!collection_step(&keeper->collection, now))
        return KEEPER_GIVING_BACK;
    message_set_nonblocking(false);
    warn_of_leftover(keeper);
    if (keeper->start_error) {
        message_error("%s: %s",
                      keeper->setup.hand_over
                          ? "cannot write the token to stdout, so the lock is not kept"
                          : "cannot start the command",
                      strerror(keeper->start_error));
        conclude(keeper, OUTCOME_NOT_STARTED, EXITED(EX_OSERR));
        return KEEPER_DONE;
    }
    if (!keeper->setup.hand_over)
        message_notice("not run: %s", strsignal(keeper->called_off_by));
    conclude(keeper, OUTCOME_NOT_STARTED, SIGNALED(keeper->called_off_by));
    return KEEPER_DONE;
}

static bool step_memory(struct keeper *keeper, struct moment *now)
{
    return memory_step(&keeper->memory, own_lock(keeper), keeper->collection.count, now);
}

static bool are_repaired(struct keeper *keeper, struct moment *now)
{
    const bool is_restored = step_memory(keeper, now) || keeper->called_off_by;
    return leases_step_repair(&keeper->collection, now) && is_restored;
}

static enum keeper_state repair(struct keeper *keeper, struct moment *now)
{
    return are_repaired(keeper, now) ? KEEPER_DONE : KEEPER_REPAIRING;
}

/* --acquire. */

static enum keeper_state hear_out(struct keeper *keeper, struct moment *now)
{
    struct lease *lease = &own_lock(keeper)->lease;
    assert(keeper->collection.count == 1);
    if (!client_step(lease->client, now))
        return KEEPER_HEARING_OUT;
    if (!client_is_unanimous(lease->client))
        lease->client->rules->repair_in_background(lease, now);
    return KEEPER_SPREADING;
}

static enum keeper_state spread(struct keeper *keeper, struct moment *now)
{
    return are_repaired(keeper, now) ? KEEPER_HANDING_OVER : KEEPER_SPREADING;
}

/* If nobody gets the token, the lock is given back, since its ttl may be for ever. */
static enum keeper_state hand_over(struct keeper *keeper, struct moment *now)
{
    if (keeper->called_off_by)
        return begin_giving_back(keeper, now);
    if (!keeper->setup.hand_over(keeper->setup.context, lease_token(&own_lock(keeper)->lease))) {
        keeper->start_error = errno;
        return begin_giving_back(keeper, now);
    }
    lease_note_start(&own_lock(keeper)->lease, now);
    conclude(keeper, OUTCOME_SUCCEEDED, EXITED(0));
    return KEEPER_DONE;
}

/* A run. */

static enum keeper_state start(struct keeper *keeper, struct moment *now)
{
    assert(keeper->collection.state == COLLECTION_HELD);
    if (keeper->called_off_by)
        return begin_giving_back(keeper, now);
    struct variables variables =
        variables_new(keeper->setup.applicant.settings, &own_lock(keeper)->lease);
    const bool has_started = supervisor_start(&keeper->supervisor, variables.all,
                                              leases_news(&keeper->collection).deadline, now->time);
    keeper->start_error = has_started ? 0 : errno;
    variables_free(&variables);
    if (has_started && !keeper->setup.job.shared->exec_error)
        leases_note_start(&keeper->collection, now);
    return has_started ? KEEPER_WORKING : begin_giving_back(keeper, now);
}

static enum keeper_state begin_release(struct keeper *keeper, const struct moment *now)
{
    if (own_lock(keeper)->lease.is_borrowed)
        return KEEPER_DONE;
    const struct lease *weakest = keeper->weakest = leases_weakest(&keeper->collection);
    keeper->lapse = remedy_for_lapse(weakest);
    if (weakest->terms->is_extra)
        format_into(keeper->lapse.text, sizeof keeper->lapse.text, "--lock %s: %s",
                    weakest->terms->name, remedy_for_lapse(weakest).text);
    release_begin(&keeper->release, &keeper->collection, keeper->setup.applicant.settings, now);
    return KEEPER_RELEASING_EXTRAS;
}

bool keeper_step_hook(struct keeper *keeper, struct moment *now)
{
    /* A caller that is stopped between two attempts has had the hook for the first. */
    const bool is_between_attempts =
        keeper->setup.applicant.retries_since && keeper->called_off_by && !keeper->has_worked;
    return keeper->setup.hand_over || is_between_attempts ||
           failure_hook_step(&keeper->hook, keeper->setup.applicant.settings,
                             &own_lock(keeper)->lease, keeper->setup.job, now);
}

static enum keeper_state hook(struct keeper *keeper, struct moment *now)
{
    if (keeper_step_hook(keeper, now))
        return begin_release(keeper, now);
    leases_renew(&keeper->collection, now);
    return KEEPER_HOOK;
}

static enum keeper_state work(struct keeper *keeper, struct moment *now)
{
    leases_renew(&keeper->collection, now);
    const struct lease_news news = leases_news(&keeper->collection);
    if (supervisor_step(&keeper->supervisor, &news, now))
        return KEEPER_WORKING;
    const struct ending ending = supervisor_finish(&keeper->supervisor);
    keeper->has_worked = true;
    keeper->run->duration = ending.duration;
    own_lock(keeper)->lease.output = ending.output;
    own_lock(keeper)->lease.was_terminated = ending.was_terminated;
    /* A run vanishes when the front dies, and then nobody gets an exit code. */
    if (ending.outcome == OUTCOME_VANISHED)
        keeper->run->outcome = ending.outcome;
    else
        conclude(keeper, ending.outcome, ending.status);
    return KEEPER_HOOK;
}

/* A job that Redis says was not covered to its end has no result that the caller can trust. */
static void heed_refused_release(struct keeper *keeper)
{
    const enum outcome outcome = keeper->run->outcome;
    if (keeper->release.was_refused &&
        (outcome == OUTCOME_SUCCEEDED || outcome == OUTCOME_FAILED || outcome == OUTCOME_TIMED_OUT))
        conclude(keeper, OUTCOME_LOST, EXITED(EXIT_LOST));
}

static bool was_asked_to_end(const struct keeper *keeper)
{
    return keeper->setup.job.look(keeper->setup.job.context).was_asked_to_end;
}

static enum keeper_state release_extras(struct keeper *keeper, struct moment *now)
{
    if (!release_step_extras(&keeper->release, was_asked_to_end(keeper), now))
        return KEEPER_RELEASING_EXTRAS;
    heed_refused_release(keeper);
    release_begin_own(&keeper->release, now);
    return KEEPER_RELEASING;
}

static enum keeper_state release(struct keeper *keeper, struct moment *now)
{
    if (!release_step_own(&keeper->release, was_asked_to_end(keeper), now))
        return KEEPER_RELEASING;
    heed_refused_release(keeper);
    return keeper->release.failure.reason ? KEEPER_DONE : KEEPER_REPAIRING;
}

bool keeper_step(struct keeper *keeper, struct moment *now)
{
    /* Some states begin only in the next step. STARTING and HANDING_OVER must know of the latest
     * signals, and WORKING needs the time after the start. */
    static const struct {
        state_function *step;
        bool needs_new_step;
    } states[KEEPER_DONE + 1] = {
        [KEEPER_COLLECTING] = {collect, false},
        [KEEPER_REPORTING] = {report, false},
        [KEEPER_STARTING] = {start, true},
        [KEEPER_WORKING] = {work, true},
        [KEEPER_HOOK] = {hook, false},
        [KEEPER_RELEASING_EXTRAS] = {release_extras, false},
        [KEEPER_RELEASING] = {release, false},
        [KEEPER_HEARING_OUT] = {hear_out, false},
        [KEEPER_SPREADING] = {spread, false},
        [KEEPER_HANDING_OVER] = {hand_over, true},
        [KEEPER_GIVING_BACK] = {give_back, false},
        [KEEPER_REPAIRING] = {repair, false},
    };
    while (keeper->state != KEEPER_DONE) {
        const enum keeper_state before = keeper->state;
        assert(states[before].step);
        keeper->state = states[before].step(keeper, now);
        step_memory(keeper, now);
        if (keeper->state == before)
            return false;
        if (states[keeper->state].needs_new_step) {
            now->wake_at = now->time;
            return false;
        }
    }
    assert(keeper->run->outcome);
    return true;
}

void keeper_call_off(struct keeper *keeper, int signal)
{
    if (!keeper->called_off_by)
        keeper->called_off_by = signal;
}

void keeper_finish(struct keeper *keeper)
{
    assert(keeper->state == KEEPER_DONE);
    message_set_nonblocking(false);
    if (!keeper->has_worked)
        return;
    const int late_status = supervisor_close(&keeper->supervisor);
    if (late_status && keeper->run->outcome == OUTCOME_SUCCEEDED)
        conclude(keeper, OUTCOME_FAILED, late_status);
    supervisor_explain(&keeper->supervisor, keeper->run->outcome, keeper->lapse.text);
    if (!keeper->release.failure.reason)
        message_step("released");
    else if (supervisor_finish(&keeper->supervisor).outcome != OUTCOME_LOST)
        message_error("warning: could not release the lock, which will expire by itself: %s",
                      remedy_for_failure(&keeper->release.failure).text);
}

bool keeper_wants_retry(const struct keeper *keeper, millis now)
{
    const struct lock *lock = own_lock(keeper);
    const enum outcome outcome = keeper->run->outcome;
    return keeper->has_worked &&
           (outcome == OUTCOME_FAILED || outcome == OUTCOME_TIMED_OUT || outcome == OUTCOME_LOST) &&
           keeper->run->attempt <= lock->terms.retries && !was_asked_to_end(keeper) &&
           now < lock->lease.asked_at + keeper->setup.applicant.settings->standby;
}

void keeper_free(struct keeper *keeper)
{
    collection_free(&keeper->collection);
    memory_free(&keeper->memory);
    prerequisites_free(&keeper->prerequisites);
    for (struct lock *lock = own_lock(keeper); lock < end_of_locks(keeper); lock++)
        lock_free(lock);
}
