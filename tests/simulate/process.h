/* One invocation of redlock-run on a node: what run/session.c and redis/link.c are to the real
 * one. It keeps the contract of redis/link.h, with the real timeouts and pauses of redis/route.c.
 */
#pragma once

#include "lock/quorum.h"
#include "network.h"
#include "redis/route.h"

/* The default of --redis-timeout, and what session_timeout() makes of it. */
#define REDIS_TIMEOUT (5 * SECOND)
#define SESSION_TIMEOUT (REDIS_TIMEOUT - 200)

struct simulated_link {
    struct process *process;
    struct redis *server;
    struct route route;
    struct wire *wire; /* or NULL */
    bool is_open;
    uint32_t connection;
    millis attempt_began;
    millis stall_at;
    struct pending *first; /* the requests whose response is still to be given, oldest first */
};

/* A process has one for each of its locks. */
struct simulated_session {
    struct quorum quorum;
    struct simulated_link links[MOST_SERVERS];
};

struct behaviour {
    /* True when the process ends. */
    bool (*step)(void *context, struct moment *now);
    /* Called once: when it has ended, when its node dies, or when the world is over. */
    void (*end)(void *context, bool has_died);
};

struct process {
    char name[16];
    size_t node;
    struct simulated_session *sessions[MOST_LOCKS];
    size_t session_count;

    const struct behaviour *behaviour;
    void *context;
    micros wake_at;
    unsigned steps;
    bool has_ended;
    struct process *earlier;
};

/* It takes its first step as soon as the caller returns. */
struct process *process_start(size_t node, const struct behaviour *behaviour, void *context);

/* Opens another session, and returns its quorum. */
struct quorum *process_connect(struct process *process);

struct moment process_now(const struct process *process);
micros process_true_time(const struct process *process, millis instant);
void process_set_timeouts(struct simulated_session *session, millis first, millis most);

bool processes_are_idle(void);

/* The node of the oldest process, which is likely to have the lock. */
size_t processes_senior_node(void);

/* Returns how many there were. */
size_t processes_kill(size_t node);

/* Ends those that are left, and forgets them all. */
void processes_end(void);
