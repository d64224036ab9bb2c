/* A job's health, from what one server says of it. */
#include "inspect/health.h"

#include "schedule/zone.h"
#include "support.h"

/* 2030-03-01T03:00:00Z, when the job last ran. */
#define FIRST_NIGHT (INT64_C(1898564400) * SECOND)
#define NIGHT(number) (FIRST_NIGHT + ((number)-1) * DAY)

static char program[] = "backup";
static struct record records[2];
static struct holder holder;

static struct record run_at(millis started, enum outcome outcome, millis now)
{
    struct record record = {.origin.program = program, .run = run_unknown(), .age = now - started};
    record.run.started = started;
    record.run.outcome = outcome;
    return record;
}

/* It succeeded in the first night. The view owns nothing. */
static struct view nightly(millis now)
{
    static char expression[] = "0 3 * * *";
    static char zone[] = "UTC0";
    records[0] = run_at(NIGHT(1), OUTCOME_SUCCEEDED, now);
    records[0].run.tick = NIGHT(1) / MINUTE;
    return (struct view){
        .has_ticks = true,
        .landmarks = {records, 1},
        .schedule = {expression, zone, NIGHT(1), NIGHT(1), NIGHT(2), ABSENT, ABSENT, 0, {0}}};
}

static void add_run(struct view *view, struct record record)
{
    records[1] = records[0];
    records[0] = record;
    view->landmarks.count = 2;
}

/* `ended` is FOREVER for a pause that goes on. */
static void add_pause(struct view *view, millis began, millis ended, millis now)
{
    view->pause_version = 1;
    view->pause_age = now - began;
    view->pause.run.duration = millis_min(ended, now) - began;
    view->pause.expires_in = ended == FOREVER ? ABSENT : 0;
}

static struct view_asks asks_for(int64_t tick, millis first_ago, millis given_up_ago)
{
    return (struct view_asks){.is_known = true,
                              .tick = tick,
                              .due = ABSENT,
                              .first_ago = first_ago,
                              .given_up_ago = given_up_ago,
                              .given_up_tick = tick};
}

static enum health_state state_of(const struct view *view, millis now)
{
    return health_of(view, now, USUAL_GRACE).state;
}

TEST(run_is_missed_only_after_the_grace)
{
    const millis now = NIGHT(2) + USUAL_GRACE;
    struct view view = nightly(now);
    assert_int_equal(state_of(&view, now), HEALTH_OK);
    assert_int_equal(state_of(&view, now + 1), HEALTH_MISSED);
    assert_int_equal(health_of(&view, NIGHT(9), 0).next_due, NIGHT(2));
    view.schedule = (struct view_schedule){0};
    assert_int_equal(state_of(&view, NIGHT(9)), HEALTH_OK);
    view.has_ticks = false;
    assert_int_equal(state_of(&view, NIGHT(9)), HEALTH_NONE);
}

TEST(first_state_that_applies_counts)
{
    const millis now = NIGHT(3);
    struct view view = nightly(now);
    view.is_unreadable = true;
    add_pause(&view, now - 1, FOREVER, now);
    view.asks = asks_for(7, HOUR, HOUR);
    records[0].run.outcome = OUTCOME_LOST;
    assert_int_equal(state_of(&view, now), HEALTH_UNREADABLE);
    view.is_unreadable = false;
    assert_int_equal(state_of(&view, now), HEALTH_PAUSED);
    view.pause_version = 0;
    assert_int_equal(state_of(&view, now), HEALTH_MISSED);
    view.schedule.first_due = view.schedule.next_due = NIGHT(4);
    assert_int_equal(state_of(&view, now), HEALTH_SKIPPED);
    view.asks.is_known = false;
    assert_int_equal(state_of(&view, now), HEALTH_FAILED);
    records[0].run.outcome = OUTCOME_REVOKED;
    assert_int_equal(state_of(&view, now), HEALTH_OK);
}

TEST(run_by_hand_counts_but_not_a_hold_or_a_command_that_never_started)
{
    const millis now = NIGHT(3) + HOUR;
    struct view view = nightly(now);
    add_run(&view, run_at(now - MINUTE, OUTCOME_SUCCEEDED, now));
    assert_int_equal(health_of(&view, now, 0).next_due, NIGHT(4));
    records[0].run.outcome = OUTCOME_NOT_STARTED;
    assert_int_equal(state_of(&view, now), HEALTH_MISSED);
    records[0].run.outcome = OUTCOME_SUCCEEDED;
    records[0].origin.program = NULL;
    assert_int_equal(state_of(&view, now), HEALTH_MISSED);

    holder = (struct holder){.origin.program = program, .run = run_unknown()};
    holder.run.duration = MINUTE;
    holder.run.started = now - MINUTE;
    view.holders = (struct holders){&holder, 1};
    assert_int_equal(state_of(&view, now), HEALTH_OK);
}

TEST(node_with_only_cron_accounts_for_the_due_time_even_if_its_clock_is_ahead)
{
    const millis now = NIGHT(2) + HOUR;
    struct view view = nightly(now);
    add_run(&view, run_at(NIGHT(2) - 10 * SECOND, OUTCOME_SUCCEEDED, now));
    records[0].run.tick = NIGHT(2) / MINUTE;
    assert_int_equal(state_of(&view, now), HEALTH_OK);

    view = nightly(now);
    view.asks = asks_for(NIGHT(2) / MINUTE, HOUR, HOUR);
    assert_int_equal(state_of(&view, now), HEALTH_SKIPPED);
}

TEST(pause_excuses_only_the_nights_within_it)
{
    const millis now = NIGHT(4) + HOUR;
    struct view view = nightly(now);
    add_pause(&view, NIGHT(2) - HOUR, NIGHT(4) + MINUTE, now);
    assert_int_equal(health_of(&view, now, 0).next_due, NIGHT(5));
    add_pause(&view, NIGHT(2) - HOUR, NIGHT(4) - MINUTE, now);
    assert_int_equal(health_of(&view, now, 0).next_due, NIGHT(4));
    add_pause(&view, NIGHT(2) + HOUR, NIGHT(4) + MINUTE, now);
    assert_int_equal(health_of(&view, now, 0).next_due, NIGHT(2));
    add_pause(&view, NIGHT(2) - HOUR, now, now);
    view.pause.expires_in = 2 * DAY;
    assert_int_equal(health_of(&view, now, 0).next_due, NIGHT(7));
}

TEST(ask_is_stale_once_a_run_has_started_since_or_has_its_tick)
{
    const millis now = NIGHT(1) + HOUR;
    struct view view = nightly(now);
    view.asks = asks_for(7, USUAL_GRACE, ABSENT);
    assert_int_equal(state_of(&view, now), HEALTH_OK);
    view.asks.first_ago++;
    assert_int_equal(state_of(&view, now), HEALTH_SKIPPED);
    view.asks.first_ago = view.asks.given_up_ago = HOUR + 1;
    assert_int_equal(state_of(&view, now), HEALTH_OK);
    view.asks = asks_for(records[0].run.tick, MINUTE, MINUTE);
    assert_int_equal(state_of(&view, now), HEALTH_OK);
}

TEST(schedule_that_cannot_be_read_here_still_has_its_stored_due_time)
{
    static char expression[] = "CRON_TZ=Nowhere/Land 0 3 * * *";
    const millis now = NIGHT(2) + HOUR;
    struct view view = nightly(now);
    view.schedule.expression = expression;
    assert_int_equal(state_of(&view, now), HEALTH_MISSED);
    add_run(&view, run_at(now, OUTCOME_SUCCEEDED, now));
    assert_int_equal(state_of(&view, now), HEALTH_OK);
    assert_int_equal(health_of(&view, now, 0).next_due, ABSENT);
}

TEST(zone_travels_as_a_rule_and_never_as_a_path)
{
    static const char *const cases[][2] = {
        {"Europe/Berlin", "CET-1CEST,M3.5.0,M10.5.0/3"},
        {":/usr/share/zoneinfo/Asia/Tokyo", "JST-9"},
        {"UTC", "UTC0"},
        {"LOCAL+3:30", "LOCAL+3:30"},
        {"/no/such/file", "UTC0"},
        {"", "UTC0"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        setenv("TZ", cases[i][0], 1);
        assert_string_equal(zone_own_rule(), cases[i][1]);
    }
    assert_false(zone_is_rule("/dev/stdin") || zone_is_rule(":/x") || zone_is_rule("../../x"));
}

RUN_TESTS(CASE(run_is_missed_only_after_the_grace), CASE(first_state_that_applies_counts),
          CASE(run_by_hand_counts_but_not_a_hold_or_a_command_that_never_started),
          CASE(node_with_only_cron_accounts_for_the_due_time_even_if_its_clock_is_ahead),
          CASE(pause_excuses_only_the_nights_within_it),
          CASE(ask_is_stale_once_a_run_has_started_since_or_has_its_tick),
          CASE(schedule_that_cannot_be_read_here_still_has_its_stored_due_time),
          CASE(zone_travels_as_a_rule_and_never_as_a_path))
