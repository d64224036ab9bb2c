/* Cron expressions, and the search for their due times against a walk through every minute. */
#include "schedule/schedule.h"

#include "schedule/due.h"
#include "schedule/tick.h"
#include "support.h"

#include <stdio.h>
#include <time.h>

enum {
    ROUNDS = 600,
    FIELDS = 5,
};

/* Lord Howe moves by half an hour, Troll by two, and the next three at or across midnight. */
static const char *const zones[] = {
    "UTC",
    "Europe/Berlin",
    "America/New_York",
    "Asia/Kathmandu",
    "Pacific/Chatham",
    "Australia/Lord_Howe",
    "Antarctica/Troll",
    "America/Santiago",
    "America/Havana",
    "America/Nuuk",
    "Africa/Casablanca",
    "Pacific/Kiritimati",
};

/* An expression, and what it means, worked out apart from the parser. */
struct model {
    char text[256];
    bool has[FIELDS][60];
    bool starts_with_star[FIELDS];
};

static void move_to(const char *zone)
{
    setenv("TZ", zone, 1);
    tzset();
}

static millis at(const char *text)
{
    struct tm time = {0};
    assert_non_null(strptime(text, "%Y-%m-%d %H:%M:%S %z", &time));
    const long offset = time.tm_gmtoff;
    return (timegm(&time) - offset) * SECOND;
}

static millis offset_at(millis time)
{
    struct tm local;
    localtime_r(&(time_t){time / SECOND}, &local);
    return local.tm_gmtoff * SECOND;
}

#define APPEND(model, ...)                                                                         \
    format_into(strchr((model)->text, '\0'), sizeof(model)->text - strlen((model)->text),          \
                __VA_ARGS__)

static void append_value(struct model *model, int field, int value)
{
    static const char *const months[] = {"jan", "Feb", "MAR", "apr", "may", "jun",
                                         "jul", "aug", "sep", "oct", "nov", "dec"};
    static const char *const weekdays[] = {"sun", "Mon", "TUE", "wed", "thu", "fri", "sat"};
    if (field == 3 && one_in(2))
        APPEND(model, "%s", months[value - 1]);
    else if (field == 4 && value < 7 && one_in(2))
        APPEND(model, "%s", weekdays[value]);
    else
        APPEND(model, "%d", value);
}

static void append_item(struct model *model, int field, bool is_star)
{
    static const int least[FIELDS] = {0, 0, 1, 1, 0};
    static const int most[FIELDS] = {59, 23, 31, 12, 7};
    int first = least[field];
    int last = most[field];
    const bool is_range = is_star || one_in(2);
    const int step = is_range && one_in(3) ? (int)any_between(2, 7) : 1;
    if (is_star) {
        APPEND(model, "*");
    } else {
        /* The clocks change in the small hours. */
        first = (int)any_between(first, field == 1 && one_in(2) ? 3 : last);
        last = is_range ? (int)any_between(first, last) : first;
        append_value(model, field, first);
        if (is_range) {
            APPEND(model, "-");
            append_value(model, field, last);
        }
    }
    if (step > 1)
        APPEND(model, "/%d", step);
    for (int value = first; value <= last; value += step)
        model->has[field][field == 4 ? value % 7 : value] = true;
}

static struct model any_model(void)
{
    struct model model = {0};
    for (int field = 0; field < FIELDS; field++) {
        model.starts_with_star[field] = field < 2 ? one_in(4) : !one_in(4);
        append_item(&model, field, model.starts_with_star[field]);
        for (int more = 0; more < 2 && one_in(3); more++) {
            APPEND(&model, ",");
            append_item(&model, field, false);
        }
        APPEND(&model, one_in(8) ? "\t " : " ");
    }
    return model;
}

static bool matches(const struct model *model, millis local_time)
{
    if (!model->has[0][local_time / MINUTE % 60] || !model->has[1][local_time / HOUR % 24])
        return false;
    struct tm date;
    gmtime_r(&(time_t){local_time / SECOND}, &date);
    const bool day = model->has[2][date.tm_mday];
    const bool weekday = model->has[4][date.tm_wday];
    return model->has[3][date.tm_mon + 1] &&
           (model->starts_with_star[2] || model->starts_with_star[4] ? day && weekday
                                                                     : day || weekday);
}

/* Wakes each minute as cron does. Fixed times fire for each local minute that is new. */
static void expect_nothing_between(const struct model *model, struct due_times due,
                                   const char *zone)
{
    const bool follows_real_time = model->starts_with_star[0] || model->starts_with_star[1];
    const millis start = due.last - 4 * HOUR;
    millis offset = offset_at(start);
    millis reached = start + offset;
    for (millis time = start + MINUTE; time <= due.next; time += MINUTE) {
        /* All of these zones change on a quarter of an hour. */
        offset = time % (15 * MINUTE) ? offset : offset_at(time);
        bool fires = follows_real_time && matches(model, time + offset);
        while (!follows_real_time && reached < time + offset)
            fires |= matches(model, reached += MINUTE);
        EXPECT(time < due.last || fires == (time == due.last || time == due.next),
               "'%s' in %s at %" PRId64, model->text, zone, time / SECOND);
    }
}

/* Mostly within hours of the next change of the clocks. */
static millis any_instant(void)
{
    millis time = any_between(54 * 365 * DAY, 66 * 365 * DAY);
    if (one_in(4))
        return time;
    const millis offset = offset_at(time);
    for (int hours = 0; hours < 24 * 250 && offset_at(time) == offset; hours++)
        time += HOUR;
    return time + any_between(-3 * HOUR, 3 * HOUR);
}

TEST(search_agrees_with_a_walk_through_every_minute)
{
    size_t checked = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        const char *zone = ANY_OF(zones);
        const struct model model = any_model();
        move_to(zone);
        const millis now = any_instant();
        const bool names_zone = one_in(2);
        char *text =
            xformat("%s%s %s", names_zone ? "CRON_TZ=" : "", names_zone ? zone : "", model.text);
        move_to(names_zone ? "Asia/Tokyo" : zone);
        struct schedule schedule;
        struct due_times due;
        char *complaint = schedule_parse(text, &schedule);
        EXPECT(!complaint || strstr(complaint, "never"), "'%s': %s", text, complaint);
        if (!complaint) {
            EXPECT(due_around(&schedule, now, &due) && due.last <= now && now < due.next, "'%s'",
                   text);
            move_to(zone);
            expect_nothing_between(&model, due, zone);
            checked++;
        }
        free(complaint);
        free(text);
    }
    assert_true(checked > ROUNDS * 9 / 10);
}

static void expect_tick(const char *expression, const char *now, const char *due, const char *next)
{
    struct tick tick;
    EXPECT(!tick_of_schedule(expression, at(now), &tick), "%s", expression);
    EXPECT(tick.begins_at == at(due) && tick.ends_at == at(next), "'%s' at %s", expression, now);
    assert_int_equal(tick.period, MINUTE);
    assert_int_equal(tick.number, tick_at(MINUTE, tick.begins_at));
    assert_true(tick.memory >= tick.ends_at - tick.begins_at + 2 * HOUR);
}

TEST(rare_dates_are_found_across_leap_years)
{
    move_to("UTC");
    expect_tick("0 0 29 2 *", "2027-03-01 00:00:00 Z", "2024-02-29 00:00:00 Z",
                "2028-02-29 00:00:00 Z");
    expect_tick("0 0 29 2 *", "2100-03-01 00:00:00 Z", "2096-02-29 00:00:00 Z",
                "2104-02-29 00:00:00 Z");
    expect_tick("0 0 29 2 */7", "2088-03-01 00:00:00 Z", "2088-02-29 00:00:00 Z",
                "2128-02-29 00:00:00 Z");
    expect_tick("@monthly", "2027-03-01 00:00:01 Z", "2027-03-01 00:00:00 Z",
                "2027-04-01 00:00:00 Z");
}

TEST(start_up_to_five_seconds_early_counts_unless_the_present_minute_is_due)
{
    move_to("UTC");
    expect_tick("0 3 * * *", "2027-01-02 02:59:54 Z", "2027-01-01 03:00:00 Z",
                "2027-01-02 03:00:00 Z");
    expect_tick("0 3 * * *", "2027-01-02 02:59:55 Z", "2027-01-02 03:00:00 Z",
                "2027-01-03 03:00:00 Z");
    expect_tick("* * * * *", "2027-01-02 02:59:59 Z", "2027-01-02 02:59:00 Z",
                "2027-01-02 03:00:00 Z");
}

TEST(fixed_time_is_due_once_when_the_clocks_change_and_a_star_follows_real_time)
{
    move_to("America/New_York");
    expect_tick("30 1 * * *", "2026-11-01 01:30:01 -0500", "2026-11-01 01:30:00 -0400",
                "2026-11-02 01:30:00 -0500");
    expect_tick("30 * * * *", "2026-11-01 01:30:01 -0400", "2026-11-01 01:30:00 -0400",
                "2026-11-01 01:30:00 -0500");
    expect_tick("30 2 * * *", "2027-03-14 03:00:01 -0400", "2027-03-14 03:00:00 -0400",
                "2027-03-15 02:30:00 -0400");
    expect_tick("*/30 2 * * *", "2027-03-14 03:00:01 -0400", "2027-03-13 02:30:00 -0500",
                "2027-03-15 02:00:00 -0400");
}

TEST(search_leaves_the_zone_and_the_environment_alone)
{
    struct tick tick;
    const millis now = at("2027-01-01 00:00:00 Z");
    move_to("Asia/Kolkata");
    assert_null(tick_of_schedule("CRON_TZ=Asia/Tokyo @daily", now, &tick));
    assert_string_equal(getenv("TZ"), "Asia/Kolkata");
    assert_int_equal(offset_at(now), 330 * MINUTE);
    unsetenv("TZ");
    assert_null(tick_of_schedule("CRON_TZ=Asia/Tokyo @daily", now, &tick));
    assert_null(getenv("TZ"));
}

static struct schedule parsed(const char *text)
{
    struct schedule schedule;
    EXPECT(!schedule_parse(text, &schedule), "%s", text);
    return schedule;
}

TEST(schedules_are_compared_by_their_due_minutes)
{
    static const struct {
        const char *a, *b;
        bool overlaps, a_includes_b;
    } cases[] = {
        {"*/10 3-5 * * *", "0 3 * * *", true, true},
        {"0 3 * * *", "*/10 3-5 * * *", true, false},
        {"0 3 * * 1-5", "0 3 * * 0,6", false, false},
        {"0 3 * * mon", "0 3 13 * *", true, false},
        {"0 0 1-29 * *", "0 0 * feb *", true, true},
        {"0 0 31 * *", "0 0 * apr,jun *", false, false},
        {"0 0 1 * sun", "@weekly", true, true},
        {"0 0 */2 * sun", "@weekly", true, false},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct schedule a = parsed(cases[i].a);
        const struct schedule b = parsed(cases[i].b);
        EXPECT(schedule_overlaps(&a, &b) == cases[i].overlaps &&
                   schedule_includes(&a, &b) == cases[i].a_includes_b,
               "'%s' and '%s'", cases[i].a, cases[i].b);
    }
}

RUN_TESTS(CASE(search_agrees_with_a_walk_through_every_minute),
          CASE(rare_dates_are_found_across_leap_years),
          CASE(start_up_to_five_seconds_early_counts_unless_the_present_minute_is_due),
          CASE(fixed_time_is_due_once_when_the_clocks_change_and_a_star_follows_real_time),
          CASE(search_leaves_the_zone_and_the_environment_alone),
          CASE(schedules_are_compared_by_their_due_minutes))
