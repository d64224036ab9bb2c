/* Counting a quorum's answers. */
#include "lock/quorum/vote.h"

#include "fleet.h"

enum {
    ROUNDS = 3000
};

/* A letter for each server: barred, failing, pending, unsure, no, contended, too young, yes. */
static size_t cast(const char *letters, struct ballot ballots[MAX_SERVERS])
{
    static const char alphabet[] = "BF?UNCTY";
    size_t count = 0;
    for (; letters[count]; count++)
        ballots[count] =
            (struct ballot){.vote = (enum vote)(strchr(alphabet, letters[count]) - alphabet)};
    return count;
}

static enum result result_of(const struct ballot *ballots, size_t count, bool awaits_stragglers)
{
    const struct tally tally = vote_tally(ballots, count);
    return vote_result(&tally, awaits_stragglers);
}

TEST(results_follow_the_votes)
{
    static const struct {
        const char *votes;
        enum result patient;
        enum result impatient;
    } cases[] = {
        {"Y", RESULT_WON, RESULT_WON},
        {"N", RESULT_REFUSED, RESULT_REFUSED},
        {"T", RESULT_TOO_EARLY, RESULT_TOO_EARLY},
        {"B", RESULT_BARRED, RESULT_BARRED},
        {"F", RESULT_OPEN, RESULT_OPEN},
        {"YY?", RESULT_WON, RESULT_WON},
        {"YYB", RESULT_WON, RESULT_WON},
        {"YYYFF", RESULT_WON, RESULT_WON},
        {"NN?", RESULT_REFUSED, RESULT_REFUSED},
        {"YBB", RESULT_BARRED, RESULT_BARRED},
        {"YBF", RESULT_OPEN, RESULT_OPEN},
        {"NNFFF", RESULT_OPEN, RESULT_OPEN},
        {"YN?", RESULT_OPEN, RESULT_DIVIDED},
        {"YNF", RESULT_DIVIDED, RESULT_DIVIDED},
        {"YCC", RESULT_CONTENDED, RESULT_CONTENDED},
        {"YNC", RESULT_CONTENDED, RESULT_CONTENDED},
        {"YTF", RESULT_TOO_EARLY, RESULT_TOO_EARLY},
        {"YTN", RESULT_DIVIDED, RESULT_DIVIDED},
        {"YTC", RESULT_CONTENDED, RESULT_CONTENDED},
        {"YUU", RESULT_UNSURE, RESULT_UNSURE},
        {"YYU", RESULT_WON, RESULT_WON},
        {"NNU", RESULT_REFUSED, RESULT_REFUSED},
        {"YT?", RESULT_OPEN, RESULT_DIVIDED},
        {"YTNF?", RESULT_OPEN, RESULT_DIVIDED},
        {"YYNN", RESULT_REFUSED, RESULT_REFUSED},
        {"YYFF", RESULT_OPEN, RESULT_OPEN},
        {"NF", RESULT_OPEN, RESULT_OPEN},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct ballot ballots[MAX_SERVERS];
        const size_t count = cast(cases[i].votes, ballots);
        EXPECT(result_of(ballots, count, true) == cases[i].patient, "%s", cases[i].votes);
        EXPECT(result_of(ballots, count, false) == cases[i].impatient, "%s", cases[i].votes);
    }
}

TEST(either_identity_or_address_gives_twins_away)
{
    const struct server_identity unknown = {0};
    assert_false(vote_same_server(&unknown, &unknown));
    assert_true(vote_same_server(&(struct server_identity){.id = "a", .peer = "10.0.0.1:1"},
                                 &(struct server_identity){.id = "a", .peer = "/run/redis.sock"}));
    assert_true(vote_same_server(&(struct server_identity){.peer = "10.0.0.1:1"},
                                 &(struct server_identity){.peer = "10.0.0.1:1"}));
    assert_false(vote_same_server(&(struct server_identity){.id = "a", .peer = "10.0.0.1:1"},
                                  &(struct server_identity){.id = "b", .peer = "10.0.0.1:2"}));
}

TEST(servers_behind_one_proxy_are_no_twins)
{
    struct server_identity first = {.peer = "10.0.0.1:443"};
    struct server_identity second = first;
    format_into(first.id, sizeof first.id, "%040d", 1);
    format_into(second.id, sizeof second.id, "%040d", 2);
    assert_false(vote_same_server(&first, &second));
}

TEST(twins_that_disagree_count_as_the_warier)
{
    const struct ballot ballots[] = {{.vote = VOTE_YES, .confirmed_at = 90, .identity.id = "a"},
                                     {.vote = VOTE_NO, .confirmed_at = 40, .identity.id = "a"}};
    const struct tally tally = vote_tally(ballots, COUNT(ballots));
    assert_int_equal(tally.voters, 1);
    assert_int_equal(tally.votes[VOTE_NO], 1);
    assert_int_equal(tally.confirmed_at, 40);
}

TEST(lease_runs_from_the_oldest_of_the_newest_majority)
{
    const struct ballot ballots[] = {{.confirmed_at = 500},
                                     {.confirmed_at = 0},
                                     {.confirmed_at = 0},
                                     {.confirmed_at = 300},
                                     {.confirmed_at = 400}};
    assert_int_equal(vote_tally(ballots, 5).confirmed_at, 300);
    assert_int_equal(vote_tally(ballots, 3).confirmed_at, 0);
    assert_int_equal(vote_tally(ballots, 1).confirmed_at, 500);
}

/* Replies come in any order, more than once, or never. True if any prefix of them wins. */
static bool ever_wins(const struct fleet *fleet, const size_t *granted_to, size_t rival)
{
    struct ballot ballots[MAX_SERVERS];
    for (size_t url = 0; url < fleet->urls; url++)
        ballots[url] = (struct ballot){.vote = VOTE_PENDING};
    for (size_t replies = any_index(4 * fleet->urls); replies; replies--) {
        const size_t url = any_index(fleet->urls);
        const enum vote refusal = (enum vote)any_between(VOTE_NO, VOTE_YOUNG);
        if (one_in(8))
            ballots[url].vote = one_in(4) ? VOTE_BARRED : VOTE_FAILING;
        else
            fleet_reply(fleet, url, granted_to[fleet->server_of[url]] == rival ? VOTE_YES : refusal,
                        &ballots[url]);
        if (result_of(ballots, fleet->urls, one_in(2)) == RESULT_WON)
            return true;
    }
    return false;
}

TEST(two_rivals_never_both_win)
{
    size_t wins = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        const struct fleet fleet = any_fleet();
        size_t granted_to[MAX_SERVERS];
        for (size_t server = 0; server < MAX_SERVERS; server++)
            granted_to[server] = any_index(2);
        const bool first_wins = ever_wins(&fleet, granted_to, 0);
        const bool second_wins = ever_wins(&fleet, granted_to, 1);
        EXPECT(!(first_wins && second_wins), "round %zu", round);
        wins += first_wins || second_wins;
    }
    assert_true(wins > ROUNDS / 10);
}

static size_t servers_voting(const struct fleet *fleet, const struct ballot *ballots,
                             enum vote at_least)
{
    unsigned servers = 0;
    for (size_t url = 0; url < fleet->urls; url++)
        if (ballots[url].vote >= at_least)
            servers |= 1U << fleet->server_of[url];
    return (size_t)__builtin_popcount(servers);
}

static void cast_any(const struct fleet *fleet, struct ballot ballots[MAX_SERVERS])
{
    const enum vote favourite = (enum vote)any_index(VOTE_COUNT);
    for (size_t url = 0; url < fleet->urls; url++) {
        ballots[url] =
            (struct ballot){.vote = one_in(2) ? favourite : (enum vote)any_index(VOTE_COUNT)};
        if (ballots[url].vote >= VOTE_UNSURE)
            fleet_reply(fleet, url, ballots[url].vote, &ballots[url]);
    }
}

TEST(only_a_majority_of_distinct_servers_grants_or_refuses)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        const struct fleet fleet = any_fleet();
        struct ballot ballots[MAX_SERVERS];
        cast_any(&fleet, ballots);
        const enum result result = result_of(ballots, fleet.urls, one_in(2));
        const size_t majority = fleet_majority(&fleet);
        if (result == RESULT_WON)
            EXPECT(servers_voting(&fleet, ballots, VOTE_YES) >= majority, "round %zu", round);
        if (result != RESULT_OPEN && result != RESULT_BARRED)
            EXPECT(servers_voting(&fleet, ballots, VOTE_UNSURE) >= majority, "round %zu", round);
    }
}

TEST(order_of_urls_does_not_matter)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        const struct fleet fleet = any_fleet();
        struct ballot ballots[MAX_SERVERS];
        cast_any(&fleet, ballots);
        const enum result before = result_of(ballots, fleet.urls, true);
        for (size_t left = fleet.urls; left > 1; left--) {
            const size_t other = any_index(left);
            const struct ballot last = ballots[left - 1];
            ballots[left - 1] = ballots[other];
            ballots[other] = last;
        }
        EXPECT(result_of(ballots, fleet.urls, true) == before, "round %zu", round);
    }
}

TEST(full_set_of_replies_always_decides)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        const struct fleet fleet = any_fleet();
        struct ballot ballots[MAX_SERVERS] = {0};
        for (size_t url = 0; url < fleet.urls; url++)
            fleet_reply(&fleet, url, (enum vote)any_between(VOTE_NO, VOTE_YES), &ballots[url]);
        EXPECT(vote_tally(ballots, fleet.urls).voters == fleet.servers, "round %zu", round);
        EXPECT(result_of(ballots, fleet.urls, true) != RESULT_OPEN, "round %zu", round);
    }
}

RUN_TESTS(CASE(results_follow_the_votes), CASE(either_identity_or_address_gives_twins_away),
          CASE(servers_behind_one_proxy_are_no_twins),
          CASE(twins_that_disagree_count_as_the_warier),
          CASE(lease_runs_from_the_oldest_of_the_newest_majority), CASE(two_rivals_never_both_win),
          CASE(only_a_majority_of_distinct_servers_grants_or_refuses),
          CASE(order_of_urls_does_not_matter), CASE(full_set_of_replies_always_decides))
