/* Bounds a reply before hiredis sees it: its reader believes any length, and recurses to any
 * depth. */
#pragma once

#include <stddef.h>

enum {
    FRAME_MAX_BYTES = 4 << 20,
    FRAME_MAX_DEPTH = 6,
};

enum frame_state {
    FRAME_WHOLE,
    FRAME_PARTIAL,
    FRAME_MALFORMED,
    FRAME_TOO_LARGE,
};

/* Looks at the first RESP2 reply in `bytes`. If it is whole, sets its `length`. */
enum frame_state frame_measure(const char *bytes, size_t size, size_t *length);
