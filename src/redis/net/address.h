/* Where a server listens: a host and port, or a unix socket. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    HOST_SIZE = 256,
    ADDRESS_TEXT_SIZE = HOST_SIZE + sizeof "[]:65535",
};

struct address {
    char host[HOST_SIZE];
    uint16_t port; /* 0: `host` is the path of a unix socket */
};

/* False if the host or the port is out of range. */
bool address_set(struct address *address, const char *host, int64_t port);
bool address_equal(const struct address *a, const struct address *b);
void address_format(const struct address *address, char text[ADDRESS_TEXT_SIZE]);
