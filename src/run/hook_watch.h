/* Sees the command of --on-failure through, as a step function over the job's interface. Whatever
 * becomes of the hook, the only result is a warning. */
#pragma once

#include "job/control.h"

struct hook_watch {
    struct job_control job;
    millis kill_at;
    bool was_killed;
    bool is_over;
};

/* Call this when the job is dead, or will not be started. It does not wait. */
void hook_watch_start(struct hook_watch *watch, struct job_control job, const struct hook *hook,
                      millis now);

/* False once the hook is over. Otherwise call it again by `now->wake_at`, and whenever the job has
 * changed. */
bool hook_watch_step(struct hook_watch *watch, struct moment *now);
