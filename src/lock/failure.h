/* Why the servers gave no usable answer. output/remedy.c has the words. */
#pragma once

#include "redis/fault.h"

enum {
    MAX_SERVERS = 9
};

#define NEWER_LAYOUT_TEXT "this lock was stored by a newer redlock-run; upgrade this one"

enum failure_reason {
    FAILURE_NONE,
    FAILURE_SERVER, /* the only one; see `fault` */
    FAILURE_NO_MAJORITY,
    FAILURE_NO_AGREEMENT,
    FAILURE_NO_WINNER,  /* the nodes that raced for a tick kept splitting the vote */
    FAILURE_TOO_SLOW,   /* grants came too late to be of use */
    FAILURE_UNREPAIRED, /* a majority rests on servers that may have forgotten */
    FAILURE_RESTARTING,
    FAILURE_TICK_MAY_BE_FORGOTTEN,
    FAILURE_NOT_GRANTED, /* a lock that nobody else could know */
};

struct failure {
    enum failure_reason reason;
    enum fault_kind kind;
    struct fault fault; /* the gravest of the servers', if any has one */
    size_t servers_out;
    size_t server_count;
};

/* One that no server is to blame for, and that may pass. */
struct failure failure_of(enum failure_reason reason);

/* Sums up the faults of all servers, of which some may have none. */
struct failure failure_from_faults(const struct fault *faults, size_t count);
