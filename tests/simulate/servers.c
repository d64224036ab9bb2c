#include "servers.h"

#include "lock/keys.h"
#include "trace.h"

#include <string.h>

/* A link's pause between attempts, and a round trip each to connect and to ask. */
#define RECONNECTION (500 * MS)

struct redis servers[MOST_SERVERS];

static micros outage_until;
static micros tick_outage_until;
static micros vote_outage_until;

struct redis *server_at_url(const struct url *url)
{
    return &servers[url->hosts->host[0] - 'A'];
}

struct store server_store(const struct redis *server)
{
    return (struct store){(size_t)(server - servers), clock_read(&server->clock)};
}

static void start_at(struct redis *server, struct store store)
{
    random_hex(server->run_id, sizeof server->run_id);
    server->starts++;
    server->is_down = false;
    store_call(store, "start", (const char *[]){server->run_id, NULL});
}

void server_start(struct redis *server)
{
    start_at(server, server_store(server));
}

void servers_begin(void)
{
    const bool clocks_differ = random_percent(50);
    size_t hours_off = 0;
    outage_until = tick_outage_until = vote_outage_until = -NEVER;
    for (size_t i = 0; i < world.server_count; i++) {
        struct redis *server = &servers[i];
        *server = (struct redis){.name = (char)('A' + i), .address.port = 6379};
        server->address.host[0] = server->name;
        server->url = (struct url){.hosts = &server->address, .host_count = 1};
        millis offset = clocks_differ ? random_between(-5 * MINUTE, 5 * MINUTE) : 0;
        if (clocks_differ && hours_off < world.server_count / 2 && random_percent(10)) {
            server->is_hours_off = true;
            hours_off++;
            offset += random_percent(50) ? 3 * HOUR : -3 * HOUR;
        }
        server->clock = clock_random((EPOCH + offset) * MS);
        store_call(server_store(server), "create", NULL);
        start_at(server, (struct store){i, server->clock.offset - DAY * MS});
        trace("%c has run_id %.8s, and its clock is %+.0f s off", server->name, server->run_id,
              (double)offset / SECOND);
    }
}

static bool is_sure_of(const struct redis *server, const char *name)
{
    struct keys keys = keys_new(LOCK_PREFIX, name);
    const char *const words[] = {"HGET", keys.state, "sure", NULL};
    const char *sure = reply_text(store_call(server_store(server), "execute", words));
    keys_free(&keys);
    return sure && strcmp(sure, server->run_id) == 0;
}

bool server_is_sure(const struct redis *server)
{
    for (size_t lock = 0; lock < world.lock_count; lock++)
        if (!is_sure_of(server, lock_names[lock]))
            return false;
    return !server->is_down;
}

bool server_snapshot_has_all_locks(const struct redis *server)
{
    bool has_all = true;
    for (size_t lock = 0; lock < world.lock_count; lock++) {
        struct keys keys = keys_new(LOCK_PREFIX, lock_names[lock]);
        const char *const words[] = {keys.state, "server", NULL};
        has_all &= reply_text(store_call(server_store(server), "saved_field", words)) != NULL;
        keys_free(&keys);
    }
    return has_all;
}

static micros unreachable_until(const struct redis *server)
{
    return server->troubled_until;
}

static micros useless_for_ticks_until(const struct redis *server)
{
    return server->is_hours_off ? NEVER : server->troubled_until;
}

static micros voteless_until(const struct redis *server)
{
    return millis_max(useless_for_ticks_until(server), server->sits_out_until);
}

/* Prolongs `outage` for as long as more than a minority is out. */
static void note_outage(micros *outage, micros (*out_until)(const struct redis *))
{
    for (const struct redis *last = servers; last < servers + world.server_count; last++) {
        size_t out = 0;
        for (const struct redis *other = servers; other < servers + world.server_count; other++)
            out += out_until(other) >= out_until(last);
        if (out > world.server_count / 2 && out_until(last) > world.now)
            *outage = millis_max(*outage, out_until(last));
    }
}

void server_trouble(struct redis *server, micros until)
{
    server->troubled_until = millis_max(server->troubled_until, until + RECONNECTION);
    note_outage(&outage_until, unreachable_until);
    note_outage(&tick_outage_until, useless_for_ticks_until);
    note_outage(&vote_outage_until, voteless_until);
}

bool server_is_troubled(const struct redis *server)
{
    return server->troubled_until > world.now;
}

bool servers_have_answered(micros since, bool for_ticks)
{
    return (for_ticks ? tick_outage_until : outage_until) < since;
}

bool servers_could_vote(micros since)
{
    return vote_outage_until < since;
}
