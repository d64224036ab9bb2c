/* Reading the string of -c. */
#pragma once

#include <stdbool.h>

/* Whether `string` has bash's `&>` and no lone `&`. A POSIX shell reads `job &>log` as `job &`
 * followed by `>log`, and so puts a job in the background that its author meant to wait for. */
bool shell_backgrounds_by_mistake(const char *string);
