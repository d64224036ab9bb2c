/* What the jobs of one crontab share: the names of our locks, and locks such as flock's. */
#pragma once

#include "crontab/rows.h"
#include "crontab/survey.h"

/* Starts out zeroed. */
struct sharing {
    struct map names;
    struct map works;
    struct map local_locks;
};

/* The functions that return a message leave it to the caller to free it. */

/* Complains if an earlier line could take the tick of this call of ours; or returns NULL. */
char *sharing_check_name(struct sharing *sharing, const struct row *row, const struct audit *call);
void sharing_add_name(struct sharing *sharing, const struct row *row, const struct audit *call);

/* Adds the row's local locks. Returns a note if converting has undone one of them, or NULL. */
char *sharing_add_local_locks(struct sharing *sharing, const struct row *row,
                              const struct survey *survey);

void sharing_free(struct sharing *sharing);
