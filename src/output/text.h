/* Making other people's text inert. The caller frees the results. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Writes \xNN for each byte of invalid UTF-8, control characters and direction overrides. */
char *text_printable(const char *text);

/* The same for `size` bytes that a NUL follows, but tabs and line ends stay. */
char *text_printable_lines(const char *bytes, size_t size);

/* As text_printable(), and for the backslash of a literal \x too, so that no two texts come out
 * alike. */
char *text_distinct(const char *text);

/* As text_printable(), and for | too, after which Nagios expects performance data. */
char *text_for_monitor(const char *text);

/* Writes U+FFFD for each byte of invalid UTF-8. */
char *text_valid(const char *text);

/* The same for `*size` bytes that a NUL follows. NULs among them stay, and `*size` is updated. */
char *text_valid_bytes(const char *bytes, size_t *size);

/* The columns that printable text takes on a terminal. */
size_t text_width(const char *text);

/* Shortens `text` in place to at most `most` bytes, and splits no character. */
void text_cut(char *text, size_t most);

/* The length of the character at `text`, or 0 if it is not valid UTF-8. */
size_t text_decode(const char *text, uint32_t *code);
