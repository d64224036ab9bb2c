#include "redis/failover/masters.h"

#include "redis/cluster.h"

#include <string.h>

/* An entry of the map begins with two slots and the master. */
enum {
    BEFORE_REPLICAS = 3
};

/* Compares node ids, since one node may be known under several addresses. */
static bool have_same_master(const redisReply *range, const redisReply *other)
{
    const char *id = reply_text(reply_element(reply_element(range, 2), 2));
    const char *other_id = reply_text(reply_element(reply_element(other, 2), 2));
    return id && other_id && strcmp(id, other_id) == 0;
}

static bool is_first_of_its_master(const redisReply *map, size_t index)
{
    for (size_t earlier = index; earlier-- > 0;)
        if (have_same_master(reply_element(map, earlier), reply_element(map, index)))
            return false;
    return true;
}

void masters_count(struct witnesses *witnesses, const struct channel *channel, uint16_t slot)
{
    size_t masters = 0;
    for (size_t i = 0; i < reply_count(channel->map); i++)
        masters += is_first_of_its_master(channel->map, i);
    /* The owner counts for itself, as it does in the cluster's own majority. */
    witnesses->total = masters ? masters - 1 : 0;
    witnesses->needed = masters / 2;
    const size_t length = reply_count(cluster_range(channel->map, slot));
    witnesses->replicas = length > BEFORE_REPLICAS ? length - BEFORE_REPLICAS : 0;
}

void masters_ask(struct witnesses *witnesses, const struct channel *channel, uint16_t slot,
                 millis since)
{
    const redisReply *own = cluster_range(channel->map, slot);
    for (size_t i = 0; i < reply_count(channel->map); i++) {
        const redisReply *range = reply_element(channel->map, i);
        struct address master;
        if (have_same_master(range, own) ||
            !cluster_node(range, 0, &channel->route.target, &master))
            continue;
        struct witness *witness = witnesses_at(witnesses, &master);
        if (witness_is_due(witness, since))
            witness_ask(witness, (const char *[]){"CLUSTER", "SLOTS", NULL}, 0);
    }
}

void masters_take_answers(struct witnesses *witnesses, const struct channel *channel, uint16_t slot)
{
    for (struct witness *witness = witnesses->first; witness; witness = witness->next) {
        for (struct response answer; witness_receive(witness, &answer);) {
            const redisReply *theirs = cluster_range(answer.reply, slot);
            const bool agrees = have_same_master(theirs, cluster_range(channel->map, slot));
            witness->testimony = (struct testimony){.asked_at = witness->asked_at,
                                                    .is_for_master = agrees,
                                                    .warns_of_failover = theirs && !agrees};
            freeReplyObject(answer.reply);
        }
    }
}
