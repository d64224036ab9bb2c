/* A request on its way to a response, and queues of them. */
#pragma once

#include "redis/link.h"
#include "redis/net/connection.h"

enum purpose {
    FOR_CALLER,
    FOR_AUTH,
    FOR_SELECT,
    FOR_TIME,
    FOR_INFO,
    FOR_ASKING,
    FOR_CLUSTER_MAP,
    FOR_ASIDE,
};

/* How far the voucher has got with an exchange. */
struct vouching {
    millis waits_from;
    bool has_waited;
    size_t acknowledgements; /* by replicas */
    millis polled_at;
};

struct exchange {
    struct exchange *next;
    enum purpose purpose;
    uint64_t serial; /* numbers the caller's requests */
    char **words;
    int word_count;
    const char *script;
    unsigned bounces; /* how often it was answered by NOSCRIPT */
    bool carries_script;
    millis blocks_for;
    bool refusal_is_reply;
    bool is_perishable;
    struct response response;
    uint64_t arrival; /* numbers the channel's replies */
    millis replied_at;

    enum assurance assurance; /* what is still needed before the reply counts */
    uint16_t slot;
    millis replica_timeout;
    struct vouching vouching;
};

/* Starts out zeroed. */
struct exchanges {
    struct exchange *first;
    struct exchange *last;
};

struct exchange *exchange_new(enum purpose purpose, const struct command *command);
void exchange_free(struct exchange *exchange);

/* Puts `fault` in place of any reply. */
void exchange_fail(struct exchange *exchange, const struct fault *fault);

/* Writes the request. `carries_script` turns EVALSHA into EVAL, and EVALSHA_RO into EVAL_RO. */
void exchange_write(const struct exchange *exchange, struct connection *connection);

void exchanges_append(struct exchanges *exchanges, struct exchange *exchange);

/* Keeps the queue in the order of the serials. */
void exchanges_insert(struct exchanges *exchanges, struct exchange *exchange);

/* NULL if none lacks an assurance. */
struct exchange *exchanges_first_unassured(const struct exchanges *exchanges);

/* NULL if it is empty. */
struct exchange *exchanges_pop(struct exchanges *exchanges);
