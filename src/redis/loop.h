/* The one place that waits for the network. */
#pragma once

#include "redis/link.h"

/* Sends what the links have queued, and waits until something happens on one of them, `extra_fd`
 * is readable (-1 for none), or it is `until`. Returns whether `extra_fd` is readable. */
bool loop_wait(struct link *const *links, size_t count, int extra_fd, millis until);
