#include "outages.h"

#include "../arena.h"
#include "../network.h"
#include "calls.h"
#include "dozing.h"
#include "findings.h"

/* What happens to one server. */
struct blow {
    struct redis *server;
    enum outage_kind kind;
    size_t nodes;
    millis until;
    bool loses_data;
};

static millis troubled_until[MOST_SERVERS];

void outages_begin(void)
{
    for (size_t i = 0; i < MOST_SERVERS; i++)
        troubled_until[i] = 0;
}

static void prepare(void *unused)
{
    (void)unused;
    calls_rouse_all();
}

static void recover(void *subject)
{
    const struct blow *blow = subject;
    tell(NULL, "server %c is back", blow->server->name);
    if (blow->kind == OUTAGE_RESTART)
        server_start(blow->server);
    calls_rouse_all();
}

static void strike(void *subject)
{
    static const char *const deeds[] = {"goes down", "stalls", "is cut off"};
    struct blow *blow = subject;
    tell(NULL, "server %c %s%s, for the nodes in mask %zx", blow->server->name, deeds[blow->kind],
         blow->loses_data ? " and loses its data" : "", blow->nodes);
    const struct damage damage = {.until = world_time(blow->until),
                                  .loss_percent = 100,
                                  .holds_back = blow->kind == OUTAGE_STALL};
    if (blow->kind == OUTAGE_RESTART) {
        blow->server->is_down = true;
        network_reset_all(blow->server);
    }
    if (blow->loses_data)
        store_call(server_store(blow->server), "flush", NULL);
    for (size_t node = 0; node < diary.node_count && blow->kind != OUTAGE_RESTART; node++) {
        if (blow->nodes >> node & 1) {
            network_damage(node, blow->server, TO_SERVER, &damage);
            network_damage(node, blow->server, TO_NODE, &damage);
        }
    }
    calls_rouse_all();
    world_at(damage.until, recover, blow);
}

static void plan(millis from, struct blow blow)
{
    struct blow *copy = arena_new(sizeof *copy);
    *copy = blow;
    troubled_until[blow.server - servers] = blow.until;
    diary.has_had_restart |= blow.kind == OUTAGE_RESTART;
    world_at(world_time(from - WAKING_TIME), prepare, NULL);
    world_at(world_time(from), strike, copy);
}

bool outages_strike(enum outage_kind kind, millis from, millis length)
{
    if (diary.outages && diary.outages->until >= true_time())
        return false;
    struct outage *outage = arena_new(sizeof *outage);
    const size_t nodes = kind == OUTAGE_CUT ? 1 + random_below(every_node()) : every_node();
    *outage = (struct outage){from, from + length, nodes, kind == OUTAGE_RESTART, diary.outages};
    diary.outages = outage;
    /* The first server is spared if it can be, since it may have trouble of its own. */
    const size_t spared = random_percent(50) ? world.server_count / 2 : 0;
    for (size_t i = spared; i < world.server_count; i++)
        if (troubled_until[i] < true_time())
            plan(from, (struct blow){&servers[i], kind, nodes, outage->until, false});
    return true;
}

bool outages_strike_minority(millis from, millis length)
{
    if (world.server_count == 1 || troubled_until[0] >= true_time())
        return false;
    const enum outage_kind kind = (enum outage_kind)random_between(OUTAGE_RESTART, OUTAGE_CUT);
    const bool loses_data = kind == OUTAGE_RESTART && random_percent(50);
    plan(from, (struct blow){servers, kind, every_node(), from + length, loses_data});
    return true;
}
