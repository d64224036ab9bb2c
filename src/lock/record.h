/* What is known of one run, or of one holder. */
#pragma once

#include "base/clock.h"
#include "redis/reply.h"

#include <stdbool.h>

/* For a number that a record lacks. */
#define ABSENT INT64_C(-1)

enum outcome {
    OUTCOME_NONE, /* still running */
    OUTCOME_SUCCEEDED,
    OUTCOME_FAILED,
    OUTCOME_TIMED_OUT,
    OUTCOME_REVOKED,
    OUTCOME_NOT_STARTED,
    OUTCOME_LOST,
    OUTCOME_VANISHED,
    OUTCOME_BUSY,
    OUTCOME_ALREADY_RAN,
    OUTCOME_UNAVAILABLE,
    OUTCOME_DENIED,
};

enum holder_kind {
    HELD_BY_RUN,
    HELD_BY_ACQUIRE,
    HELD_BY_MIN_HOLD,
    HELD_BY_FOREIGN,
};

/* Owns its strings, any of which may be NULL. */
struct record {
    enum outcome outcome;
    enum holder_kind kind;
    char *host;
    char *user;
    char *program;
    int64_t exit_code;
    int64_t pid;
    int64_t fence;
    int64_t tick;
    int64_t attempt;
    int64_t slot;
    millis started_at; /* Unix time */
    millis duration;
    millis waited;

    /* As of the reply, by the server's clock. */
    millis age;
    millis expires_in;
    millis silent_for;

    /* Of another program's key: the start of its value, and a hash of all of it. */
    char *value;
    char *digest;
};

/* The names in Redis and in JSON. OUTCOME_NONE has none. */
const char *outcome_name(enum outcome outcome);
const char *holder_kind_name(enum holder_kind kind);

/* A NULL reply gives a record in which all is absent. */
struct record record_read(const redisReply *reply);
void record_free(struct record *record);
