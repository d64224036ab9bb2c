/* How a run ends that did not get its locks. */
#pragma once

#include "run/collection.h"
#include "run/progress.h"

struct refusal {
    enum outcome outcome;
    int exit_code;
};

/* For a collection that was refused, or lost a lock, and was not called off. It also says why. */
struct refusal refusal_report(const struct collection *collection, const struct progress *progress);
