/* One run's lease on a transport that only notes what is sent. The test gives the answers. */
#pragma once

#include "lock/lease.h"
#include "support.h"

enum {
    WIRE_CAPACITY = 16,
    START = 1000,
};

struct sent {
    struct request request;
    uint64_t tag;
    millis at;
};

/* The requests that one server has yet to answer, oldest first. */
struct backlog {
    struct sent all[WIRE_CAPACITY];
    size_t count;
};

struct wire {
    millis now;
    struct backlog backlogs[MAX_SERVERS];
    struct client client;
    struct terms terms;
    struct origin origin;
    struct run run;
    struct lease lease;
};

static inline void wire_send(void *context, size_t server, const struct request *request,
                             uint64_t tag)
{
    struct wire *wire = context;
    struct backlog *backlog = &wire->backlogs[server];
    EXPECT(backlog->count < WIRE_CAPACITY, "server %zu", server);
    backlog->all[backlog->count++] = (struct sent){*request, tag, wire->now};
}

static inline void wire_cancel(void *context, size_t server)
{
    ((struct wire *)context)->backlogs[server].count = 0;
}

static inline void wire_retry_now(void *context, size_t server)
{
    (void)context, (void)server;
}

static inline void wire_init(struct wire *wire, size_t servers, millis ttl)
{
    static const struct address address = {"server", 6379};
    *wire = (struct wire){
        .now = START,
        .terms = {.prefix = "", .name = "job", .ttl = ttl, .retries = ABSENT, .limit = 1},
        .origin = {.program = "job"},
        .run = run_unknown(),
        .lease = {.client = &wire->client,
                  .terms = &wire->terms,
                  .origin = &wire->origin,
                  .run = &wire->run,
                  .nonces = {"0123456789abcdef", "token"}},
    };
    client_init(&wire->client,
                (struct transport){wire, wire_send, wire_cancel, wire_retry_now, NULL}, servers);
    for (size_t i = 0; i < servers; i++)
        wire->client.servers[i] = (struct server){.address = &address, .connection = 1};
    lease_init(&wire->lease);
}

static inline void wire_free(struct wire *wire)
{
    lease_free(&wire->lease);
    client_free(&wire->client);
}

static inline struct moment wire_now(const struct wire *wire)
{
    return (struct moment){.time = wire->now, .wall = wire->now, .wake_at = FOREVER};
}

static inline const struct request *wire_oldest(const struct wire *wire, size_t server)
{
    EXPECT(wire->backlogs[server].count, "server %zu has been asked nothing", server);
    return &wire->backlogs[server].all[0].request;
}

/* Ends the server's oldest request with the event's reply or fault. */
static inline void wire_respond(struct wire *wire, size_t server, struct event event)
{
    struct backlog *backlog = &wire->backlogs[server];
    wire_oldest(wire, server);
    event.tag = backlog->all[0].tag;
    event.sent_at = backlog->all[0].at;
    event.was_sent = true;
    event.connection = wire->client.servers[server].connection;
    memmove(backlog->all, backlog->all + 1, --backlog->count * sizeof *backlog->all);
    wire->client.servers[server].connection += event.fault.kind != FAULT_NONE;
    client_receive(&wire->client, server, &event);
}
