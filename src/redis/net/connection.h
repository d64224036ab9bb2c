/* One non-blocking socket, from a name to a stream of bytes. It has no timers and never retries. */
#pragma once

#include "base/buffer.h"
#include "redis/net/resolver.h"
#include "redis/net/tls.h"

#include <poll.h>

enum connection_state {
    CONNECTION_CLOSED,
    CONNECTION_RESOLVING,
    CONNECTION_CONNECTING,
    CONNECTION_SECURING,
    CONNECTION_OPEN,
};

enum {
    /* Reading pauses while this many bytes have not been taken. */
    CONNECTION_MAX_INPUT = 4 << 20
};

/* Starts out zeroed. */
struct connection {
    enum connection_state state;
    struct fault fault; /* once set, only `in` and connection_close() are of use */
    struct address address;
    bool wants_fresh_lookup; /* waits for the lookup, though an earlier result is known */
    struct resolution *resolution;
    size_t endpoint; /* modulo the resolution's count */
    size_t endpoints_left;
    struct endpoint peer;
    int fd;
    bool uses_tls;
    struct tls_policy policy;
    struct tls *tls;
    struct buffer in;
    struct buffer out;
};

/* Tries each address of the name until one accepts. `policy` is NULL for plain text. */
void connection_open(struct connection *connection, const struct address *address,
                     const struct tls_policy *policy);

/* What to poll for, and what to call when it has happened. */
struct pollfd connection_interest(const struct connection *connection);
void connection_advance(struct connection *connection);

/* For an open connection. Nothing is sent before the flush. */
void connection_write(struct connection *connection, const char *bytes, size_t size);
void connection_flush(struct connection *connection);

/* The socket address in use, as text; empty unless the connection is open. */
void connection_peer(const struct connection *connection, char text[ADDRESS_TEXT_SIZE]);

/* After a fault, the next connection_open() starts with the name's next address. */
void connection_close(struct connection *connection);
