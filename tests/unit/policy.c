/* What the keeper does next, case by case. */
#include "run/policy.h"

#include "support.h"

static struct situation running(void)
{
    return (struct situation){.now = 1000,
                              .deadline = 30000,
                              .runtime_ends = FOREVER,
                              .kill_after = 5000,
                              .grace = 2000,
                              .command_runs = true,
                              .has_descendants = true};
}

#define assert_decides(plan, situation, expected_action, expected_until)                           \
    do {                                                                                           \
        const struct decision decision = policy_decide(plan, situation);                           \
        assert_int_equal(decision.action, expected_action);                                        \
        assert_int_equal(decision.until, expected_until);                                          \
    } while (0)

#define assert_signals(plan, situation, expected_action, expected_reach)                           \
    do {                                                                                           \
        const struct decision decision = policy_decide(plan, situation);                           \
        assert_int_equal(decision.action, expected_action);                                        \
        assert_int_equal(decision.reach, expected_reach);                                          \
    } while (0)

static enum action action_for(struct plan *plan, const struct situation *situation)
{
    return policy_decide(plan, situation).action;
}

TEST(healthy_job_is_left_alone_until_something_is_due)
{
    struct plan plan = {0};
    struct situation situation = running();
    assert_decides(&plan, &situation, ACTION_WAIT, 28000);
    situation.runtime_ends = 9000;
    assert_decides(&plan, &situation, ACTION_WAIT, 9000);
    assert_int_equal(plan.reason, STOP_NONE);
}

TEST(command_that_ends_by_itself_may_leave_a_daemon)
{
    struct plan plan = {0};
    struct situation situation = running();
    situation.command_runs = false;
    assert_int_equal(action_for(&plan, &situation), ACTION_RELEASE);
    assert_int_equal(plan.reason, STOP_NONE);
}

static struct situation waiting_for_the_rest(void)
{
    struct situation situation = running();
    situation.waits_for_all = true;
    situation.command_runs = false;
    return situation;
}

TEST(wait_all_keeps_the_lock_until_the_last_descendant_ends)
{
    struct plan plan = {0};
    struct situation situation = waiting_for_the_rest();
    assert_decides(&plan, &situation, ACTION_WAIT, 28000);
    situation.has_descendants = false;
    assert_int_equal(action_for(&plan, &situation), ACTION_RELEASE);
    assert_int_equal(plan.reason, STOP_NONE);
}

TEST(what_is_waited_for_is_stopped_for_every_reason)
{
    struct situation cases[STOP_REVOKED + 1];
    for (size_t reason = 0; reason <= STOP_REVOKED; reason++)
        cases[reason] = waiting_for_the_rest();
    cases[STOP_REQUESTED].was_interrupted = true;
    cases[STOP_SIGNAL].command_was_killed = true;
    cases[STOP_ORPHANED].is_orphaned = true;
    cases[STOP_TIMEOUT].runtime_ends = 1000;
    cases[STOP_LOST].now = 28000;
    cases[STOP_REVOKED].is_revoked = true;
    for (size_t reason = STOP_REQUESTED; reason <= STOP_REVOKED; reason++) {
        struct plan plan = {0};
        assert_int_equal(action_for(&plan, &cases[reason]), ACTION_TERMINATE);
        assert_int_equal(plan.reason, reason);
    }
}

TEST(command_that_was_killed_takes_its_tree_along)
{
    struct plan plan = {0};
    struct situation situation = running();
    situation.command_runs = false;
    situation.command_was_killed = true;
    assert_int_equal(action_for(&plan, &situation), ACTION_TERMINATE);
    assert_decides(&plan, &situation, ACTION_WAIT, 6000);
    situation.has_descendants = false;
    assert_int_equal(action_for(&plan, &situation), ACTION_RELEASE);
}

TEST(lapsing_lease_brings_term_and_then_kill_at_the_deadline)
{
    struct plan plan = {0};
    struct situation situation = running();
    situation.now = 27999;
    assert_decides(&plan, &situation, ACTION_WAIT, 28000);
    situation.now = 28500;
    assert_int_equal(action_for(&plan, &situation), ACTION_TERMINATE);
    assert_decides(&plan, &situation, ACTION_WAIT, 30000);
    situation.now = 30000;
    assert_int_equal(action_for(&plan, &situation), ACTION_KILL);
    assert_int_equal(plan.reason, STOP_LOST);
}

TEST(starved_keeper_gives_the_lease_up_early_with_the_whole_grace)
{
    struct plan plan = {0};
    struct situation situation = running();
    situation.term_lead = 10000;
    assert_decides(&plan, &situation, ACTION_WAIT, 18000);
    situation.now = 18000;
    assert_int_equal(action_for(&plan, &situation), ACTION_TERMINATE);
    assert_int_equal(plan.reason, STOP_LOST);
    assert_decides(&plan, &situation, ACTION_WAIT, 20000);
    situation.now = 20000;
    assert_int_equal(action_for(&plan, &situation), ACTION_KILL);
}

TEST(starved_keeper_takes_nothing_from_a_job_that_has_ended)
{
    struct plan plan = {0};
    struct situation situation = running();
    situation.term_lead = 10000;
    situation.now = 19000;
    situation.command_runs = situation.has_descendants = false;
    assert_int_equal(action_for(&plan, &situation), ACTION_RELEASE);
    assert_int_equal(plan.reason, STOP_NONE);
}

TEST(slow_machine_starts_the_killing_early)
{
    struct plan plan = {0};
    struct situation situation = running();
    situation.now = 28000;
    assert_int_equal(action_for(&plan, &situation), ACTION_TERMINATE);
    situation.now = 28700;
    situation.kill_lead = 700;
    assert_decides(&plan, &situation, ACTION_WAIT, 29300);
    situation.now = 29300;
    assert_int_equal(action_for(&plan, &situation), ACTION_KILL);
}

TEST(slow_machine_keeps_its_kill_after_while_the_lease_is_sound)
{
    struct plan plan = {0};
    struct situation situation = running();
    situation.is_revoked = true;
    situation.kill_lead = MINUTE;
    assert_int_equal(action_for(&plan, &situation), ACTION_TERMINATE);
    assert_decides(&plan, &situation, ACTION_WAIT, 6000);
}

TEST(keeper_that_wakes_past_the_deadline_kills_at_once)
{
    struct situation situation = running();
    situation.now = 31000;
    assert_int_equal(action_for(&(struct plan){0}, &situation), ACTION_KILL);
}

TEST(end_that_is_seen_past_the_deadline_is_no_success)
{
    struct plan in_time = {0};
    struct plan too_late = {0};
    struct situation situation = running();
    situation.command_runs = situation.has_descendants = false;
    situation.now = 29999;
    assert_int_equal(action_for(&in_time, &situation), ACTION_RELEASE);
    assert_int_equal(in_time.reason, STOP_NONE);
    situation.now = 30000;
    assert_int_equal(action_for(&too_late, &situation), ACTION_RELEASE);
    assert_int_equal(too_late.reason, STOP_LOST);
}

TEST(relayed_term_is_not_sent_twice)
{
    struct plan plan = {0};
    struct situation situation = running();
    situation.was_terminated = situation.counts_down = true;
    assert_decides(&plan, &situation, ACTION_WAIT, 6000);
    situation.now = 2000;
    situation.command_runs = false;
    assert_signals(&plan, &situation, ACTION_TERMINATE, REACH_UNTOLD);
    assert_decides(&plan, &situation, ACTION_WAIT, 6000);
}

TEST(relayed_term_starts_no_countdown)
{
    struct plan plan = {0};
    struct situation situation = running();
    situation.was_terminated = true;
    assert_decides(&plan, &situation, ACTION_WAIT, 28000);
    situation.now = 20000;
    assert_decides(&plan, &situation, ACTION_WAIT, 28000);
    situation.command_runs = false;
    situation.command_was_killed = true;
    assert_signals(&plan, &situation, ACTION_TERMINATE, REACH_UNTOLD);
    situation.now = 27000;
    assert_decides(&plan, &situation, ACTION_WAIT, 28000);
}

TEST(our_own_stops_end_the_wait_after_a_relayed_term)
{
    for (size_t reason = STOP_ORPHANED; reason <= STOP_REVOKED; reason++) {
        struct plan plan = {0};
        struct situation situation = running();
        situation.was_terminated = true;
        situation.command_runs = false;
        situation.runtime_ends = reason == STOP_TIMEOUT ? 9000 : FOREVER;
        assert_signals(&plan, &situation, ACTION_TERMINATE, REACH_UNTOLD);
        assert_decides(&plan, &situation, ACTION_WAIT, reason == STOP_TIMEOUT ? 9000 : 28000);
        situation.now = 9000;
        situation.is_orphaned = reason == STOP_ORPHANED;
        situation.is_lost = reason == STOP_LOST;
        situation.is_revoked = reason == STOP_REVOKED;
        assert_signals(&plan, &situation, ACTION_TERMINATE, REACH_ALL);
        assert_int_equal(plan.reason, reason);
        situation.now = reason == STOP_LOST ? 11000 : 14000;
        assert_signals(&plan, &situation, ACTION_KILL, REACH_ALL);
    }
}

TEST(handled_interrupt_leaves_a_daemon_alone)
{
    struct plan plan = {0};
    struct situation situation = running();
    situation.was_interrupted = true;
    situation.command_runs = false;
    assert_int_equal(action_for(&plan, &situation), ACTION_RELEASE);
}

TEST(what_a_failure_leaves_gets_two_seconds_then_term_then_kill)
{
    struct plan plan = {0};
    struct situation situation = running();
    situation.command_runs = false;
    situation.has_attached = true;
    assert_int_equal(action_for(&plan, &situation), ACTION_WAIT);
    situation.now = 2999;
    assert_decides(&plan, &situation, ACTION_WAIT, 3000);
    situation.now = 3000;
    assert_signals(&plan, &situation, ACTION_TERMINATE, REACH_ATTACHED);
    situation.now = 7999;
    assert_decides(&plan, &situation, ACTION_WAIT, 8000);
    situation.now = 8000;
    assert_signals(&plan, &situation, ACTION_KILL, REACH_ATTACHED);
    situation.has_attached = false;
    assert_int_equal(action_for(&plan, &situation), ACTION_RELEASE);
}

TEST(lapsing_lease_does_not_wait_for_what_a_failure_leaves)
{
    struct plan plan = {0};
    struct situation situation = running();
    situation.command_runs = false;
    situation.has_attached = true;
    situation.now = 27500;
    assert_int_equal(action_for(&plan, &situation), ACTION_WAIT);
    situation.now = 28000;
    assert_int_equal(action_for(&plan, &situation), ACTION_TERMINATE);
    assert_decides(&plan, &situation, ACTION_WAIT, 30000);
    assert_int_equal(plan.reason, STOP_LOST);
}

TEST(loss_outranks_a_timeout_and_shortens_its_grace)
{
    struct plan plan = {0};
    struct situation situation = running();
    situation.runtime_ends = 1000;
    assert_int_equal(action_for(&plan, &situation), ACTION_TERMINATE);
    assert_int_equal(plan.reason, STOP_TIMEOUT);
    situation.is_lost = true;
    assert_decides(&plan, &situation, ACTION_WAIT, 3000);
    assert_int_equal(plan.reason, STOP_LOST);
}

TEST(lock_that_another_has_taken_leaves_a_quarter_of_a_second)
{
    struct plan plan = {0};
    struct situation situation = running();
    situation.is_taken = true;
    assert_int_equal(action_for(&plan, &situation), ACTION_TERMINATE);
    assert_int_equal(plan.reason, STOP_LOST);
    situation.now = 1249;
    assert_decides(&plan, &situation, ACTION_WAIT, 1250);
    situation.now = 1250;
    assert_int_equal(action_for(&plan, &situation), ACTION_KILL);
}

TEST(taken_lock_shortens_any_grace_and_lengthens_none)
{
    struct plan plan = {0};
    struct situation situation = running();
    situation.is_revoked = true;
    assert_int_equal(action_for(&plan, &situation), ACTION_TERMINATE);
    situation.now = 2000;
    situation.is_taken = true;
    assert_decides(&plan, &situation, ACTION_WAIT, 2250);
    situation.grace = 100;
    assert_decides(&plan, &situation, ACTION_WAIT, 2100);
}

TEST(revoked_job_gets_all_of_kill_after)
{
    struct plan plan = {0};
    struct situation situation = running();
    situation.is_revoked = true;
    assert_int_equal(action_for(&plan, &situation), ACTION_TERMINATE);
    assert_decides(&plan, &situation, ACTION_WAIT, 6000);
    assert_int_equal(plan.reason, STOP_REVOKED);
}

TEST(finished_command_keeps_its_result_whatever_comes_after)
{
    struct plan plan = {0};
    struct situation situation = running();
    situation.command_runs = false;
    situation.is_revoked = situation.is_orphaned = true;
    situation.runtime_ends = situation.now;
    assert_int_equal(action_for(&plan, &situation), ACTION_RELEASE);
    assert_int_equal(plan.reason, STOP_NONE);
}

TEST(death_of_the_front_stops_the_job)
{
    struct plan plan = {0};
    struct situation situation = running();
    situation.is_orphaned = true;
    assert_int_equal(action_for(&plan, &situation), ACTION_TERMINATE);
    assert_int_equal(plan.reason, STOP_ORPHANED);
}

TEST(unkillable_process_keeps_the_lock_without_a_busy_loop)
{
    struct plan plan = {0};
    struct situation situation = running();
    situation.now = situation.deadline;
    size_t kills = 0;
    for (; situation.now < situation.deadline + MINUTE && kills < 100; kills++) {
        const struct decision decision = policy_decide(&plan, &situation);
        assert_int_equal(decision.action, ACTION_KILL);
        situation.now = decision.until;
    }
    assert_in_range(kills, 60, 99);
}

RUN_TESTS(CASE(healthy_job_is_left_alone_until_something_is_due),
          CASE(command_that_ends_by_itself_may_leave_a_daemon),
          CASE(wait_all_keeps_the_lock_until_the_last_descendant_ends),
          CASE(what_is_waited_for_is_stopped_for_every_reason),
          CASE(command_that_was_killed_takes_its_tree_along),
          CASE(lapsing_lease_brings_term_and_then_kill_at_the_deadline),
          CASE(starved_keeper_gives_the_lease_up_early_with_the_whole_grace),
          CASE(starved_keeper_takes_nothing_from_a_job_that_has_ended),
          CASE(slow_machine_starts_the_killing_early),
          CASE(slow_machine_keeps_its_kill_after_while_the_lease_is_sound),
          CASE(keeper_that_wakes_past_the_deadline_kills_at_once),
          CASE(end_that_is_seen_past_the_deadline_is_no_success),
          CASE(relayed_term_is_not_sent_twice), CASE(relayed_term_starts_no_countdown),
          CASE(our_own_stops_end_the_wait_after_a_relayed_term),
          CASE(handled_interrupt_leaves_a_daemon_alone),
          CASE(what_a_failure_leaves_gets_two_seconds_then_term_then_kill),
          CASE(lapsing_lease_does_not_wait_for_what_a_failure_leaves),
          CASE(loss_outranks_a_timeout_and_shortens_its_grace),
          CASE(lock_that_another_has_taken_leaves_a_quarter_of_a_second),
          CASE(taken_lock_shortens_any_grace_and_lengthens_none),
          CASE(revoked_job_gets_all_of_kill_after),
          CASE(finished_command_keeps_its_result_whatever_comes_after),
          CASE(death_of_the_front_stops_the_job),
          CASE(unkillable_process_keeps_the_lock_without_a_busy_loop))
