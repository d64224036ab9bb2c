/* What is known of a run, of a holder, and of an entry in the history. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>
#include <stddef.h>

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
    OUTCOME_PAUSED,
    OUTCOME_SUPERSEDED,
    OUTCOME_COUNT,
};

enum holder_kind {
    HELD_BY_RUN,
    HELD_BY_ACQUIRE,
    HELD_BY_MIN_HOLD,
    HELD_BY_FOREIGN,
    HOLDER_KIND_COUNT,
};

/* Who started a run. Any of the strings may be NULL. */
struct origin {
    char *host;
    char *user;
    char *program;
    int64_t pid;
    char *note;
};

/* One run's figures. There are no pointers, so that two processes can share it. */
struct run {
    enum outcome outcome;
    int64_t exit_code;
    int64_t fence;
    int64_t slot;
    int64_t tick;
    int64_t attempt;
    millis started; /* Unix time */
    millis duration;
    millis waited;
    int64_t sequence;
    bool shared;
    bool urgent;
    bool has_max_runtime;
};

/* An entry in the history. */
struct record {
    struct origin origin;
    struct run run;
    millis age;          /* by the server's clock */
    char *output;        /* only where that was asked for: as release_request gave it */
    bool was_collecting; /* it vanished while it waited for another lock */
    bool is_outlasted;   /* only in landmarks: a run that began earlier has ended since */
};

/* Whoever has the lock at the moment. */
struct holder {
    struct origin origin;
    struct run run;
    enum holder_kind kind;
    millis expires_in;
    millis silent_for;   /* since the last renewal */
    char *value;         /* the start of another program's value */
    char *digest;        /* a hash of all of that value */
    bool is_no_string;   /* that key is of another type */
    bool is_collecting;  /* it waits for further locks, and has not started */
    bool is_unconfirmed; /* it should have reported its start by now, and has not */
    bool is_stranded;    /* it has lost its key, but keeps our runs out until its lease is over */
    bool is_extra;       /* it runs another job, which has this lock by --lock */
    int64_t steps;       /* of --within, that may be running */
};

/* Somebody who waits for the lock, or stands by. */
struct waiter {
    struct origin origin;
    struct run run;
    char *id;
    int64_t ticket; /* where there is a queue */
    bool is_standby;
};

struct waiters {
    struct waiter *all;
    size_t count;
};

struct records {
    struct record *all;
    size_t count;
};

struct holders {
    struct holder *all;
    size_t count;
};

/* The names in Redis and in JSON. OUTCOME_NONE has none. */
extern const char *const outcome_names[OUTCOME_COUNT];
extern const char *const holder_kind_names[HOLDER_KIND_COUNT];

/* A run in which every figure is ABSENT. */
struct run run_unknown(void);

void record_free(struct record *record);
void holder_free(struct holder *holder);
void waiter_free(struct waiter *waiter);

/* These take over the strings. */
void records_add(struct records *records, struct record record);
void holders_add(struct holders *holders, struct holder holder);
void waiters_add(struct waiters *waiters, struct waiter waiter);

/* These free all but the first `count`; with 0, the list too. */
void records_cut(struct records *records, size_t count);
void holders_cut(struct holders *holders, size_t count);
void waiters_cut(struct waiters *waiters, size_t count);
