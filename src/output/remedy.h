/* What went wrong with Redis, in words, and the option that may cure it. */
#pragma once

#include "lock/lease.h"
#include "output/phrase.h"

struct phrase remedy_for(const struct fault *fault);
struct phrase remedy_for_failure(const struct failure *failure);

/* Why the lease is lost, if it is. */
struct phrase remedy_for_lapse(const struct lease *lease);

/* Prints the failure, and returns its exit status. */
int remedy_report(const struct failure *failure);
