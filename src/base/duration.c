#include "base/duration.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

static const struct unit {
    const char *name;
    millis length;
} units[] = {{"w", WEEK}, {"d", DAY}, {"h", HOUR}, {"m", MINUTE}, {"s", SECOND}, {"ms", 1}};

#define NOT_A_DURATION                                                                             \
    "is not a duration; write a number with ms, s, m, h, d or w, as in 90s or 1h30m"
#define TOO_LONG "is too long; the limit is 3650d"

static const struct unit *find_unit(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT(units); i++)
        if (strlen(units[i].name) == length && strncmp(name, units[i].name, length) == 0)
            return &units[i];
    return NULL;
}

/* In integers, so that 0.1s is 100ms and not a hair more. */
static millis fraction_of(millis unit, const char *digits, size_t count)
{
    millis value = 0;
    bool is_inexact = false;
    while (count--) {
        value += (digits[count] - '0') * unit;
        is_inexact |= value % 10 != 0;
        value /= 10;
    }
    return value + is_inexact;
}

const char *duration_parse(const char *text, millis *duration)
{
    static const char digits[] = "0123456789";
    millis total = 0;
    millis previous_unit = FOREVER;
    do {
        const size_t whole_count = strspn(text, digits);
        const char *fraction = text + whole_count + (text[whole_count] == '.');
        const size_t fraction_count = strspn(fraction, digits);
        const char *name = fraction + fraction_count;
        const size_t name_length = strcspn(name, ".0123456789");
        /* The 30 of 1h30 could mean minutes or seconds. */
        const bool is_bare = !*name && previous_unit == FOREVER;
        const struct unit *unit = is_bare ? find_unit("s", 1) : find_unit(name, name_length);
        if (whole_count + fraction_count == 0 || !unit || unit->length >= previous_unit)
            return NOT_A_DURATION;

        millis whole = 0;
        for (size_t i = 0; i < whole_count; i++) {
            whole = 10 * whole + (text[i] - '0');
            if (whole > MAX_DURATION / unit->length)
                return TOO_LONG;
        }
        total += whole * unit->length + fraction_of(unit->length, fraction, fraction_count);
        previous_unit = unit->length;
        text = name + name_length;
    } while (*text);
    if (total > MAX_DURATION)
        return TOO_LONG;
    *duration = total;
    return NULL;
}

/* Days are the largest unit shown. */
static const struct unit *leading_unit(millis duration)
{
    const struct unit *unit = &units[1];
    while (unit->length > 1 && duration < unit->length)
        unit++;
    return unit;
}

struct duration_text duration_show(millis duration)
{
    struct duration_text shown;
    const struct unit *unit = leading_unit(duration);
    const millis whole = duration / unit->length;
    const millis rest = duration % unit->length;
    if (duration >= FOREVER)
        format_into(shown.text, sizeof shown.text, "forever");
    else if (unit->length == SECOND && whole < 10 && rest >= 100)
        format_into(shown.text, sizeof shown.text, "%" PRId64 ".%" PRId64 "s", whole, rest / 100);
    else if (unit->length > SECOND && rest >= unit[1].length)
        format_into(shown.text, sizeof shown.text, "%" PRId64 "%s%02" PRId64 "%s", whole,
                    unit->name, rest / unit[1].length, unit[1].name);
    else
        format_into(shown.text, sizeof shown.text, "%" PRId64 "%s", whole,
                    duration ? unit->name : "s");
    return shown;
}

struct duration_text duration_show_roughly(millis duration)
{
    const millis unit = millis_max(leading_unit(duration)->length, SECOND);
    return duration_show(millis_max(duration, 0) / unit * unit);
}
