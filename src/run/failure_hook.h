/* --on-failure: which endings call for the hook, and what it is given. */
#pragma once

#include "run/hook_watch.h"
#include "run/lock.h"

/* Starts out zeroed. */
struct failure_hook {
    struct hook_watch watch;
    bool has_started;
};

/* For a run that has its outcome. Starts the hook if that outcome calls for it, and at most once.
 * True when it is over, or not due. `lease` is NAME's. */
bool failure_hook_step(struct failure_hook *hook, const struct settings *settings,
                       const struct lease *lease, struct job_control job, struct moment *now);
