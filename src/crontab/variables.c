#include "crontab/variables.h"

#include "base/memory.h"
#include "crontab/names.h"
#include "shell/scan.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Bounds the work on a line that uses a long value many times. */
    MAX_ADDED_BYTES = 128
};

void variables_set(struct map *variables, const char *name, const char *value)
{
    struct map_entry *entry = map_add(variables, name);
    free(entry->item);
    entry->item = xstrdup(value);
    entry->number = names_digest(value);
}

/* The value of the $NAME or ${NAME} at `dollar`, which ends at `end`; or NULL. */
static const char *read_reference(const struct map *variables, const char *dollar, const char **end)
{
    const bool has_braces = dollar[1] == '{';
    const char *start = dollar + 1 + has_braces;
    const size_t length = shell_name_length(start);
    if (!length || (has_braces && start[length] != '}'))
        return NULL;
    *end = start + length + has_braces;
    char *name = xstrndup(start, length);
    const struct map_entry *entry = map_find(variables, name);
    free(name);
    return entry ? entry->item : NULL;
}

char *variables_expand(const struct map *variables, const char *text)
{
    char *expanded = xcalloc(strlen(text) + MAX_ADDED_BYTES + 1, 1);
    char *out = expanded;
    size_t room = MAX_ADDED_BYTES;
    while (*text) {
        const char *end = NULL;
        const char *value = *text == '$' ? read_reference(variables, text, &end) : NULL;
        if (value && strnlen(value, room + 1) <= room && !strpbrk(value, "'\"`\\$;&|<>()#")) {
            room -= strlen(value);
            out = stpcpy(out, value);
            text = end;
        } else {
            *out++ = *text++;
        }
    }
    if (room < MAX_ADDED_BYTES)
        return expanded;
    free(expanded);
    return NULL;
}
