/* Joins the protocol's step functions to real links and the real clock. */
#pragma once

#include "cli/settings.h"
#include "redis/link.h"

/* One link to each server, for one lock. It must not be moved. */
struct session {
    struct quorum quorum;
    struct link *links[MAX_SERVERS];
};

/* Connects on first use. */
void session_open(struct session *session, const struct settings *settings);
void session_close(struct session *session);

/* Has the links replace a dead connection several times over before a lease runs out, yet
 * wait for a slow server. */
void session_set_lease_timeouts(struct session *session, millis ttl);

/* Queues a request on any link of a session, or on one to a shard behind it. */
void session_send(struct link *link, struct request request, uint64_t tag);

/* Reads a response to `operation`, and frees its reply. One that makes no sense becomes a fault. */
struct event session_decode(struct link *link, enum operation operation, struct response *response);

struct task {
    void *context;
    bool (*step)(void *context, struct moment *now); /* true once the task is done */
    void (*attend)(void *context);                   /* NULL, or called when `fd` is readable */
    int fd;
};

/* The one loop: hands responses to the quorums, takes a step, and waits for the network. */
void session_run(struct session *sessions, size_t count, const struct task *task);

/* Runs until the question that was asked last has its result. */
enum result session_decide(struct session *session);

struct moment session_now(void);

/* How long to keep trying: a little less than --redis-timeout, which includes our exit. */
millis session_timeout(const struct settings *settings);
