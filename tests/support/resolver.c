/*
 * Preloaded, this answers getaddrinfo() from the file $FAKE_HOSTS, and never asks a name server.
 * Each line is "NAME ADDRESS", in the order to be returned. The address "never" blocks for ever,
 * and "slow" adds 5 s, as a dead first name server does.
 * names.bash builds and loads it.
 */
#include <dlfcn.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int look_up_number(const char *address, const char *service, const struct addrinfo *hints,
                          struct addrinfo **found)
{
    __typeof__(getaddrinfo) *next = (__typeof__(getaddrinfo) *)dlsym(RTLD_NEXT, "getaddrinfo");
    struct addrinfo numeric = hints ? *hints : (struct addrinfo){0};

    numeric.ai_flags |= AI_NUMERICHOST;
    return next(address, service, &numeric, found);
}

int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
                struct addrinfo **pai)
{
    const char *path = getenv("FAKE_HOSTS");
    FILE *hosts = path && name ? fopen(path, "re") : NULL;
    struct addrinfo **tail = pai;
    char listed[256];
    char address[256];

    *pai = NULL;
    while (hosts && fscanf(hosts, "%255s %255s", listed, address) == 2) {
        if (strcmp(listed, name) != 0)
            continue;
        while (strcmp(address, "never") == 0)
            pause();
        if (strcmp(address, "slow") == 0)
            sleep(5);
        else
            look_up_number(address, service, req, tail);
        while (*tail)
            tail = &(*tail)->ai_next;
    }
    if (hosts)
        fclose(hosts);
    return *pai ? 0 : look_up_number(name, service, req, pai);
}
