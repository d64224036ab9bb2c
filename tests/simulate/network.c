#include "network.h"

#include "arena.h"
#include "checker.h"
#include "trace.h"

#include <stdlib.h>
#include <string.h>

#define MILD_DELAY (120 * MS)

struct message {
    struct wire *wire;
    struct command command;
    redisReply *reply;
    bool is_copy;
    bool is_answered;
    struct message *earlier;      /* on the same wire */
    struct message *next_blocked; /* in BLPOP */
};

struct wire {
    struct endpoint endpoint;
    size_t node;
    struct redis *server;
    unsigned server_start; /* which of the server's lives it belongs to; 0 until accepted */
    bool is_closed;
    micros last_arrival[2]; /* in each direction; NEVER after a loss */
    struct message *latest;
    struct wire *earlier;
};

struct path {
    micros latency;
    struct damage damage[2];
};

void (*network_watcher)(struct redis *server, const struct command *command);

static struct path paths[MOST_NODES][MOST_SERVERS];
static struct wire *latest_wire;
static struct message *first_blocked;

void network_begin(void)
{
    network_watcher = NULL;
    latest_wire = NULL;
    first_blocked = NULL;
    for (size_t server = 0; server < world.server_count; server++) {
        const bool is_far = random_percent(20);
        for (size_t node = 0; node < MOST_NODES; node++)
            paths[node][server] = (struct path){.latency = is_far ? random_between(5 * MS, 40 * MS)
                                                                  : random_between(100, 2 * MS)};
    }
}

bool damage_is_mild(const struct damage *damage)
{
    return !damage->loss_percent && !damage->reset_percent && damage->most_delay <= MILD_DELAY / 2;
}

void network_damage(size_t node, struct redis *server, enum direction direction,
                    const struct damage *damage)
{
    paths[node][server - servers].damage[direction] = *damage;
    if (!damage_is_mild(damage))
        server_trouble(server, damage->until);
}

static const struct path *path_of(const struct wire *wire)
{
    return &paths[wire->node][wire->server - servers];
}

static void hear_reset(void *subject)
{
    const struct wire *wire = subject;
    if (!wire->is_closed)
        wire->endpoint.on_reset(wire->endpoint.context);
}

static void carry(struct wire *wire, enum direction direction, void (*arrive)(void *),
                  void *subject)
{
    const struct path *path = path_of(wire);
    const struct damage *damage = &path->damage[direction];
    micros arrival = world.now + random_between(path->latency, path->latency * 3 / 2);
    if (world.now < damage->until) {
        arrival += random_between(damage->least_delay, damage->most_delay);
        if (random_percent(damage->loss_percent))
            arrival = damage->holds_back ? millis_max(arrival, damage->until) : NEVER;
        if (random_percent(damage->reset_percent))
            world_at(world.now + path->latency / 2, hear_reset, wire);
        /* The node goes on waiting for this message after the damage has ended. */
        if (!damage_is_mild(damage) && !wire->is_closed)
            server_trouble(
                wire->server,
                millis_min(arrival, world.now + wire->endpoint.patience(wire->endpoint.context)));
    }
    arrival = wire->last_arrival[direction] = millis_max(arrival, wire->last_arrival[direction]);
    if (arrival != NEVER)
        world_at(arrival, arrive, subject);
}

void network_reset_all(const struct redis *server)
{
    for (struct wire *wire = latest_wire; wire; wire = wire->earlier)
        if (wire->server == server && !wire->is_closed)
            carry(wire, TO_NODE, hear_reset, wire);
}

static void hear_acceptance(void *subject)
{
    const struct wire *wire = subject;
    if (!wire->is_closed)
        wire->endpoint.on_open(wire->endpoint.context);
}

static void accept_wire(void *subject)
{
    struct wire *wire = subject;
    wire->server_start = wire->server->starts;
    carry(wire, TO_NODE, wire->server->is_down ? hear_reset : hear_acceptance, wire);
}

struct wire *wire_open(size_t node, struct redis *server, const struct endpoint *endpoint)
{
    struct wire *wire = arena_new(sizeof *wire);
    *wire = (struct wire){
        .endpoint = *endpoint, .node = node, .server = server, .earlier = latest_wire};
    latest_wire = wire;
    carry(wire, TO_SERVER, accept_wire, wire);
    return wire;
}

static bool is_forgotten(const struct wire *wire)
{
    return wire->server->is_down || wire->server_start != wire->server->starts;
}

static void hear_reply(void *subject)
{
    struct message *message = subject;
    const struct wire *wire = message->wire;
    message->is_answered = true;
    if (!wire->is_closed)
        wire->endpoint.on_reply(wire->endpoint.context, message->reply);
}

static void answer(struct message *message, redisReply *reply)
{
    message->reply = reply;
    if (!message->wire->is_closed && !is_forgotten(message->wire))
        carry(message->wire, TO_NODE, hear_reply, message);
}

static void time_out_blocked(void *subject)
{
    static redisReply nil = {.type = REDIS_REPLY_NIL};
    struct message *message = subject;
    if (!message->reply)
        answer(message, &nil);
}

/* BLPOP is an LPOP that is tried after each request, for the longest waiting first. */
static void serve_blocked(void)
{
    for (struct message **place = &first_blocked; *place;) {
        struct message *message = *place;
        if (message->reply || message->wire->is_closed || is_forgotten(message->wire)) {
            *place = message->next_blocked;
            continue;
        }
        const char *const words[] = {"LPOP", message->command.words[1], NULL};
        redisReply *reply = store_call(server_store(message->wire->server), "execute", words);
        if (reply->type != REDIS_REPLY_NIL)
            answer(message, reply);
        place = &message->next_blocked;
    }
}

static void block(struct message *message)
{
    struct message **place = &first_blocked;
    while (*place)
        place = &(*place)->next_blocked;
    *place = message;
    /* Redis looks at its timeouts ten times a second. */
    world_at(world.now + (message->command.blocks_for + random_between(0, 100)) * MS,
             time_out_blocked, message);
}

static void trace_exchange(const struct message *message, const redisReply *reply)
{
    const struct wire *wire = message->wire;
    const char *const *word = message->command.words;
    while (word[1] && **word != '{')
        word++;
    char *text = trace_reply(reply);
    trace_detail("  %s > %c%s %s", wire->endpoint.name, wire->server->name,
                 wire->is_closed ? " (from a closed connection)" : "", *word);
    trace_detail("  %s < %c %s", wire->endpoint.name, wire->server->name, text);
    free(text);
    if (trace_level == TRACE_STATE)
        trace_detail("  %c holds:\n%s", wire->server->name,
                     store_call(server_store(wire->server), "describe", NULL)->str);
}

static void execute(void *subject)
{
    struct message *message = subject;
    struct wire *wire = message->wire;
    const struct command *command = &message->command;
    /* A copy is a proxy's doing, and so may reach a server that has restarted. */
    if (message->is_copy ? wire->server->is_down : is_forgotten(wire)) {
        carry(wire, TO_NODE, hear_reset, wire);
        return;
    }
    if (strcmp(command->words[0], "BLPOP") == 0) {
        block(message);
    } else {
        if (command->script)
            store_load(command->words[1], command->script);
        redisReply *reply = store_call(server_store(wire->server), "execute", command->words);
        if (trace_level > TRACE_SHORT)
            trace_exchange(message, reply);
        if (reply->type == REDIS_REPLY_ERROR)
            violate(VIOLATION_SCRIPT_ERROR, "%s", reply->str);
        answer(message, reply);
        if (network_watcher)
            network_watcher(wire->server, command);
    }
    serve_blocked();
}

void wire_send(struct wire *wire, const struct command *command)
{
    struct message *message = arena_new(sizeof *message);
    *message = (struct message){.wire = wire, .command = *command, .earlier = wire->latest};
    wire->latest = message;
    carry(wire, TO_SERVER, execute, message);
}

void wire_close(struct wire *wire)
{
    const struct damage *damage = path_of(wire)->damage;
    wire->is_closed = true;
    if (!(damage[TO_SERVER].repeats && world.now < damage[TO_SERVER].until) &&
        !(damage[TO_NODE].repeats && world.now < damage[TO_NODE].until))
        return;
    for (const struct message *open = wire->latest; open && !open->is_answered;
         open = open->earlier) {
        struct message *copy = arena_new(sizeof *copy);
        *copy = (struct message){.wire = wire, .command = open->command, .is_copy = true};
        const micros most = random_percent(50) ? 300 * MS : 4 * SECOND * MS;
        world_at(world.now + random_between(0, most), execute, copy);
    }
}
