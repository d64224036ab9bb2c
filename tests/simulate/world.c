#include "world.h"

#include "arena.h"

#include <err.h>
#include <sysexits.h>

#define MILLION 1000000
#define MOST_DRIFT 4900

struct timer {
    micros time;
    uint64_t serial; /* keeps the order of those that are due together */
    void (*happen)(void *subject);
    void *subject;
};

struct world world;

const char *const lock_names[MOST_LOCKS] = {"job", "db", "web"};

static uint64_t random_state;

/* A binary heap, with the soonest first. */
static struct timer timers[1 << 18];
static size_t timer_count;
static uint64_t timers_made;

/* SplitMix64, which gives unrelated sequences for neighbouring seeds. */
static uint64_t random_bits(void)
{
    uint64_t bits = random_state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

size_t random_below(size_t count)
{
    return (size_t)(random_bits() % count);
}

int64_t random_between(int64_t least, int64_t most)
{
    return least + (int64_t)(random_bits() % (uint64_t)(most - least + 1));
}

bool random_percent(int64_t percent)
{
    return random_between(0, 99) < percent;
}

void random_hex(char *text, size_t size)
{
    for (size_t i = 0; i < size - 1; i++)
        text[i] = "0123456789abcdef"[random_below(16)];
    text[size - 1] = '\0';
}

struct clock clock_random(micros offset)
{
    return (struct clock){offset, random_between(-1, 1) * MOST_DRIFT};
}

micros clock_read(const struct clock *clock)
{
    return clock->offset + world.now + world.now * clock->drift / MILLION;
}

micros clock_reaches(const struct clock *clock, millis instant)
{
    if (instant - clock->offset / MS > 20 * 365 * DAY)
        return NEVER;
    const micros span = instant * MS - clock->offset;
    return span - span / (MILLION + clock->drift) * clock->drift -
           span % (MILLION + clock->drift) * clock->drift / (MILLION + clock->drift) + 1;
}

micros at_least(millis span)
{
    return span == FOREVER ? NEVER / 2 : span * MS * 99 / 100 - 2 * MS;
}

micros at_most(millis span)
{
    return span == FOREVER ? NEVER / 2 : span * MS * 101 / 100 + 2 * MS;
}

static bool is_sooner(const struct timer *a, const struct timer *b)
{
    return a->time != b->time ? a->time < b->time : a->serial < b->serial;
}

void world_at(micros time, void (*happen)(void *subject), void *subject)
{
    if (timer_count == COUNT(timers))
        errx(EX_SOFTWARE, "a world has too many timers");
    const struct timer timer = {millis_max(time, world.now), timers_made++, happen, subject};
    size_t place = timer_count++;
    for (; place && is_sooner(&timer, &timers[(place - 1) / 2]); place = (place - 1) / 2)
        timers[place] = timers[(place - 1) / 2];
    timers[place] = timer;
}

static struct timer take_soonest(void)
{
    const struct timer soonest = timers[0];
    const struct timer last = timers[--timer_count];
    size_t place = 0;
    for (size_t child = 1; child < timer_count; place = child, child = 2 * child + 1) {
        child += child + 1 < timer_count && is_sooner(&timers[child + 1], &timers[child]);
        if (!is_sooner(&timers[child], &last))
            break;
        timers[place] = timers[child];
    }
    timers[place] = last;
    return soonest;
}

void world_begin(uint64_t seed)
{
    static const size_t server_counts[] = {1, 1, 3, 3, 3, 5};
    arena_clear();
    random_state = seed;
    timer_count = 0;
    world = (struct world){.seed = seed, .closes_at = 40 * SECOND * MS};
    /* In turn, so that even a short run has worlds of each size. */
    world.server_count = server_counts[seed % COUNT(server_counts)];
    world.ttl = random_between(2, 5) * SECOND;
    world.has_only_leases = random_percent(world.server_count == 1 ? 30 : 10);
    world.is_brisk = random_percent(world.server_count == 1 ? 70 : 30);
    world.has_ambushes = !world.is_brisk && !world.has_only_leases && random_percent(40);
    world.has_steps = !world.is_brisk && !world.has_only_leases && random_percent(30);
    world.has_plots =
        world.has_ambushes && random_percent(world.server_count == 1 || world.has_steps ? 70 : 15);
    world.lock_count = 1;
    if (!world.is_brisk && !world.has_ambushes && random_percent(25))
        world.lock_count = (size_t)random_between(2, MOST_LOCKS);
    for (struct node *node = world.nodes; node < world.nodes + NODES; node++) {
        node->clock = clock_random(random_between(MINUTE, DAY) * MS);
        node->wall_offset = EPOCH - node->clock.offset / MS;
        node->has_memory = random_percent(80);
        if (random_percent(30))
            node->wall_offset += random_between(-50 * MINUTE, 50 * MINUTE);
    }
}

void world_run(void)
{
    while (timer_count && !world.is_over) {
        const struct timer timer = take_soonest();
        world.now = timer.time;
        timer.happen(timer.subject);
    }
}
