#include "redis/net/fault.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void fault_set(struct fault *fault, enum fault_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->cause, sizeof fault->cause, format, arguments);
    va_end(arguments);
    fault->kind = kind;
    fault->reason = REASON_OTHER;
    fault->is_from_sentinel = false;
}

void fault_hang_up(struct fault *fault, const char *prefix, int error)
{
    fault_set(fault, FAULT_TRANSIENT, "%s%s", prefix,
              error ? strerror(error) : "the server closed the connection");
    fault->reason = REASON_HUNG_UP;
}

void fault_locate(struct fault *fault, const struct address *server)
{
    const struct fault bare = *fault;
    char where[ADDRESS_TEXT_SIZE];
    address_format(server, where);
    format_into(fault->cause, sizeof fault->cause, "%s: %s", where, bare.cause);
}

struct fault fault_timed_out(const struct address *server)
{
    struct fault fault = {.kind = FAULT_TRANSIENT, .cause = "timed out"};
    fault_locate(&fault, server);
    return fault;
}
