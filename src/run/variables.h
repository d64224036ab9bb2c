/* The REDLOCK_* variables that COMMAND gets. */
#pragma once

#include "cli/settings.h"

struct variables {
    char *all[9]; /* as in struct launch */
};

/* The hook of --on-failure also gets the outcome, and lacks what a run without the lock lacks. */
struct variables variables_new(const struct settings *settings, const struct lease *lease);
void variables_free(struct variables *variables);
