#include "lock/lease.h"

#include "lock/deadline.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINGER = 20
};

void lease_init(struct lease *lease)
{
    const struct terms *terms = lease->terms;
    lease->keys = keys_new(terms->prefix, terms->name);
    lease->client->keys = &lease->keys;
    format_into(lease->tick_field, sizeof lease->tick_field, "tick:%" PRId64 ":%" PRId64,
                terms->tick.period, terms->tick.number);
    lease->client->rules->open(lease);
}

void lease_free(struct lease *lease)
{
    lease->client->rules->close(lease);
    keys_free(&lease->keys);
    free(lease->wake_key);
    free(lease->next_wake_key);
    free(lease->hold_id);
    free(lease->hold_copy);
}

void lease_start_over(struct lease *lease)
{
    const uint64_t id = strtoull(lease->nonces.id, NULL, 16) + 1;
    format_into(lease->nonces.id, sizeof lease->nonces.id, "%016" PRIx64, id);
    free(lease->wake_key);
    lease->wake_key = NULL;
    lease->granted_at = lease->confirmed_at = 0;
    lease->is_lost = lease->is_taken = lease->is_revoked = false;
    memset(lease->confirmations, 0, sizeof lease->confirmations);
}

const char *lease_token(const struct lease *lease)
{
    return lease->terms->token ? lease->terms->token : lease->nonces.token;
}

struct request lease_request(const struct lease *lease, enum operation operation,
                             const struct moment *now)
{
    const struct terms *terms = lease->terms;
    const bool is_granted = lease->granted_at && operation != OPERATION_ACQUIRE;
    /* An exclusive bid that does not wait has no use for the queue, unless it may end waits. */
    const bool bids_alone = operation == OPERATION_ACQUIRE && !lease->wake_key &&
                            !terms->is_shared && lease->run->sequence == ABSENT;
    const struct caller caller = {
        .has_queue = operation != OPERATION_RENEW && !bids_alone,
        .server_time_us = ABSENT,
        .enclosing = terms->enclosing,
        .id = lease->nonces.id,
        .token = lease_token(lease),
        .seq = lease->seq,
        .kind = lease->origin->program ? HELD_BY_RUN : HELD_BY_ACQUIRE,
        .origin = *lease->origin,
        .run = *lease->run,
        .age = is_granted ? now->time - lease->granted_at : 0,
        .ttl = terms->ttl,
        .min_hold = terms->min_hold,
        .limit = terms->is_shared ? MAX_SLOTS : terms->limit,
        .is_extra = terms->is_extra,
        .is_collecting = lease->is_collecting,
        .tick_field = terms->tick.period ? lease->tick_field : NULL,
        .tick_memory = terms->tick.period ? terms->tick.memory : ABSENT,
        .job = terms->tick.period ? lease->job : ABSENT,
        .shell_sum = lease->shell_sum,
        .called_at = terms->tick.period ? lease->called_at : ABSENT,
        .wants_memento = terms->tick.period && lease->wants_memento,
        .has_started = lease->has_started,
        .is_step = terms->is_step,
        .hold = lease->hold_copy,
        .target = lease->hold_id,
        .version = ABSENT,
        .is_scratch = terms->is_scratch,
    };
    return (struct request){.operation = operation, .keys = &lease->keys, .caller = caller};
}

void lease_ask(struct lease *lease, struct question question, const struct moment *now)
{
    lease->seq++;
    if (!question.context)
        question.context = lease;
    client_ask(lease->client, &question, now);
}

/* Re-assert only after a reconnect, since the server may have restarted. On an unbroken connection,
 * a missing key means that someone deleted it. */
static bool may_reassert(const struct lease *lease, size_t server)
{
    return lease->client->servers[server].connection != lease->confirmations[server].connection;
}

static void note_hold(struct lease *lease, const struct reply *reply)
{
    free(lease->hold_id);
    free(lease->hold_copy);
    lease->hold_id = xstrdup(reply->target);
    lease->hold_copy = reply->hold_copy ? xstrdup(reply->hold_copy) : NULL;
    lease->is_borrowed = !reply->hold_copy;
}

static void note_confirmation(struct lease *lease, size_t i)
{
    struct server *server = &lease->client->servers[i];
    const struct reply *reply = &server->reply;
    const bool is_new = server->has_news && reply->verdict == VERDICT_YES;
    server->has_news = false;
    if (!is_new)
        return;
    lease->confirmations[i].sent_at = server->sent_at;
    lease->confirmations[i].connection = server->replied_on;
    /* A single server's grant is its first confirmation. */
    lease->confirmations[i].expires = millis_max(reply->renew.expires, reply->acquire.expires);
    lease->is_revoked |= reply->renew.is_revoked;
    if (lease->terms->is_step && reply->target)
        note_hold(lease, reply);
}

void lease_begin(struct lease *lease)
{
    struct client *client = lease->client;
    for (size_t i = 0; i < client->count; i++) {
        lease->confirmations[i].sent_at = 0;
        note_confirmation(lease, i);
    }
    lease->confirmed_at = client->rules->confirmed_at(lease);
    for (size_t i = 0; i < client->count; i++) {
        const bool has_confirmed = lease->confirmations[i].sent_at != 0;
        const millis interval = deadline_renewal_interval(lease->terms->ttl);
        lease->confirmations[i].renew_at =
            lease->confirmed_at + (has_confirmed ? interval : QUICK_RENEWAL);
        /* A refusal from before the grant says nothing about the lease. */
        if (!has_confirmed)
            client->servers[i].state = SERVER_PENDING;
    }
}

void lease_renew_by(struct lease *lease, millis at)
{
    for (size_t i = 0; i < lease->client->count; i++)
        lease->confirmations[i].renew_at = millis_min(lease->confirmations[i].renew_at, at);
}

void lease_note_start(struct lease *lease, const struct moment *now)
{
    lease->has_started = true;
    client_note_start(lease->client);
    /* The nodes that have lost the tick wait for this report, before they remember the tick. So
     * does health, which must hear at once of a lease that would not lapse within its grace. */
    if (lease->terms->tick.period)
        lease_renew_by(lease, now->time + (lease->terms->ttl > USUAL_GRACE ? 1 : FIRST_REPORT));
}

static bool is_renewal_due(const struct lease *lease, size_t i, struct moment *now)
{
    const struct server *server = &lease->client->servers[i];
    /* After a restart, the sooner we re-assert the better. The link paces the attempts. */
    const bool is_cut_off =
        server->connection != server->replied_on && server->state != SERVER_BARRED;
    return !server->unanswered && (is_cut_off || server->was_rerouted ||
                                   moment_reached(now, lease->confirmations[i].renew_at));
}

static void renew(struct lease *lease, size_t server, const struct moment *now)
{
    struct confirmation *confirmation = &lease->confirmations[server];
    struct request request = lease_request(lease, OPERATION_RENEW, now);
    request.renew = (struct renew_request){
        .is_renewal = true, .may_reassert = may_reassert(lease, server), .displaces = ABSENT};
    lease->client->rules->amend(lease, server, &request);
    client_send(lease->client, server, request);
    /* While a job is being stopped, we keep asking in order to hear of a successor. */
    confirmation->renew_at =
        now->time + (lease->is_lost ? QUICK_RENEWAL : deadline_renewal_interval(lease->terms->ttl));
}

void lease_step(struct lease *lease, struct moment *now)
{
    const struct client *client = lease->client;
    assert(lease->confirmed_at);
    const bool was_lost = lease->is_lost;
    lease->is_lost |= client->rules->has_lost(lease, now);
    for (size_t i = 0; i < client->count; i++)
        note_confirmation(lease, i);
    lease->confirmed_at = millis_max(lease->confirmed_at, client->rules->confirmed_at(lease));
    if (lease->is_lost && !was_lost)
        lease_renew_by(lease, now->time + 2 * QUICK_RENEWAL);
    for (size_t i = 0; i < client->count; i++) {
        lease->is_taken |= lease->is_lost && client->servers[i].reply.renew.is_taken;
        if (is_renewal_due(lease, i, now))
            renew(lease, i, now);
    }
    lease_step_repair(lease, now);
}

bool lease_step_repair(struct lease *lease, struct moment *now)
{
    return lease->client->rules->step_repair(lease, now);
}

bool lease_is_held_up(struct lease *lease, const struct moment *now)
{
    const struct client *client = lease->client;
    bool says_so[MAX_SERVERS] = {0};
    bool any_says_so = false;
    for (size_t i = 0; i < client->count; i++)
        any_says_so |= says_so[i] = client->servers[i].reply.renew.is_held_up;
    if (client->rules->are_enough(client, says_so))
        return true;
    /* Either these servers have missed a --resume, or the others have missed the pause. */
    if (any_says_so)
        client->rules->repair_in_background(lease, now);
    return false;
}

millis lease_deadline(const struct lease *lease)
{
    return deadline_for(lease->confirmed_at, lease->terms->ttl);
}

static void leave(struct lease *lease, compose_function *compose, millis until, bool hears_all,
                  const struct moment *now)
{
    const struct question question = {.compose = compose,
                                      .until = until,
                                      .straggler_timeout = LINGER,
                                      .linger = hears_all ? UNATTENDED_LINGER : LINGER,
                                      .lingers_for_all = hears_all};
    client_retry_now(lease->client);
    lease_ask(lease, question, now);
}

static struct request compose_release(void *context, size_t server, const struct moment *now)
{
    struct lease *lease = context;
    struct request request = lease_request(lease, OPERATION_RELEASE, now);
    /* If that waiter is still next, waking it then takes no further request. */
    request.wake_keys = (struct texts){&lease->next_wake_key, lease->next_wake_key != NULL};
    request.release = (struct release_request){.expires = lease->confirmations[server].expires,
                                               .may_reassert = may_reassert(lease, server),
                                               .was_terminated = lease->was_terminated,
                                               .output = lease->output};
    return request;
}

void lease_release(struct lease *lease, millis until, const struct moment *now)
{
    leave(lease, compose_release, until, false, now);
}

static struct request compose_undo(void *lease, size_t server, const struct moment *now)
{
    (void)server;
    struct request request = lease_request(lease, OPERATION_WITHDRAW, now);
    request.withdraw = (struct withdraw_request){.is_final = false};
    return request;
}

void lease_undo(struct lease *lease, const struct moment *now)
{
    lease_ask(lease, (struct question){.compose = compose_undo}, now);
}

static struct request compose_abandon(void *context, size_t server, const struct moment *now)
{
    const struct lease *lease = context;
    struct request request = compose_undo(context, server, now);
    request.withdraw = (struct withdraw_request){
        .is_final = true, .gives_up_tick = lease->gives_up_tick, .wake_key = lease->wake_key};
    return request;
}

void lease_abandon(struct lease *lease, millis until, bool hears_all, const struct moment *now)
{
    leave(lease, compose_abandon, until, hears_all, now);
}
