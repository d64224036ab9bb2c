#include "run/acquire.h"

#include "base/identity.h"
#include "output/message.h"
#include "output/remedy.h"
#include "run/progress.h"

#include <inttypes.h>
#include <sysexits.h>
#include <uuid.h>

struct origin acquire_origin(const struct settings *settings, pid_t pid)
{
    char *const *command = settings->arguments.command;
    return (struct origin){identity_host(), identity_user(), command ? *command : NULL, pid,
                           settings->values.of[OPT_NOTE].text};
}

struct run acquire_new_run(const struct settings *settings)
{
    struct run run = run_unknown();
    run.started = clock_wall();
    if (settings->terms.tick.period)
        run.tick = settings->terms.tick.number;
    run.duration = 0;
    run.waited = 0;
    run.sequence = settings->terms.sequence;
    run.shared = settings->terms.is_shared;
    return run;
}

struct nonces acquire_new_nonces(void)
{
    struct nonces nonces;
    uuid_t bytes;
    uuid_generate_random(bytes);
    uuid_unparse_lower(bytes, nonces.token);
    uuid_generate_random(bytes);
    /* Folding the halves together hides a UUID's fixed bits. */
    for (size_t i = 0; i < sizeof bytes / 2; i++)
        format_into(&nonces.id[2 * i], 3, "%02x", bytes[i] ^ bytes[i + sizeof bytes / 2]);
    return nonces;
}

static uint32_t add_to_checksum(uint32_t sum, const char *word)
{
    /* FNV-1a, over the word's end too. */
    do
        sum = (sum ^ (unsigned char)*word) * 16777619U;
    while (*word++);
    return sum;
}

/* Only 16 bits, so that it gives nothing away of a secret among the arguments. */
static int64_t job_checksum(const struct origin *origin, char *const *command)
{
    uint32_t sum = add_to_checksum(2166136261U, origin->user ? origin->user : "");
    for (; command && *command; command++)
        sum = add_to_checksum(sum, *command);
    return (sum >> 16 ^ sum) & UINT16_MAX;
}

void acquire_prepare(const struct settings *settings, struct session *session, struct lease *lease,
                     struct wait *wait)
{
    const millis outage = session_timeout(settings);
    session_open(session, settings);
    for (size_t i = 0; i < settings->servers.count; i++)
        link_connect(session->links[i]);
    lease->quorum = &session->quorum;
    lease->job = job_checksum(lease->origin, settings->arguments.command);
    lease_init(lease);
    *wait = (struct wait){.limits = {.wait = settings->wait,
                                     .standby = lease->terms->is_extra ? 0 : settings->standby,
                                     .outage = outage,
                                     .last_request = (settings->redis_timeout - outage) / 4},
                          .claim.lease = lease};
}

void acquire_init(struct lock *lock, const struct settings *settings, const struct terms *terms,
                  const struct origin *origin, struct run *run)
{
    lock->settings = settings;
    lock->lease = (struct lease){
        .terms = terms, .origin = origin, .run = run, .nonces = acquire_new_nonces()};
    lock->collection = (struct collection){.waits = {&lock->wait}, .count = 1};
    acquire_prepare(settings, &lock->session, &lock->lease, &lock->wait);
}

void acquire_free(struct lock *lock)
{
    wait_free(&lock->wait);
    lease_free(&lock->lease);
    session_close(&lock->session);
}

struct attempt {
    struct session *sessions;
    struct collection *collection;
    const struct interruption *interruption;
    bool is_called_off;
    struct progress progress;
};

static void attend(void *context)
{
    struct attempt *attempt = context;
    attempt->is_called_off = attempt->interruption->is_called_off(attempt->interruption->context);
}

/* A message about one of the locks bears that lock's name. */
static void speak_of(const struct wait *wait)
{
    message_set_subject(wait->claim.lease->terms->name);
}

static bool step(void *context, struct moment *now)
{
    struct attempt *attempt = context;
    struct collection *collection = attempt->collection;
    if (attempt->is_called_off)
        collection_call_off(collection, now);
    const bool is_done = collection_step(collection, now);
    for (size_t i = 0; i < collection->count; i++) {
        struct wait *wait = collection->waits[i];
        if (wait->state == WAIT_GRANTED)
            session_set_lease_timeouts(&attempt->sessions[i], wait->claim.lease->terms->ttl);
        if (wait->has_news) {
            /* A full stderr must not hold up the renewal of a lock that we have. */
            message_set_nonblocking(collection->held > 0);
            speak_of(wait);
            progress_tell(&attempt->progress, wait, now->time);
            speak_of(collection->waits[0]);
            message_set_nonblocking(false);
        }
        wait->has_news = false;
    }
    return is_done;
}

static void warn_of_leftover(const struct wait *wait)
{
    /* A wrapper's lease would soon lapse, but that of --acquire may be for ever. */
    if (wait->is_unclean && !wait->claim.lease->origin->program)
        message_error("warning: Redis may have granted the lock; see --status, and --revoke");
}

void acquire_give_all_back(struct session *sessions, struct collection *collection)
{
    struct attempt attempt = {
        .sessions = sessions, .collection = collection, .is_called_off = true};
    session_run(sessions, collection->count, &(struct task){.context = &attempt, .step = step});
    message_set_nonblocking(false);
    warn_of_leftover(collection->waits[0]);
}

static bool step_repairs(void *context, struct moment *now)
{
    const struct collection *collection = context;
    bool is_done = true;
    for (size_t i = 0; i < collection->count; i++)
        is_done &= repair_step(&collection->waits[i]->claim.lease->repair, now);
    return is_done;
}

void acquire_finish_repairs(struct session *sessions, struct collection *collection)
{
    session_run(sessions, collection->count,
                &(struct task){.context = collection, .step = step_repairs});
}

static void conclude(const struct settings *settings, const struct wait *refused, struct run *run)
{
    static const enum outcome conflicts[] = {
        [VERDICT_BUSY] = OUTCOME_BUSY,
        [VERDICT_SKIPPED] = OUTCOME_BUSY,
        [VERDICT_PAUSED] = OUTCOME_PAUSED,
        [VERDICT_ALREADY_RAN] = OUTCOME_ALREADY_RAN,
        [VERDICT_SUPERSEDED] = OUTCOME_SUPERSEDED,
    };
    const struct answer *answer = &refused->claim.answer;
    speak_of(refused);
    progress_tell_refusal(refused);
    if (answer->verdict < COUNT(conflicts) && conflicts[answer->verdict]) {
        run->outcome = conflicts[answer->verdict];
        run->exit_code = settings->conflict_status;
    } else if (answer->verdict == VERDICT_NESTED || answer->verdict == VERDICT_OTHER_LIMIT) {
        run->outcome = OUTCOME_NOT_STARTED;
        run->exit_code = EX_USAGE;
    } else {
        run->exit_code = answer->verdict == VERDICT_SKEWED
                             ? EX_UNAVAILABLE
                             : remedy_tell(&answer->failure, &settings->servers);
        run->outcome = run->exit_code == EX_NOPERM ? OUTCOME_DENIED : OUTCOME_UNAVAILABLE;
    }
}

bool acquire_all(const struct settings *settings, struct session *sessions,
                 struct collection *collection, const struct interruption *interruption)
{
    struct run *run = collection->waits[0]->claim.lease->run;
    struct attempt attempt = {
        .sessions = sessions, .collection = collection, .interruption = interruption};
    message_step("asking for the lock");
    session_run(sessions, collection->count,
                &(struct task){&attempt, step, attend, interruption->fd});
    if (collection->state == COLLECTION_HELD) {
        message_set_nonblocking(true);
        message_step("acquired, with fence %" PRId64 ", slot %" PRId64 ", attempt %" PRId64,
                     run->fence, run->slot, run->attempt);
        progress_tell_grant(collection->waits[0]);
        return true;
    }
    warn_of_leftover(collection->waits[0]);
    if (attempt.is_called_off)
        return false;
    if (collection->lost) {
        message_error("not run: the lock %s was %s during the wait for another",
                      collection->lost->terms->name,
                      collection->lost->is_revoked ? "revoked" : "lost");
        run->outcome = collection->lost->is_revoked ? OUTCOME_REVOKED : OUTCOME_LOST;
        run->exit_code = EXIT_LOST;
        return false;
    }
    conclude(settings, collection->refused, run);
    speak_of(collection->waits[0]);
    if (collection->refused->claim.answer.verdict)
        acquire_finish_repairs(sessions, collection);
    return false;
}

bool acquire_lock(struct lock *lock, const struct interruption *interruption)
{
    return acquire_all(lock->settings, &lock->session, &lock->collection, interruption);
}

void acquire_give_back(struct lock *lock)
{
    acquire_give_all_back(&lock->session, &lock->collection);
}

void acquire_finish_repair(struct lock *lock)
{
    acquire_finish_repairs(&lock->session, &lock->collection);
}
