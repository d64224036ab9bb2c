/* cmocka, and seeded chance for the property tests. */
#pragma once

#include "base/memory.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Needs the headers above. */
#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Each test draws the same numbers, whichever tests ran before it. */
#define CASE(name) cmocka_unit_test_setup(name, restart_chance)

#define RUN_TESTS(...)                                                                             \
    int main(void)                                                                                 \
    {                                                                                              \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        if (cmocka_run_group_tests_name(__FILE__, tests, NULL, NULL) == 0)                         \
            return EXIT_SUCCESS;                                                                   \
        print_error("Repeat with SEED=%" PRIu64 "\n", seed());                                     \
        return EXIT_FAILURE;                                                                       \
    }

/* For loops, where the line alone does not say which input failed. */
#define EXPECT(condition, ...)                                                                     \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            print_error(__VA_ARGS__);                                                              \
            print_error(": expected %s\n", #condition);                                            \
            fail();                                                                                \
            abort(); /* cmocka does not declare that fail() never returns */                       \
        }                                                                                          \
    } while (0)

#define ANY_OF(array) ((array)[any_index(COUNT(array))])

static uint64_t chance_state;

static inline uint64_t seed(void)
{
    const char *text = getenv("SEED");
    return text && *text ? strtoull(text, NULL, 10) : 1;
}

static inline int restart_chance(void **state)
{
    (void)state;
    chance_state = seed();
    return 0;
}

/* SplitMix64, so that a seed means the same with every libc. */
static inline size_t any_index(size_t count)
{
    EXPECT(count > 0, "nothing to choose from");
    uint64_t bits = chance_state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (size_t)((bits ^ bits >> 31) % count);
}

static inline int64_t any_between(int64_t least, int64_t most)
{
    return least + (int64_t)any_index((size_t)(most - least + 1));
}

static inline bool one_in(size_t count)
{
    return any_index(count) == 0;
}

/* Frees `text`. */
static inline void assert_new_string(char *text, const char *expected)
{
    assert_string_equal(text, expected);
    free(text);
}
