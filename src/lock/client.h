/* Puts one question at a time to a lock's servers, and repeats it after faults until the answers
 * decide it. No I/O: requests leave through a transport. */
#pragma once

#include "lock/failure.h"
#include "lock/rules.h"

#include <assert.h>

/* Sockets, or a test's simulated links. Each request must come back as exactly one event, in the
 * order of its server's requests. */
struct transport {
    void *context;
    void (*send)(void *context, size_t server, const struct request *request, uint64_t tag);
    /* Drops the server's open requests, with no events. */
    void (*cancel)(void *context, size_t server);
    /* Skips the pause before the next reconnection. */
    void (*retry_now)(void *context, size_t server);
    /* As link_set_timeouts() and link_set_slowest_reply(). */
    void (*set_timeouts)(void *context, size_t server, millis first, millis most, millis slowest);
};

/* What has become of one request. */
struct event {
    uint64_t tag;
    struct reply reply; /* unless there is a fault */
    struct fault fault;
    bool was_sent; /* even with a fault, the server may have executed it */
    millis sent_at;
    uint32_t connection;
    char peer[ADDRESS_TEXT_SIZE]; /* the socket address that replied, if it is known */
};

/* Where a server stands on the present question. */
enum server_state {
    SERVER_BARRED,  /* cannot answer, and asking again will not help */
    SERVER_FAILING, /* has not answered, and is being asked again */
    SERVER_PENDING,
    SERVER_ANSWERED,
};

/* Who has replied. Either may be empty. */
struct server_identity {
    char id[48]; /* the run_id from INFO, or a substitute where INFO is denied */
    char peer[ADDRESS_TEXT_SIZE];
};

struct server {
    /* The transport's owner keeps these up to date. */
    const struct address *address;
    uint32_t connection; /* the number, from 1, of the one that will carry the next request */
    bool is_connected;
    millis patient_until; /* see link_patient_until() */

    enum server_state state;
    struct server_identity identity;
    struct reply reply;  /* to the present question; without a verdict until it comes */
    bool has_news;       /* set with each such reply, for the reader to clear */
    millis sent_at;      /* of the request that `reply` answers */
    uint32_t replied_on; /* which connection */
    struct fault fault;  /* the latest, until a reply comes */
    bool is_unsure;      /* by its latest reply */
    bool was_heard;      /* ever */
    bool is_in_doubt;    /* a request got no reply, and may have been executed or may yet be */
    bool was_rerouted;   /* the latest request */
    size_t chores; /* requests under way that no question waits for, such as to wake waiters */
    struct sighting sighting;
    int64_t shared_identity; /* the last whose sighting we have shared */
    millis asked_at;         /* when the present question was last sent */
    size_t unanswered;
};

/* It is called again for a server after a fault, so the request must be safe to repeat. */
typedef struct request compose_function(void *context, size_t server, const struct moment *now);

struct question {
    compose_function *compose;
    void *context;
    millis until; /* when to give up */
    /* Once enough servers have answered, but without deciding, how long to wait for the others. */
    millis straggler_timeout;
    /* After the result, how long to wait for requests that are still under way. A server that has
     * never answered is probably frozen, and is awaited only with `lingers_for_all`. */
    millis linger;
    bool lingers_for_all;
};

/* What a node keeps of a job; see script/lib/mementos.lua. */
struct memento {
    char *text; /* or NULL */
    int64_t rank;
    millis life;
};

/* Clients that share another's links. */
enum side {
    SIDE_NONE,
    SIDE_REPAIR,
    SIDE_PATTERNS,
    SIDE_COUNT,
};

struct client {
    const struct rules *rules;
    struct transport transport;
    size_t count;
    struct server servers[MAX_SERVERS];

    const struct keys *keys;          /* of the lock */
    struct client *sides[SIDE_COUNT]; /* NULL, or see client_init_side() */
    struct question question;
    uint64_t tag;
    bool is_lingering;
    millis stops_waiting_at; /* for stragglers, or lingering */
    enum result result;      /* RESULT_OPEN if time ran out */

    /* What any reply may bring. The flags are for the reader to clear. */
    struct memento memento;       /* the latest of a tick that has started */
    struct memento early_memento; /* of our own grant */
    bool had_forgotten;
    bool has_shared_sighting; /* so a server may be older than it seemed */
    bool is_past_our_word;    /* only we knew of a server's earlier life */
};

enum {
    /* How long to linger when no renewal will reach a slow server later. */
    UNATTENDED_LINGER = 100
};

/* Whether a bid was refused because of the lock's state: a holder, a pause, a tick, ... */
static inline bool verdict_is_obstacle(enum verdict verdict)
{
    static_assert(VERDICT_BUSY == VERDICT_NO + 1, "the obstacles come last, from VERDICT_BUSY on");
    return verdict >= VERDICT_BUSY;
}

/* The caller then sets each server's address. */
void client_init(struct client *client, struct transport transport, size_t count);

/* Makes a second client on the same links, whose questions do not disturb the first's. */
void client_init_side(struct client *side, struct client *client, enum side which);

void client_free(struct client *client);

/* Call this once our command has started, which makes the memento of our grant true. */
void client_note_start(struct client *client);

/* Takes over the event's reply, and does the chores that it asks for. */
void client_receive(struct client *client, size_t server, struct event *event);

/* Notes who has sent a reply. */
void client_identify(struct client *client, size_t server, const struct event *event);

/* Asks every server. Answers to earlier questions will be ignored. */
void client_ask(struct client *client, const struct question *question, const struct moment *now);

/* Sends one server a request whose reply counts for the present question. */
void client_send(struct client *client, size_t server, struct request request);

/* Repeats the question after faults. True once there is a `result`, and no more lingering. */
bool client_step(struct client *client, struct moment *now);

/* Extends the present question while a slow name lookup is allowed for. Returns `until`, extended
 * in the same way. */
millis client_be_patient(struct client *client, millis until);

/* Asks a server again, if a fault has ended its request. */
void client_repeat(struct client *client, size_t server, const struct moment *now);

/* After a result: makes client_step() wait a moment for all servers that have yet to answer. */
void client_linger(struct client *client, const struct moment *now);

void client_cancel(struct client *client);
void client_retry_now(const struct client *client);

/* Makes the links replace a dead connection several times before a lease of `ttl` runs out, yet
 * wait for a slow server. */
void client_guard_lease(const struct client *client, millis ttl);

/* Whether the last question ended without an answer. client_failure() says why. */
bool client_has_failed(const struct client *client);
struct failure client_failure(const struct client *client);

/* Whether all servers that have answered gave the same verdict. */
bool client_is_unanimous(const struct client *client);

/* The first reply with the verdict that comes last in `enum verdict`. */
struct reply *client_deciding_reply(struct client *client);
