/* A pipeline of requests to whichever server a URL stands for at the moment.
 *
 * Every request gets exactly one response, in order: its reply, or a fault. A link never repeats a
 * request that may have been executed, because only the caller knows what a new connection means
 * for it. Requests are never executed out of order, except for detours. The caller may send again
 * at once; the link paces its own reconnections. */
#pragma once

#include "redis/command.h"
#include "redis/facts.h"
#include "redis/fault.h"
#include "redis/reply.h"
#include "redis/url.h"

#include <poll.h>

struct link;

struct response {
    uint64_t tag;
    char command[16];  /* its first word */
    redisReply *reply; /* the receiver frees it; NULL if there is a fault */
    struct fault fault;
    bool was_sent;  /* even with a fault, the server may have executed it */
    millis sent_at; /* or when the master was vouched for, if that is earlier */
    uint32_t connection;
};

/* Both must outlive the link. Of `for_sentinels`, only user and password count. */
struct link *link_new(const struct url *url, const struct url *for_sentinels);

/* A link with the same credentials, to one node of the same cluster. */
struct link *link_to_node(const struct link *link, const struct address *node);
void link_free(struct link *link);

/* Starts to connect before the first request. If that fails, the request gets the fault. */
void link_connect(struct link *link);

void link_send(struct link *link, const struct command *command);
bool link_receive(struct link *link, struct response *response);

/* Forgets all requests and responses, closing the connection if a reply is still to come. */
void link_cancel(struct link *link);

/* Makes a new connection by name, with a fresh lookup, for a caller who suspects that the name now
 * leads to another master. It replaces the present one once it works and no reply is under way;
 * requests not yet sent then end with FAULT_REROUTED. If it fails, the present one stays. Calls
 * within half a second of the last are ignored. */
void link_reconnect(struct link *link);

/* Skips the pause before the next reconnection. */
void link_retry_now(struct link *link);

/* How long to wait for a sign of life before trying a new connection: at first, and at most. */
void link_set_timeouts(struct link *link, millis first, millis most);

millis link_first_timeout(const struct link *link);

/* Keeps a silent connection for up to this long, unless a new one proves quicker. It takes effect
 * once a command with a key has been sent. */
void link_set_slowest_reply(struct link *link, millis slowest);

/* What the sentinels count, which includes dead servers until SENTINEL RESET. All 0 without
 * sentinels, or before they have answered. */
struct sentinel_counts {
    size_t sentinels;
    size_t sentinels_down;
    size_t replicas;
};
struct sentinel_counts link_sentinel_counts(const struct link *link);

/* Gives the server `timeout` to answer, counted from the end of any slow first lookup of a name. */
void link_allow_for_lookups(struct link *link, millis timeout);

/* A caller should not give up on the server before this instant. It is 0, unless lookups are
 * allowed for and one has been slow. */
millis link_patient_until(const struct link *link);

/* Has the link ask for the server's facts, now and on each new connection. */
void link_want_facts(struct link *link);

/* NULL unless they are wanted. */
const struct facts *link_facts(const struct link *link);

/* Takes note of the run id in a reply. A proxy can keep our connection while the server behind it
 * restarts. If the id has changed on one connection, this closes it and returns true. */
bool link_notice_restart(struct link *link, const char *run_id);

/* Call this with each reply to a bid or a release. A master that its replicas have deserted may
 * have been replaced, and only a new connection can tell. So unless the connection is new, this
 * closes it and returns true, and the reply must not be believed. */
bool link_leave_deserted(struct link *link, bool is_deserted);

/* The number, from 1, of the connection that the next request will use. */
uint32_t link_connection(const struct link *link);

bool link_is_open(const struct link *link);
const struct url *link_url(const struct link *link);
const struct address *link_address(const struct link *link);

/* The socket address in use, as text; empty if there is none. */
void link_peer(const struct link *link, char text[ADDRESS_TEXT_SIZE]);

/* For the poll loop, in this order. link_prepare() does what can be done without waiting, and
 * returns the instant by which link_process() must be called. Only it changes link_fd_count(). */
millis link_prepare(struct link *link);
size_t link_fd_count(struct link *link);
void link_watch(struct link *link, struct pollfd *fds);
void link_process(struct link *link, const struct pollfd *fds);
