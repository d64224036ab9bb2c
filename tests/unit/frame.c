/* Bounding a reply before hiredis sees it. */
#include "redis/frame.h"

#include "support.h"

static enum frame_state state_of(const char *bytes)
{
    size_t length = 0;
    return frame_measure(bytes, strlen(bytes), &length);
}

TEST(reply_is_partial_until_its_last_byte_and_ends_there)
{
    static const char *const replies[] = {
        "+OK\r\n",
        "-ERR no\r\n",
        ":-12\r\n",
        "$-1\r\n",
        "$0\r\n\r\n",
        "*-1\r\n",
        "$4\r\na\r\nb\r\n",
        "*0\r\n",
        "*3\r\n*2\r\n:1\r\n*0\r\n$1\r\nx\r\n*1\r\n*1\r\n+deep\r\n",
    };
    for (size_t i = 0; i < COUNT(replies); i++) {
        char stream[128];
        format_into(stream, sizeof stream, "%s+NEXT\r\n", replies[i]);
        for (size_t size = 0; size <= strlen(stream); size++) {
            size_t length = 0;
            const enum frame_state found = frame_measure(stream, size, &length);
            if (size < strlen(replies[i]))
                EXPECT(found == FRAME_PARTIAL, "%zu bytes of reply %zu", size, i);
            else
                EXPECT(found == FRAME_WHOLE && length == strlen(replies[i]), "reply %zu", i);
        }
    }
}

TEST(other_protocols_are_malformed)
{
    static const char *const replies[] = {"HTTP/1.1 400", "S",      "\x15\x03\x03",  "%1\r\n",
                                          "+OK\n",        "$\r\n",  "+a\rb\r\n",     "$-2\r\n",
                                          "*+1\r\n",      "*x\r\n", "$1\r\nabc\r\n", "*1\r\n?"};
    for (size_t i = 0; i < COUNT(replies); i++)
        EXPECT(state_of(replies[i]) == FRAME_MALFORMED, "reply %zu", i);
}

TEST(absurd_sizes_are_refused_when_announced)
{
    assert_int_equal(state_of("$2147483647\r\n"), FRAME_TOO_LARGE);
    assert_int_equal(state_of("*2147483647\r\n"), FRAME_TOO_LARGE);
    assert_int_equal(state_of("$99999999999999999999999\r\n"), FRAME_MALFORMED);
}

static enum frame_state state_of_repeated(const char *head, const char *piece, size_t count)
{
    char *bytes = xcalloc(strlen(head) + count * strlen(piece) + 1, 1);
    char *end = stpcpy(bytes, head);
    while (count--)
        end = stpcpy(end, piece);
    const enum frame_state found = state_of(bytes);
    free(bytes);
    return found;
}

TEST(nesting_is_bounded)
{
    assert_int_equal(state_of_repeated("", "*1\r\n", FRAME_MAX_DEPTH), FRAME_PARTIAL);
    assert_int_equal(state_of_repeated("", "*1\r\n", FRAME_MAX_DEPTH + 1), FRAME_TOO_LARGE);
}

TEST(endless_reply_is_given_up)
{
    assert_int_equal(state_of_repeated("+", "x", 20000), FRAME_TOO_LARGE);
    assert_int_equal(state_of_repeated("*1000000\r\n", "+12345678901234567\r\n", 250000),
                     FRAME_TOO_LARGE);
}

RUN_TESTS(CASE(reply_is_partial_until_its_last_byte_and_ends_there),
          CASE(other_protocols_are_malformed), CASE(absurd_sizes_are_refused_when_announced),
          CASE(nesting_is_bounded), CASE(endless_reply_is_given_up))
