#include "base/number.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

bool number_parse(const char *text, int64_t least, int64_t most, int64_t *value)
{
    char *end = NULL;
    errno = 0;
    const long long parsed = strtoll(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || parsed < least || parsed > most)
        return false;
    *value = parsed;
    return true;
}
