/* Converting a crontab, so that each of its jobs runs once in a fleet. */
#pragma once

#include "crontab/converter.h"

enum {
    CRONTAB_MAX_BYTES = 1 << 20
};

struct finding {
    size_t line;   /* counted from 1 */
    bool is_error; /* or else a note */
    char *text;    /* cause and remedy */
};

struct conversion {
    char *text; /* has every line of the input, converted or as it was */
    size_t size;
    struct finding *findings; /* in the order of their lines */
    size_t finding_count;
};

/* Input that is too large, or is not text, comes out as it is. */
struct conversion crontab_convert(const struct converter *converter, const char *input,
                                  size_t size);
void crontab_free(struct conversion *conversion);
