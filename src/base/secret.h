/* Text from a command line that may hold a secret, put there by right or by mistake. The caller
 * frees the strings. */
#pragma once

#include <stdbool.h>

/* Whether `text` evidently has a password: in a URL's login, as a parameter of a URL or of a
 * connection string, or in an assignment such as PGPASSWORD=x. */
bool secret_is_in(const char *text);

/* `text` with *** for each such password, and for the user's name beside it. */
char *secret_hidden(const char *text);

/* The part of a word that is safe to print and to store. It has no such password, and ends before
 * the first space, as in 'tool -pSECRET', or after the first =, as in TOKEN=SECRET. */
char *secret_free_start(const char *word);

/* The same for a program, except that the path of an existing file stays whole. */
char *secret_free_program(const char *program);
