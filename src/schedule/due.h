/* When a schedule is due. As in cron, a schedule whose minute or hour starts with a star follows
 * real time when the clocks change. Any other is due in the first of two repeated hours, and at the
 * end of a skipped one. */
#pragma once

#include "base/clock.h"
#include "schedule/schedule.h"

/* The starts of two due minutes, in Unix time, with none between them. */
struct due_times {
    millis last; /* at or before the given time */
    millis next; /* after it */
};

/* False if either does not exist, as for a time that summer time skips every year. The process's
 * zone and environment are left as they were, but see zone_enter() about threads. */
bool due_around(const struct schedule *schedule, millis unix_time, struct due_times *times);
