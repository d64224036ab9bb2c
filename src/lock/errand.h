/* A change to a lock by somebody who runs no job under it: --renew, --revoke, --pause, ...
 *
 * It has two halves. The first finds the target, and a version above that of every earlier change.
 * The second makes the change, and the version lets a server recognise a late copy of it. Whenever
 * the servers differ, they are repaired. */
#pragma once

#include "lock/lease.h"

enum errand_state {
    ERRAND_NEW,
    ERRAND_ASKING,
    ERRAND_REPAIRING,
    ERRAND_COMPARING, /* a repair because the servers differ on a holder's steps */
    ERRAND_PAUSING,
    ERRAND_SPREADING, /* to a minority that has missed the change */
    ERRAND_DONE,
    ERRAND_REFUSED, /* see client_deciding_reply() */
    ERRAND_FAILED,  /* see client_failure() */
};

/* Starts out zeroed, but for the members up to `waits`. */
struct errand {
    struct lease *lease;
    struct request request; /* the operation, and its own part */
    millis timeout;
    bool waits; /* asks again for as long as any server says "busy" */

    enum errand_state state;
    millis until;
    millis ask_at;
    millis compare_at; /* the earliest time for that, while it waits */
    unsigned repairs;
    int64_t version; /* 0 in the first half */
    char *target;
    bool is_confirmed; /* enough servers have said yes to the second half */
    bool had_lost_key; /* or was revoked: the target, on every server that knew it */
    bool has_compared_failures;
};

/* True once it is done, refused or has failed. */
bool errand_step(struct errand *errand, struct moment *now);

void errand_free(struct errand *errand);
