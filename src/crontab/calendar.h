/* Comparing time zones, and schedules across them, over the years to come. A zone is given as for
 * TZ, and NULL is the system's. Each zone is read only once, since that is slow. */
#pragma once

#include "base/clock.h"
#include "crontab/map.h"
#include "schedule/schedule.h"

/* Starts out zeroed, but for `now`. */
struct calendar {
    millis now;
    struct date *dates;
    struct map zones;
    size_t rule_count;
};

/* Whether both zones are known, and their clocks show the same. */
bool calendar_zones_agree(struct calendar *calendar, const char *a, const char *b);

/* Whether `line` fires at each due time of `schedule`. True if a zone is not known. On the days on
 * which clocks change, the offset of either side will do. */
bool calendar_covers(struct calendar *calendar, const struct schedule *line, const char *line_zone,
                     const struct schedule *schedule, const char *schedule_zone);

void calendar_free(struct calendar *calendar);
