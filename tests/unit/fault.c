/* Whether asking again can help. */
#include "redis/fault.h"

#include "lock/failure.h"
#include "output/remedy.h"
#include "support.h"

#define IN_SCRIPT " script: 0123abcd, on @user_script:12."
#define IN_REDIS_6_SCRIPT "ERR Error running script (call to f_0123): @user_script:12: "

static void expect_kind(const char *const *errors, size_t count, enum fault_kind kind)
{
    for (size_t i = 0; i < count; i++) {
        struct fault fault;
        fault_from_error(&fault, errors[i]);
        EXPECT(fault.kind == kind, "%s", errors[i]);
    }
}

TEST(server_that_may_recover_is_asked_again)
{
    static const char *const errors[] = {
        "LOADING Redis is loading the dataset in memory",
        "BUSY Valkey is busy running a script.",
        "CLUSTERDOWN The cluster is down",
        "TRYAGAIN Multiple keys request during rehashing of slot",
        "MASTERDOWN Link with MASTER is down",
        "NOREPLICAS Not enough good replicas to write.",
        "OOM command not allowed when used memory > 'maxmemory'." IN_SCRIPT,
        "READONLY You can't write against a read only replica." IN_SCRIPT,
        IN_REDIS_6_SCRIPT "-READONLY You can't write against a read only replica.",
        "ERR max number of clients reached",
        "ERR max concurrent connections exceeded",
        "ERR Connection refused",
        "ERR service is not available",
        "ERR Service Temporarily Unavailable",
        "ERR rate limit exceeded, try again",
        "MISCONF Redis is configured to save RDB snapshots",
        "no upstream host",
        "ERR Script attempted to execute a write command while the cluster is down and "
        "readonly" IN_SCRIPT,
        "ERR Script attempted to access a non local key in a cluster node" IN_SCRIPT,
        IN_REDIS_6_SCRIPT "@user_script: 12: Lua script attempted to execute a write command while "
                          "the cluster is down and readonly",
        "NOPERMANENT is a word of some proxy's",
    };
    expect_kind(errors, COUNT(errors), FAULT_TRANSIENT);
}

TEST(mistake_in_the_set_up_is_permanent)
{
    static const char *const errors[] = {
        "ERR DB index is out of range",
        "ERR unknown command 'EVAL'",
        "ERR unknown command 'EVALSHA', with args beginning with: 'failover-backend'",
        "unsupported command 'EVALSHA'",
        "ERR max request size exceeded",
        "ERR Command is not available: 'EVAL'",
        "ERR user_script:12: attempt to index field 'failover' (a nil value)" IN_SCRIPT,
        "CROSSSLOT Keys in request don't hash to the same slot",
        IN_REDIS_6_SCRIPT "-WRONGTYPE Operation against a key holding the wrong kind of value",
    };
    expect_kind(errors, COUNT(errors), FAULT_PERMANENT);
}

TEST(denial_is_known_even_inside_a_script)
{
    static const char *const errors[] = {
        "NOAUTH Authentication required.",
        "ERR Protocol error: unauthenticated multibulk length",
        "NOPERM this user has no permissions to run the 'eval' command",
        "DENIED Redis is running in protected mode",
        "ERR The user executing the script can't run this command or subcommand" IN_SCRIPT,
        "ERR ACL failure in script: No permissions to access a key" IN_SCRIPT,
    };
    expect_kind(errors, COUNT(errors), FAULT_DENIED);
}

TEST(cause_trades_the_line_number_for_a_remedy)
{
    struct fault fault;
    fault_from_error(&fault, "READONLY You can't write." IN_SCRIPT);
    assert_string_equal(remedy_for(&fault).text,
                        "READONLY You can't write. (point --url at the master)");
}

TEST(remedy_survives_a_long_error)
{
    char error[1000];
    struct fault fault;
    format_into(error, sizeof error, "READONLY %0900d", 0);
    fault_from_error(&fault, error);
    assert_non_null(strstr(remedy_for(&fault).text, "--url"));
}

TEST(reply_to_auth_is_never_quoted)
{
    static const char *const errors[] = {
        "ERR unknown command 'AUTH', with args beginning with: 'hunter2'",
        "WRONGPASS hunter2",
        "DENIED hunter2",
        "ERR AUTH hunter2 called without any password configured",
    };
    struct fault fault;
    for (size_t i = 0; i < COUNT(errors); i++) {
        fault_from_auth_error(&fault, errors[i], "hunter2");
        EXPECT(fault.kind == FAULT_DENIED && !strstr(fault.cause, "hunter2"), "%s", errors[i]);
    }
    fault_from_auth_error(&fault, "ERR max number of clients reached", "hunter2");
    assert_int_equal(fault.kind, FAULT_TRANSIENT);
    fault_from_auth_error(&fault, "ERR too many logins with hunter2", "hunter2");
    assert_true(fault.kind == FAULT_TRANSIENT && !strstr(fault.cause, "hunter2"));
}

TEST(login_is_tried_again_unless_it_is_blamed)
{
    static const struct {
        const char *error;
        enum fault_kind kind;
    } cases[] = {
        {"ERR service is not available", FAULT_TRANSIENT},
        {"ERR IAM Authentication service is not available", FAULT_TRANSIENT},
        {"ERR the password service is unavailable", FAULT_TRANSIENT},
        {"ERR something that nobody has seen yet", FAULT_TRANSIENT},
        {"LOADING Redis is loading the dataset in memory", FAULT_TRANSIENT},
        {"CLUSTERDOWN The cluster is down", FAULT_TRANSIENT},
        {"ERR invalid password", FAULT_DENIED},
        {"ERR Client sent AUTH, but no password is set", FAULT_DENIED},
        {"ERR wrong number of arguments for 'auth' command", FAULT_DENIED},
        {"ERR Authentication failed", FAULT_DENIED},
        {"NOAUTH Authentication required.", FAULT_DENIED},
        {"WRONGPASS try again", FAULT_DENIED},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fault fault;
        fault_from_auth_error(&fault, cases[i].error, "hunter2");
        EXPECT(fault.kind == cases[i].kind, "%s", cases[i].error);
        EXPECT(fault.kind == FAULT_DENIED || strstr(fault.cause, cases[i].error), "%s",
               fault.cause);
    }
}

TEST(piece_of_a_password_is_not_quoted_either)
{
    struct fault fault;
    fault_from_auth_error(&fault, "ERR cannot check 'hunt...'", "hunter2");
    assert_true(fault.kind == FAULT_TRANSIENT && !strstr(fault.cause, "hunt"));
}

static enum fault_kind sum_of(enum fault_kind a, enum fault_kind b, enum fault_kind c)
{
    const struct fault faults[] = {{.kind = a}, {.kind = b}, {.kind = c}};
    return failure_from_faults(faults, COUNT(faults)).kind;
}

TEST(quorum_is_given_up_only_when_no_majority_can_recover)
{
    assert_int_equal(sum_of(FAULT_DENIED, FAULT_TRANSIENT, FAULT_TRANSIENT), FAULT_TRANSIENT);
    assert_int_equal(sum_of(FAULT_PERMANENT, FAULT_TRANSIENT, FAULT_NONE), FAULT_TRANSIENT);
    assert_int_equal(sum_of(FAULT_PERMANENT, FAULT_PERMANENT, FAULT_NONE), FAULT_PERMANENT);
    assert_int_equal(sum_of(FAULT_TRANSIENT, FAULT_DENIED, FAULT_DENIED), FAULT_DENIED);
}

RUN_TESTS(CASE(server_that_may_recover_is_asked_again), CASE(mistake_in_the_set_up_is_permanent),
          CASE(denial_is_known_even_inside_a_script),
          CASE(cause_trades_the_line_number_for_a_remedy), CASE(remedy_survives_a_long_error),
          CASE(reply_to_auth_is_never_quoted), CASE(login_is_tried_again_unless_it_is_blamed),
          CASE(piece_of_a_password_is_not_quoted_either),
          CASE(quorum_is_given_up_only_when_no_majority_can_recover))
