#include "ticks.h"

#include "checker.h"
#include "losses.h"
#include "servers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    STANDBY_ATTEMPTS = 3
};

static int64_t most_attempts(const struct tick_story *tick)
{
    return tick->retries != ABSENT ? tick->retries + 1 : tick->has_standbys ? STANDBY_ATTEMPTS : 1;
}

/* Whether Redis may have granted an attempt that nobody saw start, and no --revoke covers. */
static bool may_have_unseen_attempt(const struct tenure *tenure)
{
    for (const struct tenure *other = checker_latest(tenure->lock); other; other = other->earlier)
        if (other != tenure && other->tick == tenure->tick && !other->fence && !other->has_left &&
            (other->may_hold || world.server_count == 1))
            return true;
    return false;
}

void ticks_start(const struct tenure *tenure)
{
    struct tick_story *tick = tenure->tick;
    const bool defies_revoke =
        tick->revoked_at && tick->revoked_at < tenure->bid_at && !may_have_unseen_attempt(tenure);
    const bool is_surplus =
        ++tick->starts > most_attempts(tick) || tick->is_settled || defies_revoke;
    /* The memory tells that a tick has started, but may lag behind its further attempts. */
    const bool is_known = tick->known_since <= tenure->bid_at || tenure->remembers;
    if (is_surplus && (most_attempts(tick) == 1 ? is_known : !tick->known_since))
        violate(VIOLATION_TICK_TWICE, "%s runs tick %" PRId64 " again", tenure->name, tick->number);
    tick->last_start_at = world.now;
    tick->first_start_at = tick->starts == 1 ? world.now : tick->first_start_at;
    tick->revoked_at = 0;
}

bool ticks_must_remember(const struct tenure *tenure)
{
    const struct tick_story *tick = tenure->tick;
    bool has_seen_it = false;
    for (const struct tenure *other = checker_latest(tenure->lock); other; other = other->earlier) {
        if (other->node != tenure->node || !other->tick)
            continue;
        /* A node keeps only the tick that has started last. */
        if (other->tick != tick && other->tick->last_start_at >= tick->first_start_at)
            return false;
        has_seen_it |= other->tick == tick && (other->fence || other->saw_start);
    }
    return has_seen_it && world.nodes[tenure->node].has_memory;
}

void ticks_note_taken(struct tenure *tenure)
{
    struct tick_story *tick = tenure->tick;
    tenure->saw_start =
        tick->released_at && tick->released_at < tenure->began_at && !losses_since(tick->began_at);
    if (tenure->remembers && tick->known_since == NEVER && !losses_since(tenure->began_at))
        tick->known_since = world.now;
}

void ticks_note_memento(size_t node, const char *lock_name, const char *text)
{
    const char *field = strstr(text, "\"tick:");
    const int64_t number =
        field ? strtoll(strchr(field + strlen("\"tick:"), ':') + 1, NULL, 10) : 0;
    for (size_t lock = 0; lock < world.lock_count; lock++)
        for (const struct tenure *other = checker_latest(lock); other; other = other->earlier)
            if (other->tick && other->tick->number == number && other->tick->starts &&
                strcmp(lock_names[lock], lock_name) == 0)
                return;
    violate(VIOLATION_FALSE_MEMORY,
            "n%zu remembers tick %" PRId64 " of %s, which nobody has started", node, number,
            lock_name);
}

static bool may_be_retried(const struct tick_story *tick, micros started_before)
{
    return tick && tick->retries != ABSENT && tick->starts && tick->last_start_at < started_before;
}

void ticks_note_success(const struct tenure *tenure)
{
    for (const struct tenure *other = checker_latest(tenure->lock); other; other = other->earlier)
        if (may_be_retried(other->tick, tenure->granted_at))
            other->tick->is_settled = true;
}

void ticks_note_revoke(size_t lock, micros began_at)
{
    for (const struct tenure *other = checker_latest(lock); other; other = other->earlier)
        if (may_be_retried(other->tick, began_at) && !other->tick->revoked_at)
            other->tick->revoked_at = world.now;
}

static bool had_locks_to_itself(const struct tick_story *tick)
{
    for (size_t lock = 0; lock < world.lock_count; lock++)
        for (struct tenure *other = checker_latest(lock); other; other = other->earlier)
            if (other->tick != tick && other->free_from >= tick->began_at)
                return false;
    return true;
}

void ticks_judge(const struct tick_story *tick, micros last_revoke_at)
{
    const bool is_short_of_votes = world.server_count > 1 && !servers_could_vote(tick->began_at);
    const bool may_be_kept_out =
        (tick->was_refused_as_busy || tick->has_standbys || is_short_of_votes) &&
        !had_locks_to_itself(tick);
    const bool has_run_out_of_winners =
        tick->casualties >= (tick->has_standbys ? most_attempts(tick) : 1);
    const bool was_revoked = tick->casualties && last_revoke_at >= tick->began_at;
    if (!tick->was_completed && tick->has_survivor && !may_be_kept_out && !has_run_out_of_winners &&
        !was_revoked && !losses_since(tick->began_at) && !tick->was_paused &&
        servers_have_answered(tick->began_at, true))
        violate(VIOLATION_TICK_UNRUN, "nobody ran tick %" PRId64 " to its end", tick->number);
}
