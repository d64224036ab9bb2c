/* Lines on stderr, as `redlock-run: NAME: cause`. Each is one write, of inert text. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>

enum verbosity {
    VERBOSITY_QUIET,
    VERBOSITY_NORMAL,
    VERBOSITY_VERBOSE,
};

/* `name` may be NULL. */
void message_set_subject(const char *name);
void message_set_verbosity(enum verbosity verbosity);

/* A line waits a moment for room on stderr, and is then dropped. While a job runs under the lock it
 * must not wait at all. */
void message_set_nonblocking(bool is_nonblocking);

void message_error(const char *format, ...) PRINTF_LIKE(1);
void message_notice(const char *format, ...) PRINTF_LIKE(1); /* not with --quiet */
void message_step(const char *format, ...) PRINTF_LIKE(1);   /* only with --verbose */

/* Prints an error, and exits with EX_USAGE. */
_Noreturn void message_usage(const char *format, ...) PRINTF_LIKE(1);

/* The same, with another status. */
_Noreturn void message_exit(int status, const char *cause);

/* From now on, those two answer as a Nagios plugin must: on stdout, and with EXIT_UNKNOWN. */
void message_set_health_check(void);
