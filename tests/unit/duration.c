/* Durations as people write and read them. */
#include "base/duration.h"

#include "support.h"

struct example {
    const char *text;
    millis duration;
};

TEST(reads_units_fractions_and_sums)
{
    static const struct example examples[] = {
        {"0", 0},
        {"90", 90 * SECOND},
        {"0.5", 500},
        {".5", 500},
        {"0.1s", 100},
        {"250ms", 250},
        {"010m", 10 * MINUTE},
        {"1.5h", 90 * MINUTE},
        {"1h30m", 90 * MINUTE},
        {"1w1d1h1m1s1ms", WEEK + DAY + HOUR + MINUTE + SECOND + 1},
        {"0.0000000000000000000000001", 1},
        {"1.0001", 1001},
        {"3650d", MAX_DURATION},
    };
    for (size_t i = 0; i < COUNT(examples); i++) {
        millis duration = -1;
        EXPECT(!duration_parse(examples[i].text, &duration), "'%s'", examples[i].text);
        EXPECT(duration == examples[i].duration, "'%s'", examples[i].text);
    }
}

static void expect_complaint(const char *text, const char *words)
{
    millis duration = -1;
    const char *complaint = duration_parse(text, &duration);
    EXPECT(complaint && strstr(complaint, words) && duration == -1, "'%s'", text);
}

TEST(refuses_what_would_need_a_guess)
{
    static const char *const texts[] = {"",    ".",   "s",    "-1",   "+1",   " 1",    "1 s",
                                        "1S",  "1M",  "1y",   "1min", "1h30", "1m1h",  "1s1s",
                                        "1e3", "inf", "0x10", "1,5",  "1..5", "1.2.3", "1:30"};
    for (size_t i = 0; i < COUNT(texts); i++)
        expect_complaint(texts[i], "not a duration");
}

TEST(states_the_limit)
{
    static const char *const texts[] = {"3651d", "3650d1ms", "522w", "99999999999999999999999ms"};
    for (size_t i = 0; i < COUNT(texts); i++)
        expect_complaint(texts[i], "3650d");
}

TEST(shows_two_units)
{
    static const struct example examples[] = {
        {"0s", 0},        {"250ms", 250},        {"1s", 1099},
        {"1.5s", 1500},   {"59s", MINUTE - 1},   {"4m02s", 242 * SECOND},
        {"9h", 9 * HOUR}, {"8d01h", 193 * HOUR}, {"forever", FOREVER},
    };
    for (size_t i = 0; i < COUNT(examples); i++) {
        const struct duration_text shown = duration_show(examples[i].duration);
        assert_string_equal(shown.text, examples[i].text);
    }
}

TEST(shows_one_unit_roughly)
{
    static const struct example examples[] = {
        {"0s", -1}, {"0s", 999}, {"1s", 1900}, {"12m", 13 * MINUTE - 1}, {"9h", 10 * HOUR - 1}};
    for (size_t i = 0; i < COUNT(examples); i++) {
        const struct duration_text shown = duration_show_roughly(examples[i].duration);
        assert_string_equal(shown.text, examples[i].text);
    }
}

RUN_TESTS(CASE(reads_units_fractions_and_sums), CASE(refuses_what_would_need_a_guess),
          CASE(states_the_limit), CASE(shows_two_units), CASE(shows_one_unit_roughly))
