/* A link against servers that the test plays by hand, so that each reply comes at a chosen step. */
#include "redis/link.h"

#include "redis/cluster.h"
#include "redis/loop.h"
#include "support.h"

#include <netinet/in.h>
#include <unistd.h>

#define NOSCRIPT "-NOSCRIPT No matching script.\r\n"

enum {
    PATIENCE = 20 * SECOND
};

struct listener {
    int fd;
    unsigned port;
};

static struct url url;
static struct link *tested;

static struct listener listen_on_loopback(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(fd, (struct sockaddr *)&address, length), 0);
    assert_int_equal(listen(fd, 8), 0);
    getsockname(fd, (struct sockaddr *)&address, &length);
    return (struct listener){fd, ntohs(address.sin_port)};
}

static void open_link(const char *scheme, unsigned port)
{
    char text[64];
    format_into(text, sizeof text, "%s://localhost:%u", scheme, port);
    assert_null(url_parse(text, &url));
    tested = link_new(&url, &url);
    link_set_timeouts(tested, PATIENCE, PATIENCE);
}

static int close_link(void **state __attribute__((unused)))
{
    link_free(tested);
    url_free(&url);
    return 0;
}

/* Lets the link work until `fd` is readable. */
static bool hears(int fd, millis timeout)
{
    for (const millis until = clock_now() + timeout; clock_now() < until;)
        if (loop_wait(&tested, 1, fd, until))
            return true;
    return false;
}

static int accept_from(struct listener listener)
{
    assert_true(hears(listener.fd, PATIENCE));
    return accept(listener.fd, NULL, NULL);
}

/* The next request must have these words. */
static void expect_request(int fd, const char *words)
{
    char *expected = NULL;
    const size_t length = (size_t)redisFormatCommand(&expected, words);
    char got[256] = "";
    assert_true(hears(fd, PATIENCE));
    assert_int_equal(recv(fd, got, length, MSG_DONTWAIT), length);
    assert_string_equal(got, expected);
    free(expected);
}

static void expect_silence(int fd)
{
    assert_false(hears(fd, 30));
}

static void answer(int fd, const char *reply)
{
    assert_int_equal(write(fd, reply, strlen(reply)), strlen(reply));
}

/* The next response must be this number, or FAULT_REROUTED for -1. */
static void expect_response(int64_t number)
{
    struct response response;
    for (const millis until = clock_now() + PATIENCE; !link_receive(tested, &response);) {
        assert_true(clock_now() < until);
        loop_wait(&tested, 1, -1, until);
    }
    assert_int_equal(response.fault.kind, number < 0 ? FAULT_REROUTED : FAULT_NONE);
    assert_int_equal(reply_number(response.reply, -1), number);
    freeReplyObject(response.reply);
}

static void send_script(const char *word, const char *digest, const char *text)
{
    link_send(tested,
              &(struct command){.words = (const char *[]){word, digest, NULL}, .script = text});
}

static void send_get(const char *key, bool is_detour)
{
    link_send(tested, &(struct command){.words = (const char *[]){"GET", key, NULL},
                                        .key = key,
                                        .is_detour = is_detour});
}

static const char FIRST_SCRIPT[] = "first";
static const char SECOND_SCRIPT[] = "second";

/* Returns a connection on which both scripts have worked. */
static int connect_with_two_scripts(void)
{
    const struct listener listener = listen_on_loopback();
    open_link("redis", listener.port);
    send_script("EVALSHA", "a", FIRST_SCRIPT);
    send_script("EVALSHA_RO", "b", SECOND_SCRIPT);
    const int server = accept_from(listener);
    expect_request(server, "EVALSHA a");
    /* We may be gone by the time that a frozen server reads this, so it carries its text. */
    expect_request(server, "EVAL_RO second");
    answer(server, ":1\r\n:2\r\n");
    expect_response(1);
    expect_response(2);

    send_script("EVALSHA", "a", FIRST_SCRIPT);
    send_script("EVALSHA_RO", "b", SECOND_SCRIPT);
    expect_request(server, "EVALSHA a");
    expect_request(server, "EVALSHA_RO b");
    return server;
}

TEST(flushed_scripts_are_sent_again_in_order)
{
    const int server = connect_with_two_scripts();
    answer(server, NOSCRIPT);
    expect_silence(server);
    send_script("EVALSHA", "a", FIRST_SCRIPT);
    expect_silence(server);
    answer(server, NOSCRIPT);
    expect_request(server, "EVAL first");
    expect_request(server, "EVAL_RO second");
    expect_request(server, "EVALSHA a");
    answer(server, ":3\r\n:4\r\n:5\r\n");
    expect_response(3);
    expect_response(4);
    expect_response(5);
    assert_int_equal(link_connection(tested), 1);
}

TEST(overtaken_request_is_not_executed_late)
{
    const int server = connect_with_two_scripts();
    answer(server, NOSCRIPT ":4\r\n");
    expect_response(-1);
    expect_response(4);
    expect_silence(server);
    send_script("EVALSHA", "a", FIRST_SCRIPT);
    expect_request(server, "EVAL first");
}

/* Returns the old connection, with a request under way, and sets the new one. */
static int begin_to_reconnect(int *successor)
{
    const struct listener listener = listen_on_loopback();
    open_link("redis", listener.port);
    send_get("lock", false);
    const int old = accept_from(listener);
    expect_request(old, "GET lock");
    link_reconnect(tested);
    *successor = accept_from(listener);
    expect_request(*successor, "PTTL lock");
    link_reconnect(tested);
    expect_silence(listener.fd);
    return old;
}

TEST(reconnection_waits_for_the_reply_under_way)
{
    int successor = -1;
    const int old = begin_to_reconnect(&successor);
    answer(successor, ":0\r\n");
    expect_silence(old);
    assert_int_equal(link_connection(tested), 1);
    answer(old, ":1\r\n");
    expect_response(1);

    /* The caller composed this one for the old connection. */
    send_get("lock", false);
    expect_response(-1);
    assert_int_equal(link_connection(tested), 2);
    assert_int_equal(read(old, &(char){0}, 1), 0);
    send_get("lock", false);
    expect_request(successor, "GET lock");
}

TEST(failed_reconnection_leaves_the_old_connection)
{
    int successor = -1;
    const int old = begin_to_reconnect(&successor);
    answer(successor, "-NOAUTH Authentication required.\r\n");
    answer(old, ":1\r\n");
    expect_response(1);
    expect_silence(old);
    send_get("lock", false);
    expect_request(old, "GET lock");
    assert_int_equal(link_connection(tested), 1);
}

TEST(detour_goes_to_its_shard_and_responds_in_order)
{
    const struct listener own = listen_on_loopback();
    const struct listener other = listen_on_loopback();
    const unsigned border = cluster_slot("lock");
    assert_true(cluster_slot("distant") > border);
    open_link("redis+cluster", own.port);
    send_get("lock", false);
    const int home = accept_from(own);
    expect_request(home, "CLUSTER SLOTS");
    expect_request(home, "GET lock");
    char *replies = xformat("*2\r\n*3\r\n:0\r\n:%u\r\n*2\r\n+localhost\r\n:%u\r\n"
                            "*3\r\n:%u\r\n:16383\r\n*2\r\n+localhost\r\n:%u\r\n:1\r\n",
                            border, own.port, border + 1, other.port);
    answer(home, replies);
    free(replies);
    expect_response(1);

    send_get("distant", true);
    send_get("{lock}near", true);
    const int away = accept_from(other);
    expect_request(away, "GET distant");
    expect_request(home, "GET {lock}near");
    answer(home, ":3\r\n");
    expect_silence(home);
    answer(away, ":2\r\n");
    expect_response(2);
    expect_response(3);
    assert_int_equal(link_connection(tested), 1);
}

TEST(facts_keep_the_lines_that_identify_a_server)
{
    const struct listener listener = listen_on_loopback();
    open_link("redis", listener.port);
    link_want_facts(tested);
    send_get("lock", false);
    const int server = accept_from(listener);
    expect_request(server, "TIME");
    expect_request(server, "INFO");
    const char *info = "# Server\r\nrun_id:abc\r\nos:Linux\r\nuptime_in_seconds:7\r\n\r\n"
                       "aof_enabled:0\r\nmaster_replid:11\r\nmaster_replid2:22\r\n";
    char *replies = xformat("-ERR unknown command\r\n$%zu\r\n%s\r\n", strlen(info), info);
    answer(server, replies);
    free(replies);
    expect_request(server, "GET lock");

    struct facts later = *link_facts(tested);
    later.uptime_heard_at = clock_now() - MINUTE;
    assert_string_equal(facts_info(&later), "# Server\r\nuptime_in_seconds:67\r\nrun_id:abc\r\n"
                                            "master_replid2:22\r\naof_enabled:0\r\n");
    assert_int_equal(facts_time_us(&later), -1);
}

#define LINK_CASE(name) cmocka_unit_test_teardown(name, close_link)

RUN_TESTS(LINK_CASE(flushed_scripts_are_sent_again_in_order),
          LINK_CASE(overtaken_request_is_not_executed_late),
          LINK_CASE(reconnection_waits_for_the_reply_under_way),
          LINK_CASE(failed_reconnection_leaves_the_old_connection),
          LINK_CASE(detour_goes_to_its_shard_and_responds_in_order),
          LINK_CASE(facts_keep_the_lines_that_identify_a_server))
