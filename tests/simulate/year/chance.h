#pragma once

#include "../world.h"

#define ONE_OF(...)                                                                                \
    ((const int64_t[]){__VA_ARGS__}[random_below(COUNT(((const int64_t[]){__VA_ARGS__})))])

/* A duration of which each order of magnitude is as likely as any other. */
static inline millis random_span(millis least, millis most)
{
    size_t doublings = 1;
    while (least << doublings < most)
        doublings++;
    const millis low = least << random_below(doublings);
    return random_between(low, millis_max(low, millis_min(2 * low, most)));
}
