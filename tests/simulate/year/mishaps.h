/* What goes wrong in a fleet, and what its operators do. Each begins around a due time, where it
 * can do the most harm. */
#pragma once

#include "calls.h"

enum {
    /* How long before a due time its mishap is chosen. */
    MISHAP_LEAD = 20000
};

enum mishap {
    MISHAP_OUTAGE,
    MISHAP_STALL,
    MISHAP_CUT,
    MISHAP_MINORITY,
    MISHAP_CRASH,
    MISHAP_SHUTDOWN,
    MISHAP_POWER_CUT,
    MISHAP_BROKEN_NODE,
    MISHAP_NO_PROGRAM,
    MISHAP_FAILURE,
    MISHAP_LONG_RUN,
    MISHAP_HANG,
    MISHAP_EDIT,
    MISHAP_PAUSE,
    MISHAP_RERUN,
    MISHAP_CATCH_UP,
    MISHAP_BUSY_LOCK,
    MISHAP_COUNT,
};

const char *mishap_name(enum mishap mishap);

/* In the present world. */
extern uint64_t mishap_counts[MISHAP_COUNT];

void mishaps_begin(void);

/* Called MISHAP_LEAD before each due time. */
void mishaps_consider(struct due_run *due);

struct conduct mishaps_conduct(struct cron_job *job);

/* The operator has seen the job red. */
void mishaps_on_trouble(struct cron_job *job);
