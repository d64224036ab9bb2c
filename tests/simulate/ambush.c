#include "ambush.h"

#include "faults.h"
#include "process.h"
#include "workload.h"

#include <string.h>

#define POLL (10 * MS)
#define PATIENCE (4 * SECOND * MS)

/* One act of a plot: something is done while the minority from `cut_off` on is out of reach. */
struct act {
    enum deed deed;
    int cut_off;   /* a place in the ring, in minorities; or one of the values below */
    millis length; /* 0 ends the plot */
};

enum {
    NOBODY = -1,
    ISOLATION = -2, /* of the holder */
    /* These happen to a lone server, before the deed. */
    SNAPSHOT = -3,
    DATA_LOSS = -4,
    CRASH_AND_ISOLATION = -5,
};

/* The servers stand in a ring from `first`: the minority that misses the bait, then the victim. */
static struct ambush {
    size_t first;
    size_t losses;
    size_t losses_wanted;
    micros gives_up_at;
    const struct act *act; /* the next one of a plot */
} ambush;

static void begin(void *unused);

static struct redis *server_at(size_t place)
{
    return &servers[(ambush.first + place) % world.server_count];
}

static size_t minority(void)
{
    return world.server_count / 2;
}

static void damage(enum mishap mishap, size_t from, size_t to, size_t nodes, struct damage damage)
{
    bool has_struck = false;
    for (size_t place = from; place < to; place++)
        has_struck |= faults_damage(mishap, server_at(place), nodes, &damage);
    mishap_counts[mishap] += has_struck;
}

static void finish(void *unused)
{
    (void)unused;
    workload_go_on();
    const micros next = world.now + random_between(200, SECOND) * MS;
    if (next < world.closes_at)
        world_at(next, begin, NULL);
}

static void challenge_last(void *unused)
{
    (void)unused;
    workload_challenge();
    world_at(world.now + 500 * MS, finish, NULL);
}

/* The witnesses that are left are heard last, or once the victim has been repaired, not at all. */
static void spring(void *unused)
{
    (void)unused;
    const micros until = world.now + SECOND * MS;
    if (ambush.losses_wanted > 1 && random_percent(70))
        damage(MISHAP_ISOLATION, 0, world.server_count, 1U << processes_senior_node(),
               (struct damage){.until = until + world.ttl * MS, .loss_percent = 100});
    else
        damage(MISHAP_DELAY, minority() + 1, world.server_count, EVERY_NODE,
               (struct damage){.until = until, .most_delay = 60 * MS});
    challenge_last(NULL);
}

static bool are_all_sure(void)
{
    for (size_t place = 0; place < world.server_count; place++)
        if (!server_is_sure(server_at(place)))
            return false;
    return true;
}

/* Takes the data of one server after another, each as soon as the promise allows it. */
static void take_data(void *unused)
{
    (void)unused;
    const bool is_series = ambush.losses_wanted > 1;
    const enum mishap mishap =
        is_series && random_percent(85)
            ? MISHAP_FLUSH
            : (enum mishap)random_between(MISHAP_RESTART_EMPTY, MISHAP_FLUSH);
    if (world.now > ambush.gives_up_at ||
        (ambush.losses == ambush.losses_wanted && are_all_sure())) {
        spring(NULL);
    } else if (ambush.losses == ambush.losses_wanted ||
               !faults_strike_server(mishap, server_at(minority() + ambush.losses))) {
        world_at(world.now + POLL, take_data, NULL);
    } else {
        mishap_counts[mishap]++;
        ambush.losses++;
        /* A restarted server has no vote until it has sat out a ttl. */
        const micros sits_out = mishap == MISHAP_FLUSH ? 0 : (world.ttl + 2 * SECOND) * MS;
        if (is_series)
            workload_challenge();
        world_at(world.now + (is_series ? POLL : sits_out), is_series ? take_data : spring, NULL);
    }
}

static void cut_off_minority(void *unused)
{
    (void)unused;
    damage(
        MISHAP_PARTITION, 0, minority(), EVERY_NODE,
        (struct damage){.until = world.now + random_between(300, 1500) * MS, .loss_percent = 100});
}

static enum bait any_bait(void)
{
    return (enum bait)random_below(BAIT_COUNT);
}

static void begin_forgetting(void)
{
    ambush.losses_wanted = random_percent(60) ? 1 : 2 + random_below(world.server_count);
    workload_lay_bait(any_bait());
    if (!server_at(minority())->is_down)
        store_call(server_store(server_at(minority())), "save", NULL);
    if (ambush.losses_wanted == 1 || random_percent(30))
        world_at(world.now + (random_percent(60) ? 0 : random_between(0, 40 * MS)),
                 cut_off_minority, NULL);
    world_at(world.now + random_between(1, 200) * MS, take_data, NULL);
}

/* Copies of the bait's requests land after their successors, and do their harm later. */
static void begin_echo(void)
{
    const size_t node = workload_lay_bait(random_percent(70) ? BAIT_ACQUIRE : any_bait());
    damage(MISHAP_REPEAT, 0, world.server_count, 1U << node,
           (struct damage){
               .until = world.now + 2 * SECOND * MS, .reset_percent = 20, .repeats = true});
    world_at(world.now + (world.ttl + random_between(0, 3 * SECOND)) * MS, challenge_last, NULL);
}

static void flush_upon_commit(struct redis *server, const struct command *command)
{
    const char *const *word = command->words;
    while (word[1])
        word++;
    if (server != server_at(minority()) || !strstr(*word, "\"operation\":\"renew\""))
        return;
    network_watcher = NULL;
    mishap_counts[MISHAP_FLUSH] += faults_strike_server(MISHAP_FLUSH, server);
    challenge_last(NULL);
}

static void stop_watching(void *unused)
{
    (void)unused;
    if (network_watcher) {
        network_watcher = NULL;
        challenge_last(NULL);
    }
}

/* The victim forgets a commit that is still on its way to the others, and a rival repairs it. */
static void begin_race(void)
{
    const size_t nodes = 1U << workload_lay_bait(random_percent(70) ? BAIT_LONG_JOB : BAIT_TICK);
    const micros until = world.now + 300 * MS;
    damage(MISHAP_DELAY, 0, minority(), nodes,
           (struct damage){.until = until, .least_delay = 60 * MS, .most_delay = 60 * MS});
    damage(MISHAP_DELAY, minority() + 1, world.server_count, nodes,
           (struct damage){.until = until, .least_delay = 25 * MS, .most_delay = 35 * MS});
    network_watcher = flush_upon_commit;
    world_at(until, stop_watching, NULL);
}

static void set_stage(int what)
{
    if (what == SNAPSHOT && !servers->is_down)
        store_call(server_store(servers), "save", NULL);
    if (what == DATA_LOSS || what == CRASH_AND_ISOLATION) {
        const enum mishap mishap = (enum mishap)random_between(
            MISHAP_RESTART_EMPTY, what == DATA_LOSS ? MISHAP_FLUSH : MISHAP_RESTART_OLD);
        mishap_counts[mishap] += faults_strike_server(mishap, servers);
    }
    if (what == ISOLATION || what == CRASH_AND_ISOLATION)
        damage(MISHAP_ISOLATION, 0, world.server_count, 1U << processes_senior_node(),
               (struct damage){.until = world.now + world.ttl * MS, .loss_percent = 100});
}

static void play_act(void *unused)
{
    (void)unused;
    const struct act *act = ambush.act++;
    if (!act->length) {
        finish(NULL);
        return;
    }
    if (act->cut_off < 0) {
        set_stage(act->cut_off);
    } else {
        const size_t from = (size_t)act->cut_off * minority();
        const micros until = world.now + millis_min(act->length - 800, 2 * SECOND) * MS;
        damage(MISHAP_PARTITION, from, from + minority(), EVERY_NODE,
               (struct damage){.until = until, .loss_percent = 100});
    }
    workload_do(act->deed);
    world_at(world.now + act->length * MS, play_act, NULL);
}

/* A minority misses a --forget. It must neither lose what comes later, nor revive what has ended.
 */
static void begin_missed_forget(void)
{
    static const struct act later_sequence[] = {{DEED_RUN, NOBODY, SECOND},
                                                {DEED_FORGET, 0, 2 * SECOND},
                                                {DEED_HIGH_SEQUENCE, 1, 2 * SECOND},
                                                {DEED_LOW_SEQUENCE, 2, 3 * SECOND},
                                                {0}};
    static const struct act ended_hold[] = {{DEED_ACQUIRE, NOBODY, SECOND},
                                            {DEED_SHORTEN, 0, 2 * SECOND},
                                            {DEED_FORGET, 0, LONGEST_DELAY / MS + SECOND},
                                            {DEED_RUN, 1, 3 * SECOND},
                                            {0}};
    ambush.act = random_percent(75) ? later_sequence : ended_hold;
    play_act(NULL);
}

/* A lone server forgets a tick or a lease, or brings back a lease that has ended. */
static void begin_crash(void)
{
    static const struct act tick[] = {{DEED_NEW_TICK, SNAPSHOT, 200},
                                      {DEED_SAME_TICK, NOBODY, 100},
                                      {DEED_SAME_TICK, NOBODY, 100},
                                      {DEED_NOTHING, DATA_LOSS, 400},
                                      {DEED_SAME_TICK, NOBODY, 200},
                                      {DEED_SAME_TICK, NOBODY, 5 * SECOND},
                                      {0}};
    static const struct act lease[] = {{DEED_LONG_JOB, SNAPSHOT, 100},
                                       {DEED_RUN, CRASH_AND_ISOLATION, 10},
                                       {DEED_RUN, NOBODY, 6 * SECOND},
                                       {0}};
    static const struct act leftover[] = {{DEED_RUN, NOBODY, 8},
                                          {DEED_NOTHING, SNAPSHOT, 200},
                                          {DEED_LONG_JOB, NOBODY, 200},
                                          {DEED_NOTHING, DATA_LOSS, 6 * SECOND},
                                          {0}};
    ambush.act = (const struct act *[]){tick, lease, leftover}[random_below(3)];
    play_act(NULL);
}

/* A step outlasts its hold's ttl while it is cut off, or meets a --release or a --revoke. */
static void begin_step(void)
{
    static const enum deed endings[] = {DEED_NOTHING, DEED_RELEASE, DEED_REVOKE};
    static struct act acts[] = {{DEED_ACQUIRE, NOBODY, 400},    {DEED_SHORTEN, NOBODY, 400},
                                {DEED_LONG_STEP, NOBODY, 300},  {DEED_NOTHING, NOBODY, 1100},
                                {DEED_RUN, NOBODY, 4 * SECOND}, {0}};
    acts[3].deed = endings[random_below(COUNT(endings))];
    acts[3].cut_off = random_percent(60) ? ISOLATION : NOBODY;
    ambush.act = acts;
    play_act(NULL);
}

static void begin(void *unused)
{
    (void)unused;
    ambush = (struct ambush){.first = random_below(world.server_count),
                             .gives_up_at = world.now + PATIENCE};
    if (world.has_plots && world.has_steps)
        begin_step();
    else if (world.has_plots)
        (minority() ? begin_missed_forget : begin_crash)();
    else if (!minority() || random_percent(10))
        begin_echo();
    else if (random_percent(20))
        begin_race();
    else
        begin_forgetting();
}

void ambushes_begin(void)
{
    if (world.has_ambushes)
        world_at(random_between(500, 2 * SECOND) * MS, begin, NULL);
}
