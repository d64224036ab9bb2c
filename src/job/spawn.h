/* Starting COMMAND, with the keeper out of reach of signals to the caller's process group. */
#pragma once

#include "job/control.h"

/* Returns COMMAND's pid, or -1 with errno. If exec fails, its errno is in the shared state. Before
 * COMMAND runs, we have left the caller's group, the kill switch is aimed, and the front knows the
 * deadline. COMMAND gets a group of its own, unless the caller has a terminal: it must then stay in
 * the caller's group, to read that terminal and to get its signals. */
pid_t spawn(const struct launch *launch, struct shared_state *shared);

/* Returns `base` with `variables` applied, which are as in struct launch. The caller frees the
 * list, but not its strings. We avoid setenv(), because a name lookup may be running on another
 * thread. */
char **spawn_environment(char *const *base, char *const *variables);
