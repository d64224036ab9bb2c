/* How much earlier a keeper that was kept waiting gives up a lease that is not renewed. */
#include "run/starvation.h"

#include "support.h"

enum {
    TTL = 30000,
    GRACE = 5000,
    DEADLINE = 28700,
    LAPSE = DEADLINE - GRACE,
};

/* Takes a step, and returns the lead. */
static millis step(struct starvation *starvation, millis now, millis deadline, millis ttl)
{
    const struct situation situation = {.now = now, .deadline = deadline, .grace = GRACE};
    starvation_observe(starvation, &situation, ttl);
    assert_true(starvation->sample_at > now);
    return starvation->term_lead;
}

/* After a renewal at 0, each step is `delay` late. */
static millis lead_in_outage(millis delay)
{
    struct starvation starvation = {0};
    for (millis now = 0; now < LAPSE; now = starvation.sample_at + delay)
        step(&starvation, now, DEADLINE, TTL);
    return starvation.term_lead;
}

TEST(busy_machine_keeps_the_whole_outage_and_a_throttled_one_does_not)
{
    assert_int_equal(lead_in_outage(0), 0);
    assert_int_equal(lead_in_outage(20), 0);
    assert_int_equal(lead_in_outage(50), TTL / 3);
    assert_int_equal(lead_in_outage(4000), TTL / 3);
}

TEST(sound_lease_needs_no_step_of_its_own)
{
    struct starvation starvation = {0};
    for (millis now = 0; now < MINUTE; now += SECOND) {
        assert_int_equal(step(&starvation, now, now + DEADLINE, TTL), 0);
        assert_true(starvation.sample_at > now + SECOND);
    }
}

TEST(renewal_calls_the_early_stop_off)
{
    struct starvation starvation = {0};
    step(&starvation, 0, DEADLINE, TTL);
    assert_int_equal(step(&starvation, 2500, DEADLINE, TTL), TTL / 3);
    assert_int_equal(step(&starvation, 2600, DEADLINE, TTL), TTL / 3);
    assert_int_equal(step(&starvation, 2700, DEADLINE + 2500, TTL), 0);
}

TEST(lead_follows_the_waits_where_the_ttl_is_long)
{
    struct starvation starvation = {0};
    step(&starvation, 0, HOUR, HOUR);
    assert_int_equal(step(&starvation, starvation.sample_at + 2000, HOUR, HOUR), 40000);
    assert_int_equal(step(&starvation, starvation.sample_at + 1000, HOUR, HOUR), 60000);
}

TEST(redis_gets_a_quarter_of_the_ttl_after_the_wait_and_no_more_after_another)
{
    struct starvation starvation = {0};
    step(&starvation, 0, DEADLINE, TTL);
    assert_int_equal(LAPSE - step(&starvation, 12000, DEADLINE, TTL), 12000 + TTL / 4);
    assert_int_equal(LAPSE - step(&starvation, 18000, DEADLINE, TTL), 12000 + TTL / 4);
}

TEST(wait_never_puts_the_stop_off)
{
    struct starvation starvation = {0};
    step(&starvation, 0, DEADLINE, TTL);
    assert_int_equal(step(&starvation, LAPSE, DEADLINE, TTL), 0);
}

RUN_TESTS(CASE(busy_machine_keeps_the_whole_outage_and_a_throttled_one_does_not),
          CASE(sound_lease_needs_no_step_of_its_own), CASE(renewal_calls_the_early_stop_off),
          CASE(lead_follows_the_waits_where_the_ttl_is_long),
          CASE(redis_gets_a_quarter_of_the_ttl_after_the_wait_and_no_more_after_another),
          CASE(wait_never_puts_the_stop_off))
