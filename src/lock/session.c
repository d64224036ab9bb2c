#include "lock/session.h"

#include "lock/codec.h"
#include "redis/loop.h"

#include <stdlib.h>

enum {
    /* How long to wait for replicas: before asking others to vouch, and before a tick starts. */
    REPLICA_TIMEOUT = 250,
    REPLICATION_TIMEOUT = 1000,
};

/* Nobody renews a tick, a sequence, a pause or a lock that is held across steps, so only a replica
 * can carry it through a failover. */
static enum assurance assurance_for(const struct request *request)
{
    const struct caller *caller = &request->caller;
    const bool is_unattended =
        caller->tick_field || caller->run.sequence != ABSENT || caller->kind == HELD_BY_ACQUIRE;
    if (request->operation == OPERATION_PAUSE)
        return ASSURANCE_REPLICATED;
    if (request->operation == OPERATION_PATTERNS)
        return request->patterns.copies ? ASSURANCE_REPLICATED : ASSURANCE_NONE;
    if (request->operation == OPERATION_TOKEN)
        return request->token.renews ? ASSURANCE_REPLICATED : ASSURANCE_NONE;
    if (request->operation == OPERATION_RENEW && request->renew.is_renewal)
        return ASSURANCE_MASTER;
    if (request->operation == OPERATION_ACQUIRE || request->operation == OPERATION_RENEW)
        return is_unattended ? ASSURANCE_REPLICATED : ASSURANCE_MASTER;
    return ASSURANCE_NONE;
}

static void ask_for_assurance(struct command *command, const struct request *request,
                              const struct link *link)
{
    command->assurance = assurance_for(request);
    if (!command->assurance)
        return;
    const millis most =
        command->assurance == ASSURANCE_REPLICATED ? REPLICATION_TIMEOUT : REPLICA_TIMEOUT;
    command->key = request->common_key ? request->common_key : request->keys->lock;
    const millis spare = request->caller.ttl > 0 ? request->caller.ttl / 10 : most;
    command->replica_timeout = millis_min(millis_min(most, spare), link_first_timeout(link));
}

static void tell_facts(struct caller *caller, const struct facts *facts)
{
    const bool are_known = facts && facts->are_known;
    caller->has_server_facts = are_known;
    caller->server_time_us = are_known ? millis_max(facts_time_us(facts), ABSENT) : ABSENT;
    caller->server_info = are_known ? facts_info(facts) : NULL;
}

void session_send(struct link *link, struct request request, uint64_t tag)
{
    const struct facts *facts = link_facts(link);
    tell_facts(&request.caller, facts);
    /* Sentinels and clusters vouch for their masters. Behind an endpoint, nobody does. */
    const bool is_unvouched =
        request.caller.url_number == ABSENT && link_url(link)->topology == TOPOLOGY_SERVER;
    if (request.operation == OPERATION_RENEW)
        request.renew.watches_replicas = is_unvouched;
    if (request.operation == OPERATION_RELEASE)
        request.release.watches_replicas = is_unvouched;
    struct command command = codec_encode(&request);
    /* A bid has ages and the node's time in it, so it must not wait for a new connection. */
    command.is_perishable =
        request.operation == OPERATION_ACQUIRE || (facts && request.operation != OPERATION_SLEEP);
    ask_for_assurance(&command, &request, link);
    if (request.common_key) {
        command.key = request.common_key;
        command.is_detour = true;
    }
    /* The tag also tells how to decode the reply. */
    command.tag = tag * OPERATION_COUNT + request.operation;
    link_send(link, &command);
}

static void send_request(void *context, size_t server, const struct request *request, uint64_t tag)
{
    session_send(((struct session *)context)->links[server], *request, tag);
}

static void set_timeouts(void *context, size_t server, millis first, millis most, millis slowest)
{
    struct link *link = ((struct session *)context)->links[server];
    link_set_timeouts(link, first, most);
    link_set_slowest_reply(link, slowest);
}

static void cancel(void *context, size_t server)
{
    link_cancel(((struct session *)context)->links[server]);
}

static void retry_now(void *context, size_t server)
{
    link_retry_now(((struct session *)context)->links[server]);
}

void session_open(struct session *session, const struct url *urls, size_t count,
                  const struct url *sentinel_login, millis redis_timeout)
{
    const struct transport transport = {session, send_request, cancel, retry_now, set_timeouts};
    client_init(&session->client, transport, count);
    for (size_t i = 0; i < count; i++) {
        struct link *link = session->links[i] = link_new(&urls[i], sentinel_login);
        session->client.servers[i].address = link_address(link);
        link_set_timeouts(link, millis_max(millis_min(SECOND, redis_timeout / 3), 1),
                          redis_timeout);
    }
}

void session_connect(struct session *session)
{
    for (size_t i = 0; i < session->client.count; i++)
        link_connect(session->links[i]);
}

void session_close(struct session *session)
{
    client_free(&session->client);
    for (size_t i = 0; i < session->client.count; i++)
        link_free(session->links[i]);
}

static bool is_about_lease(enum operation operation)
{
    return operation == OPERATION_ACQUIRE || operation == OPERATION_RENEW ||
           operation == OPERATION_RELEASE;
}

/* Whether the link has been closed, and the request must be repeated on the next connection. */
static bool must_ask_anew(struct link *link, enum operation operation, const struct reply *reply)
{
    if ((operation == OPERATION_ACQUIRE || operation == OPERATION_RELEASE) &&
        link_leave_deserted(link, reply->is_deserted))
        return true;
    /* Asked again after a restart, the lease will be re-asserted. */
    return reply->server && is_about_lease(operation) && link_notice_restart(link, reply->server) &&
           reply->verdict == VERDICT_NO;
}

struct event session_decode(struct link *link, enum operation operation, struct response *response)
{
    struct event event = {.tag = response->tag / OPERATION_COUNT,
                          .fault = response->fault,
                          .was_sent = response->was_sent,
                          .sent_at = response->sent_at,
                          .connection = response->connection};
    if (!response->reply)
        return event;
    event.reply = codec_decode(operation, response->reply);
    freeReplyObject(response->reply);
    response->reply = NULL;
    /* The script may have dated a lease by our reckoning of its clock, which lags. */
    if (link_facts(link))
        event.sent_at -= link_facts(link)->time_error;
    /* A renewal stands meanwhile, but a bid or a release must reach the present master. */
    if (operation == OPERATION_RENEW && event.reply.is_deserted)
        link_reconnect(link);
    if (event.reply.verdict == VERDICT_NEEDS_FACTS) {
        link_want_facts(link);
        event.fault.kind = FAULT_REROUTED;
    } else if (must_ask_anew(link, operation, &event.reply)) {
        event.fault.kind = FAULT_REROUTED;
    } else if (event.reply.verdict == VERDICT_NEWER_LAYOUT) {
        fault_set(&event.fault, FAULT_PERMANENT, "%s", NEWER_LAYOUT_TEXT);
        fault_locate(&event.fault, link_address(link));
    } else if (!event.reply.verdict) {
        event.fault = fault_unexpected_reply(link_address(link));
    }
    if (event.fault.kind)
        reply_free(&event.reply);
    return event;
}

void session_deliver(struct session *session)
{
    struct client *client = &session->client;
    for (size_t i = 0; i < client->count; i++) {
        struct link *link = session->links[i];
        for (struct response response; link_receive(link, &response);) {
            struct event event =
                session_decode(link, (enum operation)(response.tag % OPERATION_COUNT), &response);
            if (client->rules->identifies_servers)
                link_peer(link, event.peer);
            client_receive(client, i, &event);
        }
        client->servers[i].connection = link_connection(link);
        client->servers[i].patient_until = link_patient_until(link);
        client->servers[i].is_connected = link_is_open(link);
    }
}

void session_run(struct session *sessions, size_t count, const struct task *task)
{
    for (;;) {
        for (size_t i = 0; i < count; i++)
            session_deliver(&sessions[i]);
        struct moment now = session_now();
        if (task->step(task->context, &now))
            return;
        count = task->session_count ? *task->session_count : count;
        assert(count <= MAX_SESSIONS);
        struct link *links[MAX_SESSIONS * MAX_SERVERS];
        size_t link_count = 0;
        for (const struct session *session = sessions; session < sessions + count; session++)
            for (size_t i = 0; i < session->client.count; i++)
                links[link_count++] = session->links[i];
        if (loop_wait(links, link_count, task->attend ? task->fd : -1, now.wake_at) && task->attend)
            task->attend(task->context);
    }
}

struct moment session_now(void)
{
    return (struct moment){.time = clock_now(), .wall = clock_wall(), .wake_at = FOREVER};
}

millis session_timeout(millis redis_timeout)
{
    return redis_timeout - millis_min(redis_timeout / 8, 200);
}
