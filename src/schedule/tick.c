#include "schedule/tick.h"

#include "base/memory.h"
#include "schedule/due.h"
#include "schedule/zone.h"

#include <stdlib.h>

/* A timer may fire a moment before its minute. */
#define EARLY_START (5 * SECOND)
/* From UTC-12 to UTC+14. */
#define ZONE_SPREAD (26 * HOUR)

bool tick_period_is_valid(millis period)
{
    return period > 0 && (DAY % period == 0 || period % DAY == 0);
}

int64_t tick_number(millis period, millis unix_time, millis utc_offset)
{
    /* 1970 began on a Thursday. */
    const millis since_monday = period % WEEK == 0 ? 3 * DAY : 0;
    return (unix_time + (period > HOUR ? utc_offset : 0) + since_monday) / period;
}

int64_t tick_at(millis period, millis unix_time)
{
    return tick_number(period, unix_time, period > HOUR ? zone_offset(unix_time) : 0);
}

millis tick_memory(millis period)
{
    /* A tick in local time comes later in the west, and is longer when summer time ends. */
    return period + 2 * HOUR + (period > HOUR ? ZONE_SPREAD + HOUR : 0);
}

struct tick tick_of_period(millis period, millis unix_time)
{
    return (struct tick){
        .period = period, .number = tick_at(period, unix_time), .memory = tick_memory(period)};
}

char *tick_of_schedule(const char *expression, millis unix_time, struct tick *tick)
{
    struct schedule schedule;
    char *complaint = schedule_parse(expression, &schedule);
    if (complaint)
        return complaint;
    struct due_times due;
    bool is_found = due_around(&schedule, unix_time, &due);
    if (is_found && unix_time - due.last >= MINUTE && due.next - unix_time <= EARLY_START)
        is_found = due_around(&schedule, due.next, &due);
    if (!is_found)
        return xstrdup("the time never comes, because summer time skips it; choose another hour");

    *tick = tick_of_period(MINUTE, due.last);
    /* Until the next run is due, any late node still asks for this one. */
    tick->memory += due.next - due.last - MINUTE;
    tick->schedule = expression;
    tick->due_at = due.last;
    tick->next_due_at = due.next;
    return NULL;
}

bool tick_depends_on_own_zone(const struct tick *tick)
{
    if (!tick->schedule)
        return tick->period > HOUR;
    struct schedule schedule;
    free(schedule_parse(tick->schedule, &schedule));
    return !*schedule.zone && !schedule_suits_any_zone(&schedule);
}
