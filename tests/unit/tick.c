/* Which tick it is, across time zones and summer time. */
#include "schedule/tick.h"

#include "schedule/zone.h"
#include "support.h"

#include <time.h>

enum {
    ROUNDS = 40
};

/* Spelt as rules, so that neither tzdata nor a parliament can change them. */
#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"
static const char *const zones[] = {
    "UTC0",
    BERLIN,
    "EST5EDT,M3.2.0,M11.1.0",
    "<+0545>-5:45",
    "<+14>-14",
    "<-12>12",
    "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0", /* Lord Howe moves by half an hour */
    "<-04>4<-03>,M9.1.6/24,M4.1.6/24",      /* Santiago moves at midnight */
};

static void move_to(const char *zone)
{
    setenv("TZ", zone, 1);
    tzset();
}

/* Days past the end of a month run on into the next. */
static millis local_time(int year, int month, int day, int minute_of_day)
{
    struct tm time = {.tm_year = year - 1900,
                      .tm_mon = month - 1,
                      .tm_mday = day,
                      .tm_hour = minute_of_day / 60,
                      .tm_min = minute_of_day % 60,
                      .tm_isdst = -1};
    return mktime(&time) * SECOND;
}

static struct tm wall_clock(millis time)
{
    struct tm local;
    localtime_r(&(time_t){time / SECOND}, &local);
    return local;
}

static int any_year(void)
{
    return (int)any_between(2020, 2036);
}

TEST(period_divides_a_day_or_is_whole_days)
{
    const millis valid[] = {1, 250, SECOND, 5 * MINUTE, 90 * MINUTE, 8 * HOUR, DAY, 3 * DAY, WEEK};
    const millis invalid[] = {-DAY, 0, 7 * SECOND, 7 * MINUTE, 5 * HOUR, 36 * HOUR};
    for (size_t i = 0; i < COUNT(valid); i++)
        EXPECT(tick_period_is_valid(valid[i]), "%" PRId64, valid[i]);
    for (size_t i = 0; i < COUNT(invalid); i++)
        EXPECT(!tick_period_is_valid(invalid[i]), "%" PRId64, invalid[i]);
}

/* Nodes that run different versions must agree on these. */
TEST(numbers_are_a_stored_format)
{
    const millis monday = 1704067200 * SECOND; /* 2024-01-01T00:00:00Z */
    assert_int_equal(tick_number(MINUTE, monday - 1, 0), 28401119);
    assert_int_equal(tick_number(MINUTE, monday, 0), 28401120);
    assert_int_equal(tick_number(HOUR, monday, 5 * HOUR), 473352);
    assert_int_equal(tick_number(DAY, monday, 0), 19723);
    assert_int_equal(tick_number(DAY, monday, -5 * HOUR), 19722);
    assert_int_equal(tick_number(WEEK, monday - 1, 0), 2817);
    assert_int_equal(tick_number(WEEK, monday, 0), 2818);
    assert_int_equal(tick_number(2 * WEEK, monday, 0), 1409);
}

TEST(repeated_hour_is_a_new_hourly_tick_but_the_same_day)
{
    move_to(BERLIN);
    const millis first = 1729989000 * SECOND; /* 2024-10-27, 02:30 in summer time */
    assert_int_equal(wall_clock(first).tm_hour, wall_clock(first + HOUR).tm_hour);
    assert_int_equal(tick_at(HOUR, first + HOUR), tick_at(HOUR, first) + 1);
    assert_int_equal(tick_at(2 * HOUR, first + HOUR), tick_at(2 * HOUR, first));
    assert_int_equal(tick_at(DAY, first + HOUR), tick_at(DAY, first));
}

TEST(ticks_up_to_an_hour_are_the_same_in_every_zone)
{
    static const millis periods[] = {100, SECOND, MINUTE, 20 * MINUTE, HOUR};
    for (size_t round = 0; round < 25 * ROUNDS; round++) {
        const char *zone = ANY_OF(zones);
        const millis period = ANY_OF(periods);
        const millis time = any_between(50 * 365 * DAY, 66 * 365 * DAY);
        move_to(zone);
        EXPECT(tick_at(period, time) == time / period, "%s at %" PRId64, zone, time);
    }
}

TEST(daily_job_gets_the_next_tick_every_day)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        const char *zone = ANY_OF(zones);
        const int year = any_year();
        /* The hours around midnight are those that a change of offset could push over. */
        const int minute = (int)(one_in(2) ? any_between(0, 180) : any_between(22 * 60, 1439));
        move_to(zone);
        const int64_t first = tick_at(DAY, local_time(year, 1, 1, minute));
        for (int day = 1; day <= 365; day++) {
            const millis time = local_time(year, 1, day, minute);
            const bool was_skipped_by_the_clock = wall_clock(time).tm_hour != minute / 60;
            EXPECT(was_skipped_by_the_clock || tick_at(DAY, time) == first + day - 1,
                   "%s, day %d of %d, minute %d", zone, day, year, minute);
        }
    }
}

TEST(week_turns_at_local_midnight_on_monday)
{
    for (size_t i = 0; i < COUNT(zones); i++) {
        move_to(zones[i]);
        const int year = any_year();
        for (int day = 1; day <= 365; day++) {
            const millis time = local_time(year, 1, day, 0);
            const int64_t step = tick_at(WEEK, time) - tick_at(WEEK, time - 1);
            EXPECT(step == (wall_clock(time).tm_wday == 1), "%s, day %d of %d", zones[i], day,
                   year);
        }
    }
}

/* One node is an hour ahead and starts as the tick begins; another is an hour behind and starts as
 * it ends. */
TEST(tick_is_remembered_for_the_earliest_and_the_latest_node)
{
    static const millis periods[] = {HOUR, 90 * MINUTE, 2 * HOUR, 8 * HOUR, DAY, WEEK};
    const millis step = 15 * MINUTE;
    for (size_t round = 0; round < ROUNDS; round++) {
        const char *zone = zones[round % COUNT(zones)];
        const millis period = ANY_OF(periods);
        move_to(zone);
        const millis new_year = local_time(any_year(), 1, 1, 0);
        for (millis time = new_year; time < new_year + 365 * DAY; time += step) {
            const millis too_late = time + tick_memory(period) - 2 * HOUR;
            EXPECT(tick_at(period, too_late) > tick_at(period, time),
                   "%s, period %" PRId64 " at %" PRId64, zone, period, time);
        }
    }
}

TEST(tick_is_remembered_from_the_first_time_zone_to_the_last)
{
    static const millis periods[] = {2 * HOUR, DAY, WEEK};
    for (size_t round = 0; round < 25 * ROUNDS; round++) {
        const millis period = ANY_OF(periods);
        const millis time = any_between(50 * 365 * DAY, 66 * 365 * DAY);
        const millis too_late = time + tick_memory(period) - 2 * HOUR;
        EXPECT(tick_number(period, too_late, -12 * HOUR) > tick_number(period, time, 14 * HOUR),
               "period %" PRId64 " at %" PRId64, period, time);
    }
}

TEST(utc_and_rules_are_known_without_tzdata)
{
    static const char *const known[] = {"",    "UTC",  ":UTC",  "utc",     "Etc/UTC",
                                        "GMT", "Zulu", "JST-9", "EST5EDT", ":/etc/localtime"};
    static const char *const unknown[] = {"Europe/Stockholm", "CET",        "Etc/GMT+2",
                                          "+02:00",           "UTC+99",     "UTC+2 ",
                                          "CET-1CEST,M3.5.0", "/etc/passwd"};
    setenv("TZDIR", "/nonexistent", 1);
    for (size_t i = 0; i < COUNT(known) + COUNT(zones); i++) {
        move_to(i < COUNT(known) ? known[i] : zones[i - COUNT(known)]);
        EXPECT(zone_own_is_known(), "%s", getenv("TZ"));
    }
    for (size_t i = 0; i < COUNT(unknown); i++) {
        move_to(unknown[i]);
        EXPECT(!zone_own_is_known(), "%s", unknown[i]);
        assert_string_equal(zone_own_rule(), "UTC0");
    }
    move_to(BERLIN);
    struct tick tick;
    assert_null(tick_of_schedule("CRON_TZ=Etc/UTC 0 3 * * *", 20000 * DAY + 4 * HOUR, &tick));
    assert_int_equal(tick.begins_at, 20000 * DAY + 3 * HOUR);
    unsetenv("TZDIR");
    move_to("Europe/Stockholm");
    assert_true(zone_own_is_known());
}

TEST(only_some_ticks_depend_on_the_zone)
{
    static const struct {
        const char *schedule;
        bool depends;
    } cases[] = {
        {"0 3 * * *", true},
        {"@hourly", true},
        {"*/10 * * * *", true},
        {"* * * * 1", true},
        {"* 3 * * *", true},
        {"* * * * *", false},
        {"*/5 * * * *", false},
        {"7,22,37,52 * * * *", false},
        {"CRON_TZ=UTC 0 3 * * *", false},
    };
    move_to(BERLIN);
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct tick tick;
        assert_null(tick_of_schedule(cases[i].schedule, 20000 * DAY, &tick));
        EXPECT(tick_depends_on_own_zone(&tick) == cases[i].depends, "%s", cases[i].schedule);
    }
    assert_false(tick_depends_on_own_zone(&(struct tick){0}));
    assert_false(tick_depends_on_own_zone(&(struct tick){.period = HOUR}));
    assert_true(tick_depends_on_own_zone(&(struct tick){.period = 2 * HOUR}));
}

RUN_TESTS(CASE(utc_and_rules_are_known_without_tzdata), CASE(only_some_ticks_depend_on_the_zone),
          CASE(tick_is_remembered_from_the_first_time_zone_to_the_last),
          CASE(period_divides_a_day_or_is_whole_days), CASE(numbers_are_a_stored_format),
          CASE(repeated_hour_is_a_new_hourly_tick_but_the_same_day),
          CASE(ticks_up_to_an_hour_are_the_same_in_every_zone),
          CASE(daily_job_gets_the_next_tick_every_day),
          CASE(week_turns_at_local_midnight_on_monday),
          CASE(tick_is_remembered_for_the_earliest_and_the_latest_node))
