/* Replies from a short notation: words are strings, and "[ ... ]" is an array. */
#pragma once

#include "base/memory.h"
#include "redis/frame.h"
#include "redis/reply.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* An array of what `notation` lists. The caller frees it with freeReplyObject(). */
static inline redisReply *reply_of(const char *notation)
{
    redisReply *open[FRAME_MAX_DEPTH] = {xcalloc(1, sizeof(redisReply))};
    size_t depth = 0;
    open[0]->type = REDIS_REPLY_ARRAY;
    for (const char *word = notation; *word; word += strspn(word, " ")) {
        const size_t length = strcspn(word, " ");
        if (*word == ']') {
            assert(depth > 0);
            depth--;
        } else {
            redisReply *parent = open[depth];
            redisReply *value = xcalloc(1, sizeof *value);
            parent->element = xgrow(parent->element, parent->elements, sizeof(redisReply *));
            parent->element[parent->elements++] = value;
            if (*word == '[') {
                value->type = REDIS_REPLY_ARRAY;
                open[++depth] = value;
            } else {
                *value = (redisReply){
                    .type = REDIS_REPLY_STRING, .str = xstrndup(word, length), .len = length};
            }
        }
        word += length;
    }
    return open[0];
}
