/* Getting the lock for real: runs the wait over a session, and tells the user what is in the way.
 */
#pragma once

#include "run/collection.h"
#include "run/session.h"

/* All that one lock takes, for the modes that run no command. It must not be moved. */
struct lock {
    const struct settings *settings;
    struct session session;
    struct lease lease;
    struct wait wait;
    struct collection collection;
};

/* What may end a wait early. `is_called_off` is asked whenever `fd` is readable. */
struct interruption {
    int fd;
    bool (*is_called_off)(void *context);
    void *context;
};

/* This host and user. The strings last, and are not to be freed. */
struct origin acquire_origin(const struct settings *settings, pid_t pid);

/* A run that starts now. */
struct run acquire_new_run(const struct settings *settings);

struct nonces acquire_new_nonces(void);

/* Opens the session, and readies the lease and the wait. The lease has its terms, origin, run and
 * nonces. */
void acquire_prepare(const struct settings *settings, struct session *session, struct lease *lease,
                     struct wait *wait);

/* The arguments must outlive the lock. */
void acquire_init(struct lock *lock, const struct settings *settings, const struct terms *terms,
                  const struct origin *origin, struct run *run);
void acquire_free(struct lock *lock);

/* `sessions` has one for each of the collection's locks.
 *
 * True if all leases have begun; messages are then non-blocking. Otherwise nothing of ours is left
 * in Redis, the user has been told, and the run has its outcome and exit code. After an
 * interruption it has neither. */
bool acquire_all(const struct settings *settings, struct session *sessions,
                 struct collection *collection, const struct interruption *interruption);

/* Returns locks that we turn out to have no use for, tick and all. */
void acquire_give_all_back(struct session *sessions, struct collection *collection);

/* Lets the repairs of a quorum come to their end, before we exit. */
void acquire_finish_repairs(struct session *sessions, struct collection *collection);

/* The same three, for one lock. */
bool acquire_lock(struct lock *lock, const struct interruption *interruption);
void acquire_give_back(struct lock *lock);
void acquire_finish_repair(struct lock *lock);
