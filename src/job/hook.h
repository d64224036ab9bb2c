/* The command of --on-failure. */
#pragma once

#include "job/control.h"

/* Starts the hook in a session of its own, so that its group holds nothing of the job, and aims the
 * kill switch at that group. Returns the pid, or -1 with errno. Inside another hook it starts
 * nothing, and returns 0. */
pid_t hook_start(const struct hook *hook, const struct kill_switch *kill_switch);

/* Kills the hook's whole group. `pid` must not have been reaped. */
void hook_kill(pid_t pid);
