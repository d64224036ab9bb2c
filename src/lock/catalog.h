/* Finding locks and reading their state, on all shards of all servers. Writes nothing. */
#pragma once

#include "lock/quorum.h"
#include "lock/view.h"

struct catalog {
    struct view *views;
    size_t count;
    struct fault fault; /* if set, the views are incomplete */
};

/* One lock, with up to `runs` of its runs. */
struct catalog catalog_one(struct quorum *quorum, const char *prefix, const char *name,
                           int64_t runs, millis timeout);

/* The locks whose names match `glob`, in the order of their names. */
struct catalog catalog_all(struct quorum *quorum, const char *prefix, const char *glob,
                           millis timeout);

void catalog_free(struct catalog *catalog);
