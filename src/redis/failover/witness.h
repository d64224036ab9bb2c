/* Other servers that can say who the master is: sentinels, or the other masters of a cluster. */
#pragma once

#include "redis/channel.h"

enum {
    NODE_ID_SIZE = 41
};

/* A witness's latest answer. */
struct testimony {
    millis asked_at; /* 0 if there is none */
    bool is_for_master;
    bool warns_of_failover;

    /* Sentinels only. */
    struct address master;
    int64_t epoch;
    bool is_failing_over;
    size_t sentinels; /* with itself; 0 if it does not say */
    size_t replicas;
};

struct witness {
    struct witness *next;
    struct channel channel;
    char id[NODE_ID_SIZE]; /* empty if unknown */
    bool is_twin;          /* the same server as an earlier witness, at another address */
    size_t awaited;        /* responses */
    millis asked_at;
    struct testimony draft; /* built from several replies */
    struct testimony testimony;
    struct fault fault; /* why there is no testimony */
};

/* Starts out zeroed, but for `login`. */
struct witnesses {
    struct witness *first;
    const struct url *login;
    size_t total;    /* with those that are dead, but not yet forgotten */
    size_t needed;   /* for a majority */
    size_t replicas; /* that could be promoted, as far as the witnesses know */
};

/* The witness at `address`, which is added if it is new. */
struct witness *witnesses_at(struct witnesses *witnesses, const struct address *address);
void witnesses_free(struct witnesses *witnesses);

/* Whether it owes us no answer, and has not been asked at `since` or later. */
bool witness_is_due(const struct witness *witness, millis since);

/* `tag` comes back with the response. */
void witness_ask(struct witness *witness, const char *const *words, uint64_t tag);

/* The next response, if any. After a fault, the witness has no testimony. */
bool witness_receive(struct witness *witness, struct response *response);

bool witnesses_are_awaited(const struct witnesses *witnesses);

/* How many have spoken for the master, of those that were asked at `since` or later. */
size_t witnesses_count_vouching(const struct witnesses *witnesses, millis since);

/* The latest instant since which a majority has been asked, and has spoken for the master: 0 if
 * there is none, and FOREVER if no witness is needed. */
millis witnesses_vouched_at(const struct witnesses *witnesses);

/* Considers only the witnesses that were asked at `since` or later. */
bool witnesses_warn_of_failover(const struct witnesses *witnesses, millis since);
