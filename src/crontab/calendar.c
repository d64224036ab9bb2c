#include "crontab/calendar.h"

#include "base/memory.h"
#include "schedule/zone.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    /* Two clocks never differ by this many days. */
    MARGIN_DAYS = 3,
    YEAR_DAYS = 366,
    /* Enough to hold a 29 February. */
    DAYS = 4 * YEAR_DAYS + 2 * MARGIN_DAYS,
    /* No zone changes its clocks twice in this many days. */
    STRIDE_DAYS = 14,
    DAY_MINUTES = 24 * 60,
    /* The C library gets slower with each new POSIX rule. Further ones count as unknown. */
    MAX_RULES = 100,
};

struct date {
    int month;
    int day;
    int weekday;
};

static millis midnight(const struct calendar *calendar, int day)
{
    return (calendar->now / DAY + day - MARGIN_DAYS) * DAY;
}

static int16_t offset_on(const struct calendar *calendar, int day)
{
    return (int16_t)(zone_offset(midnight(calendar, day)) / MINUTE);
}

/* A crontab must not make us open just any file. */
static bool is_safe(const char *zone)
{
    return strlen(zone) < ZONE_NAME_SIZE && (zone_is_rule(zone) || strcmp(zone, SYSTEM_ZONE) == 0);
}

/* The zone's offset in minutes on each day, or NULL if the zone is not known. */
static const int16_t *offsets_of(struct calendar *calendar, const char *zone)
{
    zone = zone ? zone_strip(zone) : SYSTEM_ZONE;
    zone = *zone ? zone : "UTC";
    if (!is_safe(zone))
        return NULL;
    struct map_entry *entry = map_add(&calendar->zones, zone);
    if (entry->number++)
        return entry->item;
    const bool is_rule = !zone_exists(zone) && strcmp(zone, SYSTEM_ZONE) != 0;
    if (is_rule && (++calendar->rule_count > MAX_RULES || !zone_is_known(zone)))
        return NULL;
    int16_t *offsets = entry->item = xcalloc(DAYS, sizeof *offsets);
    const struct zone_visit visit = zone_enter(zone);
    int16_t offset = offset_on(calendar, 0);
    for (int start = 0; start < DAYS; start += STRIDE_DAYS) {
        const int16_t next = offset_on(calendar, start + STRIDE_DAYS);
        for (int day = start; day < start + STRIDE_DAYS && day < DAYS; day++) {
            if (offset != next)
                offset = offset_on(calendar, day);
            offsets[day] = offset;
        }
        offset = next;
    }
    zone_leave(visit);
    return offsets;
}

bool calendar_zones_agree(struct calendar *calendar, const char *a, const char *b)
{
    const int16_t *first = offsets_of(calendar, a);
    const int16_t *second = offsets_of(calendar, b);
    return first && second && memcmp(first, second, DAYS * sizeof *first) == 0;
}

static const struct date *dates_of(struct calendar *calendar)
{
    if (calendar->dates)
        return calendar->dates;
    calendar->dates = xcalloc(DAYS, sizeof *calendar->dates);
    for (int day = 0; day < DAYS; day++) {
        struct tm date = {0};
        gmtime_r(&(time_t){midnight(calendar, day) / SECOND}, &date);
        calendar->dates[day] = (struct date){date.tm_mon + 1, date.tm_mday, date.tm_wday};
    }
    return calendar->dates;
}

static bool has_date(const struct schedule *schedule, const struct date *date)
{
    return schedule_set_has(schedule->months, date->month) &&
           schedule_set_has(schedule->days_by_weekday[date->weekday], date->day);
}

/* Where one day's due times fall on a clock that is `lead` minutes ahead. */
struct shift {
    int lead;
    bool has_times; /* the line has all those times of day */
    uint64_t days;  /* bit MARGIN_DAYS is the same date */
};

static struct shift shift_times(const struct schedule *line, const struct schedule *schedule,
                                int lead)
{
    struct shift shift = {.lead = lead, .has_times = true};
    for (int hour = 0; hour < 24; hour++) {
        const int start = hour * 60 + lead + MARGIN_DAYS * DAY_MINUTES;
        const uint64_t halves[] = {schedule->minutes << start % 60 & ((UINT64_C(1) << 60) - 1),
                                   schedule->minutes >> (60 - start % 60)};
        for (int half = 0; half < 2 && schedule_set_has(schedule->hours, hour); half++) {
            if (!halves[half])
                continue;
            shift.has_times &= schedule_set_has(line->hours, (start / 60 + half) % 24) &&
                               !(halves[half] & ~line->minutes);
            shift.days |= UINT64_C(1) << (start / 60 + half) / 24;
        }
    }
    return shift;
}

static bool covers_day(const struct schedule *line, const struct shift *shift,
                       const struct date *date)
{
    for (int i = 0; shift->days >> i; i++)
        if (schedule_set_has(shift->days, i) && !has_date(line, date + i - MARGIN_DAYS))
            return false;
    return shift->has_times;
}

bool calendar_covers(struct calendar *calendar, const struct schedule *line, const char *line_zone,
                     const struct schedule *schedule, const char *schedule_zone)
{
    if (calendar_zones_agree(calendar, line_zone, schedule_zone))
        return schedule_includes(line, schedule);
    const int16_t *ours = offsets_of(calendar, line_zone);
    const int16_t *theirs = offsets_of(calendar, schedule_zone);
    if (!ours || !theirs)
        return true;
    const struct date *dates = dates_of(calendar);
    struct shift shift = shift_times(line, schedule, 0);
    int last = DAYS - MARGIN_DAYS;
    for (int day = MARGIN_DAYS; day < last; day++) {
        if (!has_date(schedule, &dates[day]))
            continue;
        last = day + YEAR_DAYS < last ? day + YEAR_DAYS : last;
        bool is_covered = false;
        for (int near = day - 1; near <= day + 2 && !is_covered; near++) {
            if (shift.lead != ours[near] - theirs[near])
                shift = shift_times(line, schedule, ours[near] - theirs[near]);
            is_covered = covers_day(line, &shift, &dates[day]);
        }
        if (!is_covered)
            return false;
    }
    return true;
}

void calendar_free(struct calendar *calendar)
{
    free(calendar->dates);
    map_free(&calendar->zones);
}
