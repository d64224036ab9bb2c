/* Small text files, as editors really save them. */
#pragma once

enum {
    FILE_MAX_BYTES = 64 << 10
};

/* The text without a BOM, and with \n for CRLF and CR; the caller frees it. Else NULL, and a
 * `complaint`. */
char *file_read(const char *path, const char **complaint);
