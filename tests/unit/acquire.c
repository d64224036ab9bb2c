/* The real steps of acquiring, with scripted servers and no sockets. */
#include "lock/quorum/answers.h"
#include "run/wait.h"
#include "wire.h"

static struct wire wire;
static struct wait wait;
static millis wake_at;

static bool step(void)
{
    struct moment now = wire_now(&wire);
    const bool is_done = wait_step(&wait, &now);
    wake_at = now.wake_at;
    return is_done;
}

static void begin(size_t servers, millis waits_for)
{
    wire_init(&wire, servers, 30 * SECOND);
    wait = (struct wait){.limits = {.wait = waits_for, .patience = waits_for, .outage = 5 * SECOND},
                         .claim.lease = &wire.lease};
    assert_false(step());
}

static void end(enum wait_state state, enum verdict verdict)
{
    assert_true(step());
    assert_int_equal(wait.state, state);
    assert_int_equal(wait.claim.answer.verdict, verdict);
    wait_free(&wait);
    wire_free(&wire);
}

static void reply(size_t server, enum operation expected, struct reply reply)
{
    assert_int_equal(wire_oldest(&wire, server)->operation, expected);
    wire_respond(&wire, server, (struct event){.reply = reply});
    step();
}

static void say(size_t server, enum operation expected, enum verdict verdict)
{
    reply(server, expected, (struct reply){.verdict = verdict, .acquire.retry_in = ABSENT});
}

static void grant(size_t server, int64_t fence)
{
    reply(server, OPERATION_ACQUIRE,
          (struct reply){.verdict = VERDICT_YES, .acquire.fence = fence});
}

static void break_connection(size_t server, enum fault_kind kind)
{
    wire_respond(&wire, server, (struct event){.fault.kind = kind});
    step();
}

static void sleep_until_woken(void)
{
    assert_true(wake_at > wire.now && wake_at < FOREVER);
    wire.now = wake_at;
    step();
}

TEST(one_server_grants_at_once_and_the_lease_runs_from_the_request)
{
    begin(1, 0);
    wire.now += 40;
    grant(0, 7);
    assert_int_equal(wire.run.fence, 7);
    assert_int_equal(wire.lease.confirmed_at, START);
    end(WAIT_GRANTED, VERDICT_YES);
}

TEST(client_commits_the_highest_fence_without_its_last_server)
{
    begin(3, 0);
    grant(0, 9);
    grant(1, 7);
    assert_int_equal(wire_oldest(&wire, 0)->caller.run.fence, 9);
    say(0, OPERATION_RENEW, VERDICT_YES);
    assert_false(step());
    say(1, OPERATION_RENEW, VERDICT_YES);
    end(WAIT_GRANTED, VERDICT_YES);
}

TEST(late_commit_counts_only_where_the_first_majority_had_its_claims)
{
    begin(3, 0);
    grant(0, 9);
    grant(1, 7);
    say(0, OPERATION_RENEW, VERDICT_YES);
    /* Server 0 may since have forgotten, and been repaired while no server showed a claim. */
    wire.now += CLAIM_LIFE;
    grant(2, 8);
    say(2, OPERATION_RENEW, VERDICT_YES);
    assert_int_equal(wire_oldest(&wire, 0)->operation, OPERATION_WITHDRAW);
    assert_false(step());
    wait_free(&wait);
    wire_free(&wire);
}

TEST(split_vote_is_undone_and_tried_again_later)
{
    begin(3, 0);
    grant(0, 7);
    say(1, OPERATION_ACQUIRE, VERDICT_CONTENDED);
    say(2, OPERATION_ACQUIRE, VERDICT_CONTENDED);
    const int64_t seq = wire_oldest(&wire, 0)->caller.seq;
    assert_false(wire_oldest(&wire, 0)->withdraw.is_final);
    for (size_t server = 0; server < 3; server++)
        say(server, OPERATION_WITHDRAW, VERDICT_YES);
    assert_int_equal(wire.backlogs[0].count, 0);
    sleep_until_woken();
    assert_true(wire_oldest(&wire, 0)->caller.seq > seq);
    grant(0, 8);
    grant(1, 8);
    say(0, OPERATION_RENEW, VERDICT_YES);
    say(1, OPERATION_RENEW, VERDICT_YES);
    end(WAIT_GRANTED, VERDICT_YES);
}

TEST(servers_that_grant_different_attempts_compare_notes_first)
{
    begin(3, 0);
    reply(0, OPERATION_ACQUIRE, (struct reply){.verdict = VERDICT_YES, .acquire.attempt = 1});
    reply(1, OPERATION_ACQUIRE, (struct reply){.verdict = VERDICT_YES, .acquire.attempt = 2});
    say(0, OPERATION_WITHDRAW, VERDICT_YES);
    assert_int_equal(wire_oldest(&wire, 0)->operation, OPERATION_SYNC);
    wait_free(&wait);
    wire_free(&wire);
}

TEST(run_that_a_pause_refuses_waits_a_moment_for_the_slowest_server)
{
    begin(3, 0);
    say(0, OPERATION_ACQUIRE, VERDICT_PAUSED);
    say(1, OPERATION_ACQUIRE, VERDICT_PAUSED);
    for (size_t server = 0; server < 2; server++)
        while (wire.backlogs[server].count)
            say(server, OPERATION_WITHDRAW, VERDICT_YES);
    assert_false(step());
    assert_int_equal(wake_at, START + UNATTENDED_LINGER);
    reply(2, OPERATION_ACQUIRE, (struct reply){.verdict = VERDICT_UNSURE, .is_unsure = true});
    assert_true(wire.client.servers[2].is_unsure);
    sleep_until_woken();
    end(WAIT_REFUSED, VERDICT_PAUSED);
}

TEST(stale_pause_on_a_straggler_does_not_decide_a_skipped_tick)
{
    struct client client = {.count = 3};
    client.servers[0].reply.verdict = VERDICT_PAUSED;
    client.servers[1].reply.verdict = VERDICT_BUSY;
    client.servers[2].reply.verdict = VERDICT_SKIPPED;
    assert_int_equal(answers_skip_verdict(&client), VERDICT_BUSY);
}

TEST(lost_request_is_repeated_as_the_same_question)
{
    begin(1, 0);
    const int64_t seq = wire_oldest(&wire, 0)->caller.seq;
    break_connection(0, FAULT_TRANSIENT);
    assert_int_equal(wire_oldest(&wire, 0)->caller.seq, seq);
    grant(0, 7);
    end(WAIT_GRANTED, VERDICT_YES);
}

TEST(denial_is_not_repeated)
{
    begin(1, MINUTE);
    break_connection(0, FAULT_DENIED);
    assert_int_equal(wait.claim.answer.failure.kind, FAULT_DENIED);
    end(WAIT_REFUSED, VERDICT_NONE);
}

TEST(grant_that_comes_too_late_for_its_lease_is_not_used)
{
    begin(1, HOUR);
    wire.now += 29 * SECOND;
    grant(0, 7);
    assert_false(step());
    sleep_until_woken();
    grant(0, 7);
    assert_int_equal(wire.lease.confirmed_at, wire.now);
    end(WAIT_GRANTED, VERDICT_YES);
}

TEST(waiter_blocks_and_bids_again_with_its_ticket)
{
    begin(1, MINUTE);
    reply(0, OPERATION_ACQUIRE,
          (struct reply){.verdict = VERDICT_BUSY, .acquire = {.ticket = 55, .retry_in = ABSENT}});
    assert_in_range(wire_oldest(&wire, 0)->sleep.timeout, 1, PLACE_LIFE - 1);
    say(0, OPERATION_SLEEP, VERDICT_YES);
    assert_int_equal(wire_oldest(&wire, 0)->acquire.ticket, 55);
    assert_false(wire_oldest(&wire, 0)->acquire.is_last);
    grant(0, 7);
    end(WAIT_GRANTED, VERDICT_YES);
}

TEST(waiter_keeps_its_place_and_is_refused_in_the_end_however_slow_the_replies)
{
    const millis delay = 1500;
    begin(1, 10 * SECOND);
    while (!wire_oldest(&wire, 0)->acquire.is_last) {
        wire.now += delay;
        say(0, OPERATION_ACQUIRE, VERDICT_BUSY);
        if (wire.now > START + 10 * SECOND)
            break;
        const millis sleep = wire_oldest(&wire, 0)->sleep.timeout;
        assert_in_range(delay + sleep, delay, PLACE_LIFE - 1);
        wire.now += sleep;
        say(0, OPERATION_SLEEP, VERDICT_YES);
    }
    wire.now += delay;
    assert_false(step());
    say(0, OPERATION_ACQUIRE, VERDICT_BUSY);
    end(WAIT_REFUSED, VERDICT_BUSY);
}

TEST(waiter_that_is_called_off_leaves_the_queue)
{
    begin(1, MINUTE);
    reply(0, OPERATION_ACQUIRE,
          (struct reply){.verdict = VERDICT_BUSY, .acquire = {.ticket = 55, .retry_in = ABSENT}});
    const struct moment now = wire_now(&wire);
    wait_call_off(&wait, false, &now);
    assert_true(wire_oldest(&wire, 0)->withdraw.is_final);
    assert_non_null(wire_oldest(&wire, 0)->withdraw.wake_key);
    say(0, OPERATION_WITHDRAW, VERDICT_YES);
    end(WAIT_REFUSED, VERDICT_BUSY);
}

TEST(silence_ends_in_a_failure_when_the_time_is_up)
{
    begin(1, 0);
    sleep_until_woken();
    assert_int_equal(wire.now, START + 5 * SECOND);
    assert_int_equal(wait.claim.answer.failure.reason, FAILURE_SERVER);
    end(WAIT_REFUSED, VERDICT_NONE);
}

RUN_TESTS(CASE(one_server_grants_at_once_and_the_lease_runs_from_the_request),
          CASE(client_commits_the_highest_fence_without_its_last_server),
          CASE(late_commit_counts_only_where_the_first_majority_had_its_claims),
          CASE(split_vote_is_undone_and_tried_again_later),
          CASE(servers_that_grant_different_attempts_compare_notes_first),
          CASE(run_that_a_pause_refuses_waits_a_moment_for_the_slowest_server),
          CASE(stale_pause_on_a_straggler_does_not_decide_a_skipped_tick),
          CASE(lost_request_is_repeated_as_the_same_question), CASE(denial_is_not_repeated),
          CASE(grant_that_comes_too_late_for_its_lease_is_not_used),
          CASE(waiter_blocks_and_bids_again_with_its_ticket),
          CASE(waiter_keeps_its_place_and_is_refused_in_the_end_however_slow_the_replies),
          CASE(waiter_that_is_called_off_leaves_the_queue),
          CASE(silence_ends_in_a_failure_when_the_time_is_up))
