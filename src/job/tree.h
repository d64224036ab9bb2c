/* Our descendants, as /proc shows them. Being a subreaper keeps even daemons among them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct pids {
    pid_t *all;
    size_t count;
};

bool tree_is_visible(void);

/* The living descendants of `root`, which is this process or a child of it, without the `spared`
 * ones and theirs. The caller frees the list. */
struct pids tree_list(pid_t root, const struct pids *spared);

/* Signals them, and returns how many it was allowed to. SIGTERM is followed by SIGCONT, so that a
 * stopped process can act on it. */
size_t tree_signal(pid_t root, const struct pids *spared, int number);
