/* Inventing the names of locks, such as backup-3f9a1c. Nodes that convert with different versions
 * must agree on them, or a job would run twice. So nothing here may ever change. */
#pragma once

#include "crontab/line.h"
#include "crontab/outline.h"

/* The strings last as long as the map of taken names. */
struct invented {
    const char *name;
    const char *former; /* the name that release 1.1.0 gave, if that was another; or NULL */
    bool says_little;   /* its title is not that of the job's program, as in cd-3f9a1c */
};

/* Invents a name that is not among the `taken`, and adds it to them. `outline` is that of the job's
 * command, and `variables` are the crontab's. */
struct invented names_invent(struct map *taken, const struct line *job, const char *user,
                             const struct outline *outline, const struct map *variables);

/* What a variable's value adds to a name. */
uint32_t names_digest(const char *value);
