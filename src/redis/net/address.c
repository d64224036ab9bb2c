#include "redis/net/address.h"

#include "base/memory.h"

#include <string.h>

bool address_set(struct address *address, const char *host, int64_t port)
{
    if (!*host || strlen(host) >= HOST_SIZE || port < 1 || port > UINT16_MAX)
        return false;
    memmove(address->host, host, strlen(host) + 1);
    address->port = (uint16_t)port;
    return true;
}

bool address_equal(const struct address *a, const struct address *b)
{
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

void address_format(const struct address *address, char text[ADDRESS_TEXT_SIZE])
{
    if (!address->port)
        format_into(text, ADDRESS_TEXT_SIZE, "%s", address->host);
    else if (strchr(address->host, ':'))
        format_into(text, ADDRESS_TEXT_SIZE, "[%s]:%u", address->host, address->port);
    else
        format_into(text, ADDRESS_TEXT_SIZE, "%s:%u", address->host, address->port);
}
