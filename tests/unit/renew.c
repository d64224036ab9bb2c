/* The real renewal steps and the real policy, on a simulated clock. Around them are a job, servers
 * whose clocks run fast, and links that are slow, lossy or silent. */
#include "fleet.h"
#include "lock/deadline.h"
#include "run/policy.h"
#include "wire.h"

enum {
    ROUNDS = 1500
};

/* The renewal that is under way on one link. */
struct packet {
    millis arrives_at; /* 0 if there is none */
    bool has_reached_server;
    bool is_lost;
    enum verdict verdict;
};

/* What is to happen, and when; FOREVER for never. */
struct fate {
    millis command_ends_at;
    millis children_end_at;
    millis term_at;
    millis interrupt_at;
    millis revoke_at;
    millis front_dies_at;
    millis silent_from[MAX_SERVERS];
    millis silent_until[MAX_SERVERS];
    millis longest_delay;
    bool is_lossy;
    bool children_stay_attached; /* and COMMAND fails */
    bool command_heeds_term;
    bool children_heed_term;
};

struct world {
    size_t round;
    millis ttl;
    struct fleet fleet;
    struct fate fate;
    millis expires_at[MAX_SERVERS];
    struct packet packets[MAX_SERVERS];

    struct wire wire;
    millis wake_at;
    struct situation situation;
    struct plan plan;
    millis terminated_at; /* 0 until then */
    millis killed_at;
};

/* A packet that is lost ends in the link's timeout. */
static void post(struct world *world, size_t url)
{
    const struct fate *fate = &world->fate;
    const size_t server = world->fleet.server_of[url];
    const millis now = world->situation.now;
    struct packet *packet = &world->packets[url];
    packet->is_lost = (now >= fate->silent_from[server] && now < fate->silent_until[server]) ||
                      (fate->is_lossy && one_in(3));
    packet->arrives_at =
        now + (packet->is_lost ? world->ttl / 8 : any_between(1, fate->longest_delay));
}

static void renew_on(struct world *world, size_t server)
{
    world->expires_at[server] = world->situation.now + world->ttl * 100 / 101;
}

static void respond(struct world *world, size_t url, enum verdict verdict)
{
    struct ballot ballot = {0};
    fleet_reply(&world->fleet, url, VOTE_YES, &ballot);
    struct event event = {.reply = {.verdict = verdict, .server = xstrdup(ballot.identity.id)}};
    format_into(event.peer, sizeof event.peer, "%s", ballot.identity.peer);
    wire_respond(&world->wire, url, event);
}

static void deliver(struct world *world, size_t url)
{
    const size_t server = world->fleet.server_of[url];
    struct packet *packet = &world->packets[url];
    if (!packet->is_lost && !packet->has_reached_server) {
        packet->has_reached_server = true;
        packet->verdict =
            world->situation.now < world->expires_at[server] ? VERDICT_YES : VERDICT_NO;
        if (packet->verdict == VERDICT_YES)
            renew_on(world, server);
        post(world, url);
        return;
    }
    if (packet->is_lost)
        wire_respond(&world->wire, url, (struct event){.fault.kind = FAULT_TRANSIENT});
    else
        respond(world, url, packet->verdict);
    *packet = (struct packet){0};
}

static void tend_lease(struct world *world)
{
    struct situation *situation = &world->situation;
    struct wire *wire = &world->wire;
    wire->now = situation->now;
    for (size_t url = 0; url < world->fleet.urls; url++)
        if (world->packets[url].arrives_at == wire->now)
            deliver(world, url);
    struct moment now = wire_now(wire);
    lease_step(&wire->lease, &now);
    world->wake_at = now.wake_at;
    for (size_t url = 0; url < world->fleet.urls; url++)
        if (wire->backlogs[url].count && !world->packets[url].arrives_at)
            post(world, url);
    situation->is_lost = wire->lease.is_lost;
    if (world->plan.reason != STOP_LOST)
        situation->deadline = lease_deadline(&wire->lease);
}

static void observe(struct world *world)
{
    const struct fate *fate = &world->fate;
    struct situation *situation = &world->situation;
    const millis now = situation->now;
    situation->command_runs = now < fate->command_ends_at;
    situation->has_descendants = situation->command_runs || now < fate->children_end_at;
    situation->command_was_killed =
        !situation->command_runs &&
        (world->killed_at || fate->interrupt_at <= fate->command_ends_at);
    situation->has_attached =
        fate->children_stay_attached && !situation->command_runs && situation->has_descendants;
    situation->was_terminated = now >= fate->term_at;
    situation->was_interrupted = now >= fate->interrupt_at;
    situation->is_revoked = now >= fate->revoke_at;
    situation->is_orphaned = now >= fate->front_dies_at;
}

static void hasten(millis *end, millis to)
{
    *end = millis_min(*end, to);
}

static void act(struct world *world, enum action action)
{
    struct fate *fate = &world->fate;
    const millis now = world->situation.now;
    if (action == ACTION_TERMINATE) {
        EXPECT(!world->killed_at, "round %zu", world->round);
        world->terminated_at = now;
        if (fate->command_heeds_term)
            hasten(&fate->command_ends_at, now + any_between(1, world->ttl));
        if (fate->children_heed_term)
            hasten(&fate->children_end_at, now + any_between(1, world->ttl));
    } else if (action == ACTION_KILL && !world->killed_at) {
        /* The slowest death that the design allows for. */
        const millis dead_at = now + millis_min(world->ttl / 10, SECOND);
        world->killed_at = now;
        hasten(&fate->command_ends_at, dead_at);
        hasten(&fate->children_end_at, dead_at);
    }
}

static millis next_event(const struct world *world, millis until)
{
    const struct fate *fate = &world->fate;
    const millis events[] = {fate->command_ends_at, fate->children_end_at, fate->term_at,
                             fate->interrupt_at,    fate->revoke_at,       fate->front_dies_at,
                             world->wake_at};
    for (size_t i = 0; i < COUNT(events); i++)
        if (events[i] > world->situation.now)
            hasten(&until, events[i]);
    for (size_t i = 0; i < world->fleet.urls; i++)
        if (world->packets[i].arrives_at)
            hasten(&until, world->packets[i].arrives_at);
    return until;
}

static bool majority_keeps_rivals_out(const struct world *world)
{
    size_t holding = 0;
    for (size_t server = 0; server < world->fleet.servers; server++)
        holding += world->situation.now < world->expires_at[server];
    return holding >= fleet_majority(&world->fleet);
}

static void check_release(const struct world *world)
{
    const struct situation *situation = &world->situation;
    const bool was_stopped = world->terminated_at || world->killed_at ||
                             situation->was_terminated || situation->command_was_killed;
    EXPECT(!situation->command_runs, "round %zu", world->round);
    EXPECT(!was_stopped || !situation->has_descendants, "round %zu", world->round);
    /* Without a reason, the caller would be told that the job ran its course. */
    EXPECT(world->plan.reason || !(world->terminated_at || world->killed_at), "round %zu",
           world->round);
}

static void supervise(struct world *world)
{
    struct situation *situation = &world->situation;
    for (;;) {
        /* The job has lived up to this instant, and nothing that arrives now can cover that. */
        EXPECT(majority_keeps_rivals_out(world), "round %zu", world->round);
        tend_lease(world);
        observe(world);
        const enum stop_reason before = world->plan.reason;
        const struct decision decision = policy_decide(&world->plan, situation);
        EXPECT(world->plan.reason >= before, "round %zu", world->round);
        if (decision.action == ACTION_RELEASE) {
            check_release(world);
            wire_free(&world->wire);
            return;
        }
        EXPECT(decision.until > situation->now || decision.action == ACTION_TERMINATE, "round %zu",
               world->round);
        act(world, decision.action);
        situation->now = next_event(world, decision.until);
        EXPECT(situation->now < START + 100 * world->ttl, "round %zu", world->round);
    }
}

static millis sometime(const struct world *world)
{
    return START + any_between(1, 5 * world->ttl);
}

static millis perhaps(const struct world *world, size_t rarity)
{
    return one_in(rarity) ? sometime(world) : FOREVER;
}

/* A job that has just got its lock from all servers, and that nothing is going to disturb. */
static void begin(struct world *world, size_t round)
{
    *world = (struct world){.round = round, .fleet = any_fleet()};
    const millis ttl = world->ttl = any_between(MIN_TTL, one_in(8) ? 15 * SECOND : 3 * SECOND);
    const millis kill_after = one_in(5) ? 0 : any_between(1, 2 * ttl);
    world->situation = (struct situation){.now = START,
                                          .runtime_ends = FOREVER,
                                          .kill_after = kill_after,
                                          .counts_down = true,
                                          .grace = deadline_grace(ttl, kill_after)};
    wire_init(&world->wire, world->fleet.urls, ttl);
    for (size_t url = 0; url < world->fleet.urls; url++) {
        renew_on(world, world->fleet.server_of[url]);
        client_send(&world->wire.client, url, (struct request){.operation = OPERATION_RENEW});
        respond(world, url, VERDICT_YES);
    }
    lease_begin(&world->wire.lease);
    struct fate *fate = &world->fate;
    fate->term_at = fate->interrupt_at = fate->revoke_at = fate->front_dies_at = FOREVER;
    fate->longest_delay = ttl / 10;
    fate->command_ends_at = sometime(world);
    fate->children_end_at = perhaps(world, 2);
    fate->command_heeds_term = one_in(2);
    fate->children_heed_term = one_in(2);
}

static void silence(struct world *world, size_t server, millis from, millis until)
{
    world->fate.silent_from[server] = from;
    world->fate.silent_until[server] = until;
}

static void disturb_network(struct world *world)
{
    world->fate.is_lossy = one_in(2);
    world->fate.longest_delay = any_between(1, one_in(3) ? world->ttl : world->ttl / 10);
    for (size_t server = 0; server < world->fleet.servers; server++) {
        const millis from = perhaps(world, 2);
        silence(world, server, from, perhaps(world, 3));
    }
}

TEST(job_is_dead_before_a_majority_can_lapse_or_is_released)
{
    size_t endings[STOP_REVOKED + 1] = {0};
    for (size_t round = 0; round < ROUNDS; round++) {
        struct world world;
        begin(&world, round);
        disturb_network(&world);
        world.situation.runtime_ends = perhaps(&world, 4);
        world.fate.children_stay_attached = one_in(4);
        world.fate.term_at = perhaps(&world, 4);
        world.fate.interrupt_at = perhaps(&world, 4);
        world.fate.revoke_at = perhaps(&world, 6);
        world.fate.front_dies_at = perhaps(&world, 4);
        supervise(&world);
        endings[world.plan.reason]++;
    }
    for (size_t reason = 0; reason < COUNT(endings); reason++)
        EXPECT(endings[reason] > 0, "reason %zu", reason);
}

TEST(silent_minority_does_not_disturb_the_job)
{
    for (size_t round = 0; round < ROUNDS / 5; round++) {
        struct world world;
        begin(&world, round);
        for (size_t server = fleet_majority(&world.fleet); server < world.fleet.servers; server++)
            silence(&world, server, sometime(&world), FOREVER);
        supervise(&world);
        EXPECT(world.plan.reason == STOP_NONE, "round %zu", round);
    }
}

TEST(silent_majority_brings_term_a_whole_grace_before_kill)
{
    for (size_t round = 0; round < ROUNDS / 5; round++) {
        struct world world;
        begin(&world, round);
        world.fate.command_ends_at = FOREVER;
        world.fate.command_heeds_term = false;
        for (size_t server = 0; server < fleet_majority(&world.fleet); server++)
            silence(&world, server, sometime(&world), FOREVER);
        supervise(&world);
        const millis grace = world.situation.grace;
        EXPECT(world.plan.reason == STOP_LOST, "round %zu", round);
        EXPECT(!grace || world.killed_at - world.terminated_at == grace, "round %zu", round);
    }
}

TEST(stubborn_job_is_killed_exactly_kill_after_late)
{
    for (size_t round = 0; round < ROUNDS / 5; round++) {
        struct world world;
        begin(&world, round);
        world.fate.command_ends_at = FOREVER;
        world.fate.command_heeds_term = false;
        millis *const causes[] = {&world.situation.runtime_ends, &world.fate.term_at,
                                  &world.fate.revoke_at, &world.fate.front_dies_at};
        const millis stopped_at = sometime(&world);
        *causes[round % 4] = stopped_at;
        supervise(&world);
        EXPECT(world.killed_at == stopped_at + world.situation.kill_after, "round %zu", round);
    }
}

static void answer_next_renewal(struct world *world, size_t url, enum verdict verdict)
{
    struct wire *wire = &world->wire;
    struct moment now;
    do {
        EXPECT(wire->now < START + world->ttl, "URL %zu is not asked", url);
        wire->now++;
        now = wire_now(wire);
        lease_step(&wire->lease, &now);
    } while (!wire->backlogs[url].count);
    respond(world, url, verdict);
    lease_step(&wire->lease, &now);
}

/* The first server may have been repaired by the time that the second loses its data. */
TEST(earlier_refusal_must_be_repeated_before_it_ends_the_lease)
{
    for (int is_repeated = 0; is_repeated < 2; is_repeated++) {
        struct world world;
        for (begin(&world, 0); world.fleet.urls != 3 || world.fleet.servers != 3; begin(&world, 0))
            wire_free(&world.wire);
        answer_next_renewal(&world, 0, VERDICT_NO);
        answer_next_renewal(&world, 1, VERDICT_NO);
        assert_false(world.wire.lease.is_lost);
        answer_next_renewal(&world, 0, is_repeated ? VERDICT_NO : VERDICT_YES);
        assert_int_equal(world.wire.lease.is_lost, is_repeated);
        wire_free(&world.wire);
    }
}

RUN_TESTS(CASE(job_is_dead_before_a_majority_can_lapse_or_is_released),
          CASE(silent_minority_does_not_disturb_the_job),
          CASE(silent_majority_brings_term_a_whole_grace_before_kill),
          CASE(stubborn_job_is_killed_exactly_kill_after_late),
          CASE(earlier_refusal_must_be_repeated_before_it_ends_the_lease))
