/* Name lookup that never blocks: getaddrinfo runs on a thread, and a descriptor says when it is
 * done. The process keeps each name's last good result, so it can reconnect while DNS is away. */
#pragma once

#include "base/clock.h"
#include "redis/net/address.h"

#include <stddef.h>
#include <sys/socket.h>

struct endpoint {
    struct sockaddr_storage address;
    socklen_t length;
};

/* What is known of one name. All connections to that name share it, and it is never freed. */
struct resolution {
    struct endpoint *endpoints;
    size_t count;
    bool is_pending; /* a lookup is under way */
    int done_fd;     /* readable once that lookup has ended */
    int error;       /* of the latest lookup, for gai_strerror() */
};

/* Starts to look `address` up, unless that is under way. Numbers and paths resolve at once. */
struct resolution *resolver_start(const struct address *address);

/* Takes in the result of the lookup, if it has come. */
void resolver_collect(struct resolution *resolution);

/* The latest instant at which the slow first lookup of some name was under way, or 0. A lookup
 * counts for 30 s at most. */
millis resolver_delayed_until(void);
