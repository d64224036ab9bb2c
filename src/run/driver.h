/* Runs the keeper and the changes for real: with sockets, the clock, signals and processes. */
#pragma once

#include "job/shared.h"
#include "run/change.h"

/* This host and user. The strings last, and are not to be freed. */
struct origin driver_origin(const struct settings *settings, pid_t pid);

/* A run that starts now. */
struct run driver_new_run(const struct settings *settings);

struct nonces driver_new_nonces(void);

struct attempt_result {
    bool has_worked; /* the command was started */
    bool wants_retry;
};

/* Makes this process the keeper, for one attempt. Leaves the outcome in the applicant's run, and
 * the status in `shared`. */
struct attempt_result driver_run_command(const struct applicant *applicant,
                                         struct shared_state *shared);

/* Takes the lock, and prints its token. A fatal signal on `signal_fd` ends the wait, and so does
 * the end of our caller. Leaves the outcome in the applicant's run, and returns how to end, as a
 * status from wait(). */
int driver_acquire(const struct applicant *applicant, int signal_fd);

struct change_result {
    int status;
    bool was_sent; /* there was something to change */
};

/* `view` is as for change_init(). */
struct change_result driver_change(const struct change_kind *kind, const struct settings *settings,
                                   const struct view *view);
