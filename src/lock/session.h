/* Joins the protocol's step functions to real links and the real clock. */
#pragma once

#include "lock/client.h"
#include "redis/link.h"

enum {
    /* In one loop: one for each of a run's locks, one for --after, and one for the node's memory.
     */
    MAX_SESSIONS = 11
};

/* One link to each server, for one lock. It must not be moved. */
struct session {
    struct client client;
    struct link *links[MAX_SERVERS];
};

/* Connects on first use. The URLs must outlive the session. */
void session_open(struct session *session, const struct url *urls, size_t count,
                  const struct url *sentinel_login, millis redis_timeout);
void session_close(struct session *session);

/* Gives the connections a head start on the first request. */
void session_connect(struct session *session);

/* Queues a request on any link of a session, or on one to a shard behind it. */
void session_send(struct link *link, struct request request, uint64_t tag);

/* Reads a response to `operation`, and frees its reply. One that makes no sense becomes a fault. */
struct event session_decode(struct link *link, enum operation operation, struct response *response);

/* Hands the responses that have come to the client. session_run() does this before each step. */
void session_deliver(struct session *session);

struct task {
    void *context;
    bool (*step)(void *context, struct moment *now); /* true once the task is done */
    void (*attend)(void *context);                   /* NULL, or called when `fd` is readable */
    int fd;
    const size_t *session_count; /* NULL, unless a step may open further sessions */
};

/* The one loop: hands responses to the clients, takes a step, and waits for the network. */
void session_run(struct session *sessions, size_t count, const struct task *task);

struct moment session_now(void);

/* How long to keep trying: a little less than --redis-timeout, which includes our exit. */
millis session_timeout(millis redis_timeout);
