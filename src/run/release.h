/* Releasing a run's locks once its job has ended. Those of --lock go first and NAME last, so that
 * NAME's record can say if another was lost. Step functions. */
#pragma once

#include "run/collection.h"

struct release {
    const struct collection *collection;
    millis until;

    bool was_refused;       /* Redis has said that a lock was no longer ours */
    struct failure failure; /* why Redis did not confirm a release, if it has a reason */
};

/* Begins with the locks of --lock. The run has its outcome. */
void release_begin(struct release *release, const struct collection *collection,
                   const struct settings *settings, const struct moment *now);

/* The two step functions return true once their part is done. `is_hurried` says that we have been
 * told to end. */
bool release_step_extras(struct release *release, bool is_hurried, struct moment *now);

void release_begin_own(struct release *release, const struct moment *now);
bool release_step_own(struct release *release, bool is_hurried, struct moment *now);
