/* The command of --on-failure, in a process that has no job and renews no lease. */
#pragma once

#include "job/control.h"

/* Returns when the hook is over. Call signals_take_over() first; signals stay pending meanwhile. */
void hook_run(const struct hook *hook);
