#include "run/leases.h"

/* A step under a running wrapper has no lease of its own to keep. */
static size_t count_kept(const struct collection *collection)
{
    return collection->locks->lease.is_borrowed ? 0 : collection->count;
}

void leases_note_start(const struct collection *collection, const struct moment *now)
{
    for (size_t i = 0; i < collection->count; i++)
        lease_note_start(&collection->locks[i].lease, now);
}

void leases_renew(const struct collection *collection, struct moment *now)
{
    for (size_t i = 0; i < count_kept(collection); i++)
        lease_step(&collection->locks[i].lease, now);
}

struct lease_news leases_news(const struct collection *collection)
{
    struct lease_news news = {.deadline = FOREVER};
    for (size_t i = 0; i < count_kept(collection); i++) {
        const struct lease *lease = &collection->locks[i].lease;
        news.deadline = millis_min(news.deadline, lease_deadline(lease));
        news.is_lost |= lease->is_lost;
        news.is_revoked |= lease->is_revoked;
        news.is_taken |= lease->is_taken;
    }
    return news;
}

const struct lease *leases_weakest(const struct collection *collection)
{
    const struct lease *weakest = &collection->locks->lease;
    for (size_t i = 1; i < collection->count && !weakest->is_lost; i++) {
        const struct lease *lease = &collection->locks[i].lease;
        if (lease->is_lost || lease->confirmed_at < weakest->confirmed_at)
            weakest = lease;
    }
    return weakest;
}

bool leases_step_repair(const struct collection *collection, struct moment *now)
{
    bool is_done = true;
    for (size_t i = 0; i < collection->count; i++)
        is_done &= lease_step_repair(&collection->locks[i].lease, now);
    return is_done;
}
