/* Cuts a stream of bytes into replies. Their size and depth are checked before hiredis sees them,
 * since its reader accepts any length and recurses to any depth. */
#pragma once

#include "redis/net/connection.h"
#include "redis/reply.h"

enum {
    FRAME_MAX_BYTES = CONNECTION_MAX_INPUT,
    FRAME_MAX_DEPTH = 6,
};

enum frame_state {
    FRAME_WHOLE,
    FRAME_PARTIAL,
    FRAME_MALFORMED,
    FRAME_TOO_LARGE,
};

/* Looks at the first RESP2 reply in `bytes`. If it is whole, sets its `length`. */
enum frame_state frame_measure(const char *bytes, size_t size, size_t *length);

/* Takes the next whole reply from the connection's input, or returns NULL. Bytes that are no reply
 * set the connection's fault. Replies that came before a fault are still delivered. */
redisReply *frame_take_reply(struct connection *connection);
