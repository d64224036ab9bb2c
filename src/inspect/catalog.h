/* Finding locks and reading their state, on all shards of all servers. Writes nothing. */
#pragma once

#include "cli/settings.h"
#include "inspect/view.h"

struct catalog {
    struct view *views;
    size_t count;
    size_t total; /* after `count`, `views` goes on with the jobs that those wait for by --after */
    struct failure failure; /* if it has a reason, the views are of no use */
};

/* The lock that the command line names. */
struct catalog catalog_try_one(const struct settings *settings, struct inspect_request request);

/* All locks that match `glob`, in the order of their names, each with its latest run. A plain name
 * needs no search. */
struct catalog catalog_try_all(const struct settings *settings, const char *glob);

/* The same, but these exit if Redis fails, and the first also if the lock is unreadable. */
struct catalog catalog_one(const struct settings *settings, struct inspect_request request);
struct catalog catalog_all(const struct settings *settings, const char *glob);

/* Says why a lock is unreadable, and returns the exit status. */
int catalog_tell_unreadable(const struct view *view);

void catalog_free(struct catalog *catalog);
