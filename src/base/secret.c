#include "base/secret.h"

#include "base/memory.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SPACES " \t\r\n"

static char *hide_login(const char *text)
{
    const char *scheme_end = strstr(text, "://");
    const char *start = scheme_end ? scheme_end + strlen("://") : text;
    const char *at = strrchr(start, '@');
    const bool has_login = at && (scheme_end || memchr(start, ':', (size_t)(at - start)));
    return has_login ? xformat("%.*s***%s", (int)(start - text), text, at) : xstrdup(text);
}

char *secret_free_start(const char *word)
{
    word += strspn(word, SPACES);
    char *first = xstrndup(word, strcspn(word, SPACES));
    char *safe = hide_login(first);
    free(first);
    char *equals = strchr(safe, '=');
    if (equals)
        equals[1] = '\0';
    return safe;
}

char *secret_free_program(const char *program)
{
    return access(program, F_OK) == 0 ? xstrdup(program) : secret_free_start(program);
}
