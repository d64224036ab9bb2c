/* Which of the keeper's descendants a signal must leave out. */
#pragma once

#include "job/control.h"
#include "job/spared.h"

/* What the keeper knows of its job that /proc does not show. It starts out zeroed. */
struct lineage {
    pid_t session;      /* the caller's */
    pid_t command;      /* COMMAND's pid, which is also its session if COMMAND is setsid(1) */
    pid_t told_group;   /* the group that has had the caller's SIGTERM, or 0 */
    struct spared told; /* our descendants at that moment */
};

/* Processes that get no signal, and their groups, which therefore cannot be signalled whole. */
struct exemption {
    struct proc_ids processes;
    pid_t *groups;
    size_t group_count;
};

/* For REACH_ALL it is empty, and costs nothing. */
struct exemption exemption_find(const struct lineage *lineage, enum reach reach);
void exemption_free(struct exemption *exemption);

bool exemption_has_group(const struct exemption *exemption, pid_t group);

/* This also covers, and adds, what an exempt process has started since in an exempt group. */
bool exemption_covers(struct exemption *exemption, const struct process *process);

/* Whether any descendant is within REACH_ATTACHED. Unlike a walk, this cannot miss one. */
bool reach_has_attached(const struct lineage *lineage);
