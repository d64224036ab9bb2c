/* The keeper's care for the job: starts it, applies the policy to it, and tells how it ended. It
 * knows of the lock only what `struct lease_news` says. */
#pragma once

#include "cli/settings.h"
#include "job/job.h"
#include "lock/record.h"
#include "run/starvation.h"

struct lease_news {
    millis deadline; /* by which the job must be dead */
    bool is_lost;
    bool is_revoked;
    bool is_taken; /* Redis has said that somebody else has the lock */
};

struct supervisor {
    const struct settings *settings;
    struct shared_state *shared;
    struct job job;
    struct plan plan;
    struct starvation starvation;
    struct lease_news lease;
    millis started_at;
    millis killed_at;            /* when it first sent SIGKILL, or 0 */
    bool waits_for_shell_string; /* its `&>` may leave the job in the background */
    bool has_told_of_survivors;
    bool has_told_of_failed_sweep;
};

struct ending {
    enum outcome outcome;
    int status; /* as from wait(): how the front is to end */
    millis duration;
    const char *output; /* NULL, or the text for Redis to keep */
};

/* Makes this process the keeper. False with errno. */
bool supervisor_init(struct supervisor *supervisor, const struct settings *settings,
                     struct shared_state *shared);

/* Whenever this descriptor is readable, call supervisor_attend(). */
int supervisor_fd(const struct supervisor *supervisor);
void supervisor_attend(struct supervisor *supervisor);

/* Before the start: the signal that has called the run off, or 0. */
int supervisor_called_off_by(const struct supervisor *supervisor);

/* `variables` are as in struct launch. False with errno. */
bool supervisor_start(struct supervisor *supervisor, char *const *variables, millis deadline);

/* Signals the job if that is due. False once nothing is left that the lock must cover; otherwise
 * call it again by `until`. */
bool supervisor_step(struct supervisor *supervisor, const struct lease_news *lease, millis *until);

/* After the last step. */
struct ending supervisor_finish(struct supervisor *supervisor);

/* Call this after the release, since it first waits until the caller has taken all kept output.
 * Prints what the user should know of a run with this final outcome. `lapse` says what happened to
 * the lease, in case it was lost. */
void supervisor_explain(struct supervisor *supervisor, enum outcome outcome, const char *lapse);

/* For messages of the front too. The phrase is "stopped the command" only if we did. */
const char *supervisor_what_we_did(const struct shared_state *shared);
void supervisor_tell_of_survivors(void);
