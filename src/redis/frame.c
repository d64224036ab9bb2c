#include "redis/frame.h"

#include "base/number.h"

#include <string.h>

enum {
    MAX_LINE = 16 << 10,
    SMALLEST_VALUE = sizeof "+\r\n" - 1,
};

struct cursor {
    const char *bytes;
    size_t size;
    size_t at;
};

/* Steps over a line, and says how long it is without its CRLF. */
static enum frame_state skip_line(struct cursor *cursor, size_t *length)
{
    const char *start = cursor->bytes + cursor->at;
    const size_t left = cursor->size - cursor->at;
    const char *end = memchr(start, '\n', left);
    if (!end)
        return left > MAX_LINE ? FRAME_TOO_LARGE : FRAME_PARTIAL;
    if (end == start || memchr(start, '\r', (size_t)(end - start)) != end - 1)
        return FRAME_MALFORMED;
    *length = (size_t)(end - start) - 1;
    cursor->at += *length + 2;
    return FRAME_WHOLE;
}

/* Reads the size that a bulk string or an array announces; -1 for null. */
static bool parse_size(const char *digits, size_t length, int64_t *size)
{
    char text[20] = "";
    if (length >= sizeof text || memchr(digits, '\0', length))
        return false;
    memcpy(text, digits, length);
    *size = -1;
    return strcmp(text, "-1") == 0 || number_parse(text, 0, INT64_MAX, size);
}

/* Steps over one value, but not over the `elements` that it announces. */
static enum frame_state skip_value(struct cursor *cursor, size_t *elements)
{
    if (cursor->at == cursor->size)
        return FRAME_PARTIAL;
    const char *line = cursor->bytes + cursor->at;
    if (!*line || !strchr("+-:$*", *line))
        return FRAME_MALFORMED;
    size_t length = 0;
    const enum frame_state state = skip_line(cursor, &length);
    if (state != FRAME_WHOLE || (*line != '$' && *line != '*'))
        return state;

    int64_t size = 0;
    if (!parse_size(line + 1, length - 1, &size))
        return FRAME_MALFORMED;
    if (size > FRAME_MAX_BYTES / (*line == '*' ? SMALLEST_VALUE : 1))
        return FRAME_TOO_LARGE;
    if (size < 0)
        return FRAME_WHOLE;
    if (*line == '*') {
        *elements = (size_t)size;
        return FRAME_WHOLE;
    }
    if (cursor->size - cursor->at < (size_t)size + 2)
        return FRAME_PARTIAL;
    cursor->at += (size_t)size + 2;
    return memcmp(cursor->bytes + cursor->at - 2, "\r\n", 2) == 0 ? FRAME_WHOLE : FRAME_MALFORMED;
}

enum frame_state frame_measure(const char *bytes, size_t size, size_t *length)
{
    struct cursor cursor = {bytes, size < FRAME_MAX_BYTES ? size : FRAME_MAX_BYTES, 0};
    size_t left[FRAME_MAX_DEPTH + 1] = {1};
    size_t depth = 0;
    while (left[depth]) {
        size_t elements = 0;
        const enum frame_state state = skip_value(&cursor, &elements);
        if (state != FRAME_WHOLE)
            return state == FRAME_PARTIAL && size >= FRAME_MAX_BYTES ? FRAME_TOO_LARGE : state;
        left[depth]--;
        if (elements && depth == FRAME_MAX_DEPTH)
            return FRAME_TOO_LARGE;
        if (elements)
            left[++depth] = elements;
        while (depth && !left[depth])
            depth--;
    }
    *length = cursor.at;
    return FRAME_WHOLE;
}

redisReply *frame_take_reply(struct connection *connection)
{
    struct buffer *in = &connection->in;
    if (!buffer_size(in))
        return NULL;
    const char *bytes = in->bytes + in->start;
    size_t length = 0;
    const enum frame_state state = frame_measure(bytes, buffer_size(in), &length);
    if (state == FRAME_PARTIAL)
        return NULL;

    void *reply = NULL;
    if (state == FRAME_WHOLE) {
        redisReader *reader = allocated(redisReaderCreate());
        in->start += length;
        if (redisReaderFeed(reader, bytes, length) == REDIS_OK)
            redisReaderGetReply(reader, &reply);
        redisReaderFree(reader);
    }
    if (!reply)
        fault_set(&connection->fault, FAULT_PERMANENT, "%s reply; is this a Redis server?",
                  state == FRAME_TOO_LARGE ? "endless or oversized" : "malformed");
    return reply;
}
