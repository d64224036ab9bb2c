/* When cron fires. It is written apart from src/schedule/, so that the oracle does not take the
 * product's word for a due time. */
#pragma once

#include "base/clock.h"

#include <stddef.h>

enum rhythm {
    MINUTELY,
    FIVE_MINUTELY,
    HOURLY,
    DAILY,
    WEEKLY,
    MONTHLY,
    QUARTERLY,
    YEARLY,
    RHYTHM_COUNT,
};

struct timetable {
    enum rhythm rhythm;
    int minute;
    int hour;
    const char *zone; /* a value of TZ, with offsets of whole hours */
};

/* The longest time between two due times, apart from summer time. */
extern const millis rhythm_periods[RHYTHM_COUNT];

void calendar_expression(const struct timetable *timetable, char *text, size_t size);

/* Makes `zone` the time zone of this process. */
void calendar_set_zone(const char *zone);

/* Lists the due times of a span of Unix time, in order. The caller frees the list. */
millis *calendar_list(const struct timetable *timetable, millis from, millis until, size_t *count);

/* The first hour after `time` at which the zone's clocks have changed; `time` if they never do. */
millis calendar_next_change(const char *zone, millis time);

struct date {
    char text[sizeof "2027-01-15 08:00:00"];
};

/* In UTC. */
struct date calendar_date(millis time);
