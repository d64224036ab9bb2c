/* The variables that a crontab has set so far. In the map, an entry's item is the value, and its
 * number is the value's names_digest(). */
#pragma once

#include "crontab/map.h"

void variables_set(struct map *variables, const char *name, const char *value);

/* `text` with the plain values put in, so that `$PHP artisan` shows its program; or NULL if it uses
 * none. Quotes are ignored, so the result is only fit for recognising programs. The caller frees
 * it. */
char *variables_expand(const struct map *variables, const char *text);
