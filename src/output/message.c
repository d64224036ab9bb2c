#include "output/message.h"

#include "base/exit.h"
#include "output/table.h"
#include "output/text.h"

#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

enum {
    WRITE_TIMEOUT = 1000
};

static const char *subject;
static enum verbosity chosen = VERBOSITY_NORMAL;
static int write_timeout = WRITE_TIMEOUT;
static bool is_health_check;

void message_set_subject(const char *name)
{
    subject = name;
}

void message_set_verbosity(enum verbosity verbosity)
{
    chosen = verbosity;
}

void message_set_nonblocking(bool is_nonblocking)
{
    write_timeout = is_nonblocking ? 0 : WRITE_TIMEOUT;
}

__attribute__((format(printf, 2, 0))) static void say(enum verbosity level, const char *format,
                                                      va_list arguments)
{
    if (level > chosen)
        return;
    /* A pipe that polls writable takes this much without blocking. */
    char line[PIPE_BUF];
    format_into(line, sizeof line, "redlock-run: %s%s", subject ? subject : "",
                subject ? ": " : "");
    vsnprintf(line + strlen(line), sizeof line - strlen(line), format, arguments);
    char *printable = text_printable(line);
    format_into(line, sizeof line, "%.*s\n", PIPE_BUF - 2, printable);
    free(printable);
    if (poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, write_timeout) == 1)
        (void)!write(STDERR_FILENO, line, strlen(line));
}

#define SAY(level, format)                                                                         \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        say(level, format, arguments);                                                             \
        va_end(arguments);                                                                         \
    } while (0)

void message_error(const char *format, ...)
{
    SAY(VERBOSITY_QUIET, format);
}

void message_notice(const char *format, ...)
{
    SAY(VERBOSITY_NORMAL, format);
}

void message_step(const char *format, ...)
{
    SAY(VERBOSITY_VERBOSE, format);
}

void message_set_health_check(void)
{
    is_health_check = true;
}

void message_exit(int status, const char *cause)
{
    if (is_health_check)
        table_print_line(COLOUR_BAD, "UNKNOWN: bad configuration: %s", cause);
    else
        message_error("%s", cause);
    exit(is_health_check ? EXIT_UNKNOWN : status);
}

void message_usage(const char *format, ...)
{
    char cause[PIPE_BUF];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    message_exit(EX_USAGE, cause);
}
