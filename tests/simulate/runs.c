#include "runs.h"

#include "arena.h"
#include "notebooks.h"
#include "process.h"
#include "run/keeper.h"
#include "trace.h"

#include <inttypes.h>
#include <string.h>

/* How long a call with a tick outwaits an outage. */
#define TICK_LENGTH (8 * SECOND)

/* What the checker has been told of a keeper. */
struct seen {
    struct nonces nonces; /* to notice when the collection starts over */
    bool collection_end;
    bool job_end;
    size_t releases;
};

struct invocation {
    struct order order;
    struct node_process *process;
    struct keeper keeper;
    struct shared_state *shared;
    millis job_ends_at; /* 0 until it starts */
    const char *token;  /* that --acquire has printed */
    struct seen seen;
    struct tenure *tenures[MOST_LOCKS];
    struct lock locks[]; /* as many as the order has */
};

/* The job, which only takes time. */

static millis time_of(const struct invocation *run)
{
    return process_now(run->process).time;
}

static void note_grant(struct invocation *run, size_t i, micros held_until)
{
    const struct run *grant = run->locks[i].lease.run;
    trace("%s %s %s, with fence %" PRId64 ", slot %" PRId64 ", attempt %" PRId64,
          run->process->name, held_until ? "acquires" : "starts its job under",
          run->locks[i].terms.name, grant->fence, grant->slot, grant->attempt);
    checker_grant(run->tenures[i], grant, held_until);
}

static bool start_job(void *context, const struct launch *launch)
{
    struct invocation *run = context;
    run->shared->deadline = launch->deadline;
    run->shared->stage = STAGE_RUNNING;
    run->job_ends_at = time_of(run) + run->order.job_length;
    for (size_t i = 0; i < run->order.lock_count; i++)
        note_grant(run, i, 0);
    return true;
}

static struct job_state look_at_job(void *context)
{
    const struct invocation *run = context;
    const bool runs = time_of(run) < run->job_ends_at;
    return (struct job_state){
        .command_runs = runs, .has_descendants = runs, .status = EXITED(run->order.job_fails)};
}

static int stop_job(struct invocation *run, const char *signal, millis delay)
{
    trace("%s sends %s", run->process->name, signal);
    run->job_ends_at = millis_min(run->job_ends_at, time_of(run) + delay);
    return 0;
}

static int terminate_job(void *run, enum reach reach, millis due, millis grace)
{
    (void)reach, (void)due, (void)grace;
    return stop_job(run, "SIGTERM", ((struct invocation *)run)->order.time_to_stop);
}

static int kill_job(void *run, enum reach reach)
{
    (void)reach;
    return stop_job(run, "SIGKILL", 1);
}

static void set_no_alarm(void *run, millis at)
{
    (void)run, (void)at;
}

static const char *keep_no_output(void *run)
{
    (void)run;
    return NULL;
}

static void close_job(void *run)
{
    (void)run;
}

static struct client *open_spare(void *process)
{
    return process_connect(process);
}

static bool take_token(void *context, const char *token)
{
    ((struct invocation *)context)->token = token;
    return true;
}

/* Telling the checker what the keeper has done. */

static struct tenure *tenure_of(const struct invocation *run, const struct lease *lease)
{
    size_t i = 0;
    while (&run->locks[i].lease != lease)
        i++;
    return run->tenures[i];
}

static void watch_collection(struct invocation *run)
{
    const struct collection *collection = &run->keeper.collection;
    const bool has_started_over = strcmp(run->seen.nonces.id, run->locks->lease.nonces.id) != 0;
    run->seen.nonces = run->locks->lease.nonces;
    if (has_started_over)
        trace("%s starts over", run->process->name);
    const struct tenure *next = collection->state == COLLECTION_TAKING
                                    ? tenure_of(run, &collection->order[collection->held]->lease)
                                    : NULL;
    for (size_t i = 0; i < collection->count; i++) {
        const struct lock *lock = &run->locks[i];
        struct tenure *tenure = run->tenures[i];
        if (has_started_over)
            checker_start_over(tenure);
        tenure->may_hold |= lock->lease.granted_at != 0;
        if (lock->wait.claim.round_began_at)
            tenure->bid_at = process_true_time(run->process, lock->wait.claim.round_began_at);
        checker_collect(tenure, lock->wait.state == WAIT_GRANTED ? next : NULL);
    }
    run->seen.collection_end =
        collection->state == COLLECTION_HELD || collection->state == COLLECTION_REFUSED;
    if (collection->state == COLLECTION_HELD && run->order.hand_over) {
        note_grant(run, 0, process_true_time(run->process, lease_deadline(&run->locks->lease)));
    } else if (collection->state == COLLECTION_REFUSED && collection->lost) {
        checker_loss(tenure_of(run, &collection->lost->lease), run->order.tick);
    } else if (collection->state == COLLECTION_REFUSED) {
        const struct lock *refused = collection->refused;
        trace("%s is refused %s: %s", run->process->name, refused->terms.name,
              outcome_names[run->process->run.outcome]);
        checker_refusal(tenure_of(run, &refused->lease), run->order.tick, lock_answer(refused));
    }
}

static void watch_job(struct invocation *run)
{
    for (size_t i = 0; i < run->order.lock_count; i++)
        run->tenures[i]->lapses_at =
            process_true_time(run->process, lease_deadline(&run->locks[i].lease));
    for (size_t i = 0; i < run->order.lock_count; i++)
        if (run->locks[i].lease.is_lost && world.now < run->tenures[i]->lapses_at)
            checker_renewal_refused(run->tenures[i]);
    if (!run->keeper.has_worked)
        return;
    const enum outcome outcome = supervisor_finish(&run->keeper.supervisor).outcome;
    run->seen.job_end = true;
    trace("%s ends its job: %s", run->process->name, outcome_names[outcome]);
    if (outcome == OUTCOME_LOST)
        checker_loss(tenure_of(run, run->keeper.weakest), run->order.tick);
    for (size_t i = 0; i < run->order.lock_count; i++)
        checker_job_end(run->tenures[i], outcome);
}

static void note_release(struct invocation *run, size_t i)
{
    const struct lease *lease = &run->locks[i].lease;
    const enum result result = lease->client->result;
    trace("%s %s %s", run->process->name,
          result == RESULT_WON       ? "has released"
          : result == RESULT_REFUSED ? "hears that it no longer had"
                                     : "could not release",
          lease->terms->name);
    if (result == RESULT_WON) {
        checker_release(run->tenures[i], time_of(run) < lease_deadline(lease));
    } else if (result == RESULT_REFUSED && run->tenures[0]->outcome != run->process->run.outcome) {
        run->tenures[0]->outcome = run->process->run.outcome;
        checker_loss(run->tenures[i], run->order.tick);
    }
}

static void watch_releases(struct invocation *run)
{
    const enum keeper_state state = run->keeper.state;
    const size_t count = run->order.lock_count;
    const size_t ended = state == KEEPER_RELEASING_EXTRAS ? 0 : count - (state == KEEPER_RELEASING);
    /* NAME, which has the number 0, comes last. */
    while (run->seen.releases < ended)
        note_release(run, ++run->seen.releases % count);
}

static bool step(void *context, struct moment *now)
{
    struct invocation *run = context;
    const bool is_done = keeper_step(&run->keeper, now);
    moment_reached(now, run->job_ends_at);
    if (!run->seen.collection_end)
        watch_collection(run);
    if (run->job_ends_at && !run->seen.job_end)
        watch_job(run);
    if (run->seen.job_end)
        watch_releases(run);
    if (is_done)
        keeper_finish(&run->keeper);
    return is_done;
}

/* As modes/run.c does, with a new keeper. */
static void retry(const struct invocation *run)
{
    struct order order = run->order;
    order.retries_since = run->locks->lease.asked_at;
    order.job_fails = random_percent(50);
    order.tick->contenders++;
    runs_start(&order);
}

static void end(void *context, bool has_died)
{
    struct invocation *run = context;
    if (!has_died && keeper_wants_retry(&run->keeper, time_of(run)))
        retry(run);
    for (size_t i = 0; i < run->order.lock_count; i++) {
        if (run->tenures[i]->job_runs)
            checker_job_end(run->tenures[i], OUTCOME_VANISHED);
        checker_exit(run->tenures[i], has_died, !has_died && !run->locks[i].wait.is_unclean);
    }
    if (run->token)
        run->order.hand_over(run->order.node, run->tenures[0], run->token);
    keeper_free(&run->keeper);
}

static void trace_order(const struct invocation *run, const struct lock *lock)
{
    const struct terms *terms = &lock->terms;
    trace("%s (%.6s) asks to %s %s: ttl %" PRId64 ", wait %" PRId64 ", min-hold %" PRId64
          ", tick %" PRId64 ", retries %" PRId64 ", sequence %" PRId64 ", limit %" PRId64 "%s%s%s",
          run->process->name, lock->lease.nonces.id,
          run->order.hand_over ? "acquire"
          : terms->is_step     ? "take a step under"
          : terms->is_extra    ? "lock"
                               : "run",
          terms->name, terms->ttl == FOREVER ? ABSENT : terms->ttl, run->order.wait,
          terms->min_hold, lock->lease.run->tick, terms->retries, terms->sequence, terms->limit,
          lock->wait.limits.standby ? ", standby" : "", terms->is_shared ? ", shared" : "",
          terms->is_urgent ? ", urgent" : "");
}

void runs_start(const struct order *order)
{
    static const struct behaviour behaviour = {step, end};
    struct invocation *run = arena_new(sizeof *run + order->lock_count * sizeof(struct lock));
    struct node_process *process = process_start(order->node, &order->terms, &behaviour, run);
    struct settings *settings = &process->settings;
    run->order = *order;
    run->process = process;
    run->shared = arena_new(sizeof *run->shared);
    settings->wait = order->wait;
    settings->standby = order->standby;
    settings->has_standby = order->standby != 0;
    if (order->tick) {
        settings->terms.tick.begins_at = settings->began_at;
        settings->terms.tick.ends_at = settings->began_at + TICK_LENGTH;
    }
    settings->program = process->origin.program = order->hand_over ? NULL : "job";
    process->run = lock_new_run(&order->terms, process_now(process).wall);

    struct keeper_setup setup = {.applicant = process_applicant(process),
                                 .locks = run->locks,
                                 .spare = {process, open_spare},
                                 .notebook = notebook_of(order->node),
                                 .status = &run->shared->status,
                                 .hand_over = order->hand_over ? take_token : NULL,
                                 .context = run};
    setup.applicant.retries_since = order->retries_since;
    if (!order->hand_over)
        setup.job = (struct job_control){.context = run,
                                         .shared = run->shared,
                                         .start = start_job,
                                         .look = look_at_job,
                                         .terminate = terminate_job,
                                         .kill = kill_job,
                                         .set_alarm = set_no_alarm,
                                         .let_go = keep_no_output,
                                         .close = close_job};
    for (size_t i = 0; i < order->lock_count; i++) {
        setup.clients[i] = process_connect(process);
        if (i)
            settings->other_locks[settings->other_lock_count++] = lock_names[order->locks[i]];
    }
    keeper_init(&run->keeper, &setup);
    run->seen.nonces = setup.applicant.nonces;
    for (size_t i = 0; i < order->lock_count; i++) {
        run->tenures[i] = checker_enter(process->name, order->node, order->locks[i],
                                        &run->locks[i].terms, i ? NULL : order->tick);
        trace_order(run, &run->locks[i]);
    }
    run->tenures[0]->is_hold = order->hand_over != NULL;
    if (order->hold)
        checker_enter_step(run->tenures[0], order->hold);
}
