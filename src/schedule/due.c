#include "schedule/due.h"

#include "schedule/zone.h"

#include <time.h>

enum {
    /* The rarest date is 29 February on a given day of the week, which can take 40 years. */
    SEARCH_DAYS = 41 * 366
};

/* No zone is further from UTC than this. */
#define MAX_OFFSET (15 * HOUR)

enum direction {
    BACKWARDS = -1,
    FORWARDS = 1,
};

/* The zone's offsets around one local day. No zone changes its clocks twice in such a span. */
struct clock_change {
    millis offset_before;
    millis offset_after;
    millis at; /* in Unix time; any time will do if the offsets are equal */
};

static struct clock_change find_clock_change(millis local_midnight)
{
    millis early = local_midnight - MAX_OFFSET;
    millis late = local_midnight + DAY + MAX_OFFSET;
    const millis before = zone_offset(early);
    const millis after = zone_offset(late);
    while (before != after && late - early > MINUTE) {
        const millis middle = early + (late - early) / MINUTE / 2 * MINUTE;
        if (zone_offset(middle) == before)
            early = middle;
        else
            late = middle;
    }
    return (struct clock_change){before, after, late};
}

struct search {
    const struct schedule *schedule;
    millis now;
    struct due_times best; /* -FOREVER and FOREVER until something is found */
};

static void consider(struct search *search, millis due)
{
    if (due <= search->now)
        search->best.last = millis_max(search->best.last, due);
    else
        search->best.next = millis_min(search->best.next, due);
}

/* The clock shows a local time once, twice if it is put back, or never if it is put forward. */
static void consider_local_time(struct search *search, const struct clock_change *change,
                                millis local_time)
{
    const bool follows_real_time = search->schedule->follows_real_time;
    const bool comes_before = local_time - change->offset_before < change->at;
    const bool comes_after = local_time - change->offset_after >= change->at;
    if (comes_before)
        consider(search, local_time - change->offset_before);
    if (comes_after && (follows_real_time || !comes_before))
        consider(search, local_time - change->offset_after);
    if (!comes_before && !comes_after && !follows_real_time)
        consider(search, change->at);
}

static void consider_day(struct search *search, millis local_midnight)
{
    const struct schedule *schedule = search->schedule;
    const struct clock_change change = find_clock_change(local_midnight);
    for (int hour = 0; hour < 24; hour++) {
        if (!schedule_set_has(schedule->hours, hour))
            continue;
        for (int minute = 0; minute < 60; minute++)
            if (schedule_set_has(schedule->minutes, minute))
                consider_local_time(search, &change,
                                    local_midnight + hour * HOUR + minute * MINUTE);
    }
}

/* Walks through local days, counted from 1970. A change of the clocks at midnight can mix the
 * minutes of two days, so the walk takes in one more day at each end. */
static bool walk(struct search *search, int64_t today, enum direction direction)
{
    const struct schedule *schedule = search->schedule;
    bool is_found = false;
    for (int distance = -1, limit = SEARCH_DAYS; distance <= limit; distance++) {
        const millis midnight = (today + (int64_t)distance * direction) * DAY;
        struct tm date = {0};
        gmtime_r(&(time_t){midnight / SECOND}, &date);
        if (!schedule_set_has(schedule->months, date.tm_mon + 1))
            distance += direction == BACKWARDS ? date.tm_mday - 1
                                               : (date.tm_mday < 28 ? 28 - date.tm_mday : 0);
        else if (schedule_set_has(schedule->days_by_weekday[date.tm_wday], date.tm_mday))
            consider_day(search, midnight);
        if (!is_found &&
            (direction == BACKWARDS ? search->best.last > -FOREVER : search->best.next < FOREVER)) {
            is_found = true;
            limit = distance + 1;
        }
    }
    return is_found;
}

bool due_around(const struct schedule *schedule, millis unix_time, struct due_times *times)
{
    struct search search = {schedule, unix_time, {-FOREVER, FOREVER}};
    const struct zone_visit visit = zone_enter(schedule->zone);
    const int64_t today = (unix_time + zone_offset(unix_time)) / DAY;
    const bool is_found = walk(&search, today, BACKWARDS) && walk(&search, today, FORWARDS);
    zone_leave(visit);
    *times = search.best;
    return is_found;
}
