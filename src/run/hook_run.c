#include "run/hook_run.h"

#include "job/hook.h"
#include "job/tree.h"
#include "run/hook_watch.h"

#include <poll.h>

enum {
    POLL_INTERVAL = 10
};

struct lone_hook {
    struct kill_switch kill_switch;
    bool has_kill_switch;
    pid_t pid; /* until we have reaped it */
    int status;
};

static bool start_hook(void *context, const struct hook *hook)
{
    struct lone_hook *lone = context;
    lone->has_kill_switch = linux_new_kill_switch(&lone->kill_switch);
    const pid_t pid = lone->has_kill_switch ? hook_start(hook, &lone->kill_switch) : -1;
    lone->pid = pid > 0 ? pid : 0;
    return pid >= 0;
}

static struct job_state look(void *context)
{
    struct lone_hook *lone = context;
    tree_reap(&lone->pid, &lone->status, &(signal_set){0});
    return (struct job_state){.hook_runs = lone->pid != 0, .hook_status = lone->status};
}

static void kill_hook(void *context)
{
    hook_kill(((const struct lone_hook *)context)->pid);
}

void hook_run(const struct hook *hook)
{
    struct lone_hook lone = {0};
    const struct job_control control = {
        .context = &lone, .look = look, .start_hook = start_hook, .kill_hook = kill_hook};
    struct hook_watch watch;
    hook_watch_start(&watch, control, hook, clock_now());
    while (hook_watch_step(&watch, &(struct moment){.time = clock_now(), .wake_at = FOREVER}))
        poll(NULL, 0, POLL_INTERVAL);
    if (lone.has_kill_switch)
        linux_close_kill_switch(&lone.kill_switch);
}
