/* Reading or changing the pauses of patterns, with real servers. */
#pragma once

#include "cli/settings.h"
#include "lock/patterns.h"

/* With a NULL glob in the order, it only looks. The caller frees the book. */
struct pattern_book pattern_list(const struct settings *settings, struct pattern_order order);
