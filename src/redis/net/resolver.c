#include "redis/net/resolver.h"

#include "base/memory.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/un.h>

enum {
    SLOW_LOOKUP = 250,
    /* glibc waits 5 s for a dead name server, and does so again for each search domain. */
    LONGEST_LOOKUP = 30 * SECOND,
};

struct name {
    struct resolution resolution; /* first, so that a pointer to it also points to the name */
    struct name *next;
    struct address address;
    bool is_literal;
    pthread_t thread;
    millis first_began_at;
    _Atomic millis first_ended_at; /* 0 until then */

    /* The thread owns these until it sets `is_done`. */
    struct addrinfo *found;
    int error;
    atomic_bool is_done;
};

static struct name *names;

static void *look_up(void *argument)
{
    struct name *name = argument;
    char port[sizeof "65535"];
    format_into(port, sizeof port, "%u", name->address.port);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    name->error = getaddrinfo(name->address.host, port, &hints, &name->found);
    if (!name->first_ended_at)
        name->first_ended_at = clock_now();
    name->is_done = true;
    eventfd_write(name->resolution.done_fd, 1);
    return NULL;
}

static void add_endpoint(struct resolution *resolution, const void *address, socklen_t length)
{
    resolution->endpoints =
        xgrow(resolution->endpoints, resolution->count, sizeof(struct endpoint));
    struct endpoint *endpoint = &resolution->endpoints[resolution->count++];
    *endpoint = (struct endpoint){.length = length};
    memcpy(&endpoint->address, address, length);
}

static bool resolve_literal(struct resolution *resolution, const struct address *address)
{
    struct sockaddr_un local = {.sun_family = AF_UNIX};
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons(address->port)};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = htons(address->port)};
    if (!address->port) {
        format_into(local.sun_path, sizeof local.sun_path, "%s", address->host);
        add_endpoint(resolution, &local, sizeof local);
    } else if (inet_pton(AF_INET, address->host, &v4.sin_addr) == 1) {
        add_endpoint(resolution, &v4, sizeof v4);
    } else if (inet_pton(AF_INET6, address->host, &v6.sin6_addr) == 1) {
        add_endpoint(resolution, &v6, sizeof v6);
    }
    return resolution->count > 0;
}

static struct name *find_or_add(const struct address *address)
{
    for (struct name *name = names; name; name = name->next)
        if (address_equal(&name->address, address))
            return name;
    struct name *name = xcalloc(1, sizeof *name);
    name->address = *address;
    name->resolution.done_fd = -1;
    name->is_literal = resolve_literal(&name->resolution, address);
    name->next = names;
    return names = name;
}

static void start_lookup(struct name *name)
{
    struct resolution *resolution = &name->resolution;
    if (resolution->done_fd < 0)
        resolution->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    else
        eventfd_read(resolution->done_fd, &(eventfd_t){0});
    name->is_done = false;
    resolution->is_pending =
        resolution->done_fd >= 0 && pthread_create(&name->thread, NULL, look_up, name) == 0;
    if (!resolution->is_pending)
        resolution->error = EAI_MEMORY;
    else if (!name->first_began_at)
        name->first_began_at = clock_now();
}

struct resolution *resolver_start(const struct address *address)
{
    struct name *name = find_or_add(address);
    resolver_collect(&name->resolution);
    if (!name->is_literal && !name->resolution.is_pending)
        start_lookup(name);
    return &name->resolution;
}

void resolver_collect(struct resolution *resolution)
{
    struct name *name = (struct name *)resolution;
    if (!resolution->is_pending || !name->is_done)
        return;
    pthread_join(name->thread, NULL);
    resolution->is_pending = false;
    resolution->error = name->error;
    if (name->error)
        return;
    resolution->count = 0;
    for (const struct addrinfo *found = name->found; found; found = found->ai_next)
        add_endpoint(resolution, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(name->found);
}

millis resolver_delayed_until(void)
{
    millis latest = 0;
    for (const struct name *name = names; name; name = name->next) {
        const millis ended_at = name->first_ended_at;
        const millis took = (ended_at ? ended_at : clock_now()) - name->first_began_at;
        if (name->first_began_at && took >= SLOW_LOOKUP)
            latest = millis_max(latest, name->first_began_at + millis_min(took, LONGEST_LOOKUP));
    }
    return latest;
}
