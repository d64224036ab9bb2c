/* What the libFuzzer targets share. A target states its properties with assert(). */
#pragma once

#undef NDEBUG

#include "base/memory.h"

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input up to its first NUL, as in argv. The caller frees it. */
static inline char *text_of(const uint8_t *data, size_t size)
{
    return xstrndup((const char *)data, size);
}

/* Either may be NULL. */
static inline bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}
