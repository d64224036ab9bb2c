/* A cron expression, read as Debian's cron reads it. due.h places it in time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    ZONE_NAME_SIZE = 64
};

/* Each set has bit N for the value N. Days and months count from 1, and Sunday is 0. */
struct schedule {
    uint64_t minutes;
    uint64_t hours;
    uint64_t months;
    uint64_t days_by_weekday[7]; /* the days of the month that are due, if they fall on that day */
    bool follows_real_time;      /* the minute or the hour starts with a star */
    char zone[ZONE_NAME_SIZE];   /* empty for local time */
};

static inline bool schedule_set_has(uint64_t set, int value)
{
    return set >> value & 1;
}

/* Reads five fields or an @ word, perhaps after CRON_TZ=Area/City. Returns NULL, or what is wrong
 * and how to mend it, which the caller frees. */
char *schedule_parse(const char *text, struct schedule *schedule);

/* Whether the due times are the same in every time zone, as those of "every five minutes" are. */
bool schedule_suits_any_zone(const struct schedule *schedule);

/* These two compare the fields alone, as if both schedules were in one zone. */
bool schedule_overlaps(const struct schedule *a, const struct schedule *b);
bool schedule_includes(const struct schedule *whole, const struct schedule *part);
