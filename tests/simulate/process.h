/* One invocation of redlock-run on a node. It has real settings and real sessions, and takes the
 * place of the loop in session_run(). */
#pragma once

#include "cli/settings.h"
#include "lock/session.h"
#include "run/lock.h"
#include "world.h"

struct behaviour {
    /* True when the process ends. */
    bool (*step)(void *context, struct moment *now);
    /* Called once: when it has ended, when its node dies, or when the world is over. */
    void (*end)(void *context, bool has_died);
};

struct node_process {
    char name[16];
    size_t node;
    struct settings settings;
    struct origin origin;
    struct run run;
    struct session *sessions[MAX_SESSIONS];
    size_t session_count;

    const struct behaviour *behaviour;
    void *context;
    micros wake_at;
    unsigned steps;
    bool has_ended;
    struct node_process *earlier;
};

/* The terms that all of a world's invocations start from. */
struct terms process_terms(size_t lock);

/* It takes its first step as soon as the caller returns. The caller completes its settings. */
struct node_process *process_start(size_t node, const struct terms *terms,
                                   const struct behaviour *behaviour, void *context);

/* The process as an applicant, with new nonces. */
struct applicant process_applicant(struct node_process *process);

/* Opens another session, and returns its client. */
struct client *process_connect(struct node_process *process);

/* Takes a step now, because something has happened on a link. */
void process_step(struct node_process *process);

struct moment process_now(const struct node_process *process);
micros process_true_time(const struct node_process *process, millis instant);

void trace_message(const char *format, ...) PRINTF_LIKE(1);

bool processes_are_idle(void);

/* The node of the oldest process, which is likely to have the lock. */
size_t processes_senior_node(void);

/* Returns how many there were. */
size_t processes_kill(size_t node);

/* Ends those that are left, and forgets them all. */
void processes_end(void);
