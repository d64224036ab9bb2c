#include "redis/failover/voucher.h"

#include "redis/failover/masters.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    COUNT_LIFE = 10 * SECOND,
    /* A refusal takes at least this long, since the caller asks again at once. */
    RETRY_PAUSE = 100,
};

enum aside {
    ASIDE_COUNT,
    ASIDE_WAIT,
};

static void take_count(struct voucher *voucher, const struct response *response)
{
    struct replication *replication = &voucher->replication;
    const char *count = reply_info_field(response->reply, "connected_slaves");
    replication->is_counting = false;
    replication->counted_at = response->sent_at;
    replication->connected = count ? strtoul(count, NULL, 10) : voucher->witnesses->replicas;
    if (replication->connected > replication->most_connected)
        replication->most_connected = replication->connected;
}

/* WAIT covers every request that was answered before it on this connection. */
static void take_acknowledgements(struct voucher *voucher, struct channel *channel,
                                  const struct exchange *wait)
{
    const redisReply *reply = wait->response.reply;
    voucher->replication.is_waiting = false;
    voucher->replication.refuses_wait = reply->type == REDIS_REPLY_ERROR;
    for (struct exchange *held = channel->finished.first; held; held = held->next) {
        if (held->assurance && held->arrival < wait->arrival) {
            held->vouching.has_waited = true;
            held->vouching.acknowledgements = (size_t)reply_number(reply, 0);
        }
    }
}

static void take_asides(struct voucher *voucher, struct channel *channel)
{
    if (voucher->replication.connection != channel->connection_number)
        voucher->replication = (struct replication){.connection = channel->connection_number};
    for (struct exchange *aside; (aside = exchanges_pop(&channel->asides)); exchange_free(aside)) {
        if (aside->response.tag == ASIDE_COUNT)
            take_count(voucher, &aside->response);
        else
            take_acknowledgements(voucher, channel, aside);
    }
}

/* A cluster's map leaves out a replica that has yet to receive anything, so INFO is used too. */
static size_t promotable(const struct voucher *voucher)
{
    const size_t known = voucher->witnesses->replicas;
    const size_t seen = voucher->replication.most_connected;
    return known > seen ? known : seen;
}

/* False until it is known well enough how many replicas are connected. */
static bool count_replicas(struct voucher *voucher, struct channel *channel,
                           const struct exchange *exchange)
{
    struct replication *replication = &voucher->replication;
    const millis age = exchange->response.sent_at - replication->counted_at;
    const bool is_known =
        replication->counted_at && (age <= 0 || exchange->assurance != ASSURANCE_REPLICATED);
    if ((!is_known || age > COUNT_LIFE) && !replication->is_counting) {
        const char *const words[] = {"INFO", "replication", NULL};
        channel_send_aside(channel, &(struct command){.words = words, .tag = ASIDE_COUNT});
        replication->is_counting = true;
    }
    return is_known;
}

/* True once the replicas have acknowledged the write, or the time for that is over. */
static bool await_replicas(struct voucher *voucher, struct channel *channel,
                           struct exchange *exchange, struct moment *now)
{
    struct replication *replication = &voucher->replication;
    if (exchange->vouching.has_waited || replication->refuses_wait)
        return true;
    if (!count_replicas(voucher, channel, exchange))
        return false;
    /* In a cluster, a disconnected replica may just have been promoted. Waiting for it gives the
     * other masters time to learn that. Sentinels know of a failover before it happens. */
    const bool is_for_connected = voucher->sentinels && exchange->assurance == ASSURANCE_REPLICATED;
    const size_t wanted = is_for_connected ? replication->connected : promotable(voucher);
    if (!wanted)
        return true;
    if (!replication->is_waiting) {
        char count[sizeof "18446744073709551615"];
        char timeout[sizeof count];
        format_into(count, sizeof count, "%zu", wanted);
        format_into(timeout, sizeof timeout, "%" PRId64, exchange->replica_timeout);
        channel_send_aside(
            channel, &(struct command){.words = (const char *[]){"WAIT", count, timeout, NULL},
                                       .blocks_for = exchange->replica_timeout,
                                       .tag = ASIDE_WAIT});
        replication->is_waiting = true;
        exchange->vouching.waits_from = now->time;
    }
    /* Redis ends a WAIT up to 100 ms late, which a short lease cannot spare. */
    const millis from = millis_max(exchange->vouching.waits_from, exchange->replied_at);
    return exchange->replied_at &&
           moment_reached(now, from + exchange->replica_timeout + channel->route.round_trip);
}

static void release(struct exchange *exchange, millis vouched_at)
{
    exchange->response.sent_at = millis_min(exchange->response.sent_at, vouched_at);
    exchange->assurance = ASSURANCE_NONE;
}

/* A slow witness may answer what it was asked just before the request. Its warning counts too. */
static bool is_warned_of(const struct voucher *voucher, const struct exchange *exchange)
{
    return witnesses_warn_of_failover(voucher->witnesses,
                                      exchange->response.sent_at - exchange->replica_timeout);
}

static void refuse(const struct voucher *voucher, struct channel *channel,
                   struct exchange *exchange)
{
    struct fault fault;
    const struct witnesses *witnesses = voucher->witnesses;
    if (is_warned_of(voucher, exchange)) {
        fault_set(&fault, FAULT_TRANSIENT, "a failover is under way");
    } else {
        fault_set(&fault, FAULT_TRANSIENT,
                  "may no longer be the master: only %zu of %zu replicas and %zu of %zu %s vouch "
                  "for it",
                  exchange->vouching.acknowledgements, promotable(voucher),
                  witnesses_count_vouching(witnesses, exchange->vouching.polled_at),
                  witnesses->total, voucher->sentinels ? "sentinels" : "other masters");
        fault.reason = voucher->sentinels ? REASON_TOO_FEW_SENTINELS : REASON_OTHER;
    }
    if (voucher->replication.refuses_wait)
        fault.reason = REASON_WAIT_REFUSED;
    fault_locate(&fault, &channel->route.target);
    exchange_fail(exchange, &fault);
    /* In a cluster, only another node can tell us of the new master. */
    if (!voucher->sentinels) {
        route_failed(&channel->route, false, channel->attempt_began);
        channel_fail(channel, &fault);
    }
}

/* False while the witnesses are still being heard. */
static bool hear_witnesses(struct voucher *voucher, struct channel *channel,
                           struct exchange *exchange, struct moment *now)
{
    const struct witnesses *witnesses = voucher->witnesses;
    struct vouching *vouching = &exchange->vouching;
    if (!vouching->polled_at)
        vouching->polled_at = now->time;
    if (voucher->sentinels)
        sentinels_ask(voucher->sentinels, vouching->polled_at);
    else
        masters_ask(voucher->witnesses, channel, voucher->slot, vouching->polled_at);
    /* After a failover, a holder writes its lease again. Any other write would be lost. */
    const bool is_fragile = exchange->assurance == ASSURANCE_REPLICATED;
    const bool is_vetoed = is_fragile && is_warned_of(voucher, exchange);
    const bool is_awaited = witnesses_are_awaited(witnesses);
    if (witnesses_vouched_at(witnesses) >= vouching->polled_at && !is_vetoed) {
        /* Only the leader of a failover may know of it. It is the likeliest to be slow, as it
         * writes each step to its disk. */
        if (is_fragile && is_awaited &&
            !moment_reached(now, vouching->polled_at + exchange->replica_timeout))
            return false;
        voucher->replication.most_connected = voucher->replication.connected;
        release(exchange, FOREVER);
        return true;
    }
    if ((is_awaited && !is_vetoed) || !moment_reached(now, vouching->polled_at + RETRY_PAUSE))
        return false;
    refuse(voucher, channel, exchange);
    return true;
}

/* True if the exchange has been dealt with. It may still be waiting for its own reply. */
static bool vouch(struct voucher *voucher, struct channel *channel, struct exchange *exchange,
                  struct moment *now)
{
    const struct witnesses *witnesses = voucher->witnesses;
    const bool has_reply = exchange->response.reply != NULL;
    if (!voucher->sentinels) {
        if (!channel->map)
            return false;
        voucher->slot = exchange->slot;
        masters_count(voucher->witnesses, channel, voucher->slot);
    }
    /* An answer from just before the request is enough. The lease then counts from that answer,
     * and a new master grants nothing until such a lease is over. */
    const millis vouched_at = witnesses_vouched_at(witnesses);
    if (voucher->sentinels && exchange->assurance == ASSURANCE_MASTER &&
        vouched_at >= exchange->response.sent_at - exchange->replica_timeout &&
        !witnesses_warn_of_failover(witnesses, 0)) {
        if (has_reply)
            release(exchange, vouched_at);
        return has_reply;
    }
    const bool has_waited =
        exchange->vouching.polled_at || await_replicas(voucher, channel, exchange, now);
    if (!has_reply || !has_waited)
        return false;
    const size_t acknowledgements = exchange->vouching.acknowledgements;
    if (!acknowledgements || acknowledgements < promotable(voucher))
        return hear_witnesses(voucher, channel, exchange, now);
    release(exchange, FOREVER);
    return true;
}

static struct exchange *first_unassured(const struct channel *channel)
{
    struct exchange *held = exchanges_first_unassured(&channel->finished);
    return held ? held : exchanges_first_unassured(&channel->in_flight);
}

void voucher_step(struct voucher *voucher, struct channel *channel, struct moment *now)
{
    take_asides(voucher, channel);
    if (!voucher->sentinels)
        masters_take_answers(voucher->witnesses, channel, voucher->slot);
    for (struct exchange *exchange; (exchange = first_unassured(channel));)
        if (!vouch(voucher, channel, exchange, now))
            return;
}
