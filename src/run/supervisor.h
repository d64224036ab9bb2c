/* The keeper's care for the job: starts it, applies the policy to it, and tells how it ended. It
 * knows of the lock only what `struct lease_news` says, and of the job only what `struct
 * job_control` shows. It reads no clock, and does no I/O apart from its messages. */
#pragma once

#include "base/exit.h"
#include "cli/settings.h"
#include "job/control.h"
#include "lock/record.h"
#include "run/starvation.h"

struct lease_news {
    millis deadline; /* by which the job must be dead */
    bool is_lost;
    bool is_revoked;
    bool is_taken; /* Redis has said that somebody else has the lock */
};

struct ending {
    enum outcome outcome;
    int status; /* as from wait(): how the front is to end */
    millis duration;
    const char *output;    /* NULL, or the text for Redis to keep */
    bool was_terminated;   /* a passed-on SIGTERM kept the run from succeeding */
    bool was_asked_to_end; /* SIGTERM, SIGINT or SIGQUIT has come, whatever the outcome */
};

struct supervisor {
    const struct settings *settings;
    struct job_control job;
    struct plan plan;
    struct starvation starvation;
    struct lease_news lease;
    millis started_at;
    millis terminated_at; /* when it last sent SIGTERM */
    millis killed_at;     /* when it first sent SIGKILL, or 0 */
    millis ended_at;
    const char *output;
    bool has_ended;              /* nothing is left that the lock must cover */
    bool was_cut_short;          /* a signal ended work that we were to wait for */
    bool waits_for_shell_string; /* its `&>` may leave the job in the background */
    bool has_told_of_shell_string;
    bool has_told_of_waiting;
    bool has_told_of_survivors;
    bool has_told_of_failed_sweep;
};

void supervisor_init(struct supervisor *supervisor, const struct settings *settings,
                     struct job_control job);

/* Before the start: the signal that has called the run off, or 0. */
int supervisor_called_off_by(const struct supervisor *supervisor);

/* `variables` are as in struct launch. False with errno. */
bool supervisor_start(struct supervisor *supervisor, char *const *variables, millis deadline,
                      millis now);

/* Signals the job if that is due. False once the lock can be released. Otherwise call it again by
 * `now->wake_at`, and whenever the job or the lease has changed. */
bool supervisor_step(struct supervisor *supervisor, const struct lease_news *lease,
                     struct moment *now);

/* After the last step. */
struct ending supervisor_finish(const struct supervisor *supervisor);

/* Call this after the release. It waits until the caller has taken all kept output. Returns 0, or
 * the wait() status that must replace a success, because some of that output was lost. */
int supervisor_close(struct supervisor *supervisor);

/* Prints what the user should know of a run with this final outcome. `lapse` says what happened to
 * the lease, in case it was lost. */
void supervisor_explain(const struct supervisor *supervisor, enum outcome outcome,
                        const char *lapse);

/* For messages of the front too. The phrase is "stopped the command" only if we did. */
const char *supervisor_what_we_did(const struct shared_state *shared);
void supervisor_tell_of_survivors(void);
