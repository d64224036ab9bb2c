/* The settings that say where Redis is, and how to get in. */
#pragma once

#include "cli/values.h"
#include "lock/failure.h"

struct servers {
    struct url urls[MAX_SERVERS]; /* each with the password that applies to it */
    size_t count;
    struct url sentinel_login; /* only a user and a password, if any */
};

/* NULL, or what is wrong with a space-separated list, which the caller frees. */
char *servers_validate_urls(const char *text);

/* Reads the password files, and loads TLS if a URL needs it. Exits on a mistake. */
void servers_load(struct servers *servers, const struct values *values);
