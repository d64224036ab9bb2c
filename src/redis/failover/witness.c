#include "redis/failover/witness.h"

#include <stdlib.h>

struct witness *witnesses_at(struct witnesses *witnesses, const struct address *address)
{
    struct witness **place = &witnesses->first;
    while (*place && !address_equal(&(*place)->channel.route.hosts[0], address))
        place = &(*place)->next;
    if (!*place) {
        *place = xcalloc(1, sizeof **place);
        channel_init(&(*place)->channel, witnesses->login, address, 1);
    }
    return *place;
}

void witnesses_free(struct witnesses *witnesses)
{
    while (witnesses->first) {
        struct witness *witness = witnesses->first;
        witnesses->first = witness->next;
        channel_free(&witness->channel);
        free(witness);
    }
}

bool witness_is_due(const struct witness *witness, millis since)
{
    return !witness->awaited && !witness->is_twin && witness->asked_at < since;
}

void witness_ask(struct witness *witness, const char *const *words, uint64_t tag)
{
    if (!witness->awaited++)
        witness->asked_at = clock_now();
    channel_send(&witness->channel,
                 &(struct command){.words = words, .refusal_is_reply = true, .tag = tag});
}

bool witness_receive(struct witness *witness, struct response *response)
{
    if (!channel_receive(&witness->channel, response))
        return false;
    witness->awaited--;
    if (!response->reply) {
        witness->fault = response->fault;
        witness->testimony = (struct testimony){0};
    }
    return true;
}

bool witnesses_are_awaited(const struct witnesses *witnesses)
{
    for (const struct witness *witness = witnesses->first; witness; witness = witness->next)
        if (witness->awaited)
            return true;
    return false;
}

size_t witnesses_count_vouching(const struct witnesses *witnesses, millis since)
{
    size_t count = 0;
    for (const struct witness *witness = witnesses->first; witness; witness = witness->next)
        count += witness->testimony.is_for_master && witness->testimony.asked_at >= since;
    return count;
}

millis witnesses_vouched_at(const struct witnesses *witnesses)
{
    millis latest = witnesses->needed ? 0 : FOREVER;
    for (const struct witness *witness = witnesses->first; witness; witness = witness->next)
        if (witnesses_count_vouching(witnesses, witness->testimony.asked_at) >= witnesses->needed)
            latest = millis_max(latest, witness->testimony.asked_at);
    return latest;
}

bool witnesses_warn_of_failover(const struct witnesses *witnesses, millis since)
{
    for (const struct witness *witness = witnesses->first; witness; witness = witness->next)
        if (witness->testimony.warns_of_failover && witness->testimony.asked_at >= since)
            return true;
    return false;
}
