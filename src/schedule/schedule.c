#include "schedule/schedule.h"

#include "base/memory.h"
#include "schedule/zone.h"

#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define ZONE_PREFIX "CRON_TZ="

enum field_id {
    FIELD_MINUTE,
    FIELD_HOUR,
    FIELD_DAY,
    FIELD_MONTH,
    FIELD_WEEKDAY,
    FIELD_COUNT,
};

static const struct field {
    const char *title;
    int least;
    int most;
    const char *names; /* of three letters each, from `least` on */
    const char *remedy;
} fields[FIELD_COUNT] = {
    {"minute", 0, 59, "", "use 0 to 59"},
    {"hour", 0, 23, "", "use 0 to 23"},
    {"day of month", 1, 31, "", "use 1 to 31"},
    {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec", "use 1 to 12 or jan to dec"},
    {"day of week", 0, 7, "sunmontuewedthufrisat", "use 0 to 7 or sun to sat"},
};

/* The bits from 1 to the month's greatest length. */
static uint64_t days_of_month(int month)
{
    static const int lengths[] = {31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return (UINT64_C(2) << lengths[month - 1]) - 2;
}

static bool read_number(const char **text, int *number)
{
    const size_t digits = strspn(*text, "0123456789");
    if (digits == 0 || digits > 9)
        return false;
    *number = (int)strtol(*text, NULL, 10);
    *text += digits;
    return true;
}

static bool read_value(const char **text, const struct field *field, int *value)
{
    *value = field->least;
    for (const char *name = field->names; *name; name += 3, ++*value) {
        if (strncasecmp(*text, name, 3) == 0) {
            *text += 3;
            return true;
        }
    }
    return read_number(text, value) && *value >= field->least && *value <= field->most;
}

static bool skip(const char **text, char letter)
{
    const bool is_there = **text == letter;
    *text += is_there;
    return is_there;
}

/* Adds one item of a list to `set`. Returns NULL, or a remedy. */
static const char *read_range(const char **text, const struct field *field, uint64_t *set)
{
    int first = field->least;
    int last = field->most;
    int step = 1;
    if (!skip(text, '*')) {
        if (!read_value(text, field, &first))
            return field->remedy;
        last = first;
        if (**text == '/')
            return "a step needs a range or a star before it, as in */5";
        if (skip(text, '-') && !read_value(text, field, &last))
            return field->remedy;
    }
    /* Debian's cron takes such a range as empty, and others wrap it around. */
    if (last < first)
        return field == &fields[FIELD_WEEKDAY] && last == 0
                   ? "write Sunday as 7 at the end of a range"
                   : "a range cannot run backwards, so split it in two";
    if (skip(text, '/') && (!read_number(text, &step) || step == 0))
        return "a step is a number above 0";
    for (int value = first; value <= last; value += step)
        *set |= UINT64_C(1) << value;
    return NULL;
}

static char *read_field(const char *word, const struct field *field, uint64_t *set)
{
    const char *rest = word;
    const char *remedy = read_range(&rest, field, set);
    while (!remedy && skip(&rest, ','))
        remedy = read_range(&rest, field, set);
    if (!remedy && *rest && !strchr(BLANKS, *rest))
        remedy = field->remedy;
    if (!remedy)
        return NULL;
    return xformat("bad %s '%.*s'; %s", field->title, (int)strcspn(word, BLANKS), word, remedy);
}

static const char *next_word(const char *word)
{
    word += strcspn(word, BLANKS);
    return word + strspn(word, BLANKS);
}

static char *read_fields(const char *text, struct schedule *schedule)
{
    uint64_t sets[FIELD_COUNT] = {0};
    bool has_star[FIELD_COUNT] = {0};
    for (enum field_id id = 0; id < FIELD_COUNT; id++, text = next_word(text)) {
        if (!*text)
            return xformat("the %s is missing; give five fields, as in '0 3 * * *'",
                           fields[id].title);
        char *complaint = read_field(text, &fields[id], &sets[id]);
        if (complaint)
            return complaint;
        has_star[id] = *text == '*';
    }
    if (*text)
        return xstrdup("more than five fields; cron has none for seconds or years");

    schedule->minutes = sets[FIELD_MINUTE];
    schedule->hours = sets[FIELD_HOUR];
    schedule->months = sets[FIELD_MONTH];
    schedule->follows_real_time = has_star[FIELD_MINUTE] || has_star[FIELD_HOUR];
    /* Either day field suffices, unless one of them starts with a star, even with a step. */
    const bool needs_both = has_star[FIELD_DAY] || has_star[FIELD_WEEKDAY];
    const uint64_t weekdays = sets[FIELD_WEEKDAY] | sets[FIELD_WEEKDAY] >> 7;
    for (int weekday = 0; weekday < 7; weekday++) {
        const uint64_t days = schedule_set_has(weekdays, weekday) ? UINT64_MAX : 0;
        schedule->days_by_weekday[weekday] =
            needs_both ? days & sets[FIELD_DAY] : days | sets[FIELD_DAY];
    }
    if (!schedule_overlaps(schedule, schedule))
        return xstrdup("the date never comes; choose a day that the month has");
    return NULL;
}

static char *read_nickname(const char *text, struct schedule *schedule)
{
    static const char *const nicknames[][2] = {
        {"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
        {"@weekly", "0 0 * * 0"},   {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
        {"@annually", "0 0 1 1 *"},
    };
    const size_t length = strcspn(text, BLANKS);
    for (size_t i = 0; i < COUNT(nicknames); i++)
        if (strlen(nicknames[i][0]) == length && strncmp(text, nicknames[i][0], length) == 0)
            return *next_word(text) ? xformat("nothing may follow %s", nicknames[i][0])
                                    : read_fields(nicknames[i][1], schedule);
    return xformat("'%.*s' is not a schedule; use five fields, @hourly, @daily, @weekly, @monthly "
                   "or @yearly",
                   (int)length, text);
}

char *schedule_parse(const char *text, struct schedule *schedule)
{
    *schedule = (struct schedule){0};
    text += strspn(text, BLANKS);
    if (strncmp(text, ZONE_PREFIX, strlen(ZONE_PREFIX)) == 0) {
        const char *zone = text + strlen(ZONE_PREFIX);
        const int length = (int)strcspn(zone, BLANKS);
        format_into(schedule->zone, sizeof schedule->zone, "%.*s", length, zone);
        if (length >= ZONE_NAME_SIZE || !zone_exists(schedule->zone))
            return xformat("unknown time zone '%.*s'; use a name from tzdata, such as Europe/Paris",
                           length, zone);
        text = next_word(text);
    }
    return *text == '@' ? read_nickname(text, schedule) : read_fields(text, schedule);
}

/* Every date falls on every day of the week in some year, so years need not be looked at. */
static uint64_t due_days(const struct schedule *schedule, int month, int weekday)
{
    return schedule_set_has(schedule->months, month)
               ? schedule->days_by_weekday[weekday] & days_of_month(month)
               : 0;
}

bool schedule_overlaps(const struct schedule *a, const struct schedule *b)
{
    if (!(a->minutes & b->minutes) || !(a->hours & b->hours))
        return false;
    uint64_t days = 0;
    for (int weekday = 0; weekday < 7; weekday++)
        days |= a->days_by_weekday[weekday] & b->days_by_weekday[weekday];
    const uint64_t months = days ? a->months & b->months : 0;
    for (int month = 1; months >> month; month++)
        if (schedule_set_has(months, month) && days & days_of_month(month))
            return true;
    return false;
}

bool schedule_includes(const struct schedule *whole, const struct schedule *part)
{
    if (part->minutes & ~whole->minutes || part->hours & ~whole->hours)
        return false;
    for (int month = 1; month <= 12; month++)
        for (int weekday = 0; weekday < 7; weekday++)
            if (due_days(part, month, weekday) & ~due_days(whole, month, weekday))
                return false;
    return true;
}

bool schedule_suits_any_zone(const struct schedule *schedule)
{
    /* Zones differ by multiples of a quarter of an hour. */
    struct schedule every_quarter = {0};
    free(read_fields("* * * * *", &every_quarter));
    const uint64_t first_quarter = schedule->minutes & ((UINT64_C(1) << 15) - 1);
    every_quarter.minutes =
        first_quarter | first_quarter << 15 | first_quarter << 30 | first_quarter << 45;
    return schedule->follows_real_time && schedule->minutes == every_quarter.minutes &&
           schedule_includes(schedule, &every_quarter);
}
