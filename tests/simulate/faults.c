#include "faults.h"

#include "losses.h"
#include "notebooks.h"
#include "process.h"
#include "trace.h"

#include <string.h>

const char *const mishap_names[MISHAP_COUNT] = {
    [MISHAP_PARTITION] = "partition",
    [MISHAP_ISOLATION] = "node cut off",
    [MISHAP_ONE_WAY] = "one-way partition",
    [MISHAP_LOSS] = "lost messages",
    [MISHAP_DELAY] = "late messages",
    [MISHAP_REPEAT] = "repeated messages",
    [MISHAP_NODE_DEATH] = "node death",
    [MISHAP_RESTART] = "restart with all data",
    [MISHAP_RESTART_EMPTY] = "restart empty",
    [MISHAP_RESTART_OLD] = "restart from a snapshot",
    [MISHAP_FLUSH] = "flush",
};

uint64_t mishap_counts[MISHAP_COUNT];

static micros longest_gap;
static int64_t data_loss_percent;
/* While the holder of a lone server's lock re-asserts it, nothing may be in its way. */
static micros calm_until;

/* Whether the promise still holds if `victim` is out too. As long as no lost data awaits repair,
 * anything may be out. Otherwise the unreachable and the unrepaired must be a minority. */
static bool may_strike(const struct redis *victim, bool loses_data)
{
    if (world.server_count == 1)
        return world.now >= calm_until;
    size_t out = 0;
    bool awaits_repair = loses_data;
    for (struct redis *server = servers; server < servers + world.server_count; server++) {
        const bool is_sure = server_is_sure(server);
        server->has_lost_data &= !is_sure;
        awaits_repair |= server->has_lost_data;
        out += server == victim || !is_sure || server_is_troubled(server);
    }
    return !awaits_repair || out <= world.server_count / 2;
}

static struct damage new_damage(enum mishap mishap)
{
    const millis longest = random_percent(25) ? 2 * world.ttl : SECOND;
    struct damage damage = {.until = world.now + random_between(20, longest) * MS};
    if (mishap == MISHAP_ISOLATION && !world.is_brisk && random_percent(50))
        damage.until += world.ttl * MS;
    if (mishap == MISHAP_DELAY) {
        damage.most_delay = (random_percent(50) ? 60 : random_between(200, 4 * SECOND)) * MS;
    } else if (mishap == MISHAP_REPEAT) {
        damage.reset_percent = random_between(10, 60);
        damage.repeats = true;
    } else {
        damage.loss_percent = mishap == MISHAP_LOSS ? random_between(5, 50) : 100;
        damage.holds_back = random_percent(40);
        damage.repeats = random_percent(20);
    }
    return damage;
}

bool faults_damage(enum mishap mishap, struct redis *server, size_t nodes,
                   const struct damage *damage)
{
    if (!damage_is_mild(damage) && !may_strike(server, false))
        return false;
    trace("FAULT %s%s: to and from %c, for the nodes in mask %zx, until %.4f", mishap_names[mishap],
          damage_is_mild(damage) ? " (mild)" : "", server->name, nodes,
          (double)damage->until / (SECOND * MS));
    for (size_t node = 0; node < NODES; node++) {
        if (nodes >> node & 1) {
            network_damage(node, server, TO_SERVER, damage);
            network_damage(node, server, TO_NODE, damage);
        }
    }
    return true;
}

static bool damage_one_way(enum mishap mishap, struct redis *server, size_t nodes,
                           const struct damage *damage, enum direction way)
{
    if (!damage_is_mild(damage) && !may_strike(server, false))
        return false;
    trace("FAULT %s%s: %s %c, for the nodes in mask %zx, until %.4f", mishap_names[mishap],
          damage_is_mild(damage) ? " (mild)" : "", way == TO_SERVER ? "to" : "from", server->name,
          nodes, (double)damage->until / (SECOND * MS));
    for (size_t node = 0; node < NODES; node++)
        if (nodes >> node & 1)
            network_damage(node, server, way, damage);
    return true;
}

/* Strikes the paths between some nodes and one or more servers. */
static bool damage_paths(enum mishap mishap)
{
    const struct damage damage = new_damage(mishap);
    size_t nodes = random_percent(40) ? EVERY_NODE : 1 + random_below(EVERY_NODE);
    size_t count = random_percent(70) ? 1 : 1 + random_below(world.server_count);
    if (mishap == MISHAP_ISOLATION) {
        nodes = 1U << processes_senior_node();
        count = world.server_count;
    }
    const bool is_one_way =
        mishap == MISHAP_ONE_WAY || (mishap > MISHAP_ONE_WAY && random_percent(50));
    const enum direction way = random_percent(50) ? TO_SERVER : TO_NODE;
    const size_t first = random_below(world.server_count);
    bool has_struck = false;
    for (size_t i = 0; i < count; i++) {
        struct redis *server = &servers[(first + i) % world.server_count];
        has_struck |= is_one_way ? damage_one_way(mishap, server, nodes, &damage, way)
                                 : faults_damage(mishap, server, nodes, &damage);
    }
    return has_struck;
}

static void come_back(void *subject)
{
    struct redis *server = subject;
    server_start(server);
    trace("%c is back, with run_id %.8s", server->name, server->run_id);
}

/* Whether whoever comes first after the restart has evidence of the server's earlier life. The
 * server then waits a whole ttl, so the holder need not reach it. */
static bool is_past_evident(enum mishap mishap, const struct redis *server)
{
    return mishap != MISHAP_FLUSH &&
           (notebooks_all_know_a_server() ||
            (mishap == MISHAP_RESTART_OLD && server_snapshot_has_all_locks(server)));
}

bool faults_strike_server(enum mishap mishap, struct redis *server)
{
    const bool loses_data = mishap != MISHAP_RESTART;
    const bool is_alone = world.server_count == 1;
    const bool needs_calm = is_alone && loses_data && !is_past_evident(mishap, server);
    if (server->is_down || !may_strike(server, loses_data) ||
        (needs_calm && (server_is_troubled(server) || world.now < server->sits_out_until)))
        return false;
    trace("FAULT %s: %c", mishap_names[mishap], server->name);
    server->has_lost_data |= loses_data;
    if (loses_data)
        store_call(server_store(server), mishap == MISHAP_RESTART_OLD ? "restore" : "flush", NULL);
    if (is_alone && loses_data)
        losses_note(mishap == MISHAP_FLUSH         ? LOSS_FLUSH
                    : mishap == MISHAP_RESTART_OLD ? LOSS_SNAPSHOT
                                                   : LOSS_RESTART);
    if (needs_calm)
        calm_until = world.now + 3500 * MS;
    if (mishap == MISHAP_FLUSH)
        return true;
    const millis longest = random_percent(25) && !needs_calm ? 2 * world.ttl : 300;
    const micros back_at = world.now + random_between(1, longest) * MS;
    server->is_down = true;
    server->sits_out_until = back_at + (world.ttl + SECOND) * MS;
    server_trouble(server, back_at);
    network_reset_all(server);
    world_at(back_at, come_back, server);
    return true;
}

static bool strike(enum mishap mishap)
{
    if (mishap < MISHAP_NODE_DEATH)
        return damage_paths(mishap);
    if (mishap == MISHAP_NODE_DEATH)
        return processes_kill(random_below(NODES)) > 0;
    return faults_strike_server(mishap, &servers[random_below(world.server_count)]);
}

static void strike_next(void *unused)
{
    (void)unused;
    struct redis *saver = &servers[random_below(world.server_count)];
    if (!saver->is_down && random_percent(30)) {
        trace_detail("%c saves a snapshot", saver->name);
        store_call(server_store(saver), "save", NULL);
    }
    const enum mishap mishap = (enum mishap)(
        random_percent(data_loss_percent) ? random_between(MISHAP_RESTART_EMPTY, MISHAP_FLUSH)
                                          : random_between(MISHAP_PARTITION, MISHAP_RESTART));
    mishap_counts[mishap] += strike(mishap);
    const micros next = world.now + random_between(0, longest_gap);
    if (next < world.closes_at)
        world_at(next, strike_next, NULL);
}

void faults_begin(void)
{
    memset(mishap_counts, 0, sizeof mishap_counts);
    calm_until = 0;
    longest_gap = (SECOND / 2 << random_below(5)) * MS;
    data_loss_percent = random_between(0, 2) * (world.server_count > 1 ? 30 : 15);
    world_at(random_between(0, longest_gap), strike_next, NULL);
}
