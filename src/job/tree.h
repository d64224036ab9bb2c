/* Ending our descendants.
 *
 * Whole groups are signalled first, since a group cannot dodge a signal by forking. A walk down
 * from our own children then reaches the rest, at a cost that depends on the job alone. A walk can
 * miss a process, so it proves nothing. But we adopt all orphans: whatever is missed becomes our
 * child once its parent is dead, and the job has ended only when we have no children left. */
#pragma once

#include "job/reach.h"

struct tree {
    struct shared_state *shared;
    pid_t keeper; /* in the front, until it is reaped: its descendants are the job, but it is not */
    struct spared spared;
    struct lineage lineage; /* only in the keeper */
    int reserved_fds[LINUX_LOOKUP_FDS];
    size_t reserved_count;
};

/* What one round of signals came across. */
struct sweep {
    size_t found;    /* zombies included */
    bool has_hidden; /* /proc hides a process that is not our child, so it was not signalled */
    int error;       /* an errno, if some part of the tree could not be looked at */
};

/* Sets aside the descriptors that a sweep needs, if they are not yet. False with errno. */
bool tree_reserve_fds(struct tree *tree);

/* Frees them for a brief other use. */
void tree_release_fds(struct tree *tree);

/* Sends SIGTERM, and SIGCONT so that a stopped process can act on it. It was due at `due`, and
 * SIGKILL is due `grace` from now. A starved process gives up the walk long before that. How late
 * it finishes decides the shared `kill_lead`. */
struct sweep tree_terminate(struct tree *tree, enum reach reach, millis due, millis grace);

/* Sends SIGKILL. Repeat it until the tree is empty. */
struct sweep tree_kill(struct tree *tree, enum reach reach);

/* Call this just before the caller's SIGTERM goes to `group`, for REACH_UNTOLD. */
void tree_note_told(struct tree *tree, pid_t group);

/* As reach_has_attached(). */
bool tree_has_attached(struct tree *tree);

/* Signals our own children, and none of theirs. */
void tree_signal_children(struct tree *tree, int number);

/* Reaps children that have ended, and returns whether any child is left. If `*watched` is among
 * them, it becomes 0 and its wait() status goes to `status`. The signals that ended the others
 * are added to `deaths`. */
bool tree_reap(pid_t *watched, int *status, signal_set *deaths);
