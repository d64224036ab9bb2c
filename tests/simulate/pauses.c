#include "pauses.h"

#include "losses.h"
#include "network.h"

static struct account {
    bool has_open_order;
    micros sent_at;
    millis ttl;

    micros surely_from;
    micros surely_until;
    micros possibly_until;
    micros possibly_before; /* the same, without the open order */

    /* An order that has failed may be on a minority of a quorum. If it has its version from a clock
     * that is ahead, it outranks later orders, and takes effect with some later repair. */
    int64_t failed_ending;
    int64_t failed_pause;
} accounts[MOST_LOCKS];

void pauses_begin(void)
{
    for (size_t lock = 0; lock < MOST_LOCKS; lock++)
        accounts[lock] = (struct account){.possibly_until = -NEVER};
}

void pauses_order_sent(size_t lock, millis ttl)
{
    struct account *account = &accounts[lock];
    account->has_open_order = true;
    account->sent_at = world.now;
    account->ttl = ttl;
    account->surely_until = millis_min(account->surely_until, world.now + at_least(ttl));
    account->possibly_before = account->possibly_until;
    if (ttl)
        account->possibly_until = NEVER;
}

void pauses_order_ended(size_t lock, bool is_confirmed, int64_t version)
{
    struct account *account = &accounts[lock];
    account->has_open_order = false;
    if (!is_confirmed && world.server_count > 1) {
        if (account->ttl)
            account->failed_pause = millis_max(account->failed_pause, version);
        if (account->ttl != FOREVER)
            account->failed_ending = millis_max(account->failed_ending, version);
    }
    if (!is_confirmed || losses_since(account->sent_at))
        return;
    if (account->ttl && version > account->failed_ending) {
        account->surely_from = world.now;
        account->surely_until = account->sent_at + at_least(account->ttl);
    }
    /* A server counts the ttl from when the order, or a copy of it, has reached it. A second pause
     * never shortens the first. */
    const micros ends = world.now + at_most(account->ttl) + LONGEST_DELAY;
    if (version > account->failed_pause)
        account->possibly_until =
            account->ttl ? millis_max(ends, account->possibly_before) : world.now;
}

void pauses_note_loss(size_t lock, bool may_revive)
{
    struct account *account = &accounts[lock];
    account->surely_until = millis_min(account->surely_until, world.now);
    if (may_revive && account->sent_at)
        account->possibly_until = NEVER;
}

bool pauses_await_order(size_t lock)
{
    return accounts[lock].has_open_order;
}

bool pauses_have_held(size_t lock, micros since)
{
    return accounts[lock].surely_from < since && world.now < accounts[lock].surely_until;
}

bool pauses_may_have_held(size_t lock, micros since)
{
    return accounts[lock].possibly_until >= since;
}
