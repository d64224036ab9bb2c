#include "run/rehearsal.h"

#include "inspect/connect.h"
#include "run/driver.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    SCRATCH_TTL = 10 * SECOND,
    TIME_TO_WAKE = 500,
};

struct actor {
    struct session session;
    struct lock lock;
    struct run run;
    bool stops_in_queue;
    struct fault blocking;
    millis released_at; /* the lock that it waits for */
    bool has_overslept;
};

static bool step(void *context, struct moment *now)
{
    struct actor *actor = context;
    struct wait *wait = &actor->lock.wait;
    const struct fault *fault = &actor->session.client.servers[0].fault;
    if (wait->state == WAIT_BLOCKING && fault->kind)
        actor->blocking = *fault;
    actor->has_overslept |= wait->state == WAIT_BLOCKING && now->time >= wait->bid_at &&
                            actor->released_at && now->time > actor->released_at + TIME_TO_WAKE;
    return wait_step(wait, now) ||
           (actor->stops_in_queue && wait->has_news && wait->claim.answer.verdict == VERDICT_BUSY);
}

/* Bids until the lock is granted, or with `stops_in_queue` until it is found busy. */
static struct failure bid(struct actor *actor, bool stops_in_queue)
{
    const struct wait *wait = &actor->lock.wait;
    actor->stops_in_queue = stops_in_queue;
    session_run(&actor->session, 1, &(struct task){.context = actor, .step = step});
    if (wait->state != WAIT_REFUSED)
        return (struct failure){0};
    return wait->claim.answer.verdict ? failure_of(FAILURE_NOT_GRANTED)
                                      : wait->claim.answer.failure;
}

static bool step_release(void *client, struct moment *now)
{
    return client_step(client, now);
}

static struct failure release(struct actor *actor)
{
    struct lock *lock = &actor->lock;
    const struct moment now = session_now();
    actor->run.outcome = OUTCOME_SUCCEEDED;
    lease_release(&lock->lease, now.time + lock->wait.limits.outage, &now);
    struct client *client = &actor->session.client;
    session_run(&actor->session, 1, &(struct task){.context = client, .step = step_release});
    return client->result == RESULT_WON ? (struct failure){0} : client_failure(client);
}

static struct failure perform(struct actor *holder, struct actor *waiter)
{
    struct failure failure = bid(holder, false);
    if (failure.reason)
        return failure;
    const struct failure queueing = bid(waiter, true);
    failure = release(holder);
    if (queueing.reason || failure.reason)
        return queueing.reason ? queueing : failure;
    waiter->released_at = clock_now();
    failure = bid(waiter, false);
    return failure.reason ? failure : release(waiter);
}

struct rehearsal rehearsal_run(const struct settings *settings)
{
    char name[64];
    format_into(name, sizeof name, "redlock-run-check-%" PRId64 "-%d", clock_now_us(), getpid());
    const struct terms terms = {.prefix = settings->terms.prefix,
                                .name = name,
                                .ttl = SCRATCH_TTL,
                                .limit = 1,
                                .is_scratch = true};
    const struct origin origin = driver_origin(settings, getpid());
    struct actor actors[2] = {0};
    for (struct actor *actor = actors; actor < actors + COUNT(actors); actor++) {
        actor->run = driver_new_run(settings);
        connect_session(&actor->session, settings);
        lock_init(&actor->lock,
                  &(struct applicant){settings, &origin, driver_new_nonces(), .run = &actor->run},
                  &terms, &actor->session.client);
    }
    struct actor *waiter = &actors[1];
    waiter->lock.wait.limits.wait = SCRATCH_TTL;
    struct rehearsal rehearsal = {.failure = perform(&actors[0], waiter)};
    rehearsal.blocking = waiter->blocking;
    rehearsal.has_overslept = waiter->has_overslept;
    for (struct actor *actor = actors; actor < actors + COUNT(actors); actor++) {
        lock_free(&actor->lock);
        session_close(&actor->session);
    }
    return rehearsal;
}
