/* Runs lists of requests that are safe to repeat: pipelined, on several links at once. */
#pragma once

#include "redis/link.h"

struct batch {
    struct link *link;
    size_t group; /* a group is complete when all its batches are */
    size_t count; /* `receive` may raise it */
    void *context;
    void (*send)(struct batch *batch, size_t index);
    /* Called in order, once for each index. False if the reply makes no sense, with the
     * batch's `fault` set if more is known. With FAULT_REROUTED, it is asked again. */
    bool (*receive)(struct batch *batch, size_t index, struct response *response);

    /* A command that a proxy lacks is received without a reply, instead of ending the batch. */
    bool can_do_without;

    /* Results; they start out zeroed. */
    size_t sent;
    size_t received;
    struct fault fault;

    /* A proxy hangs up on a command that it lacks, and so does a server that dies. The command
     * counts as lacking only if a PING is answered between two hang-ups. */
    enum {
        PING_NONE,
        PING_SENT,
        PING_ANSWERED,
    } ping;
};

static inline bool batch_is_complete(const struct batch *batch)
{
    return batch->received == batch->count;
}

/* Returns when all batches have ended, or shortly after `groups_needed` groups are complete. A
 * batch ends short on a permanent fault, or after `timeout` without a reply. */
void batch_run(struct batch *batches, size_t count, size_t groups_needed, millis timeout);
