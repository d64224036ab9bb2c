/* At a lock's first use: whether the pause of a pattern covers it. The question goes over the
 * lock's own links, while its lease is renewed. A step function. */
#pragma once

#include "lock/lease.h"
#include "lock/patterns.h"

/* Starts out zeroed. */
struct vetting {
    struct client *side;
    struct pattern_book book;
    bool is_done;
    const char *pause; /* of a pattern that covers the lock, for its next bid to bring; or NULL */
};

/* True once the patterns are read, or `book` has a failure.
 * After a failure, the next call starts anew. */
bool vetting_step(struct vetting *vetting, struct lease *lease, millis timeout, struct moment *now);

void vetting_free(struct vetting *vetting);
