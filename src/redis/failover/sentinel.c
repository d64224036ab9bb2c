#include "redis/failover/sentinel.h"

#include <stdlib.h>
#include <string.h>

enum {
    ANSWER_LIFE = 100,
    /* A silent sentinel must not hold a request up for long. */
    LONGEST_DELAY = 50,
    RETRY_PAUSE = 250,
    MAX_PEERS = 32,
};

/* In the order of asking. Only the last is indispensable; a sentinel's ACL may deny the others. */
enum question {
    QUESTION_ID,
    QUESTION_PEERS,
    QUESTION_STATE,
    QUESTION_ADDRESS,
};

void sentinels_init(struct sentinels *sentinels, struct witnesses *witnesses, const struct url *url)
{
    *sentinels = (struct sentinels){.witnesses = witnesses, .master_name = url->master};
    for (size_t i = 0; i < url->host_count; i++)
        witnesses_at(witnesses, &url->hosts[i]);
}

void sentinels_free(struct sentinels *sentinels)
{
    free(sentinels->peers);
}

static void ask(const struct sentinels *sentinels, struct witness *witness)
{
    const char *name = sentinels->master_name;
    if (!witness->testimony.asked_at) {
        witness_ask(witness, (const char *[]){"SENTINEL", "myid", NULL}, QUESTION_ID);
        witness_ask(witness, (const char *[]){"SENTINEL", "sentinels", name, NULL}, QUESTION_PEERS);
    }
    witness_ask(witness, (const char *[]){"SENTINEL", "master", name, NULL}, QUESTION_STATE);
    witness_ask(witness, (const char *[]){"SENTINEL", "get-master-addr-by-name", name, NULL},
                QUESTION_ADDRESS);
}

void sentinels_ask(const struct sentinels *sentinels, millis since)
{
    for (struct witness *witness = sentinels->witnesses->first; witness; witness = witness->next)
        if (witness_is_due(witness, since))
            ask(sentinels, witness);
}

static bool read_address(const redisReply *host, const redisReply *port, struct address *address)
{
    return reply_text(host) && address_set(address, reply_text(host), reply_number(port, 0));
}

static void read_id(const struct sentinels *sentinels, struct witness *witness,
                    const redisReply *reply)
{
    if (!reply_text(reply))
        return;
    format_into(witness->id, sizeof witness->id, "%s", reply_text(reply));
    for (const struct witness *other = sentinels->witnesses->first; other; other = other->next)
        if (other != witness && !other->is_twin && strcmp(other->id, witness->id) == 0)
            witness->is_twin = true;
}

static void read_peers(struct sentinels *sentinels, const redisReply *reply)
{
    size_t down = 0;
    for (size_t i = 0; i < reply_count(reply) && sentinels->peer_count < MAX_PEERS; i++) {
        const redisReply *fields = reply_element(reply, i);
        const char *flags = reply_text(reply_field(fields, "flags"));
        if (flags && strstr(flags, "s_down") && ++down > sentinels->peers_down)
            sentinels->peers_down = down;
        struct address peer;
        bool is_new = read_address(reply_field(fields, "ip"), reply_field(fields, "port"), &peer);
        for (size_t known = 0; known < sentinels->peer_count && is_new; known++)
            is_new = !address_equal(&sentinels->peers[known], &peer);
        if (is_new) {
            sentinels->peers = xgrow(sentinels->peers, sentinels->peer_count, sizeof peer);
            sentinels->peers[sentinels->peer_count++] = peer;
        }
    }
}

static void read_state(struct witness *witness, const redisReply *reply)
{
    struct testimony *draft = &witness->draft;
    const char *flags = reply_text(reply_field(reply, "flags"));
    *draft = (struct testimony){
        .is_failing_over = flags && strstr(flags, "failover_in_progress"),
        .epoch = reply_number(reply_field(reply, "config-epoch"), 0),
        .sentinels = (size_t)(reply_number(reply_field(reply, "num-other-sentinels"), -1) + 1),
        .replicas = (size_t)reply_number(reply_field(reply, "num-slaves"), 0),
    };
    read_address(reply_field(reply, "ip"), reply_field(reply, "port"), &draft->master);
}

static void read_master(struct sentinels *sentinels, struct witness *witness,
                        const redisReply *reply)
{
    struct testimony *testimony = &witness->testimony;
    struct address master;
    if (witness->is_twin) {
        *testimony = (struct testimony){0};
    } else if (read_address(reply_element(reply, 0), reply_element(reply, 1), &master)) {
        *testimony = witness->draft;
        /* The leader of a failover names the new master while it still describes the old one. */
        if (testimony->master.port && !address_equal(&testimony->master, &master))
            testimony->is_failing_over = false;
        testimony->master = master;
        testimony->asked_at = witness->asked_at;
        witness->fault.kind = FAULT_NONE;
        sentinels->first_answer_at = millis_min(sentinels->first_answer_at, clock_now());
    } else {
        *testimony = (struct testimony){0};
        if (reply->type == REDIS_REPLY_ERROR)
            fault_from_error(&witness->fault, reply->str);
        else
            fault_set(&witness->fault, FAULT_PERMANENT, "knows no master named '%s'",
                      sentinels->master_name);
        fault_locate(&witness->fault, &witness->channel.route.target);
    }
}

static void take_answers(struct sentinels *sentinels, struct witness *witness)
{
    for (struct response answer; witness_receive(witness, &answer); freeReplyObject(answer.reply)) {
        if (answer.fault.kind == FAULT_REROUTED && !witness->awaited)
            ask(sentinels, witness);
        else if (!answer.reply)
            continue;
        else if (answer.tag == QUESTION_ID)
            read_id(sentinels, witness, answer.reply);
        else if (answer.tag == QUESTION_PEERS) /* Without ids, a peer could count twice. */
            read_peers(sentinels, *witness->id ? answer.reply : NULL);
        else if (answer.tag == QUESTION_STATE)
            read_state(witness, answer.reply);
        else
            read_master(sentinels, witness, answer.reply);
    }
}

static size_t votes_for(const struct witnesses *witnesses, const struct address *master)
{
    size_t votes = 0;
    for (const struct witness *witness = witnesses->first; witness; witness = witness->next)
        votes += witness->testimony.asked_at && address_equal(&witness->testimony.master, master);
    return votes;
}

static bool outweighs(const struct witnesses *witnesses, const struct testimony *one,
                      const struct testimony *other, const struct channel *master)
{
    const size_t votes = votes_for(witnesses, &one->master);
    const size_t other_votes = votes_for(witnesses, &other->master);
    if (votes != other_votes)
        return votes > other_votes;
    if (one->epoch != other->epoch)
        return one->epoch > other->epoch;
    /* In a tie, stay with a master that works, and leave one that does not. */
    return address_equal(&one->master, &master->route.target) ==
           (master->connection.state != CONNECTION_CLOSED && !master->is_overdue);
}

/* NULL if no sentinel names a master. */
static const struct testimony *prevailing(const struct witnesses *witnesses,
                                          const struct channel *master)
{
    const struct testimony *best = NULL;
    for (const struct witness *witness = witnesses->first; witness; witness = witness->next)
        if (witness->testimony.asked_at &&
            (!best || outweighs(witnesses, &witness->testimony, best, master)))
            best = &witness->testimony;
    return best;
}

/* Marks the sentinels that name the `chosen` master, and counts sentinels and replicas. */
static void weigh(struct witnesses *witnesses, const struct testimony *chosen)
{
    size_t listed = 0;
    size_t reported = 0;
    witnesses->replicas = 0;
    for (struct witness *witness = witnesses->first; witness; witness = witness->next) {
        struct testimony *testimony = &witness->testimony;
        testimony->is_for_master =
            testimony->asked_at && address_equal(&testimony->master, &chosen->master);
        testimony->warns_of_failover = testimony->is_for_master ? testimony->is_failing_over
                                                                : testimony->epoch > chosen->epoch;
        listed += !witness->is_twin;
        if (testimony->sentinels > reported)
            reported = testimony->sentinels;
        if (testimony->is_for_master && testimony->replicas > witnesses->replicas)
            witnesses->replicas = testimony->replicas;
    }
    witnesses->total = reported ? reported : listed;
    witnesses->needed = witnesses->total / 2 + 1;
}

static bool is_astray(const struct channel *master, const struct address *address)
{
    return master->connection.state != CONNECTION_CLOSED &&
           !address_equal(address, &master->route.target);
}

static void follow(struct channel *master, const struct address *address)
{
    if (is_astray(master, address))
        channel_fail(master, &(struct fault){.kind = FAULT_REROUTED});
    master->route.target = master->route.hosts[0] = *address;
}

static void give_up(const struct sentinels *sentinels, struct channel *master)
{
    struct fault gravest = {0};
    size_t asked = 0;
    size_t final = 0;
    for (const struct witness *witness = sentinels->witnesses->first; witness;
         witness = witness->next) {
        asked++;
        final += witness->fault.kind >= FAULT_PERMANENT;
        if (witness->fault.kind >= gravest.kind)
            gravest = witness->fault;
    }
    /* One misconfigured sentinel must not make an outage of the others look final. */
    if (gravest.kind >= FAULT_PERMANENT && 2 * final < asked)
        gravest.kind = FAULT_TRANSIENT;
    gravest.is_from_sentinel = true;
    channel_fail(master, &gravest);
    master->route.retry_at = sentinels->asked_at + RETRY_PAUSE;
}

/* Asks the sentinels that the URL does not list. False if there are none left. */
static bool call_on_peers(struct sentinels *sentinels)
{
    bool has_asked = false;
    for (size_t i = 0; i < sentinels->peer_count; i++) {
        struct witness *peer = witnesses_at(sentinels->witnesses, &sentinels->peers[i]);
        if (!peer->asked_at) {
            ask(sentinels, peer);
            has_asked = true;
        }
    }
    return has_asked;
}

static void begin_poll(struct sentinels *sentinels, struct moment *now)
{
    sentinels_ask(sentinels, FOREVER);
    sentinels->is_polling = true;
    sentinels->asked_at = now->time;
    sentinels->first_answer_at = FOREVER;
    now->wake_at = millis_min(now->wake_at, now->time + LONGEST_DELAY);
}

/* Ends the poll, if enough is known or enough time has passed. */
static void try_to_settle(struct sentinels *sentinels, struct channel *master, struct moment *now)
{
    struct witnesses *witnesses = sentinels->witnesses;
    const struct testimony *chosen = prevailing(witnesses, master);
    const bool is_connected = master->connection.state != CONNECTION_CLOSED;
    const bool has_majority = chosen && witnesses_vouched_at(witnesses) >= sentinels->asked_at;
    const millis waits_from = is_connected ? sentinels->asked_at : sentinels->first_answer_at;
    const bool is_late = moment_reached(now, waits_from + LONGEST_DELAY);
    if (!has_majority && !is_late && witnesses_are_awaited(witnesses))
        return;
    if (!has_majority && call_on_peers(sentinels) && !is_late)
        return;
    if (chosen)
        follow(master, &chosen->master);
    else if (!is_connected)
        give_up(sentinels, master);
    sentinels->is_polling = false;
    sentinels->settled_at = now->time;
    sentinels->settled_for = chosen || is_connected ? master->connection_number : 0;
}

bool sentinels_steer(struct sentinels *sentinels, struct channel *master, struct moment *now)
{
    struct witnesses *witnesses = sentinels->witnesses;
    for (struct witness *witness = witnesses->first; witness; witness = witness->next)
        take_answers(sentinels, witness);
    const struct testimony *chosen = prevailing(witnesses, master);
    if (chosen)
        weigh(witnesses, chosen);
    if (chosen && is_astray(master, &chosen->master))
        follow(master, &chosen->master);
    if (sentinels->is_polling)
        try_to_settle(sentinels, master, now);

    const bool is_known = sentinels->settled_for == master->connection_number;
    if (!master->unsent.first && !master->is_overdue)
        return true;
    if (is_known && !moment_reached(now, sentinels->settled_at + ANSWER_LIFE))
        return true;
    if (!sentinels->is_polling && (master->connection.state != CONNECTION_CLOSED ||
                                   moment_reached(now, master->route.retry_at)))
        begin_poll(sentinels, now);
    return false;
}
