#include "run/hook_watch.h"

#include "base/duration.h"
#include "output/message.h"

#include <errno.h>
#include <string.h>

enum {
    TIME_LIMIT = 30000,
    /* A hook that survives SIGKILL must not keep the lock. */
    WAIT_AFTER_KILL = 1000,
};

void hook_watch_start(struct hook_watch *watch, struct job_control job, const struct hook *hook,
                      millis now)
{
    *watch = (struct hook_watch){.job = job, .kill_at = now + TIME_LIMIT};
    watch->is_over = !job.start_hook(job.context, hook);
    if (watch->is_over)
        message_error("warning: cannot start --on-failure: %s", strerror(errno));
}

static void tell_of_end(const struct hook_watch *watch, int status)
{
    if (watch->was_killed)
        message_error("warning: killed --on-failure after %s", duration_show(TIME_LIMIT).text);
    else if (status)
        message_error("warning: --on-failure ended with status %d",
                      WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

bool hook_watch_step(struct hook_watch *watch, struct moment *now)
{
    if (watch->is_over)
        return false;
    const struct job_state job = watch->job.look(watch->job.context);
    if (job.hook_runs && !watch->was_killed && moment_reached(now, watch->kill_at)) {
        watch->job.kill_hook(watch->job.context);
        watch->was_killed = true;
        watch->kill_at = now->time;
    }
    watch->is_over = !job.hook_runs || moment_reached(now, watch->kill_at + WAIT_AFTER_KILL);
    if (watch->is_over)
        tell_of_end(watch, job.hook_status);
    return !watch->is_over;
}
