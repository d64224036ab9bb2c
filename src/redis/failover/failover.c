#include "redis/failover.h"

#include "redis/failover/voucher.h"

#include <stdlib.h>

struct failover {
    struct url sentinel_login;
    struct witnesses witnesses;
    struct sentinels sentinels;
    struct voucher voucher;
};

struct failover *failover_new(const struct url *url, const struct url *for_sentinels)
{
    struct failover *failover = xcalloc(1, sizeof *failover);
    failover->witnesses.login = url;
    failover->voucher.witnesses = &failover->witnesses;
    if (for_sentinels) {
        struct url *login = &failover->sentinel_login;
        *login = *url;
        login->user = for_sentinels->user;
        login->password = for_sentinels->password;
        login->password_source = for_sentinels->password_source;
        login->database = 0;
        failover->witnesses.login = login;
        failover->voucher.sentinels = &failover->sentinels;
        sentinels_init(&failover->sentinels, &failover->witnesses, url);
    }
    return failover;
}

void failover_free(struct failover *failover)
{
    sentinels_free(&failover->sentinels);
    witnesses_free(&failover->witnesses);
    free(failover);
}

bool failover_steer(struct failover *failover, struct channel *master, struct moment *now)
{
    return !master->has_sentinels || sentinels_steer(&failover->sentinels, master, now);
}

void failover_vouch(struct failover *failover, struct channel *master, struct moment *now)
{
    voucher_step(&failover->voucher, master, now);
}

struct channel *failover_channel(const struct failover *failover, size_t index)
{
    struct witness *witness = failover->witnesses.first;
    while (witness && index--)
        witness = witness->next;
    return witness ? &witness->channel : NULL;
}

struct sentinel_counts failover_sentinel_counts(const struct failover *failover)
{
    return (struct sentinel_counts){.sentinels = failover->witnesses.total,
                                    .sentinels_down = failover->sentinels.peers_down,
                                    .replicas = failover->witnesses.replicas};
}
