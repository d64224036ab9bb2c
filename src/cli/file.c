#include "cli/file.h"

#include "base/memory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BOM "\xef\xbb\xbf"

static void normalize(char *text)
{
    const char *from = strncmp(text, BOM, strlen(BOM)) == 0 ? text + strlen(BOM) : text;
    for (; *from; from++)
        if (*from != '\r' || from[1] != '\n')
            *text++ = (char)(*from == '\r' ? '\n' : *from);
    *text = '\0';
}

char *file_read(const char *path, const char **complaint)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        *complaint = strerror(errno);
        return NULL;
    }
    char *text = allocated(malloc(FILE_MAX_BYTES + 2));
    const size_t size = fread(text, 1, FILE_MAX_BYTES + 1, file);
    text[size] = '\0';
    *complaint = ferror(file)            ? strerror(errno)
                 : size > FILE_MAX_BYTES ? "too large; the limit is 64 KiB"
                 : strlen(text) != size  ? "has NUL bytes; save it as UTF-8, not UTF-16"
                                         : NULL;
    fclose(file);
    if (*complaint) {
        free(text);
        return NULL;
    }
    normalize(text);
    return text;
}
