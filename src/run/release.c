#include "run/release.h"

#include "lock/session.h"
#include "run/leases.h"

/* A run that Redis does not hear from within its lease counts as vanished, and may be rerun. So the
 * release tries for as long as the lease lasts. */
static millis timeout_for(const struct collection *collection, const struct settings *settings,
                          millis now)
{
    const struct lease *weakest = leases_weakest(collection);
    const bool is_lost = collection->locks->lease.run->outcome == OUTCOME_LOST;
    const millis lease_left = is_lost ? 0 : weakest->confirmed_at + weakest->terms->ttl - now;
    return millis_min(millis_max(lease_left, SECOND), settings->has_redis_timeout
                                                          ? session_timeout(settings->redis_timeout)
                                                          : FOREVER);
}

void release_begin(struct release *release, const struct collection *collection,
                   const struct settings *settings, const struct moment *now)
{
    const millis timeout = timeout_for(collection, settings, now->time);
    *release = (struct release){.collection = collection, .until = now->time + timeout};
    for (size_t i = 1; i < collection->count; i++) {
        struct lock *lock = &collection->locks[i];
        lock->extra_run.outcome = collection->locks->lease.run->outcome;
        lease_release(&lock->lease, now->time + timeout / 2, now);
    }
}

static bool step(const struct lock *lock, bool is_hurried, struct moment *now)
{
    /* Whoever has told us to end will not wait for a whole lease. */
    millis *until = &lock->lease.client->question.until;
    if (is_hurried)
        *until = millis_min(*until, now->time + lock->wait.limits.outage);
    return client_step(lock->lease.client, now);
}

static void note_result(struct release *release, const struct lock *lock)
{
    const struct client *client = lock->lease.client;
    release->was_refused |= client->result == RESULT_REFUSED;
    if (client_has_failed(client))
        release->failure = client_failure(client);
}

bool release_step_extras(struct release *release, bool is_hurried, struct moment *now)
{
    const struct collection *collection = release->collection;
    bool is_done = true;
    for (size_t i = 1; i < collection->count; i++)
        is_done &= step(&collection->locks[i], is_hurried, now);
    for (size_t i = 1; i < collection->count && is_done; i++)
        note_result(release, &collection->locks[i]);
    return is_done;
}

void release_begin_own(struct release *release, const struct moment *now)
{
    lease_release(&release->collection->locks->lease, release->until, now);
}

bool release_step_own(struct release *release, bool is_hurried, struct moment *now)
{
    const bool is_done = step(release->collection->locks, is_hurried, now);
    if (is_done)
        note_result(release, release->collection->locks);
    return is_done;
}
