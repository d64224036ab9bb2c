/* Words from a command line that may hold a secret, put there by right or by mistake. */
#pragma once

/* The part of `word` that is safe to print and to store, which the caller frees. It ends before the
 * first space, as in 'tool -pSECRET', or after the first =, as in PGPASSWORD=SECRET. A URL's user
 * and password become ***. */
char *secret_free_start(const char *word);

/* The same for a program, except that the path of an existing file stays whole. */
char *secret_free_program(const char *program);
