/* Words that a user may have confused. */
#pragma once

#include <stdbool.h>

/* Whether one character is missing, extra, wrong, or swapped with the next. */
bool is_one_typo_away(const char *typed, const char *meant);
