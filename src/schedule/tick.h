/* Which tick it is. cron fires when the node's own clock reaches the minute, so a tick taken from
 * that clock is the same on every node, whatever the skew. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

/* The tick that a run asks for. */
struct tick {
    millis period; /* 0 for a run without a tick */
    int64_t number;
    millis memory;        /* how long Redis must remember it */
    const char *schedule; /* the expression of --schedule as given, or NULL */
    const char *zone;     /* this node's, as zone_own_rule() gives it; or NULL */
    millis begins_at;     /* in Unix time; with a schedule, the due time */
    millis ends_at;       /* when the next begins */
    bool is_late;         /* the call began over five minutes after the due time */
};

/* Whether `period` divides a day, or is whole days. */
bool tick_period_is_valid(millis period);

/* Counts periods since 1970. Above an hour it counts in local time, which is `utc_offset` ahead, so
 * that summer time moves no job into another tick. Weeks start on Monday. */
int64_t tick_number(millis period, millis unix_time, millis utc_offset);

/* The same, in this process's time zone. */
int64_t tick_at(millis period, millis unix_time);

/* How long Redis must remember a tick, for nodes in any time zone whose clocks are up to an hour
 * ahead of it and behind it. */
millis tick_memory(millis period);

struct tick tick_of_period(millis period, millis unix_time);

/* The tick of the run that was last due, which is the one-minute tick of its due time. It points to
 * `expression`. Returns NULL, or what is wrong with that, which the caller frees. */
char *tick_of_schedule(const char *expression, millis unix_time, struct tick *tick);

/* Whether the process's time zone decides which tick it is. False for a run without a tick. */
bool tick_depends_on_own_zone(const struct tick *tick);
