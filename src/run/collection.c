#include "run/collection.h"

#include "lock/deadline.h"

#include <stdlib.h>
#include <string.h>

static int by_name(const void *a, const void *b)
{
    return strcmp((*(struct lock *const *)a)->terms.name, (*(struct lock *const *)b)->terms.name);
}

static void begin(struct collection *collection, const struct moment *now)
{
    assert(collection->count >= 1 && collection->count <= MAX_LOCKS);
    const bool has_tick = collection->locks->terms.tick.period != 0;
    const size_t fixed = has_tick && !collection->is_in_order;
    for (size_t i = 0; i < collection->count; i++)
        collection->order[i] = &collection->locks[i];
    qsort(collection->order + fixed, collection->count - fixed, sizeof(struct lock *), by_name);
    for (size_t i = 0; i < collection->count; i++) {
        struct lock *lock = collection->order[i];
        lock->lease.asked_at = lock->lease.asked_at ? lock->lease.asked_at : now->time;
        lock->lease.is_collecting = i + 1 < collection->count;
        lock->wait.limits.skips_if_paused = has_tick;
        struct vetting *vetting = &collection->vettings[lock - collection->locks];
        lock->wait.claim.request.pattern = vetting->pause;
        vetting->pause = NULL;
        /* Nobody may stand by while holding another lock. */
        if (i)
            lock->wait.limits.standby = 0;
    }
    collection->held = 0;
    collection->state = COLLECTION_TAKING;
}

static void leave(struct collection *collection, bool will_start_over, const struct moment *now)
{
    collection->state = COLLECTION_LEAVING;
    collection->will_start_over = will_start_over;
    for (size_t i = 0; i < collection->count; i++)
        wait_call_off(&collection->locks[i].wait, will_start_over, now);
}

/* False if a lease has ended or is of no more use, and we have begun to leave. */
static bool keep_held(struct collection *collection, struct moment *now)
{
    for (size_t i = 0; i < collection->held; i++) {
        struct lock *lock = collection->order[i];
        struct lease *lease = &lock->lease;
        lease_step(lease, now);
        const bool is_gone = lease->is_lost || lease->is_revoked;
        /* A new bid then waits, or is refused, as if it had never had the lock. */
        if (lease_is_held_up(lease, now) && !is_gone) {
            leave(collection, true, now);
            return false;
        }
        const millis grace = deadline_grace(lock->terms.ttl, FOREVER);
        if (!is_gone && !moment_reached(now, lease_deadline(lease) - grace))
            continue;
        /* A run that may still wait starts over after an outage. */
        const bool has_time = !is_gone && wait_time_left(&lock->wait, now) > 0;
        collection->lost = has_time ? NULL : lock;
        leave(collection, has_time, now);
        return false;
    }
    return true;
}

static bool may_deadlock(const struct collection *collection, const struct lock *next)
{
    const struct answer *answer = lock_answer(next);
    return collection->held && strcmp(next->terms.name, collection->order[0]->terms.name) < 0 &&
           answer->verdict == VERDICT_BUSY && answer->details.holder.is_collecting;
}

static void finish(struct collection *collection, const struct moment *now)
{
    const struct lease *own = &collection->locks->lease;
    own->run->started = now->wall;
    if (collection->complete_at)
        own->run->waited = now->time - own->asked_at;
    collection->state = COLLECTION_HELD;
}

/* While a run collects, its sequence does not count, and health does not take it for started. So if
 * NAME was granted before another lock, its server must hear of the change before the job starts.
 */
static void complete(struct collection *collection, const struct moment *now)
{
    struct lease *own = &collection->locks->lease;
    collection->complete_at = own->is_collecting ? now->time : 0;
    for (size_t i = 0; i < collection->count; i++)
        collection->locks[i].lease.is_collecting = false;
    if (collection->complete_at) {
        lease_renew_by(own, now->time + 1);
        collection->state = COLLECTION_CONFIRMING;
    } else {
        finish(collection, now);
    }
}

/* False if it has to wait. */
static bool confirm(struct collection *collection, struct moment *now)
{
    if (!keep_held(collection, now))
        return true;
    if (collection->locks->lease.confirmed_at <= collection->complete_at)
        return false;
    finish(collection, now);
    return true;
}

/* False if it has to wait. */
static bool take_next(struct collection *collection, struct moment *now)
{
    struct lock *next = collection->order[collection->held];
    if (!keep_held(collection, now))
        return true;
    if (!wait_step(&next->wait, now)) {
        if (!may_deadlock(collection, next))
            return false;
        collection->is_in_order = true;
        leave(collection, true, now);
    } else if (next->wait.state == WAIT_REFUSED) {
        collection->refused = next;
        leave(collection, false, now);
    } else {
        client_guard_lease(next->lease.client, next->terms.ttl);
        collection->held++;
        collection->state = COLLECTION_VETTING;
    }
    return true;
}

/* Fails closed: a lock that a pattern may cover is not used. */
static void give_up_vetting(struct collection *collection, struct lock *lock,
                            struct failure failure, const struct moment *now)
{
    const bool has_time = failure.kind == FAULT_TRANSIENT &&
                          now->time < lock->lease.asked_at + lock->wait.limits.patience;
    leave(collection, has_time, now);
    collection->refused = has_time ? NULL : lock;
    lock->wait.claim.answer.verdict = VERDICT_NONE;
    lock->wait.claim.answer.failure = failure;
}

/* False if it has to wait. */
static bool vet(struct collection *collection, struct moment *now)
{
    struct lock *lock = collection->order[collection->held - 1];
    struct vetting *vetting = &collection->vettings[lock - collection->locks];
    if (lock_answer(lock)->details.is_first_use && !vetting->is_done) {
        if (!keep_held(collection, now))
            return true;
        if (!vetting_step(vetting, &lock->lease, lock->wait.limits.outage, now))
            return false;
        if (!vetting->is_done) {
            give_up_vetting(collection, lock, vetting->book.failure, now);
            return true;
        }
        /* The next bid pauses the lock, and then goes on as any bid for a paused lock. */
        if (vetting->pause) {
            leave(collection, true, now);
            return true;
        }
    }
    collection->state = COLLECTION_TAKING;
    if (collection->held == collection->count)
        complete(collection, now);
    return true;
}

/* False if it has to wait. */
static bool finish_leaving(struct collection *collection, struct moment *now)
{
    bool has_left = true;
    for (size_t i = 0; i < collection->count; i++)
        has_left &= wait_step(&collection->locks[i].wait, now);
    if (!has_left)
        return false;
    for (size_t i = 0; i < collection->count && collection->will_start_over; i++) {
        struct lock *lock = &collection->locks[i];
        if (lock->wait.is_unclean) {
            collection->refused = lock;
            collection->will_start_over = false;
        }
    }
    for (size_t i = 0; i < collection->count && collection->will_start_over; i++)
        wait_start_over(&collection->locks[i].wait);
    collection->state = collection->will_start_over ? COLLECTION_NEW : COLLECTION_REFUSED;
    const struct lease *own = &collection->locks->lease;
    if (collection->count > 1)
        own->run->waited = now->time - own->asked_at;
    return true;
}

bool collection_step(struct collection *collection, struct moment *now)
{
    static bool (*const steps[COLLECTION_REFUSED + 1])(struct collection *, struct moment *) = {
        [COLLECTION_TAKING] = take_next,
        [COLLECTION_VETTING] = vet,
        [COLLECTION_CONFIRMING] = confirm,
        [COLLECTION_LEAVING] = finish_leaving};
    for (;;) {
        if (collection->state == COLLECTION_NEW)
            begin(collection, now);
        if (!steps[collection->state])
            return true;
        if (!steps[collection->state](collection, now))
            return false;
    }
}

void collection_call_off(struct collection *collection, const struct moment *now)
{
    if (collection->state == COLLECTION_NEW)
        begin(collection, now);
    if (collection->state != COLLECTION_REFUSED)
        leave(collection, false, now);
}

void collection_free(struct collection *collection)
{
    for (size_t i = 0; i < collection->count; i++)
        vetting_free(&collection->vettings[i]);
}
