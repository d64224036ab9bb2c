/* Time, in whole milliseconds. */
#pragma once

#include <stdint.h>

/* An instant or a duration. */
typedef int64_t millis;

#define SECOND ((millis)1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define WEEK (7 * DAY)
/* Longer than any duration, yet small enough that sums of a few cannot overflow. */
#define FOREVER (INT64_MAX / 8)

/* The clock of all deadlines. Nobody can set it, and it runs on while the machine is suspended. */
millis clock_now(void);
int64_t clock_now_us(void);

/* Unix time. */
millis clock_wall(void);

/* A random duration from `least` to `most`, so that nodes do not act in step. */
millis clock_jitter(millis least, millis most);

static inline millis millis_min(millis a, millis b)
{
    return a < b ? a : b;
}

static inline millis millis_max(millis a, millis b)
{
    return a > b ? a : b;
}
