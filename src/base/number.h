/* Strict decimal numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* True if `text` is digits alone, and their value lies from `least` to `most`. */
bool number_parse(const char *text, int64_t least, int64_t most, int64_t *value);
