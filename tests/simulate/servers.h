/* The simulated servers: their clocks, their restarts, and whether they answer. */
#pragma once

#include "redis/url.h"
#include "store.h"
#include "world.h"

struct redis {
    struct clock clock;
    micros sits_out_until;
    micros troubled_until; /* until then, some node may not reach it in time */
    unsigned starts;
    struct address address;
    struct url url;
    char name; /* A, B, ... */
    char run_id[41];
    bool is_hours_off;
    bool is_down;
    bool has_lost_data; /* and has not been seen repaired since */
};

extern struct redis servers[MOST_SERVERS];

struct redis *server_at_url(const struct url *url);

void servers_begin(void);
struct store server_store(const struct redis *server);
void server_start(struct redis *server);

/* Whether each lock's state says that it has been repaired since the server started. */
bool server_is_sure(const struct redis *server);

/* Whether its snapshot has each lock's state, with a sighting of the server. */
bool server_snapshot_has_all_locks(const struct redis *server);

/* Notes that some node cannot reach the server until then, and for the time it takes to reconnect.
 */
void server_trouble(struct redis *server, micros until);
bool server_is_troubled(const struct redis *server);

/* Whether every node has had a majority that answers, from `since` until now. A server whose clock
 * is hours off refuses ticks, so for those it does not count. */
bool servers_have_answered(micros since, bool for_ticks);

/* The same for ticks, but a server that sits out after a restart does not count either. */
bool servers_could_vote(micros since);
