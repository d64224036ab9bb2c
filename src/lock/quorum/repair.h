/* Keeps the servers of a quorum in step on what nobody renews: ticks, holds, fences, and the marks
 * that end them. It reads a summary from each server, and gives all the summaries to each. The
 * script merges them; we never look inside.
 *
 * It works beside the run's other questions. */
#pragma once

#include "lock/client.h"

enum repair_state {
    REPAIR_IDLE,
    REPAIR_READING,
    REPAIR_REREADING, /* an unsure server may be repaired only from what was read after its loss */
    REPAIR_MERGING,
};

struct repair {
    const struct client *watched;
    const struct keys *keys;
    const char *tick_field; /* the tick that matters most, or NULL */
    struct client client;

    enum repair_state state;
    millis until;
    millis asked_at;
    millis hearing;     /* how long to wait for servers that may be the only ones to know a fact */
    millis next_try_at; /* of a repair in the background */
    char *summaries;
    struct {
        char *epoch;
        millis read_at;      /* by its clock; 0 if it gave no summary */
        millis silent_until; /* it has just been silent for all of `hearing` */
    } servers[MAX_SERVERS];
};

/* `keys` and `tick_field` must outlive it. */
void repair_init(struct repair *repair, struct client *client, const struct keys *keys,
                 const char *tick_field);
void repair_free(struct repair *repair);

/* Starts a repair, unless one is under way. */
void repair_start(struct repair *repair, millis until, const struct moment *now);

/* The same, for a caller that goes on without it. */
void repair_in_background(struct repair *repair, const struct moment *now);

/* True if none is under way. */
bool repair_continue(struct repair *repair, struct moment *now);

/* The same, but first starts one in the background if a server has said that it is unsure. */
bool repair_step(struct repair *repair, struct moment *now);
