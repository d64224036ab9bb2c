#include "run/session.h"

#include "lock/codec.h"
#include "output/phrase.h"
#include "redis/loop.h"

#include <stdlib.h>

enum {
    FIRST_RENEWAL_TIMEOUT = 250,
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
    if (request->operation == OPERATION_TOKEN)
        return request->token.renews ? ASSURANCE_REPLICATED : ASSURANCE_NONE;
    if (request->operation == OPERATION_HOLD && request->hold.is_renewal)
        return ASSURANCE_MASTER;
    if (request->operation == OPERATION_ACQUIRE || request->operation == OPERATION_HOLD)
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
    command->key = request->keys->lock;
    const millis spare = request->caller.ttl > 0 ? request->caller.ttl / 10 : most;
    command->replica_timeout = millis_min(millis_min(most, spare), link_first_timeout(link));
}

static int64_t if_told(int64_t number)
{
    return number < 0 ? ABSENT : number;
}

static void tell_facts(struct caller *caller, const struct facts *facts)
{
    const bool are_known = facts && facts->are_known;
    caller->has_server_facts = are_known;
    caller->server_time_us = are_known ? if_told(facts_time_us(facts)) : ABSENT;
    caller->server_uptime_s = are_known ? if_told(facts_uptime_s(facts)) : ABSENT;
    caller->server_id = are_known && *facts->run_id ? facts->run_id : NULL;
}

void session_send(struct link *link, struct request request, uint64_t tag)
{
    const struct facts *facts = link_facts(link);
    tell_facts(&request.caller, facts);
    const bool is_bid = request.operation == OPERATION_ACQUIRE;
    if (is_bid && link_promoted_at(link) != NEVER_PROMOTED)
        request.acquire.promoted_for = millis_max(clock_now() - link_promoted_at(link), 0);
    struct command command = codec_encode(&request);
    command.is_perishable = is_bid || (facts && request.operation != OPERATION_SLEEP);
    ask_for_assurance(&command, &request, link);
    /* The tag also tells how to decode the reply. */
    command.tag = tag * OPERATION_COUNT + request.operation;
    link_send(link, &command);
}

static void send_request(void *context, size_t server, const struct request *request, uint64_t tag)
{
    session_send(((struct session *)context)->links[server], *request, tag);
}

static void set_timeouts(struct session *session, millis first, millis most)
{
    for (size_t i = 0; i < session->quorum.count; i++)
        link_set_timeouts(session->links[i], first, most);
}

static void cancel(void *context, size_t server)
{
    link_cancel(((struct session *)context)->links[server]);
}

static void retry_now(void *context, size_t server)
{
    link_retry_now(((struct session *)context)->links[server]);
}

void session_open(struct session *session, const struct settings *settings)
{
    const struct servers *servers = &settings->servers;
    *session = (struct session){.quorum = {.transport = {session, send_request, cancel, retry_now},
                                           .count = servers->count}};
    for (size_t i = 0; i < servers->count; i++) {
        session->links[i] = link_new(&servers->urls[i], &servers->sentinel_login);
        session->quorum.servers[i].address = link_address(session->links[i]);
    }
    set_timeouts(session, millis_max(millis_min(SECOND, settings->redis_timeout / 3), 1),
                 settings->redis_timeout);
}

void session_close(struct session *session)
{
    quorum_free(&session->quorum);
    for (size_t i = 0; i < session->quorum.count; i++)
        link_free(session->links[i]);
}

void session_set_lease_timeouts(struct session *session, millis ttl)
{
    set_timeouts(session, millis_min(FIRST_RENEWAL_TIMEOUT, ttl / 8),
                 millis_min(ttl / 8, 2 * SECOND));
    /* A quarter of the ttl is promised, and the rest is for the machine's own delays. */
    for (size_t i = 0; i < session->quorum.count; i++)
        link_set_slowest_reply(session->links[i], ttl / 4 + ttl / 25);
}

static bool is_about_lease(enum operation operation)
{
    return operation == OPERATION_ACQUIRE || operation == OPERATION_HOLD ||
           operation == OPERATION_RELEASE;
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
    if (event.reply.verdict == VERDICT_NEEDS_FACTS) {
        link_want_facts(link);
        event.fault.kind = FAULT_REROUTED;
    } else if (event.reply.server && is_about_lease(operation) &&
               link_notice_restart(link, event.reply.server) && event.reply.verdict == VERDICT_NO) {
        /* Asked again, the lease will be re-asserted. */
        event.fault.kind = FAULT_REROUTED;
    } else if (event.reply.verdict == VERDICT_NEWER_LAYOUT) {
        fault_set(&event.fault, FAULT_PERMANENT, "%s", phrase_unreadable(true).text);
        fault_locate(&event.fault, link_address(link));
    } else if (!event.reply.verdict) {
        event.fault = fault_unexpected_reply(link_address(link));
    }
    if (event.fault.kind)
        reply_free(&event.reply);
    return event;
}

static void deliver(struct session *session)
{
    struct quorum *quorum = &session->quorum;
    for (size_t i = 0; i < quorum->count; i++) {
        struct link *link = session->links[i];
        for (struct response response; link_receive(link, &response);) {
            struct event event =
                session_decode(link, (enum operation)(response.tag % OPERATION_COUNT), &response);
            if (quorum->count > 1)
                link_peer(link, event.peer);
            quorum_receive(quorum, i, &event);
        }
        quorum->servers[i].connection = link_connection(link);
        quorum->servers[i].is_connected = link_is_open(link);
    }
}

void session_run(struct session *sessions, size_t count, const struct task *task)
{
    struct link **links = xcalloc(count * MAX_SERVERS, sizeof(struct link *));
    size_t link_count = 0;
    for (const struct session *session = sessions; session < sessions + count; session++)
        for (size_t i = 0; i < session->quorum.count; i++)
            links[link_count++] = session->links[i];
    for (;;) {
        for (size_t i = 0; i < count; i++)
            deliver(&sessions[i]);
        struct moment now = session_now();
        if (task->step(task->context, &now))
            break;
        if (loop_wait(links, link_count, task->attend ? task->fd : -1, now.wake_at) && task->attend)
            task->attend(task->context);
    }
    free(links);
}

static bool step_quorum(void *quorum, struct moment *now)
{
    return quorum_step(quorum, now);
}

enum result session_decide(struct session *session)
{
    session_run(session, 1, &(struct task){.context = &session->quorum, .step = step_quorum});
    return session->quorum.result;
}

struct moment session_now(void)
{
    return (struct moment){.time = clock_now(), .wall = clock_wall(), .wake_at = FOREVER};
}

millis session_timeout(const struct settings *settings)
{
    return settings->redis_timeout - millis_min(settings->redis_timeout / 8, 200);
}
