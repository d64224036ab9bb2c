/* The last bytes of the job's two output streams. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    TAIL_SIZE = 16 * 1024
};

/* A ring that holds the end of one stream. It starts out zeroed. */
struct tail {
    char bytes[TAIL_SIZE];
    uint64_t arrivals[TAIL_SIZE]; /* for each byte, which call of tail_add() brought it */
    uint64_t total;               /* the stream's length */
};

/* Calls must not overlap, even for different tails. */
void tail_add(struct tail *tail, const char *bytes, size_t size);

/* Returns up to TAIL_SIZE bytes of both streams, in the order of their arrival, in base64. Each
 * stream is sure of half that room, so a flood on one cannot push out an error on the other. The
 * caller frees the text. */
char *tail_encode(const struct tail *first, const struct tail *second);
