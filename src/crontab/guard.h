/* The conditions in a job. Under the lock only the winning node evaluates them, so one that differs
 * between nodes could keep the job from running anywhere. */
#pragma once

#include "crontab/outline.h"

/* A job's text in two parts. The messages are static, and NULL where they do not apply. */
struct guarded {
    char *outside;     /* the leading tests with their operator and a blank, or empty */
    char *inside;      /* what runs under the lock */
    const char *doubt; /* why `inside` may not run on the node that wins */
    const char *note;
};

/* `outline` is that of `text`, which is as written in the crontab. Unless the shell `is_bourne`,
 * the text stays whole. */
struct guarded guard_split(const char *text, const struct outline *outline,
                           const struct map *variables, bool is_bourne);
void guard_free(struct guarded *guarded);

/* The index of the first token after the piece's leading tests, and after the exits among them. */
size_t guard_skip(const struct piece *piece);
