/* The names of the locks in one crontab, or of its flock files. */
#pragma once

#include "crontab/line.h"

/* Starts out zeroed. */
struct names {
    void *tree;
};

/* Keeps names_invent() from returning `name`. Returns a place where the caller may note a line's
 * number with it, which is 0 at first. */
size_t *names_reserve(struct names *names, const char *name);

/* A new name for the job of `user`, such as backup-3f9a1c. It lasts as long as `names`. Nodes that
 * convert with different versions must agree on it, so the way to make it must never change. */
const char *names_invent(struct names *names, const struct line *job, const char *user);

void names_free(struct names *names);
