/* --after: whether other jobs have succeeded, each for its latest due time that is not after ours.
 * A step function. */
#pragma once

#include "cli/settings.h"
#include "inspect/look.h"

/* Starts out zeroed, but for `settings` and `client`. */
struct prerequisites {
    const struct settings *settings;
    struct client *client;

    bool is_met[MAX_AFTER];
    bool has_told_of[MAX_AFTER];
    size_t next; /* the one that is being looked at */
    struct keys keys;
    struct look look;
    millis began_at;

    char *unmet;            /* their names, one a line; NULL once all are met */
    struct failure failure; /* of the latest look, if it has a reason */
};

/* Looks at each job that had not succeeded, until a look fails. True once that is done; it may then
 * be called again. */
bool prerequisites_step(struct prerequisites *prerequisites, struct moment *now);

void prerequisites_free(struct prerequisites *prerequisites);
