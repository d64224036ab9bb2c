/* Some managed services refuse TIME or INFO inside scripts. For those, a link asks with plain
 * commands, and the answers go to the script as arguments. This module decides when to ask, and
 * keeps the answers up to date. */
#pragma once

#include "base/clock.h"
#include "redis/reply.h"

#include <stdbool.h>

enum {
    FACTS_INFO_SIZE = 512
};

/* Starts out zeroed. */
struct facts {
    bool are_wanted;
    bool are_unobtainable; /* the server hung up on our questions, as a proxy does */

    /* The rest is about the present connection. A number that the server has not told is -1. */
    bool are_known; /* as far as the server tells them */
    millis asked_at;
    int64_t time_us;
    int64_t time_heard_at_us; /* by our clock */
    millis time_error;        /* by how much the server may be ahead of our reckoning */
    int64_t uptime_s;
    millis uptime_heard_at;
    char info[FACTS_INFO_SIZE]; /* the lines of facts_info(), without the uptime */
};

/* The server's time by our reckoning, which errs on the low side; -1 if it is unknown. */
int64_t facts_time_us(const struct facts *facts);

/* The reply to INFO, cut down to the lines that script/lib/server.lua needs for the server's
 * identity and age, with the uptime as of now. Each line follows a CRLF. NULL if the server told
 * none of them. The next call overwrites the text. */
const char *facts_info(const struct facts *facts);

/* The rest is for the channel. */

/* Forgets the answers, for a new connection. */
void facts_reset(struct facts *facts, bool are_unobtainable);

/* Whether to send TIME and INFO now. If so, the caller must. */
bool facts_begin_asking(struct facts *facts);

/* Whether requests must wait for the first answers. */
bool facts_are_awaited(const struct facts *facts);

void facts_take_time(struct facts *facts, const redisReply *time, millis asked_at);
void facts_take_info(struct facts *facts, const redisReply *info);
