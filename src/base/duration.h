/* Durations as people write and read them. */
#pragma once

#include "base/clock.h"

#define MAX_DURATION (3650 * DAY)

/* Reads 90, 0.5, 250ms or 1h30m, rounding up to whole milliseconds. Returns NULL, or what is wrong.
 */
const char *duration_parse(const char *text, millis *duration);

struct duration_text {
    char text[32];
};

/* To two units: 250ms, 4m02s, 9h. */
struct duration_text duration_show(millis duration);

/* To one unit, for "9h ago". */
struct duration_text duration_show_roughly(millis duration);
