/* A random quorum, in which several URLs may lead to one server. */
#pragma once

#include "lock/quorum/vote.h"
#include "support.h"

struct fleet {
    size_t servers;
    size_t urls;
    size_t server_of[MAX_SERVERS];
    bool hides_info; /* so that only the address tells twins */
};

static inline struct fleet any_fleet(void)
{
    struct fleet fleet = {.urls = 1 + any_index(MAX_SERVERS), .hides_info = one_in(3)};
    for (size_t url = 0; url < fleet.urls; url++)
        fleet.server_of[url] = url && one_in(4) ? any_index(fleet.servers) : fleet.servers++;
    return fleet;
}

static inline size_t fleet_majority(const struct fleet *fleet)
{
    return fleet->servers / 2 + 1;
}

/* A client learns who is behind a URL only from a reply. */
static inline void fleet_reply(const struct fleet *fleet, size_t url, enum vote vote,
                               struct ballot *ballot)
{
    const size_t server = fleet->server_of[url];
    ballot->vote = vote;
    format_into(ballot->identity.peer, sizeof ballot->identity.peer, "10.0.%zu.%zu:6379", server,
                fleet->hides_info ? 0 : url);
    if (!fleet->hides_info)
        format_into(ballot->identity.id, sizeof ballot->identity.id, "%040zu", server);
}
