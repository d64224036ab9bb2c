/* The arithmetic of a lease. */
#pragma once

#include "base/clock.h"

enum {
    MIN_TTL = 500
};

/* When the job must be dead, if the last confirmed renewal was sent at `sent_at`. */
millis deadline_for(millis sent_at, millis ttl);

/* How long before the deadline the job gets SIGTERM. */
millis deadline_grace(millis ttl, millis kill_after);

millis deadline_renewal_interval(millis ttl);

/* The last instant at which a grant that was asked for at `sent_at` is of use: it leaves the first
 * renewal time to be confirmed before SIGTERM is due. */
millis deadline_to_start(millis sent_at, millis ttl);
