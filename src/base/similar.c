#include "base/similar.h"

#include <string.h>

bool is_one_typo_away(const char *typed, const char *meant)
{
    while (*typed && *typed == *meant) {
        typed++;
        meant++;
    }
    if (!*typed || !*meant)
        return strlen(typed) + strlen(meant) == 1;
    const bool is_swap =
        typed[0] == meant[1] && typed[1] == meant[0] && strcmp(typed + 2, meant + 2) == 0;
    return is_swap || strcmp(typed + 1, meant + 1) == 0 || strcmp(typed + 1, meant) == 0 ||
           strcmp(typed, meant + 1) == 0;
}
