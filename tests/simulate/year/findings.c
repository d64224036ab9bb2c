#include "findings.h"

#include "../checker.h"

#include <stdarg.h>
#include <stdio.h>

struct report report;
const struct cron_job *followed_job;
const struct call *speaker;

const char *const finding_names[FINDING_COUNT] = {
    [FINDING_NONE] = "no violation",           [FINDING_FALSE_GREEN] = "false-green",
    [FINDING_FALSE_RED] = "false-red",         [FINDING_WRONG_STATE] = "wrong-state",
    [FINDING_RUN_TOO_OFTEN] = "run-too-often", [FINDING_RUN_TOO_EARLY] = "run-too-early",
    [FINDING_TICK_UNRUN] = "tick-unrun",       [FINDING_RETRY_UNMADE] = "retry-unmade",
    [FINDING_BREAKDOWN] = "breakdown",
};

const char *const tally_names[TALLY_COUNT] = {
    [TALLY_DUE_RUNS] = "due runs",
    [TALLY_QUORUM_DUE_RUNS] = "of them on a quorum",
    [TALLY_CALLS] = "calls",
    [TALLY_SCRIPTS] = "scripts that the servers ran",
    [TALLY_STARTS] = "starts of a command",
    [TALLY_RETRIES] = "of them further attempts",
    [TALLY_CHECKS] = "checks of health",
    [TALLY_OPEN_CHECKS] = "of them where both green and red were right",
};

#define FORMAT_INTO(text, format)                                                                  \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(text, sizeof(text), format, arguments);                                          \
        va_end(arguments);                                                                         \
    } while (0)

static void begin_trace(void *level)
{
    trace_level = *(const enum trace_level *)level;
}

void findings_trace_from(millis time, enum trace_level level)
{
    static enum trace_level wanted;
    wanted = level;
    if (level)
        world_at(world_time(millis_max(time, true_time())), begin_trace, &wanted);
}

void tell(const struct cron_job *job, const char *format, ...)
{
    if (!trace_level || report.finding ||
        (job && followed_job && job->family != followed_job->family))
        return;
    char text[400];
    FORMAT_INTO(text, format);
    trace("%s %s: %s", calendar_date(true_time()).text, job ? job->name : "fleet", text);
}

void find(enum finding finding, const struct cron_job *job, const char *format, ...)
{
    if (report.finding)
        return;
    char text[400];
    FORMAT_INTO(text, format);
    tell(job, "VIOLATION %s: %s", finding_names[finding], text);
    report.finding = finding;
    report.job = job;
    format_into(report.summary, sizeof report.summary, "%s of %s: %s", finding_names[finding],
                job ? job->name : "the simulation", text);
    world.is_over = true;
}

void hear_message(const char *format, ...)
{
    if (!trace_level)
        return;
    char text[300];
    FORMAT_INTO(text, format);
    tell(speaker ? speaker->job : NULL, "%s says: %s", speaker ? speaker->name : "a command", text);
}

void ignore_message(const char *format, ...)
{
    (void)format;
}

/* The simulated links and processes report through this. */
void violate(enum violation violation, const char *format, ...)
{
    (void)violation;
    char text[400];
    FORMAT_INTO(text, format);
    find(FINDING_BREAKDOWN, NULL, "%s", text);
}
