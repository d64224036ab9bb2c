/* All that a run has for one of its locks. */
#pragma once

#include "cli/settings.h"
#include "run/wait.h"

/* Who asks for locks. What the pointers lead to must outlive the locks. */
struct applicant {
    const struct settings *settings;
    const struct origin *origin;
    struct nonces nonces;
    struct run *run;
    millis retries_since; /* for a caller's later attempts: when the call began, by clock_now(); or
                             0 */
};

/* It must not be moved. */
struct lock {
    struct terms terms;
    struct run extra_run; /* for a lock of --lock, in place of the applicant's */
    struct lease lease;
    struct wait wait;
};

/* A run that starts at the Unix time `now`. */
struct run lock_new_run(const struct terms *terms, millis now);

/* The terms for a lock of --lock. */
struct terms lock_extra_terms(const struct terms *own, const char *name);

void lock_init(struct lock *lock, const struct applicant *applicant, const struct terms *terms,
               struct client *client);
void lock_free(struct lock *lock);

/* To the latest bid. */
static inline const struct answer *lock_answer(const struct lock *lock)
{
    return &lock->wait.claim.answer;
}
