#include "losses.h"

#include "checker.h"
#include "network.h"
#include "pauses.h"

/* A second until the next renewal, and the longest round trips of a network that is not in trouble.
 */
#define UNGUARDED (1400 * MS)

static micros lost_at;
static micros flushed_at;
static micros contested_flush_at[MOST_LOCKS];

void losses_begin(void)
{
    lost_at = flushed_at = -NEVER;
    for (size_t lock = 0; lock < MOST_LOCKS; lock++)
        contested_flush_at[lock] = -NEVER;
}

/* A holder that had gone can come back: from a snapshot, or by a late copy of its bid, which no
 * tombstone stops any more. */
static void revive(struct tenure *tenure)
{
    const millis lease = tenure->is_hold ? FOREVER : millis_max(tenure->ttl, tenure->min_hold);
    tenure->leftover_until =
        millis_max(tenure->leftover_until, world.now + LONGEST_DELAY + at_most(lease));
    tenure->free_from = millis_max(tenure->free_from, tenure->leftover_until);
    tenure->is_released = tenure->has_left = tenure->was_renewed = false;
}

void losses_note(enum loss loss)
{
    lost_at = world.now;
    if (loss == LOSS_FLUSH)
        flushed_at = world.now;
    for (size_t lock = 0; lock < world.lock_count; lock++) {
        pauses_note_loss(lock, loss == LOSS_SNAPSHOT);
        for (struct tenure *tenure = checker_latest(lock); tenure; tenure = tenure->earlier) {
            if (loss == LOSS_SNAPSHOT || tenure->free_from > world.now - LONGEST_DELAY)
                revive(tenure);
            if (tenure->tick)
                tenure->tick->known_since = NEVER;
        }
    }
}

bool losses_since(micros time)
{
    return lost_at >= time;
}

void losses_note_grant(size_t lock)
{
    if (world.now < flushed_at + UNGUARDED)
        contested_flush_at[lock] = flushed_at;
}

bool losses_may_have_displaced(const struct tenure *holder)
{
    return holder->bid_at <= contested_flush_at[holder->lock];
}
