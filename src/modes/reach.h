/* Reaching Redis as the settings say, and what to tell the user when that fails. */
#pragma once

#include "cli/settings.h"
#include "lock/catalog.h"

/* Connects on first use. The caller frees the quorum. */
void reach_quorum(struct quorum *quorum, const struct settings *settings);

/* How long to keep trying: a little less than --redis-timeout, which includes our exit. */
millis reach_timeout(const struct settings *settings);

/* Prints the fault, and returns its exit status. */
int reach_failed(const struct settings *settings, const struct fault *fault);

/* The lock that the command line names, with up to `runs` runs. Exits if Redis fails. */
struct catalog reach_one(const struct settings *settings, int64_t runs);

/* The same, for all locks that match `glob`. */
struct catalog reach_all(const struct settings *settings, const char *glob);
