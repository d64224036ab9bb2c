#include "schedule/tick.h"

#include "base/memory.h"
#include "schedule/due.h"
#include "schedule/zone.h"

#include <stdlib.h>

/* A timer may fire a moment before its minute. */
#define EARLY_START (5 * SECOND)
#define NOTABLY_LATE (5 * MINUTE)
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

/* The first instant of tick `number`, which is this tick or the next. A search, since summer time
 * can make a tick longer or shorter. */
static millis beginning_of(millis period, int64_t number, millis unix_time)
{
    if (period <= HOUR)
        return number * period;
    millis before = unix_time - period - 2 * HOUR;
    millis within = unix_time + period + 2 * HOUR;
    while (within - before > 1) {
        const millis middle = before + (within - before) / 2;
        *(tick_at(period, middle) < number ? &before : &within) = middle;
    }
    return within;
}

struct tick tick_of_period(millis period, millis unix_time)
{
    const int64_t number = tick_at(period, unix_time);
    return (struct tick){.period = period,
                         .number = number,
                         .memory = tick_memory(period),
                         .begins_at = beginning_of(period, number, unix_time),
                         .ends_at = beginning_of(period, number + 1, unix_time)};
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
    tick->ends_at = due.next;
    tick->is_late = unix_time > due.last + NOTABLY_LATE;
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
