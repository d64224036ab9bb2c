/* A duration means what floating point makes of it, and is shown as one that reads back. */
#include "base/duration.h"

#include "fuzz.h"

static long double estimate(const char *text)
{
    long double total = 0;
    while (*text) {
        char *unit = NULL;
        const long double number = strtold(text, &unit);
        const size_t length = strspn(unit, "wdhms");
        const millis scale = length == 2    ? 1
                             : *unit == 'w' ? WEEK
                             : *unit == 'd' ? DAY
                             : *unit == 'h' ? HOUR
                             : *unit == 'm' ? MINUTE
                                            : SECOND;
        assert(unit > text);
        total += number * (long double)scale;
        text = unit + length;
    }
    return total;
}

static void check_value(const char *text, millis duration)
{
    /* Each of up to six terms is rounded up. */
    const long double excess = (long double)duration - estimate(text);
    assert(excess > -0.001L && excess < 6.001L);
    assert(duration >= 0 && duration <= MAX_DURATION);
}

static void check_showing(millis duration)
{
    millis shown = -1;
    millis roughly = -1;
    duration_parse(duration_show(duration).text, &shown);
    duration_parse(duration_show_roughly(duration).text, &roughly);
    assert(shown <= duration && duration - shown <= duration / 10);
    assert(roughly >= 0 && roughly <= shown && (duration < SECOND || roughly > duration / 2));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size);
    millis duration = -1;
    if (duration_parse(text, &duration)) {
        assert(duration == -1);
    } else {
        check_value(text, duration);
        check_showing(duration);
    }
    free(text);
    return 0;
}
