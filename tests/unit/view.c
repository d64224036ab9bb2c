/* Merging what the servers of a quorum know of a lock. */
#include "inspect/view.h"

#include "lock/client.h"
#include "lock/codec.h"
#include "replies.h"
#include "support.h"

#define VACANT "holders [ ] runs [ ]"
#define HELD_BY(fence) "holders [ [ kind run slot 1 fence " #fence " ] ]"
#define RAN(fence, outcome) "holders [ ] runs [ [ fence " #fence " outcome " #outcome " ] ]"
#define VIEW(majority, ...) view_of(majority, (const char *[]){__VA_ARGS__, NULL})

/* The servers are the fewest that have this majority. Those without a notation have not answered.
 */
static struct view view_of(size_t majority, const char *const *notations)
{
    struct client client;
    struct reports reports = {0};
    client_init(&client, (struct transport){0}, 2 * majority - 1);
    for (size_t i = 0; notations[i]; i++) {
        redisReply *raw = reply_of(notations[i]);
        struct reply *reply = &client.servers[i].reply;
        *reply = codec_decode(OPERATION_INSPECT, raw);
        reply->inspect.sure_for = reply->is_unsure ? NULL : xstrdup("its lifetime");
        reports.of[i] = &reply->inspect;
        freeReplyObject(raw);
    }
    struct view view = {0};
    view_fill(&view, client.rules->reconcile(&client, &reports));
    client_free(&client);
    return view;
}

static void assert_fences(const struct records *records, const char *expected)
{
    char fences[64] = "";
    for (size_t i = 0; i < records->count; i++)
        format_into(fences + strlen(fences), sizeof fences - strlen(fences), "%s%" PRId64,
                    i ? " " : "", records->all[i].run.fence);
    assert_string_equal(fences, expected);
}

static void assert_holders(struct view view, const char *fences)
{
    struct records records = {0};
    for (size_t i = 0; i < view.holders.count; i++)
        records_add(&records, (struct record){.run = view.holders.all[i].run});
    assert_fences(&records, fences);
    free(records.all);
    view_free(&view);
}

static void assert_only_run(struct view view, enum outcome outcome)
{
    assert_int_equal(view.runs.count, 1);
    assert_int_equal(view_last_run(&view)->run.outcome, outcome);
    view_free(&view);
}

TEST(reply_of_another_shape_is_refused)
{
    redisReply *reply = reply_of("verdict sideways");
    assert_int_equal(codec_decode(OPERATION_INSPECT, reply).verdict, VERDICT_NONE);
    assert_int_equal(codec_decode(OPERATION_INSPECT, NULL).verdict, VERDICT_NONE);
    freeReplyObject(reply);
}

TEST(unused_lock_has_nothing_to_show)
{
    struct view view = VIEW(1, VACANT);
    assert_false(view.is_known);
    assert_null(view_last_run(&view));
    assert_null(view_last_success(&view));
    assert_holders(view, "");
}

TEST(holder_counts_unless_a_majority_is_vacant)
{
    assert_holders(VIEW(2, HELD_BY(7), HELD_BY(7), VACANT), "7");
    assert_holders(VIEW(2, HELD_BY(7), VACANT), "7");
    assert_holders(VIEW(2, HELD_BY(7), VACANT, VACANT), "");
}

TEST(one_witness_outweighs_unsure_servers)
{
    assert_holders(VIEW(2, HELD_BY(7), VACANT, VACANT " is_unsure 1"), "7");
}

TEST(mark_or_record_of_its_end_outweighs_a_witness)
{
    assert_holders(VIEW(2, HELD_BY(7), VACANT " over 8"), "");
    assert_holders(VIEW(2, HELD_BY(7), RAN(7, revoked)), "");
    assert_holders(VIEW(2, HELD_BY(7), VACANT " over 7"), "7");
}

TEST(leftover_on_a_minority_yields_to_the_holder)
{
    assert_holders(VIEW(2, HELD_BY(9), HELD_BY(7), HELD_BY(7)), "7");
    assert_holders(VIEW(2, HELD_BY(7), HELD_BY(9)), "9");
}

TEST(holders_come_in_the_order_of_their_slots)
{
    assert_holders(VIEW(1, "holders [ [ slot 3 fence 5 ] [ slot 1 fence 6 ] [ slot 2 fence 4 ] ]"),
                   "6 4 5");
}

TEST(histories_with_gaps_merge_newest_first)
{
    struct view view = VIEW(
        2,
        "holders [ ] runs [ [ fence 3 ] [ fence 1 ] ] successes [ [ fence 1 outcome succeeded ] ]",
        "holders [ ] runs [ [ fence 4 ] [ fence 3 ] ] successes [ [ fence 4 outcome succeeded ] ]",
        "holders [ ] runs [ [ fence 2 ] ]");
    assert_fences(&view.runs, "4 3 2 1");
    assert_int_equal(view_last_success(&view)->run.fence, 4);
    view_free(&view);
}

TEST(one_result_outweighs_servers_that_missed_the_release)
{
    assert_only_run(VIEW(2, RAN(5, vanished), RAN(5, vanished), RAN(5, failed)), OUTCOME_FAILED);
}

TEST(among_results_the_most_witnessed_counts)
{
    assert_only_run(VIEW(2, RAN(5, succeeded), RAN(5, lost), RAN(5, lost)), OUTCOME_LOST);
}

TEST(holder_has_not_vanished_because_one_server_lost_it)
{
    struct view view = VIEW(2, HELD_BY(5), HELD_BY(5), RAN(5, vanished));
    assert_null(view_last_run(&view));
    assert_holders(view, "5");
}

TEST(run_is_history_while_min_hold_keeps_its_key)
{
    assert_only_run(
        VIEW(1, "holders [ [ kind min-hold fence 5 ] ] runs [ [ fence 5 outcome succeeded ] ]"),
        OUTCOME_SUCCEEDED);
}

TEST(history_keeps_the_newest_hundred)
{
    struct inspect_reply report = {0};
    for (int fence = 1; fence <= HISTORY_LENGTH + 20; fence++)
        records_add(&report.runs, (struct record){.origin.host = xstrdup("a"), .run.fence = fence});
    struct view view = {0};
    view_fill(&view, report);
    assert_int_equal(view.runs.count, HISTORY_LENGTH);
    assert_int_equal(view_last_run(&view)->run.fence, HISTORY_LENGTH + 20);
    view_free(&view);
}

TEST(record_keeps_a_long_fence_and_drops_absurd_fields)
{
    struct view view = VIEW(1, "runs [ [ fence 1798000000123457 host web-3 pid -4 user [ x ] "
                               "duration 9223372036854775807 outcome sideways slot ] ]");
    const struct record record = *view_last_run(&view);
    assert_int_equal(record.run.fence, 1798000000123457);
    assert_string_equal(record.origin.host, "web-3");
    assert_true(record.origin.pid == ABSENT && record.run.duration == ABSENT &&
                record.run.slot == ABSENT);
    assert_null(record.origin.user);
    assert_int_equal(record.run.outcome, OUTCOME_NONE);
    view_free(&view);
}

#define SHARED(fence) "[ kind run shared 1 fence " #fence " ] "

TEST(quorum_keeps_each_shared_holder_that_no_majority_lacks)
{
    assert_holders(VIEW(2, "holders [ " SHARED(7) SHARED(8) "]", "holders [ " SHARED(7) "]"),
                   "8 7");
    assert_holders(VIEW(2, "holders [ " SHARED(7) SHARED(8) "]", "holders [ " SHARED(7) "]",
                        "holders [ " SHARED(7) "]"),
                   "7");
    assert_holders(VIEW(2, "holders [ " SHARED(7) "]", HELD_BY(9), HELD_BY(9)), "9");
}

/* It was 100 ms ago. */
#define FORGOT VACANT " forgotten 9000 now 109"

TEST(server_that_missed_a_forget_tells_only_of_what_came_later)
{
    const char *stale =
        RAN(5, failed) " is_known 1 has_ticks 1 fence 5 schedule @daily "
                       "schedule_age 300 unrun_tick 1 unrun_for 300 sequence 8 sequence_fence 5";
    struct view view = VIEW(2, stale, FORGOT, stale);
    assert_false(view.is_known || view.has_ticks || view.asks.is_known);
    assert_int_equal(view.sequence, ABSENT);
    assert_null(view.schedule.expression);
    assert_null(view_last_run(&view));
    view_free(&view);

    view = VIEW(2, FORGOT,
                "runs [ [ fence 9001 ] [ fence 5 ] ] is_known 1 fence 9001 schedule @daily "
                "schedule_age 50 sequence 3 sequence_fence 9001");
    assert_true(view.is_known && view.has_ticks && view.sequence == 3);
    assert_fences(&view.runs, "9001");
    view_free(&view);
    assert_holders(VIEW(2, FORGOT, HELD_BY(7)), "");
}

TEST(one_server_that_knows_of_a_start_is_enough)
{
    const char *unaware = "holders [ [ kind run fence 7 is_unconfirmed 1 ] ]";
    struct view view = VIEW(2, unaware, HELD_BY(7), unaware);
    assert_false(view.holders.all[0].is_unconfirmed);
    assert_holders(view, "7");
}

TEST(newest_pause_schedule_and_ask_count)
{
    struct view view = VIEW(2,
                            "pause [ host a ] pause_version 3 schedule @daily schedule_age 9 "
                            "unrun_for 7 skipped_ticks 4",
                            "pause [ expires_in 0 ] pause_version 4 schedule @weekly schedule_age "
                            "2 unrun_for 8 given_up_ago 5",
                            VACANT);
    assert_null(view_pause(&view));
    assert_string_equal(view.schedule.expression, "@weekly");
    assert_true(view.asks.first_ago == 7 && view.asks.given_up_ago == 5 && view.skipped_ticks == 4);
    view_free(&view);
}

TEST(waiters_come_once_each_the_longest_first_and_standbys_last)
{
    struct view view = VIEW(2, "waiting [ [ id s is_standby 1 waited 99 ] [ id a waited 1 ] ]",
                            "waiting [ [ id a waited 2 ] [ id b waited 50 ] ]");
    assert_true(view.waiting.count == 3 && view.waiters == 2);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(*view.waiting.all[i].id, "bas"[i]);
    view_free(&view);
}

TEST(outputs_are_the_newest_and_the_newest_failure)
{
    struct view view = VIEW(
        2, "outputs [ [ fence 4 outcome succeeded output a ] [ fence 1 outcome failed output a ] ]",
        "outputs [ [ fence 3 outcome succeeded output a ] [ fence 2 outcome lost output a ] ]");
    assert_fences(&view.outputs, "4 2");
    view_free(&view);
}

TEST(lock_is_unreadable_unless_a_majority_can_read_it)
{
    assert_holders(VIEW(2, HELD_BY(7), HELD_BY(7), "is_unreadable 1"), "7");
    struct view view = VIEW(2, HELD_BY(7), "is_unreadable 1");
    assert_true(view.is_unreadable && view.is_known);
    assert_holders(view, "");
}

RUN_TESTS(CASE(reply_of_another_shape_is_refused), CASE(unused_lock_has_nothing_to_show),
          CASE(holder_counts_unless_a_majority_is_vacant),
          CASE(one_witness_outweighs_unsure_servers),
          CASE(mark_or_record_of_its_end_outweighs_a_witness),
          CASE(leftover_on_a_minority_yields_to_the_holder),
          CASE(holders_come_in_the_order_of_their_slots),
          CASE(histories_with_gaps_merge_newest_first),
          CASE(one_result_outweighs_servers_that_missed_the_release),
          CASE(among_results_the_most_witnessed_counts),
          CASE(holder_has_not_vanished_because_one_server_lost_it),
          CASE(run_is_history_while_min_hold_keeps_its_key), CASE(history_keeps_the_newest_hundred),
          CASE(record_keeps_a_long_fence_and_drops_absurd_fields),
          CASE(quorum_keeps_each_shared_holder_that_no_majority_lacks),
          CASE(server_that_missed_a_forget_tells_only_of_what_came_later),
          CASE(one_server_that_knows_of_a_start_is_enough),
          CASE(newest_pause_schedule_and_ask_count),
          CASE(waiters_come_once_each_the_longest_first_and_standbys_last),
          CASE(outputs_are_the_newest_and_the_newest_failure),
          CASE(lock_is_unreadable_unless_a_majority_can_read_it))
