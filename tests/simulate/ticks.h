/* The checker's account of ticks: how often each may run, and when it must. */
#pragma once

#include "world.h"

struct tenure;

/* One tick, as all its contenders share it. The workload sets the members up to `contenders`. */
struct tick_story {
    int64_t number;
    size_t lock;
    int64_t retries; /* or ABSENT */
    bool has_standbys;
    micros began_at;
    unsigned contenders; /* that have yet to end */

    unsigned starts;
    micros first_start_at;
    micros last_start_at;
    micros released_at;  /* when Redis confirmed the end of an attempt; or 0 */
    unsigned casualties; /* winners, or possible ones, that died, lost the lock or may be retried */
    bool has_survivor;
    bool was_refused_as_busy;
    bool was_paused;
    bool was_completed;
    micros known_since; /* to a lone server: NEVER after a loss, until a node has put it back */
    micros revoked_at;  /* when a --revoke that began after its latest start was done; or 0 */
    bool is_settled; /* Redis confirmed its end in time, or a later success: nobody may run it again
                      */
};

/* `tenure` has a tick, and starts it. */
void ticks_start(const struct tenure *tenure);

/* Whether the node of `tenure`, which has just begun, must have its tick in memory. */
bool ticks_must_remember(const struct tenure *tenure);

/* `tenure` was told that its tick has run. */
void ticks_note_taken(struct tenure *tenure);

/* A node writes down that a tick has started. */
void ticks_note_memento(size_t node, const char *lock_name, const char *text);

/* Redis has confirmed a success in time, which ends the retries of all earlier attempts. */
void ticks_note_success(const struct tenure *tenure);

/* So does a --revoke. */
void ticks_note_revoke(size_t lock, micros began_at);

/* After its last contender has ended. `last_revoke_at` is when any --revoke last ended. */
void ticks_judge(const struct tick_story *tick, micros last_revoke_at);
