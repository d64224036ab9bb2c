#include "redis/scout.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* After an outage, this is the longest that it takes to notice that the server is back. */
    LONGEST_TIMEOUT = 500,
    /* A new connection prompts a renewal, whose reply may ask for a new connection again. */
    RECONNECTION_PAUSE = 500,
    /* Enough for a slow lookup, a dead address and a redirection. */
    RECONNECTION_TRIES = 4,
};

void scout_set_key(struct scout *scout, const char *key)
{
    if (scout->key && strcmp(scout->key, key) == 0)
        return;
    free(scout->key);
    scout->key = xstrdup(key);
}

static void ask(struct scout *scout)
{
    const char *const words[] = {scout->key ? "PTTL" : "PING", scout->key, NULL};
    channel_send(&scout->channel, &(struct command){.words = words, .refusal_is_reply = true});
}

static void send_out(struct scout *scout, const struct channel *watched, enum scout_state state)
{
    const struct route *from = &watched->route;
    struct route *route = &scout->channel.route;
    channel_init(&scout->channel, watched->url, from->hosts, from->host_count);
    route->target = from->target;
    route->first_timeout = from->first_timeout;
    route->longest_timeout = millis_min(from->longest_timeout, LONGEST_TIMEOUT);
    route->round_trip = from->round_trip;
    scout->state = state;
    scout->replies_before = watched->replies;
    scout->connection_before = watched->connection_number;
    ask(scout);
}

static void call_back(struct scout *scout)
{
    if (scout->state != SCOUT_HOME)
        channel_free(&scout->channel);
    scout->state = SCOUT_HOME;
}

void scout_reconnect(struct scout *scout, const struct channel *watched)
{
    if (scout->state != SCOUT_HOME || clock_now() < scout->reconnects_from)
        return;
    send_out(scout, watched, SCOUT_RECONNECTING);
    scout->reconnects_from = clock_now() + RECONNECTION_PAUSE;
    scout->tries_left = RECONNECTION_TRIES;
    /* Only the first try waits for the lookup. Later ones use the addresses that are known. */
    scout->channel.connection.wants_fresh_lookup = true;
    scout->channel.connection.endpoint = watched->connection.endpoint;
}

static bool is_needless(const struct scout *scout, const struct channel *watched)
{
    if (scout->state == SCOUT_CHECKING)
        return watched->replies != scout->replies_before;
    return watched->connection_number != scout->connection_before ||
           (scout->state == SCOUT_READY && scout->channel.connection.state != CONNECTION_OPEN);
}

static bool awaits_reply(const struct channel *channel)
{
    return channel->in_flight.first || exchanges_first_unassured(&channel->finished);
}

/* True if the question has been answered. */
static bool take_response(struct scout *scout)
{
    struct response response;
    if (scout->state == SCOUT_HOME || !channel_receive(&scout->channel, &response))
        return false;
    if (response.reply) {
        freeReplyObject(response.reply);
        return true;
    }
    if (scout->state == SCOUT_CHECKING ||
        (response.fault.kind < FAULT_PERMANENT && --scout->tries_left))
        ask(scout);
    else
        call_back(scout);
    return false;
}

bool scout_step(struct scout *scout, struct channel *watched)
{
    if (is_needless(scout, watched))
        call_back(scout);
    const bool is_answered = take_response(scout);
    bool takes_over = false;
    if (is_answered && scout->state == SCOUT_CHECKING) {
        channel_abandon(watched);
        takes_over = watched->connection.state == CONNECTION_CLOSED;
    } else if (is_answered || scout->state == SCOUT_READY) {
        scout->state = SCOUT_READY;
        takes_over = !awaits_reply(watched);
    }
    if (takes_over)
        channel_adopt(watched, &scout->channel);
    /* An answer from before the reply became overdue proves nothing, so a new scout goes out. */
    if (takes_over || (scout->state == SCOUT_READY ? watched->is_overdue : is_answered))
        call_back(scout);
    if (scout->state == SCOUT_HOME && watched->is_overdue && scout->key)
        send_out(scout, watched, SCOUT_CHECKING);
    return takes_over;
}

void scout_free(struct scout *scout)
{
    call_back(scout);
    free(scout->key);
}
