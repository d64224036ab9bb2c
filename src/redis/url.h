/* The URLs that name a server, a Sentinel group or a cluster. */
#pragma once

#include "redis/net/address.h"
#include "redis/net/tls.h"

enum topology {
    TOPOLOGY_SERVER,
    TOPOLOGY_SENTINEL,
    TOPOLOGY_CLUSTER,
};

/* For a password that may change while we run. */
struct password_source {
    const char *(*current)(struct password_source *source);
};

struct url {
    enum topology topology;
    bool tls;
    enum verification verification;
    struct address *hosts;
    size_t host_count;
    char *user;                              /* or NULL */
    char *password;                          /* or NULL */
    struct password_source *password_source; /* NULL, or asked in place of `password` */
    char *master;                            /* Sentinel only */
    uint32_t database;
};

/* Returns NULL, or what is wrong. The complaint lasts until the next call. Of `text`, which may
 * hold a password, it quotes no more than a parameter's name. Either way, `url` is to be freed. */
const char *url_parse(const char *text, struct url *url);
void url_free(struct url *url);

/* The URL with user and password masked: a lone word before the @ may be either. The caller frees
 * it. */
char *url_display(const struct url *url);

/* Overwrites user and password in each of the space-separated URLs. */
void url_wipe(char *text);
