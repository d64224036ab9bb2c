/* The pauses of patterns, which cover locks that are first used later. A step function: it reads
 * them from all servers, and writes a change, or what a server lacks. */
#pragma once

#include "lock/client.h"

enum {
    MOST_PATTERNS = 256
};

/* What --pause or --resume asks of the patterns. */
struct pattern_order {
    const char *glob; /* NULL to change nothing */
    millis pause_for; /* ABSENT to end each pattern that `glob` equals or matches as text */
    struct caller caller;
};

enum patterns_state {
    PATTERNS_NEW,
    PATTERNS_READING,
    PATTERNS_WRITING,
    PATTERNS_DONE,
};

/* Starts out zeroed, but for the members up to `order`. */
struct pattern_book {
    struct client *client;
    const char *prefix;
    millis timeout;
    bool only_looks; /* repairs nothing, and copes with a user who may not write */
    struct pattern_order order;

    enum patterns_state state;
    char *key;
    char *copies;
    char *endings;
    bool is_read_only;

    /* The results. */
    struct patterns patterns; /* as they were before the order; ended ones too */
    int64_t version;          /* of the order, above that of every pattern */
    bool is_full;             /* so the order was not carried out */
    struct failure failure;
};

/* True once it is done, or has a failure. */
bool patterns_step(struct pattern_book *book, struct moment *now);

static inline bool pattern_stands(const struct pattern *pattern)
{
    return pattern->pause.expires_in != 0;
}

/* Whether `glob` is `text`, or matches it. */
bool glob_covers(const char *glob, const char *text);

/* Of the standing patterns that cover the lock, the one that ends last; or NULL. */
const struct pattern *patterns_covering(const struct pattern_book *book, const char *name);

/* How long a pause lasts from now; FOREVER if it has no end. */
millis pause_time_left(const struct holder *pause);

void pattern_book_free(struct pattern_book *book);
