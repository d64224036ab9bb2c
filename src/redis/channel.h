/* One connection at a time to one server: a channel connects along its route, logs in, and pairs
 * replies with requests. A link has a main channel, and opens others to help it. */
#pragma once

#include "redis/exchange.h"
#include "redis/facts.h"
#include "redis/net/connection.h"
#include "redis/route.h"
#include "redis/scripts.h"

struct channel {
    const struct url *url; /* for credentials, database and TLS; the route says where */
    struct route route;
    struct connection connection;
    uint32_t connection_number;
    uint64_t requests_taken; /* from the caller */
    uint64_t responses_given;
    bool greeted;
    char *password;   /* the one sent with AUTH, or NULL */
    uint64_t replies; /* on all connections */
    bool has_sentinels;
    bool wants_cluster_map;
    bool has_asked_for_map; /* on this connection */
    redisReply *map;        /* its reply to CLUSTER SLOTS, or NULL */
    struct facts facts;
    struct scripts scripts;
    millis attempt_began;
    millis slowest_reply; /* how long to keep a connection whose reply is overdue */
    millis overdue_at;
    millis stall_at;
    bool is_overdue;
    struct exchanges unsent;
    struct exchanges in_flight;
    struct exchanges detoured; /* sent by another link, which has yet to respond */
    struct exchanges finished;
    struct exchanges asides; /* answered, on this connection */
};

void channel_init(struct channel *channel, const struct url *url, const struct address *hosts,
                  size_t host_count);
void channel_free(struct channel *channel);

void channel_send(struct channel *channel, const struct command *command);
bool channel_receive(struct channel *channel, struct response *response);
void channel_cancel(struct channel *channel);

/* Keeps a place in the order of responses for a command that another link sends, and later fills
 * the oldest such place. */
void channel_begin_detour(struct channel *channel, const struct command *command);
void channel_end_detour(struct channel *channel, const struct response *response);

/* Puts a command on the open connection, for the next flush. Its reply, or its refusal, goes to
 * `asides`. */
void channel_send_aside(struct channel *channel, const struct command *command);

/* Starts to connect, unless it has, or must pause first. */
void channel_connect(struct channel *channel);

/* Connects and sends, as far as that is possible without waiting. */
void channel_transmit(struct channel *channel);
void channel_flush(struct channel *channel);
void channel_process(struct channel *channel, short events);

/* When the channel next needs attention, whatever poll says. */
millis channel_due(const struct channel *channel, bool may_transmit);

/* Gives up on the connection, if it is overdue. */
void channel_abandon(struct channel *channel);

/* Ends the open requests with FAULT_REROUTED, and goes on with the connection of `donor`, which
 * has logged in and is idle. */
void channel_adopt(struct channel *channel, struct channel *donor);

/* Closes the connection, and ends every open request with `fault`. */
void channel_fail(struct channel *channel, const struct fault *fault);
