#include "workload.h"

#include "arena.h"
#include "changes.h"
#include "pauses.h"
#include "process.h"
#include "runs.h"

#define TICK_PERIOD SECOND

/* Only such a wait tells a deadlock from bad luck. */
#define LONG_WAIT (10 * SECOND)

/* Each world has a mix of its own, so that some are all ticks and some all holds. */
static struct mix {
    micros longest_gap;
    int64_t tick_percent;
    int64_t acquire_percent;
    int64_t min_hold_percent;
    int64_t revoke_percent;
    int64_t long_job_percent;
    int64_t retry_percent;
    int64_t pause_percent;
    int64_t shared_percent;
    int64_t sequence_percent;
    int64_t forget_percent;
    int64_t step_percent;
    int64_t urgent_percent;
    int64_t limit; /* of most plain runs and holds */
} mix;

static int64_t next_tick;
static int64_t next_sequence;

static bool is_held_back;
static size_t bait_node;
static struct order challenger;
static struct bearer abandoned; /* a script that never releases */

static int64_t one_of(int64_t a, int64_t b, int64_t c)
{
    return (const int64_t[]){a, b, c}[random_below(3)];
}

/* Whether the lock has been in one hand for a while. Who waits for it then bids dozens of times. */
static bool is_congested(void)
{
    return world.now - findings.last_grant_at > mix.longest_gap + 200 * MS;
}

static struct order new_order(size_t lock)
{
    struct order order = {.node = random_below(NODES),
                          .locks = {lock},
                          .lock_count = 1,
                          .terms = process_terms(lock),
                          .job_fails = random_percent(mix.retry_percent / 2)};
    /* Most jobs are short, since a renewal costs as much to simulate as a grant. */
    order.job_length = random_between(1, random_percent(mix.long_job_percent) ? 3 * world.ttl : 10);
    order.time_to_stop = random_percent(50) ? FOREVER : random_between(1, 100);
    if (random_percent(mix.min_hold_percent))
        order.terms.min_hold = random_between(100, 3 * SECOND / 2 + world.ttl);
    if (random_percent(is_congested() ? 3 : 10))
        order.wait = random_between(50, random_percent(20) ? 3 * SECOND : 300);
    return order;
}

static void add_other_locks(struct order *order)
{
    for (size_t lock = 0; lock < world.lock_count; lock++)
        if (lock != order->locks[0] && random_percent(50))
            order->locks[order->lock_count++] = lock;
    if (order->lock_count > 1 && random_percent(is_congested() ? 5 : 50))
        order->wait = LONG_WAIT;
}

static void start_order(void *order)
{
    runs_start(order);
}

static void start_later(const struct order *order, micros delay)
{
    struct order *copy = arena_new(sizeof *copy);
    *copy = *order;
    world_at(world.now + delay, start_order, copy);
}

static struct order new_tick(size_t lock)
{
    struct tick_story *tick = arena_new(sizeof *tick);
    *tick = (struct tick_story){.number = next_tick++, .lock = lock, .began_at = world.now};
    tick->retries = random_percent(mix.retry_percent) ? random_between(1, 2) : ABSENT;
    tick->has_standbys = !is_congested() && !checker_is_held(lock) && random_percent(20);
    struct order order = new_order(lock);
    order.tick = tick;
    order.terms.tick = (struct tick){
        .period = TICK_PERIOD, .number = tick->number, .memory = tick_memory(TICK_PERIOD)};
    order.terms.retries = tick->retries;
    order.terms.retry_delay = one_of(0, 0, 300);
    order.standby = tick->has_standbys ? MINUTE : 0;
    add_other_locks(&order);
    return order;
}

/* Nodes come at the same moment, or late, as they do when their clocks differ. */
static void fire_tick(struct order order)
{
    const int64_t retries = order.tick->retries;
    const int64_t count = random_between(2, 3) + millis_max(retries, 0);
    order.tick->contenders += (unsigned)count;
    for (int64_t i = 0; i < count; i++) {
        const millis latest = is_held_back ? 3 : one_of(3, 200, 10 * SECOND);
        order.job_fails = retries == ABSENT ? order.job_fails : random_percent(80);
        start_later(&order, i ? random_between(0, latest * MS) : 0);
        order.node = (order.node + 1) % NODES;
    }
}

/* A script of several steps: it renews a few times, releases, and may try its token once more. */
struct script {
    struct bearer bearer;
    int64_t renewals;
    bool rests; /* before its release, for as long as new work is held back */
    bool has_released;
    bool has_tried_again;
};

static millis hold_ttl(void)
{
    /* A hold with steps often covers only the gaps between them. */
    return one_of(random_percent(mix.step_percent) ? SECOND : world.ttl, 4 * world.ttl, FOREVER);
}

/* The script does not wait for it, so it may run beside other steps, and into the release. */
static void start_step(const struct bearer *bearer, bool is_long)
{
    struct order order = {.node = random_below(NODES),
                          .locks = {bearer->tenure->lock},
                          .lock_count = 1,
                          .terms = process_terms(bearer->tenure->lock),
                          .hold = bearer->tenure,
                          .job_fails = random_percent(20)};
    order.job_length = is_long ? random_between(world.ttl, 2 * world.ttl) : random_between(1, 10);
    order.time_to_stop = random_percent(50) ? FOREVER : random_between(1, 100);
    order.terms.token = bearer->token;
    order.terms.is_step = true;
    order.terms.is_shared = bearer->tenure->is_shared;
    runs_start(&order);
}

static void go_further(void *subject)
{
    struct script *script = subject;
    if (is_held_back && script->renewals <= 0 && script->rests) {
        world_at(world.now + SECOND * MS, go_further, script);
        return;
    }
    if (random_percent(mix.step_percent)) {
        start_step(&script->bearer, random_percent(30));
        const millis longest = random_percent(40) ? 2 * world.ttl : 30;
        world_at(world.now + random_between(0, longest * MS), go_further, script);
        return;
    }
    script->has_tried_again = script->has_released;
    script->has_released |= script->renewals-- <= 0;
    changes_by_token(&script->bearer,
                     script->has_released && !script->has_tried_again ? 0 : hold_ttl());
}

static void go_on(struct bearer *bearer, bool has_succeeded)
{
    struct script *script = (struct script *)bearer;
    if (script->has_tried_again || (script->has_released && !(has_succeeded && random_percent(25))))
        return;
    if (!has_succeeded)
        script->renewals = 0;
    const millis longest = random_percent(2 * mix.long_job_percent) ? 2 * world.ttl : 30;
    world_at(world.now + random_between(1, longest) * MS, go_further, script);
}

static void begin_script(size_t node, struct tenure *tenure, const char *token)
{
    struct script *script = arena_new(sizeof *script);
    script->bearer = (struct bearer){node, tenure, token, go_on};
    script->renewals = is_held_back ? random_between(0, 3) : one_of(0, 0, 2);
    script->rests = random_percent(75);
    go_on(&script->bearer, true);
}

static struct order new_run(size_t lock, bool acquires)
{
    struct order order = new_order(lock);
    order.terms.is_shared = random_percent(mix.shared_percent);
    if (mix.limit > 1 && !order.terms.is_shared && random_percent(90))
        order.terms.limit = mix.limit;
    order.terms.is_urgent = random_percent(mix.urgent_percent);
    /* Pipelines overtake one another. */
    if (random_percent(mix.sequence_percent))
        order.terms.sequence = next_sequence++ + random_between(0, 3);
    if (acquires) {
        order.hand_over = begin_script;
        order.terms.ttl = hold_ttl();
    } else {
        add_other_locks(&order);
    }
    return order;
}

static void start_rivals(size_t lock)
{
    const bool acquires = random_percent(mix.acquire_percent);
    for (int64_t rivals = random_percent(world.is_brisk ? 2 : 20) ? random_between(2, 3) : 1;
         rivals; rivals--) {
        const struct order order = new_run(lock, acquires);
        start_later(&order, random_between(0, 2 * MS));
        lock = random_below(world.lock_count);
    }
}

static void pause_or_resume(size_t node, size_t lock)
{
    const bool resumes = pauses_may_have_held(lock, world.now) && random_percent(85);
    if (!pauses_await_order(lock))
        changes_pause(node, lock, resumes ? 0 : one_of(SECOND, FOREVER, FOREVER));
}

static void also_lock(struct order *order, size_t other, millis wait)
{
    order->locks[1] = other;
    order->lock_count = 2;
    order->wait = wait;
}

/* Two runs at once, each of which needs the other's lock too. */
static void start_crossing(size_t lock, size_t other)
{
    for (int side = 0; side < 2; side++) {
        const size_t own = side ? other : lock;
        const bool has_tick = !world.has_only_leases && random_percent(50);
        struct order order = has_tick ? new_tick(own) : new_run(own, false);
        also_lock(&order, side ? lock : other, LONG_WAIT);
        if (has_tick)
            fire_tick(order);
        else
            runs_start(&order);
    }
}

static void pause_first_lock(void *unused)
{
    (void)unused;
    pause_or_resume(random_below(NODES), 0);
}

/* A run gets its lock, and then waits for another that a long job has. */
static void start_blocked(void)
{
    const size_t other = world.lock_count - 1;
    struct order blocker = new_order(other);
    blocker.job_length = random_between(SECOND, 8 * SECOND);
    runs_start(&blocker);
    struct order order = new_run(0, false);
    also_lock(&order, other, one_of(200, LONG_WAIT, LONG_WAIT));
    if (order.terms.sequence != ABSENT)
        order.terms.sequence += 10;
    start_later(&order, 100 * MS);
    if (random_percent(10 * mix.pause_percent))
        world_at(world.now + 300 * MS, pause_first_lock, NULL);
}

static void start_something(size_t lock, bool is_held)
{
    if (random_percent(is_held ? 3 * mix.revoke_percent : mix.revoke_percent / 3))
        changes_revoke(random_below(NODES), lock);
    else if (random_percent(pauses_may_have_held(lock, world.now) ? 30 : mix.pause_percent))
        pause_or_resume(random_below(NODES), lock);
    else if (random_percent(mix.forget_percent))
        changes_forget(random_below(NODES), lock);
    else if (world.lock_count > 1 && !is_held && random_percent(8))
        start_crossing(lock, (lock + 1) % world.lock_count);
    else if (world.lock_count > 1 && !is_held && random_percent(4))
        start_blocked();
    else if (random_percent(mix.tick_percent))
        fire_tick(new_tick(lock));
    else
        start_rivals(lock);
}

static void start_bait(enum bait bait)
{
    struct order order = new_run(0, bait == BAIT_ACQUIRE);
    order.node = bait_node;
    if (bait == BAIT_MIN_HOLD)
        order.terms.min_hold = 2 * world.ttl;
    if (bait == BAIT_LONG_JOB)
        order.job_length = 2 * world.ttl;
    if (bait == BAIT_SEQUENCE) {
        challenger.terms.sequence = next_sequence += 4;
        order.terms.sequence = ++next_sequence;
    }
    runs_start(&order);
}

size_t workload_lay_bait(enum bait bait)
{
    /* In a pause, nothing else would be granted. */
    if (pauses_have_held(0, world.now))
        bait = BAIT_PAUSE;
    is_held_back = true;
    challenger = bait == BAIT_TICK ? new_tick(0) : new_order(0);
    bait_node = challenger.node;
    if (bait == BAIT_TICK) {
        /* The tick is not judged before the challenger has had its turn. */
        challenger.tick->contenders++;
        fire_tick(challenger);
    } else if (bait == BAIT_PAUSE) {
        pause_or_resume(bait_node, 0);
    } else {
        start_bait(bait);
    }
    return bait_node;
}

static void end_script(struct bearer *bearer, bool has_succeeded)
{
    (void)bearer, (void)has_succeeded;
}

static void keep_token(size_t node, struct tenure *tenure, const char *token)
{
    abandoned = (struct bearer){node, tenure, token, end_script};
}

void workload_do(enum deed deed)
{
    struct order order = new_order(0);
    order.job_length = 10;
    is_held_back = true;
    switch (deed) {
    case DEED_ACQUIRE:
        abandoned.token = NULL;
        order.hand_over = keep_token;
        order.terms.ttl = MINUTE;
        break;
    case DEED_SHORTEN:
    case DEED_RELEASE:
        if (abandoned.token)
            changes_by_token(&abandoned, deed == DEED_SHORTEN ? SECOND : 0);
        return;
    case DEED_LONG_STEP:
        if (abandoned.token)
            start_step(&abandoned, true);
        return;
    case DEED_REVOKE:
        changes_revoke(order.node, 0);
        return;
    case DEED_FORGET:
        changes_forget(order.node, 0);
        return;
    case DEED_HIGH_SEQUENCE:
        order.terms.sequence = next_sequence += 20;
        break;
    case DEED_LOW_SEQUENCE:
        order.terms.sequence = next_sequence - 1;
        break;
    case DEED_LONG_JOB:
        order.job_length = 2 * world.ttl;
        order.time_to_stop = FOREVER;
        break;
    case DEED_NEW_TICK:
    case DEED_SAME_TICK:
        if (deed == DEED_NEW_TICK) {
            challenger = new_tick(0);
            challenger.job_length = 10;
            /* It is never judged, since further contenders may come. */
            challenger.tick->contenders++;
        }
        challenger.tick->contenders++;
        challenger.node = order.node;
        order = challenger;
        break;
    case DEED_NOTHING:
        return;
    case DEED_RUN:
        break;
    }
    runs_start(&order);
}

void workload_challenge(void)
{
    challenger.node = (bait_node + 1 + random_below(NODES - 1)) % NODES;
    challenger.job_length = 100;
    runs_start(&challenger);
    challenger = new_order(0);
}

void workload_go_on(void)
{
    is_held_back = false;
}

static void arrive(void *unused)
{
    (void)unused;
    const size_t lock = random_below(world.lock_count);
    const bool is_held = checker_is_held(lock) || is_congested();
    /* A held lock needs challengers, but refusals should not be most of the work. */
    const bool is_turn = is_held ? random_between(0, 2 * SECOND * MS) < mix.longest_gap
                                 : !world.is_brisk || processes_are_idle();
    if (is_turn && !is_held_back)
        start_something(lock, is_held);
    const micros next = world.now + random_between(0, mix.longest_gap);
    if (next < world.closes_at)
        world_at(next, arrive, NULL);
}

void workload_begin(void)
{
    const bool has_all = !world.has_only_leases;
    mix = (struct mix){0};
    mix.longest_gap = (world.is_brisk ? 20 : one_of(250, 500, 2000)) * MS;
    if (world.is_brisk) {
        mix.tick_percent = has_all * one_of(0, 2, 10);
        mix.acquire_percent = has_all * one_of(0, 0, 5);
        mix.revoke_percent = mix.acquire_percent;
    } else {
        mix.long_job_percent = one_of(1, 5, 20);
        mix.tick_percent = has_all * one_of(0, 15, 70);
        mix.acquire_percent = has_all * one_of(world.has_steps ? 50 : 0, 10, 50);
        mix.min_hold_percent = has_all * one_of(0, 2, 10);
        mix.revoke_percent = has_all * one_of(mix.acquire_percent ? 3 : 0, 3, 9);
        mix.pause_percent = has_all * one_of(0, 0, 6);
        mix.step_percent = world.has_steps ? one_of(30, 55, 55) : 0;
        mix.urgent_percent = one_of(0, 0, 20);
        mix.forget_percent = has_all * one_of(0, 0, 5);
    }
    mix.retry_percent = one_of(0, 30, 80);
    mix.shared_percent = random_percent(30) ? one_of(20, 60, 90) : 0;
    mix.sequence_percent = has_all * one_of(0, 0, world.is_brisk ? 10 : 70);
    /* A quorum has no slots. */
    mix.limit = world.server_count == 1 ? one_of(1, 1, random_between(2, 3)) : 1;
    next_sequence = 0;
    is_held_back = false;
    next_tick = EPOCH / TICK_PERIOD;
    world_at(0, arrive, NULL);
}
