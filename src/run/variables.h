/* The REDLOCK_* variables that COMMAND gets. */
#pragma once

#include "cli/settings.h"

struct variables {
    char *all[8]; /* as in struct launch */
};

struct variables variables_new(const struct settings *settings, const struct lease *lease);
void variables_free(struct variables *variables);
