/* Characters that come along with text from a web page, a word processor or another system, and
 * that the user cannot see or does not mean. */
#pragma once

#include <stdbool.h>

/* Returns NULL, or what is wrong with a key or a value, which the caller frees. The complaint shows
 * no more of the text than the stray character. A password or a shell command
 * `may_have_quotes`, if they are plain ones. */
char *pasted_fault(const char *text, bool may_have_quotes);
