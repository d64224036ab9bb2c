/* What a node remembers, in case Redis forgets: the server that it last reached at each URL, and a
 * memento of each job with ticks. When Redis turns out to have forgotten one job, or to be another
 * server, all are offered back. No I/O but through the notebook and the clients. */
#pragma once

#include "run/collection.h"
#include "run/notebook.h"

/* Gives a further client on the same servers, which lasts as long as the run. */
struct spare {
    void *context;
    struct client *(*open)(void *context);
};

/* Starts out zeroed, but for the members up to `spare`. */
struct memory {
    const struct notebook *notebook; /* NULL if the node has no memory */
    const struct settings *settings;
    struct spare spare;

    struct sighting noted[MAX_LOCKS][MAX_SERVERS];
    int64_t noted_rank;
    bool is_replaced[MAX_SERVERS]; /* since the jobs were last put back */

    /* Putting back. */
    struct client *client;
    struct notes jobs; /* the last is being put back */
    struct keys keys;
    unsigned failures;
};

/* The URL without its user and password. The caller frees it. */
char *memory_location(const struct url *url);

/* Before the first bid: tells each lock's client what the node remembers. NAME comes first. */
void memory_recall(struct memory *memory, struct lock *locks, size_t count);

/* Notes what the clients have learnt, and goes on putting jobs back. True if none are left. */
bool memory_step(struct memory *memory, struct lock *locks, size_t count, struct moment *now);

void memory_free(struct memory *memory);
