/* A list of descendants that are to be spared a signal. In the front, these are no part of the job:
 * the children that it had from the start, as after `helper & exec redlock-run ...`, and all that
 * comes of them. */
#pragma once

#include "job/linux.h"

struct spared_process {
    proc_id id;
    millis born_at;
};

struct spared {
    struct spared_process *all;
    size_t count;
};

/* Spares our present descendants. The front does so before it forks the keeper. False with errno.
 */
bool spared_init(struct spared *spared);

/* Takes in what they have started since. Once the keeper is dead, an orphan of theirs that we have
 * not noted cannot be told from one of the job's. */
void spared_update(struct spared *spared, pid_t keeper);

bool spared_has(const struct spared *spared, proc_id id);

/* Whether all our children, if we have any, are spared ones. */
bool spared_has_all_children(const struct spared *spared);

void spared_free(struct spared *spared);
