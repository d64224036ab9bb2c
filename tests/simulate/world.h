/* One small world: a lock or a few, their servers, some nodes, and what is due to happen. Nothing
 * in it depends on anything but its seed. There is one world at a time. */
#pragma once

#include "base/clock.h"
#include "base/memory.h"

/* True time, which no node and no server can read, counts microseconds from the world's start. */
typedef int64_t micros;

#define MS ((micros)1000)
#define NEVER (INT64_MAX / 4)

#define LOCK_PREFIX "lock:"

enum {
    MOST_SERVERS = 5,
    MOST_LOCKS = 3,
    NODES = 4,
    MOST_NODES = 10, /* for the fleets of year/ */
};

extern const char *const lock_names[MOST_LOCKS];

struct clock {
    micros offset;
    int64_t drift; /* in parts per million */
};

struct node {
    struct clock clock;
    bool has_memory;
    millis wall_offset; /* from `clock` to Unix time */
};

struct world {
    uint64_t seed;
    micros now;
    micros closes_at; /* no work and no fault begins after this */
    size_t server_count;
    size_t lock_count;
    struct node nodes[MOST_NODES];
    millis ttl;
    bool has_only_leases; /* none of the lasting facts that one server must not forget */
    /* One run follows the other at once, and few of them race. Such a world reaches a long history
     * cheaply, and its faults nearly always strike in the middle of a request. */
    bool is_brisk;
    bool has_ambushes; /* see ambush.h */
    bool has_plots;    /* its ambushes have several acts: a missed --forget, a crash, or a step */
    bool has_steps;
    bool is_over;
};

extern struct world world;

void world_begin(uint64_t seed);

/* Calls what is due, in order, until nothing is left or the world is over. */
void world_run(void);

void world_at(micros time, void (*happen)(void *subject), void *subject);

/* Both ends are included. */
int64_t random_between(int64_t least, int64_t most);
size_t random_below(size_t count);
bool random_percent(int64_t percent);
void random_hex(char *text, size_t size);

/* One whose drift is small enough that any two differ by less than 1%. */
struct clock clock_random(micros offset);
micros clock_read(const struct clock *clock);

/* The true time at which the clock shows `instant`. */
micros clock_reaches(const struct clock *clock, millis instant);

/* The least and the most true time that `span` can take on somebody's clock. */
micros at_least(millis span);
micros at_most(millis span);

/* The Unix time of a world's start. */
#define EPOCH (1800000000 * SECOND)
