/* What a world has shown, and the story that leads up to it. */
#pragma once

#include "../trace.h"
#include "diary.h"

enum finding {
    FINDING_NONE,
    FINDING_FALSE_GREEN,
    FINDING_FALSE_RED,
    FINDING_WRONG_STATE,
    FINDING_RUN_TOO_OFTEN,
    FINDING_RUN_TOO_EARLY,
    FINDING_TICK_UNRUN,
    FINDING_RETRY_UNMADE,
    FINDING_BREAKDOWN, /* a script has failed, or a process never ends */
    FINDING_COUNT,
};

/* What a run of worlds counts, to show what it has covered. */
enum tally {
    TALLY_DUE_RUNS,
    TALLY_QUORUM_DUE_RUNS,
    TALLY_CALLS,
    TALLY_SCRIPTS,
    TALLY_STARTS,
    TALLY_RETRIES,
    TALLY_CHECKS,
    TALLY_OPEN_CHECKS,
    TALLY_COUNT,
};

struct report {
    enum finding finding; /* the first, which ends the world */
    const struct cron_job *job;
    char summary[300];
    uint64_t tallies[TALLY_COUNT];
};

extern struct report report;
extern const char *const finding_names[FINDING_COUNT];
extern const char *const tally_names[TALLY_COUNT];

/* If it is set, the story leaves out the jobs of other families. */
extern const struct cron_job *followed_job;

/* The call whose keeper is taking a step, or NULL. */
extern const struct call *speaker;

/* The linker sends the product's messages to these two. */
void hear_message(const char *format, ...) PRINTF_LIKE(1);
void ignore_message(const char *format, ...) PRINTF_LIKE(1);

/* Turns the trace on at that time. */
void findings_trace_from(millis time, enum trace_level level);

/* Adds a line to the trace. `job` is NULL for what concerns all jobs. */
void tell(const struct cron_job *job, const char *format, ...) PRINTF_LIKE(2);

void find(enum finding finding, const struct cron_job *job, const char *format, ...) PRINTF_LIKE(3);
