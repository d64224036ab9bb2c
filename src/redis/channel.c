#include "redis/channel.h"

#include "redis/frame.h"

#include <stdlib.h>
#include <string.h>

static void finish(struct channel *channel, struct exchange *exchange)
{
    if (exchange->purpose == FOR_CALLER)
        exchanges_insert(&channel->finished, exchange);
    else if (exchange->purpose == FOR_ASIDE)
        exchanges_append(&channel->asides, exchange);
    else
        exchange_free(exchange);
}

static void reroute(struct channel *channel, struct exchange *exchange)
{
    exchange_fail(exchange, &(struct fault){.kind = FAULT_REROUTED});
    finish(channel, exchange);
}

static bool is_fact(const struct exchange *exchange)
{
    return exchange->purpose == FOR_TIME || exchange->purpose == FOR_INFO;
}

void channel_init(struct channel *channel, const struct url *url, const struct address *hosts,
                  size_t host_count)
{
    *channel = (struct channel){.url = url, .connection_number = 1};
    route_init(&channel->route, hosts, host_count);
    facts_reset(&channel->facts, false);
}

void channel_free(struct channel *channel)
{
    channel_fail(channel, &(struct fault){.kind = FAULT_REROUTED});
    channel_cancel(channel);
    free(channel->scripts.all);
    route_free(&channel->route);
    free(channel->password);
}

static void take_request(struct channel *channel, const struct command *command,
                         struct exchanges *queue)
{
    struct exchange *exchange = exchange_new(FOR_CALLER, command);
    exchange->serial = channel->requests_taken++;
    exchanges_append(queue, exchange);
}

void channel_send(struct channel *channel, const struct command *command)
{
    take_request(channel, command, &channel->unsent);
}

void channel_begin_detour(struct channel *channel, const struct command *command)
{
    take_request(channel, command, &channel->detoured);
}

void channel_end_detour(struct channel *channel, const struct response *response)
{
    struct exchange *exchange = exchanges_pop(&channel->detoured);
    exchange->response = *response;
    exchange->response.connection = channel->connection_number;
    exchange->assurance = ASSURANCE_NONE;
    finish(channel, exchange);
}

/* Requests may finish out of order, but their responses are given in order. */
static bool has_response(const struct channel *channel)
{
    const struct exchange *next = channel->finished.first;
    return next && next->serial == channel->responses_given && !next->assurance;
}

bool channel_receive(struct channel *channel, struct response *response)
{
    if (!has_response(channel))
        return false;
    struct exchange *exchange = exchanges_pop(&channel->finished);
    channel->responses_given++;
    *response = exchange->response;
    exchange->response.reply = NULL;
    exchange_free(exchange);
    return true;
}

void channel_fail(struct channel *channel, const struct fault *fault)
{
    const struct exchange *awaited = channel->in_flight.first;
    const bool hung_up_on_facts = fault->reason == REASON_HUNG_UP && awaited && is_fact(awaited);
    for (struct exchange *exchange; (exchange = exchanges_pop(&channel->in_flight)) ||
                                    (exchange = exchanges_pop(&channel->unsent));) {
        exchange_fail(exchange, fault);
        finish(channel, exchange);
    }
    /* The server executed these, but their replies can be vouched for only on this connection. */
    struct fault lost = *fault;
    if (fault->kind == FAULT_REROUTED) {
        fault_set(&lost, FAULT_TRANSIENT, "is no longer the master");
        fault_locate(&lost, &channel->connection.address);
    }
    for (struct exchange *held; (held = exchanges_first_unassured(&channel->finished));)
        exchange_fail(held, &lost);
    for (struct exchange *aside; (aside = exchanges_pop(&channel->asides));)
        exchange_free(aside);
    connection_close(&channel->connection);
    freeReplyObject(channel->map);
    channel->map = NULL;
    facts_reset(&channel->facts, hung_up_on_facts);
    scripts_forget_loaded(&channel->scripts);
    channel->greeted = channel->has_asked_for_map = channel->is_overdue = false;
    channel->connection_number++;
}

static void reroute_perishable(struct channel *channel)
{
    struct exchanges kept = {0};
    for (struct exchange *exchange; (exchange = exchanges_pop(&channel->unsent));) {
        if (exchange->is_perishable)
            reroute(channel, exchange);
        else
            exchanges_append(&kept, exchange);
    }
    channel->unsent = kept;
}

void channel_adopt(struct channel *channel, struct channel *donor)
{
    channel_fail(channel, &(struct fault){.kind = FAULT_REROUTED});
    channel->route.target = donor->route.target;
    channel->route.retry_at = 0;
    channel->route.asking = false;
    channel->connection = donor->connection;
    channel->greeted = true;
    donor->connection = (struct connection){0};
}

void channel_cancel(struct channel *channel)
{
    if (channel->in_flight.first || channel->unsent.first)
        channel_fail(channel, &(struct fault){.kind = FAULT_REROUTED});
    for (struct exchange *exchange; (exchange = exchanges_pop(&channel->finished)) ||
                                    (exchange = exchanges_pop(&channel->detoured));)
        exchange_free(exchange);
    channel->responses_given = channel->requests_taken;
}

/* Acts on the connection's fault, if it has one. */
static void give_up_if_broken(struct channel *channel, bool stalled)
{
    struct fault fault = channel->connection.fault;
    if (!fault.kind)
        return;
    fault_locate(&fault, &channel->connection.address);
    if (!channel->url->tls && !channel->replies && !stalled && fault.kind == FAULT_TRANSIENT &&
        channel->route.target.port && channel->connection.state == CONNECTION_OPEN)
        fault.reason = REASON_HUNG_UP_UNHEARD;
    if (fault.kind != FAULT_REROUTED)
        route_failed(&channel->route, stalled, channel->attempt_began);
    channel_fail(channel, &fault);
}

static void saw_progress(struct channel *channel)
{
    const struct exchange *awaited = channel->in_flight.first;
    const millis from = clock_now() + (awaited ? awaited->blocks_for : 0);
    channel->is_overdue = false;
    channel->overdue_at = from + route_timeout(&channel->route);
    channel->stall_at = millis_max(channel->overdue_at, from + channel->slowest_reply);
}

/* A request that follows an unanswered one may be the last that we send, as a release is to a
 * frozen server. If that server may lack only the later script, a digest is not enough. */
static bool needs_script_text(struct channel *channel, const struct exchange *exchange)
{
    const enum script_state state = *scripts_state(&channel->scripts, exchange->script);
    if (state != SCRIPT_UNKNOWN)
        return state == SCRIPT_MISSING || exchange->bounces > 1;
    /* On a slow link, a renewal has no time for a second round trip. */
    if (channel->scripts.has_lacked_one)
        return true;
    for (const struct exchange *ahead = channel->in_flight.first; ahead; ahead = ahead->next)
        if (ahead->script && ahead->script != exchange->script)
            return true;
    return false;
}

static void put_in_flight(struct channel *channel, struct exchange *exchange)
{
    const bool was_idle = !channel->in_flight.first;
    exchange->response.was_sent = true;
    exchange->response.sent_at = clock_now();
    exchange->response.connection = channel->connection_number;
    exchange->carries_script = exchange->script && needs_script_text(channel, exchange);
    if (exchange->carries_script)
        *scripts_state(&channel->scripts, exchange->script) = SCRIPT_LOADED;
    exchange_write(exchange, &channel->connection);
    exchanges_append(&channel->in_flight, exchange);
    if (was_idle)
        saw_progress(channel);
}

static void ask(struct channel *channel, enum purpose purpose, const char *const *words)
{
    put_in_flight(channel, exchange_new(purpose, &(struct command){.words = words}));
}

void channel_send_aside(struct channel *channel, const struct command *command)
{
    struct exchange *aside = exchange_new(FOR_ASIDE, command);
    aside->refusal_is_reply = true;
    put_in_flight(channel, aside);
}

static void greet(struct channel *channel)
{
    const struct url *url = channel->url;
    struct password_source *source = url->password_source;
    const char *current = source ? source->current(source) : url->password;
    free(channel->password);
    channel->password = current ? xstrdup(current) : NULL;
    const char *password = channel->password ? channel->password : "";
    if (url->user)
        ask(channel, FOR_AUTH, (const char *[]){"AUTH", url->user, password, NULL});
    else if (channel->password)
        ask(channel, FOR_AUTH, (const char *[]){"AUTH", password, NULL});
    if (url->database) {
        char database[sizeof "4294967295"];
        format_into(database, sizeof database, "%u", url->database);
        ask(channel, FOR_SELECT, (const char *[]){"SELECT", database, NULL});
    }
    channel->greeted = true;
}

/* Requests wait for the login. A request sent behind an AUTH or SELECT that fails would still be
 * executed: as the default user, or in database 0. */
static bool logging_in(const struct channel *channel)
{
    const struct exchange *awaited = channel->in_flight.first;
    return awaited && (awaited->purpose == FOR_AUTH || awaited->purpose == FOR_SELECT);
}

void channel_connect(struct channel *channel)
{
    if (channel->connection.state != CONNECTION_CLOSED || clock_now() < channel->route.retry_at)
        return;
    channel->attempt_began = clock_now();
    const struct url *url = channel->url;
    const struct tls_policy policy = {url->verification, url->hosts, url->host_count};
    connection_open(&channel->connection, &channel->route.target, url->tls ? &policy : NULL);
    saw_progress(channel);
}

/* A bounced request is sent again only once all that followed it have bounced too. */
static bool may_be_overtaken(const struct channel *channel, const struct exchange *exchange)
{
    if (!exchange->bounces)
        return false;
    for (const struct exchange *sent = channel->in_flight.first; sent; sent = sent->next)
        if (sent->serial > exchange->serial)
            return true;
    return false;
}

static void send_requests(struct channel *channel)
{
    if (!channel->greeted)
        greet(channel);
    if (logging_in(channel))
        return;
    if (facts_begin_asking(&channel->facts)) {
        ask(channel, FOR_TIME, (const char *[]){"TIME", NULL});
        ask(channel, FOR_INFO, (const char *[]){"INFO", NULL});
    }
    if (facts_are_awaited(&channel->facts))
        return;
    if (channel->wants_cluster_map && !channel->has_asked_for_map)
        ask(channel, FOR_CLUSTER_MAP, (const char *[]){"CLUSTER", "SLOTS", NULL});
    channel->has_asked_for_map = channel->wants_cluster_map;
    while (channel->unsent.first && !may_be_overtaken(channel, channel->unsent.first)) {
        if (channel->route.asking)
            ask(channel, FOR_ASKING, (const char *[]){"ASKING", NULL});
        put_in_flight(channel, exchanges_pop(&channel->unsent));
    }
}

void channel_transmit(struct channel *channel)
{
    if (channel->unsent.first)
        channel_connect(channel);
    if (channel->unsent.first && channel->connection.state == CONNECTION_OPEN)
        send_requests(channel);
    channel_flush(channel);
}

void channel_flush(struct channel *channel)
{
    if (channel->connection.state == CONNECTION_OPEN)
        connection_flush(&channel->connection);
    if (channel->connection.fault.kind)
        channel_process(channel, 0);
}

/* Whether the error is about the command, rather than about the server's state or our login. */
static bool is_refusal(const char *error)
{
    struct fault fault;
    fault_from_error(&fault, error);
    return fault.kind == FAULT_PERMANENT || fault.reason == REASON_NO_PERMISSION;
}

/* Sets `fault`, unless the exchange can do without a proper reply. */
static void judge_error(struct channel *channel, const struct exchange *exchange, const char *error,
                        struct fault *fault)
{
    if (exchange->purpose == FOR_CLUSTER_MAP ||
        ((exchange->refusal_is_reply || is_fact(exchange)) && is_refusal(error)))
        return;
    if (exchange->purpose == FOR_AUTH)
        fault_from_auth_error(fault, error,
                              channel->password ? channel->password : channel->url->user);
    else if (route_redirect(&channel->route, error))
        fault_set(fault, FAULT_REROUTED, "%s", error);
    else
        fault_from_error(fault, error);
    if (exchange->purpose == FOR_AUTH && fault->kind == FAULT_DENIED && !channel->password)
        fault->reason = REASON_USER_WITHOUT_PASSWORD;
    /* A redirection shows that a plain URL leads to a cluster. */
    channel->wants_cluster_map |= fault->kind == FAULT_REROUTED;
}

/* After NOSCRIPT, which means that the request was not executed. */
static void bounce(struct channel *channel, struct exchange *exchange)
{
    *scripts_state(&channel->scripts, exchange->script) = SCRIPT_MISSING;
    channel->scripts.has_lacked_one = true;
    exchange->bounces++;
    exchange->response.was_sent = false;
    exchanges_insert(&channel->unsent, exchange);
    saw_progress(channel);
}

/* False if the reply ends the connection. An error does so that later requests cannot overtake
 * the failed one, and so that the next attempt looks for the right server afresh. */
static bool take_reply(struct channel *channel, redisReply *reply)
{
    struct exchange *exchange = channel->in_flight.first;
    struct fault fault = {0};
    channel->replies++;
    if (exchange && exchange->script && !exchange->carries_script &&
        reply->type == REDIS_REPLY_ERROR && strncmp(reply->str, "NOSCRIPT", 8) == 0) {
        bounce(channel, exchanges_pop(&channel->in_flight));
        freeReplyObject(reply);
        return true;
    }
    if (!exchange && reply->type == REDIS_REPLY_ERROR)
        fault_from_auth_error(&fault, reply->str, channel->password);
    else if (!exchange)
        fault_set(&fault, FAULT_PERMANENT, "a reply to no request; is this a Redis server?");
    else if (reply->type == REDIS_REPLY_ERROR)
        judge_error(channel, exchange, reply->str, &fault);
    if (!exchange || fault.kind) {
        channel->connection.fault = fault;
        freeReplyObject(reply);
        return false;
    }

    exchanges_pop(&channel->in_flight);
    exchange->response.reply = reply;
    exchange->arrival = channel->replies;
    exchange->replied_at = clock_now();
    if (exchange->purpose == FOR_CLUSTER_MAP && reply_count(reply)) {
        route_learn(&channel->route, reply);
        channel->map = reply;
        exchange->response.reply = NULL;
    } else if (exchange->purpose == FOR_TIME) {
        facts_take_time(&channel->facts, reply, exchange->response.sent_at);
    } else if (exchange->purpose == FOR_INFO) {
        if (facts_are_awaited(&channel->facts))
            reroute_perishable(channel);
        facts_take_info(&channel->facts, reply);
    } else if (exchange->purpose == FOR_CALLER) {
        /* Requests that this one has overtaken must not be executed after it. */
        while (channel->unsent.first && channel->unsent.first->serial < exchange->serial)
            reroute(channel, exchanges_pop(&channel->unsent));
        if (exchange->script &&
            *scripts_state(&channel->scripts, exchange->script) == SCRIPT_UNKNOWN)
            *scripts_state(&channel->scripts, exchange->script) = SCRIPT_LOADED;
        if (!channel->map && !channel->has_sentinels)
            exchange->assurance = ASSURANCE_NONE;
        route_succeeded(&channel->route,
                        exchange->blocks_for ? -1 : clock_now() - exchange->response.sent_at);
    }
    finish(channel, exchange);
    saw_progress(channel);
    return true;
}

static bool is_waiting(const struct channel *channel)
{
    const enum connection_state state = channel->connection.state;
    return state == CONNECTION_OPEN ? channel->in_flight.first != NULL : state != CONNECTION_CLOSED;
}

static void stall(struct channel *channel)
{
    static const char *const stalls[] = {
        [CONNECTION_RESOLVING] = "timed out resolving the name",
        [CONNECTION_CONNECTING] = "timed out connecting",
        [CONNECTION_SECURING] = "timed out in the TLS handshake",
        [CONNECTION_OPEN] = "timed out waiting for a reply",
    };
    struct connection *connection = &channel->connection;
    fault_set(&connection->fault, FAULT_TRANSIENT, "%s", stalls[connection->state]);
    give_up_if_broken(channel, true);
}

void channel_abandon(struct channel *channel)
{
    if (channel->is_overdue)
        stall(channel);
}

void channel_process(struct channel *channel, short events)
{
    struct connection *connection = &channel->connection;
    const enum connection_state before = connection->state;
    if (events)
        connection_advance(connection);
    if (connection->state != before)
        saw_progress(channel);
    for (redisReply *reply; (reply = frame_take_reply(connection)) && take_reply(channel, reply);)
        continue;

    give_up_if_broken(channel, false);
    channel->is_overdue = is_waiting(channel) && clock_now() >= channel->overdue_at;
    if (channel->is_overdue && clock_now() >= channel->stall_at)
        stall(channel);
}

millis channel_due(const struct channel *channel, bool may_transmit)
{
    if (has_response(channel))
        return 0;
    if (is_waiting(channel))
        return channel->is_overdue ? channel->stall_at : channel->overdue_at;
    return may_transmit && channel->unsent.first ? channel->route.retry_at : FOREVER;
}
