#include "calendar.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

const millis rhythm_periods[RHYTHM_COUNT] = {MINUTE, 5 * MINUTE, HOUR,     DAY,
                                             WEEK,   31 * DAY,   92 * DAY, 366 * DAY};

void calendar_expression(const struct timetable *timetable, char *text, size_t size)
{
    static const char *const days[RHYTHM_COUNT] = {[DAILY] = "* * *",
                                                   [WEEKLY] = "* * 0",
                                                   [MONTHLY] = "28 * *",
                                                   [QUARTERLY] = "28 1,4,7,10 *",
                                                   [YEARLY] = "28 10 *"};
    if (timetable->rhythm == MINUTELY)
        format_into(text, size, "* * * * *");
    else if (timetable->rhythm == FIVE_MINUTELY)
        format_into(text, size, "%d-59/5 * * * *", timetable->minute % 5);
    else if (timetable->rhythm == HOURLY)
        format_into(text, size, "%d * * * *", timetable->minute);
    else
        format_into(text, size, "%d %d %s", timetable->minute, timetable->hour,
                    days[timetable->rhythm]);
}

void calendar_set_zone(const char *zone)
{
    const char *present = getenv("TZ");
    if (!present || strcmp(present, zone) != 0) {
        setenv("TZ", zone, 1);
        tzset();
    }
}

static millis offset_at(millis time)
{
    struct tm local;
    return localtime_r(&(time_t){time / SECOND}, &local)->tm_gmtoff * SECOND;
}

static bool has_hour(const struct timetable *timetable, millis local_hour)
{
    const enum rhythm rhythm = timetable->rhythm;
    if (rhythm <= HOURLY)
        return true;
    if (local_hour % DAY != timetable->hour * HOUR)
        return false;
    struct tm date;
    gmtime_r(&(time_t){local_hour / SECOND}, &date);
    const bool has_month =
        rhythm == MONTHLY || date.tm_mon == 9 || (rhythm == QUARTERLY && date.tm_mon % 3 == 0);
    return rhythm == DAILY || (rhythm == WEEKLY ? !date.tm_wday : date.tm_mday == 28 && has_month);
}

static bool has_minute(const struct timetable *timetable, int minute)
{
    const int step = timetable->rhythm == MINUTELY        ? 1
                     : timetable->rhythm == FIVE_MINUTELY ? 5
                                                          : 60;
    return minute % step == timetable->minute % step;
}

static millis *add(millis *list, size_t *count, millis time)
{
    list = xgrow(list, *count, sizeof *list);
    list[(*count)++] = time;
    return list;
}

/* A job at a fixed hour is due in the first of two repeated hours, and at the end of a skipped
 * one. */
millis *calendar_list(const struct timetable *timetable, millis from, millis until, size_t *count)
{
    const bool is_fixed = timetable->rhythm > HOURLY;
    millis *list = NULL;
    *count = 0;
    calendar_set_zone(timetable->zone);
    millis hour = from / HOUR * HOUR;
    for (millis before = hour - HOUR + offset_at(hour - HOUR); hour < until; hour += HOUR) {
        const millis local = hour + offset_at(hour);
        if (is_fixed && local > before + HOUR && has_hour(timetable, before + HOUR))
            list = add(list, count, hour);
        if (has_hour(timetable, local) && !(is_fixed && local == before))
            for (int minute = 0; minute < 60; minute++)
                if (has_minute(timetable, minute))
                    list = add(list, count, hour + minute * MINUTE);
        before = local;
    }
    return list;
}

millis calendar_next_change(const char *zone, millis time)
{
    calendar_set_zone(zone);
    for (millis hour = time / HOUR * HOUR; hour < time + rhythm_periods[YEARLY]; hour += HOUR)
        if (offset_at(hour) != offset_at(time))
            return hour;
    return time;
}

struct date calendar_date(millis time)
{
    struct date date;
    struct tm parts;
    strftime(date.text, sizeof date.text, "%F %T", gmtime_r(&(time_t){time / SECOND}, &parts));
    return date;
}
