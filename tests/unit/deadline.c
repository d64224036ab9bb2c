/* The arithmetic of a lease. */
#include "lock/deadline.h"

#include "base/duration.h"
#include "support.h"

enum {
    ROUNDS = 10000
};

static millis any_ttl(void)
{
    static const millis longest[] = {SECOND, 5 * SECOND, HOUR, MAX_DURATION};
    return any_between(MIN_TTL, ANY_OF(longest));
}

TEST(deadline_allows_for_drift_and_for_the_killing)
{
    assert_int_equal(deadline_for(0, MIN_TTL), 500 - 7 - 50);
    assert_int_equal(deadline_for(7000, 30 * SECOND), 37000 - 302 - 1000);
    assert_int_equal(deadline_for(0, HOUR), HOUR - 36002 - 1000);
}

TEST(grace_is_at_most_a_third_of_the_ttl)
{
    assert_int_equal(deadline_grace(30 * SECOND, 5 * SECOND), 5 * SECOND);
    assert_int_equal(deadline_grace(3 * SECOND, 5 * SECOND), SECOND);
    assert_int_equal(deadline_grace(30 * SECOND, 0), 0);
}

TEST(renewals_come_four_times_a_ttl_and_every_second)
{
    assert_int_equal(deadline_renewal_interval(600), 150);
    assert_int_equal(deadline_renewal_interval(HOUR), SECOND);
}

TEST(endless_lease_does_not_overflow)
{
    assert_true(deadline_for(MAX_DURATION, FOREVER) > 100 * MAX_DURATION);
    assert_true(deadline_to_start(MAX_DURATION, FOREVER) > 100 * MAX_DURATION);
}

TEST(deadline_precedes_the_expiry_on_a_fast_server)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        const millis ttl = any_ttl();
        const millis sent_at = any_between(0, MAX_DURATION);
        const millis earliest_expiry = sent_at + ttl * 100 / 101;
        const millis killing = millis_min(ttl / 10, SECOND);
        EXPECT(deadline_for(sent_at, ttl) + killing < earliest_expiry, "ttl %" PRId64, ttl);
    }
}

TEST(link_that_was_fast_enough_to_start_is_fast_enough_to_renew)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        const millis ttl = any_ttl();
        const millis round_trip = deadline_to_start(0, ttl);
        const millis renewed_at =
            millis_max(deadline_renewal_interval(ttl), round_trip) + round_trip;
        const millis terminated_at = deadline_for(0, ttl) - deadline_grace(ttl, FOREVER);
        EXPECT(round_trip >= ttl / 5, "ttl %" PRId64, ttl);
        EXPECT(renewed_at <= terminated_at, "ttl %" PRId64, ttl);
    }
}

RUN_TESTS(CASE(deadline_allows_for_drift_and_for_the_killing),
          CASE(grace_is_at_most_a_third_of_the_ttl),
          CASE(renewals_come_four_times_a_ttl_and_every_second),
          CASE(endless_lease_does_not_overflow),
          CASE(deadline_precedes_the_expiry_on_a_fast_server),
          CASE(link_that_was_fast_enough_to_start_is_fast_enough_to_renew))
