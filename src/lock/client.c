#include "lock/client.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    FAULT_MEMORY = 300,
    FIRST_RENEWAL_TIMEOUT = 250,
};

#define CHORE_TAG ((uint64_t)SIDE_COUNT << 40)

void client_init(struct client *client, struct transport transport, size_t count)
{
    assert(count >= 1 && count <= MAX_SERVERS);
    *client = (struct client){.rules = rules_for(count), .transport = transport, .count = count};
}

void client_init_side(struct client *side, struct client *client, enum side which)
{
    client_init(side, client->transport, client->count);
    /* A tag's remainder by SIDE_COUNT says whose it is. */
    side->tag = which;
    for (size_t i = 0; i < client->count; i++)
        side->servers[i].address = client->servers[i].address;
    client->sides[which] = side;
}

void client_free(struct client *client)
{
    for (size_t i = 0; i < client->count; i++)
        reply_free(&client->servers[i].reply);
    free(client->memento.text);
    free(client->early_memento.text);
}

/* A chore is not repeated after a fault, since its failure only makes somebody wait longer. */
static void send_chore(struct client *client, size_t server, struct request request)
{
    request.keys = client->keys;
    request.caller.url_number = ABSENT;
    client->servers[server].unanswered++;
    client->servers[server].chores++;
    client->transport.send(client->transport.context, server, &request, CHORE_TAG);
}

static void note_sighting(struct client *client, size_t i, const struct event *event)
{
    struct server *server = &client->servers[i];
    const struct sighting *seen = &event->reply.sighting;
    const bool is_shared = event->tag == CHORE_TAG;
    if (seen->identity <= 0 || (is_shared && seen->identity != server->sighting.identity))
        return;
    server->sighting = *seen;
    client->has_shared_sighting |= is_shared;
    client->is_past_our_word |= event->reply.is_past_callers_word;
    if (event->reply.should_share && server->shared_identity != seen->identity) {
        char name[sizeof "9223372036854775807"];
        format_into(name, sizeof name, "%" PRId64, seen->identity);
        char *key = keys_common(client->keys->prefix, KEY_SIGHTING, name);
        send_chore(client, i,
                   (struct request){.operation = OPERATION_SIGHTING,
                                    .common_key = key,
                                    .caller.sighting = *seen});
        server->shared_identity = seen->identity;
        free(key);
    }
}

/* Takes over the text of `offered`. */
static void keep_later(struct memento *kept, struct memento offered)
{
    const bool is_later = offered.text && (!kept->text || offered.rank > kept->rank);
    free(is_later ? kept->text : offered.text);
    if (is_later)
        *kept = offered;
}

void client_note_start(struct client *client)
{
    keep_later(&client->memento, client->early_memento);
    client->early_memento.text = NULL;
}

/* Sees to what a reply brings, whichever question it answers. */
static void take_news(struct client *client, size_t i, struct event *event)
{
    struct reply *reply = &event->reply;
    if (event->tag != CHORE_TAG && event->tag % SIDE_COUNT != SIDE_PATTERNS)
        client->servers[i].is_unsure = reply->is_unsure;
    if (reply->wake_keys.count)
        send_chore(client, i,
                   (struct request){.operation = OPERATION_WAKE, .wake_keys = reply->wake_keys});
    note_sighting(client, i, event);
    client->had_forgotten |= reply->had_forgotten;
    /* An earlier question may have been about another lock, whose memento must not pass for ours.
     */
    if (event->tag != client->tag)
        return;
    keep_later(reply->is_memento_early ? &client->early_memento : &client->memento,
               (struct memento){reply->memento, reply->memento_rank, reply->memento_life});
    reply->memento = NULL;
}

void client_identify(struct client *client, size_t server, const struct event *event)
{
    struct server_identity *identity = &client->servers[server].identity;
    if (event->reply.server)
        format_into(identity->id, sizeof identity->id, "%s", event->reply.server);
    format_into(identity->peer, sizeof identity->peer, "%s", event->peer);
}

void client_receive(struct client *client, size_t i, struct event *event)
{
    client->servers[i].chores -= event->tag == CHORE_TAG;
    if (!event->fault.kind)
        take_news(client, i, event);
    if (event->tag % SIDE_COUNT)
        client = client->sides[event->tag % SIDE_COUNT];
    struct server *server = &client->servers[i];
    const enum fault_kind kind = event->fault.kind;
    assert(server->unanswered > 0);
    server->unanswered--;
    server->was_heard |= !kind;
    server->is_in_doubt |= event->was_sent && kind == FAULT_TRANSIENT;
    server->was_rerouted = kind == FAULT_REROUTED;
    if (!server->was_rerouted)
        server->fault = event->fault;

    if (event->tag != client->tag || server->was_rerouted) {
        reply_free(&event->reply);
    } else if (kind) {
        server->state = kind >= FAULT_PERMANENT ? SERVER_BARRED : SERVER_FAILING;
    } else {
        reply_free(&server->reply);
        server->reply = event->reply;
        server->has_news = true;
        server->sent_at = event->sent_at;
        server->replied_on = event->connection;
        server->state = event->reply.verdict == VERDICT_SKEWED ? SERVER_BARRED : SERVER_ANSWERED;
        client_identify(client, i, event);
    }
}

void client_send(struct client *client, size_t server, struct request request)
{
    request.caller.url_number = client->rules->identifies_servers ? (int64_t)server : ABSENT;
    request.caller.sighting = client->servers[server].sighting;
    /* The fault may come from a cluster that migrates the slot, and then refuses the queue's keys.
     * So after a fault, only a bid that must wait for its turn declares them. */
    const bool needs_queue = request.operation == OPERATION_ACQUIRE &&
                             (request.acquire.wake_key || request.caller.run.shared);
    if (!client->rules->has_queue || (client->servers[server].fault.kind && !needs_queue)) {
        request.caller.has_queue = false;
        request.wake_keys.count = 0;
    }
    client->servers[server].unanswered++;
    client->transport.send(client->transport.context, server, &request, client->tag);
}

static void ask_one(struct client *client, size_t server, const struct moment *now)
{
    client->servers[server].asked_at = now->time;
    client_send(client, server, client->question.compose(client->question.context, server, now));
}

void client_ask(struct client *client, const struct question *question, const struct moment *now)
{
    client->question = *question;
    client->tag += SIDE_COUNT;
    client->is_lingering = false;
    client->stops_waiting_at = FOREVER;
    for (size_t i = 0; i < client->count; i++) {
        struct server *server = &client->servers[i];
        reply_free(&server->reply);
        server->has_news = false;
        /* A server that has only just failed is not worth waiting for. */
        const bool is_failing = server->fault.kind && now->time < server->asked_at + FAULT_MEMORY;
        server->state = is_failing ? SERVER_FAILING : SERVER_PENDING;
        ask_one(client, i, now);
    }
}

void client_repeat(struct client *client, size_t server, const struct moment *now)
{
    const enum server_state state = client->servers[server].state;
    if ((state == SERVER_PENDING || state == SERVER_FAILING) && !client->servers[server].unanswered)
        ask_one(client, server, now);
}

/* True once there is a result. */
static bool decide(struct client *client, struct moment *now)
{
    client->result = client->rules->decide(client, now);
    if (client->result != RESULT_OPEN || moment_reached(now, client->question.until))
        return true;
    for (size_t i = 0; i < client->count; i++)
        client_repeat(client, i, now);
    return false;
}

bool client_step(struct client *client, struct moment *now)
{
    const struct question *question = &client->question;
    if (!client->is_lingering) {
        if (!decide(client, now))
            return false;
        client->is_lingering = true;
        client->stops_waiting_at = millis_min(question->until, now->time + question->linger);
    }
    for (size_t i = 0; i < client->count; i++)
        if (client->servers[i].chores ||
            (client->servers[i].state == SERVER_PENDING &&
             (question->lingers_for_all || client->servers[i].was_heard)))
            return moment_reached(now, client->stops_waiting_at);
    return true;
}

millis client_be_patient(struct client *client, millis until)
{
    for (size_t i = 0; i < client->count; i++) {
        const millis patient_until = client->servers[i].patient_until;
        client->question.until = millis_max(client->question.until, patient_until);
        until = millis_max(until, patient_until);
    }
    return until;
}

void client_linger(struct client *client, const struct moment *now)
{
    client->question.lingers_for_all = true;
    client->stops_waiting_at = now->time + UNATTENDED_LINGER;
}

void client_cancel(struct client *client)
{
    for (size_t i = 0; i < client->count; i++) {
        if (client->servers[i].unanswered)
            client->transport.cancel(client->transport.context, i);
        client->servers[i].unanswered = 0;
        client->servers[i].chores = 0;
    }
}

void client_retry_now(const struct client *client)
{
    for (size_t i = 0; i < client->count; i++)
        client->transport.retry_now(client->transport.context, i);
}

void client_guard_lease(const struct client *client, millis ttl)
{
    const millis first = millis_min(FIRST_RENEWAL_TIMEOUT, ttl / 8);
    const millis most = millis_min(ttl / 8, 2 * SECOND);
    /* The manual promises a quarter of the ttl. The rest is for the machine's own delays. */
    const millis slowest = ttl / 4 + ttl / 25;
    for (size_t i = 0; i < client->count; i++)
        client->transport.set_timeouts(client->transport.context, i, first, most, slowest);
}

bool client_has_failed(const struct client *client)
{
    return client->result == RESULT_OPEN || client->result == RESULT_BARRED;
}

bool client_is_unanimous(const struct client *client)
{
    enum verdict seen = VERDICT_NONE;
    for (size_t i = 0; i < client->count; i++) {
        const enum verdict verdict = client->servers[i].reply.verdict;
        if (verdict && seen && verdict != seen)
            return false;
        seen = verdict ? verdict : seen;
    }
    return true;
}

struct failure client_failure(const struct client *client)
{
    struct fault faults[MAX_SERVERS] = {0};
    for (size_t i = 0; i < client->count; i++) {
        const struct server *server = &client->servers[i];
        if (server->reply.verdict == VERDICT_SKEWED)
            faults[i] = fault_clock_is_off(server->address);
        else if (server->state != SERVER_ANSWERED)
            faults[i] = server->fault.kind ? server->fault : fault_timed_out(server->address);
    }
    return failure_from_faults(faults, client->count);
}

struct reply *client_deciding_reply(struct client *client)
{
    struct reply *deciding = &client->servers[0].reply;
    for (size_t i = 1; i < client->count; i++)
        if (client->servers[i].reply.verdict > deciding->verdict)
            deciding = &client->servers[i].reply;
    return deciding;
}
