#include "redis/link.h"

#include "redis/cluster.h"
#include "redis/failover.h"
#include "redis/scout.h"

#include <stdlib.h>
#include <string.h>

enum {
    RUN_ID_LENGTH = 40,
    /* A server that has just been promoted is young for longer than this. */
    NEW_LINK = 1000,
};

struct link {
    struct channel channel;
    struct scout scout;
    struct failover *failover;
    struct link *detour; /* NULL until a command must go to another shard */
    bool is_to_cluster_node;
    millis timeout_after_lookup;
    char run_id[RUN_ID_LENGTH + 1];
    uint32_t run_id_heard_on; /* which connection */
    millis made_at;
    bool was_attended; /* a reply has come from a master that was not deserted */
    bool has_left_deserted;
};

static struct link *link_to(const struct url *url, const struct address *hosts, size_t count,
                            const struct url *for_sentinels)
{
    struct link *link = xcalloc(1, sizeof *link);
    channel_init(&link->channel, url, hosts, count);
    link->channel.has_sentinels = for_sentinels != NULL;
    link->made_at = clock_now();
    link->failover = failover_new(url, for_sentinels);
    return link;
}

struct link *link_new(const struct url *url, const struct url *for_sentinels)
{
    if (url->topology == TOPOLOGY_SENTINEL)
        return link_to(url, url->hosts, 1, for_sentinels);
    struct link *link = link_to(url, url->hosts, url->host_count, NULL);
    link->channel.wants_cluster_map = url->topology == TOPOLOGY_CLUSTER;
    return link;
}

static struct link *link_beside(const struct link *link, const struct address *hosts, size_t count)
{
    struct link *beside = link_to(link->channel.url, hosts, count, NULL);
    const struct route *route = &link->channel.route;
    link_set_timeouts(beside, route->first_timeout, route->longest_timeout);
    beside->is_to_cluster_node = true;
    beside->timeout_after_lookup = link->timeout_after_lookup;
    return beside;
}

struct link *link_to_node(const struct link *link, const struct address *node)
{
    return link_beside(link, node, 1);
}

void link_free(struct link *link)
{
    for (struct link *next; link; link = next) {
        next = link->detour;
        failover_free(link->failover);
        scout_free(&link->scout);
        channel_free(&link->channel);
        free(link);
    }
}

void link_connect(struct link *link)
{
    /* With sentinels, the address of the master is not known yet. */
    if (!link->channel.has_sentinels)
        channel_connect(&link->channel);
}

/* The link that leads to `key`, which is not the lock's. */
static struct link *link_for_detour(struct link *link, const char *key)
{
    const struct channel *channel = &link->channel;
    const struct route *route = &channel->route;
    if (!channel->wants_cluster_map)
        return link;
    struct address owner;
    const bool is_known =
        cluster_node(cluster_range(channel->map, cluster_slot(key)), 0, &route->target, &owner);
    if (is_known && address_equal(&owner, &route->target))
        return link;
    if (!link->detour) {
        link->detour = link_beside(link, route->hosts, route->host_count);
        link->detour->channel.route.target = is_known ? owner : route->target;
    }
    return link->detour;
}

void link_send(struct link *link, const struct command *command)
{
    struct link *carrier = command->is_detour ? link_for_detour(link, command->key) : link;
    if (carrier != link)
        channel_begin_detour(&link->channel, command);
    if (command->key && !command->is_detour)
        scout_set_key(&link->scout, command->key);
    /* Vouching needs the map, which a link to one node has had no other use for. */
    if (command->assurance && carrier->is_to_cluster_node)
        carrier->channel.wants_cluster_map = true;
    channel_send(&carrier->channel, command);
}

bool link_receive(struct link *link, struct response *response)
{
    return channel_receive(&link->channel, response);
}

void link_cancel(struct link *link)
{
    channel_cancel(&link->channel);
    if (link->detour)
        channel_cancel(&link->detour->channel);
}

void link_reconnect(struct link *link)
{
    if (link_is_open(link))
        scout_reconnect(&link->scout, &link->channel);
}

void link_retry_now(struct link *link)
{
    link->channel.route.retry_at = 0;
}

static void set_timeouts(struct route *route, millis first, millis most)
{
    route->first_timeout = first;
    route->longest_timeout = most;
}

void link_set_timeouts(struct link *link, millis first, millis most)
{
    set_timeouts(&link->channel.route, first, most);
}

millis link_first_timeout(const struct link *link)
{
    return link->channel.route.first_timeout;
}

void link_set_slowest_reply(struct link *link, millis slowest)
{
    link->channel.slowest_reply = slowest;
}

struct sentinel_counts link_sentinel_counts(const struct link *link)
{
    return failover_sentinel_counts(link->failover);
}

void link_allow_for_lookups(struct link *link, millis timeout)
{
    link->timeout_after_lookup = timeout;
}

millis link_patient_until(const struct link *link)
{
    const millis delayed_until = link->timeout_after_lookup ? resolver_delayed_until() : 0;
    return delayed_until ? delayed_until + link->timeout_after_lookup : 0;
}

void link_want_facts(struct link *link)
{
    link->channel.facts.are_wanted = true;
}

const struct facts *link_facts(const struct link *link)
{
    return link->channel.facts.are_wanted ? &link->channel.facts : NULL;
}

bool link_notice_restart(struct link *link, const char *run_id)
{
    if (strlen(run_id) != RUN_ID_LENGTH)
        return false;
    const bool has_restarted = *link->run_id && strcmp(link->run_id, run_id) != 0 &&
                               link->run_id_heard_on == link_connection(link);
    if (has_restarted)
        channel_fail(&link->channel, &(struct fault){.kind = FAULT_REROUTED});
    format_into(link->run_id, sizeof link->run_id, "%s", run_id);
    link->run_id_heard_on = link_connection(link);
    return has_restarted;
}

bool link_leave_deserted(struct link *link, bool is_deserted)
{
    const bool is_new =
        link->has_left_deserted || (!link->was_attended && clock_now() <= link->made_at + NEW_LINK);
    link->was_attended |= !is_deserted;
    /* Sentinels and clusters vouch for their masters. */
    link->has_left_deserted = is_deserted && !is_new && link_url(link)->topology == TOPOLOGY_SERVER;
    if (link->has_left_deserted) {
        channel_fail(&link->channel, &(struct fault){.kind = FAULT_REROUTED});
        link->channel.connection.wants_fresh_lookup = true;
    }
    return link->has_left_deserted;
}

uint32_t link_connection(const struct link *link)
{
    return link->channel.connection_number;
}

bool link_is_open(const struct link *link)
{
    return link->channel.connection.state == CONNECTION_OPEN;
}

const struct url *link_url(const struct link *link)
{
    return link->channel.url;
}

const struct address *link_address(const struct link *link)
{
    return &link->channel.route.target;
}

void link_peer(const struct link *link, char text[ADDRESS_TEXT_SIZE])
{
    connection_peer(&link->channel.connection, text);
}

/* The channels that help the main one. NULL after the last. */
static struct channel *helper_at(struct link *link, size_t index)
{
    if (link->scout.state != SCOUT_HOME && index-- == 0)
        return &link->scout.channel;
    return failover_channel(link->failover, index);
}

static millis prepare_channels(struct link *link)
{
    struct channel *channel = &link->channel;
    struct moment now = {.time = clock_now(), .wake_at = FOREVER};
    /* The caller may have something to send on a new connection. */
    if (scout_step(&link->scout, channel))
        now.wake_at = 0;
    const bool may_transmit = failover_steer(link->failover, channel, &now);
    if (may_transmit)
        channel_transmit(channel);
    failover_vouch(link->failover, channel, &now);
    channel_flush(channel);

    millis due = millis_min(now.wake_at, channel_due(channel, may_transmit));
    struct channel *helper = NULL;
    for (size_t i = 0; (helper = helper_at(link, i)); i++) {
        if (helper != &link->scout.channel)
            set_timeouts(&helper->route, channel->route.first_timeout,
                         channel->route.longest_timeout);
        channel_transmit(helper);
        due = millis_min(due, channel_due(helper, true));
    }
    return due;
}

millis link_prepare(struct link *link)
{
    const millis due = prepare_channels(link);
    return link->detour ? millis_min(due, prepare_channels(link->detour)) : due;
}

/* All channels of the link and of its detour. NULL after the last. */
static struct channel *channel_at(struct link *link, size_t index)
{
    for (; link; link = link->detour) {
        struct channel *channel = &link->channel;
        for (size_t i = 0; channel; channel = helper_at(link, i++))
            if (index-- == 0)
                return channel;
    }
    return NULL;
}

size_t link_fd_count(struct link *link)
{
    size_t count = 0;
    while (channel_at(link, count))
        count++;
    return count;
}

void link_watch(struct link *link, struct pollfd *fds)
{
    const struct channel *channel = NULL;
    for (size_t i = 0; (channel = channel_at(link, i)); i++)
        fds[i] = connection_interest(&channel->connection);
}

void link_process(struct link *link, const struct pollfd *fds)
{
    struct channel *channel = NULL;
    for (size_t i = 0; (channel = channel_at(link, i)); i++)
        channel_process(channel, fds[i].revents);
    for (struct response response; link->detour && link_receive(link->detour, &response);)
        channel_end_detour(&link->channel, &response);
}
