/* Runs the real keeper for a line of a crontab, or for a run by hand, and writes the diary. */
#pragma once

#include "diary.h"

enum node_condition {
    NODE_SOUND,
    NODE_FAILS_JOBS,
    NODE_LACKS_PROGRAMS,
    NODE_DOWN,
};

extern enum node_condition node_conditions[MOST_NODES];

/* What a command does if nothing stops it. */
struct conduct {
    millis length;
    bool fails;
};

void calls_begin(struct conduct (*choose_conduct)(struct cron_job *job));

/* These do nothing on a node that is down. */
void calls_fire(struct cron_job *job, size_t node);
void calls_run_by_hand(struct cron_job *job, size_t node);

/* Sends SIGTERM to the node's calls, as a shutdown does. */
void calls_terminate(size_t node);

/* Has each call of the job's family ask Redis again before it dozes on; see dozing.h. */
void calls_rouse(struct cron_job *job);
void calls_rouse_all(void);
