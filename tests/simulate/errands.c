#include "errands.h"

#include "arena.h"
#include "inspect/view.h"
#include "lock/deadline.h"
#include "lock/errand.h"
#include "pauses.h"
#include "process.h"
#include "runner.h"
#include "trace.h"

#include <inttypes.h>
#include <string.h>

struct clerk {
    struct process *process;
    struct bearer *bearer; /* for --renew and --release */
    size_t lock;
    struct terms terms;
    struct origin origin;
    struct run run;
    struct lease lease;
    struct view view;
    struct errand errand;
    micros began_at;
    micros promised_until;
    bool has_inspected;
    bool has_succeeded;
};

static struct clerk *new_clerk(size_t node, size_t lock, const struct behaviour *behaviour)
{
    struct clerk *clerk = arena_new(sizeof *clerk);
    clerk->process = process_start(node, behaviour, clerk);
    clerk->lock = lock;
    clerk->terms = runner_terms(lock);
    clerk->origin.pid = ABSENT;
    clerk->run = run_unknown();
    clerk->began_at = world.now;
    clerk->lease = (struct lease){.quorum = process_connect(clerk->process),
                                  .terms = &clerk->terms,
                                  .origin = &clerk->origin,
                                  .run = &clerk->run};
    random_hex(clerk->lease.nonces.id, sizeof clerk->lease.nonces.id);
    random_hex(clerk->lease.nonces.token, sizeof clerk->lease.nonces.token);
    lease_init(&clerk->lease);
    clerk->errand = (struct errand){.lease = &clerk->lease, .timeout = SESSION_TIMEOUT};
    return clerk;
}

static bool step_errand(void *context, struct moment *now)
{
    struct clerk *clerk = context;
    if (!errand_step(&clerk->errand, now))
        return false;
    clerk->has_succeeded = clerk->errand.state == ERRAND_DONE;
    trace("%s %s", clerk->process->name,
          clerk->has_succeeded                    ? "is done"
          : clerk->errand.state == ERRAND_REFUSED ? "is refused"
                                                  : "has failed");
    return true;
}

static bool step_by_token(void *context, struct moment *now)
{
    struct clerk *clerk = context;
    if (!step_errand(clerk, now))
        return false;
    if (clerk->has_succeeded)
        checker_token_accepted(clerk->bearer->tenure, clerk->promised_until);
    else if (clerk->errand.state == ERRAND_REFUSED)
        checker_token_refused(clerk->bearer->tenure);
    return true;
}

static void free_clerk(struct clerk *clerk, bool has_died)
{
    if (has_died)
        trace("%s dies", clerk->process->name);
    errand_free(&clerk->errand);
    view_free(&clerk->view);
    lease_free(&clerk->lease);
}

static void end_by_token(void *context, bool has_died)
{
    struct clerk *clerk = context;
    if (!has_died)
        clerk->bearer->go_on(clerk->bearer, clerk->has_succeeded);
    free_clerk(clerk, has_died);
}

void errand_by_token(struct bearer *bearer, millis ttl)
{
    static const struct behaviour behaviour = {step_by_token, end_by_token};
    struct clerk *clerk = new_clerk(bearer->node, bearer->tenure->lock, &behaviour);
    const struct moment now = process_now(clerk->process);
    clerk->bearer = bearer;
    clerk->terms.token = bearer->token;
    clerk->terms.ttl = ttl;
    clerk->promised_until =
        ttl ? process_true_time(clerk->process, deadline_for(now.time, ttl)) : 0;
    trace("%s asks to %s for %s: ttl %" PRId64, clerk->process->name, ttl ? "renew" : "release",
          bearer->tenure->name, ttl == FOREVER ? ABSENT : ttl);
    checker_token_sent(bearer->tenure, clerk->promised_until);
    clerk->errand.request = (struct request){.operation = OPERATION_TOKEN, .token.renews = ttl > 0};
}

static struct request compose_inspection(void *context, size_t server, const struct moment *now)
{
    (void)server, (void)now;
    const struct clerk *clerk = context;
    return (struct request){
        .operation = OPERATION_INSPECT, .keys = &clerk->lease.keys, .inspect.run_count = 1};
}

static bool is_sure(const struct quorum *quorum, size_t server)
{
    const char *sure_for = quorum->servers[server].reply.inspect.sure_for;
    return quorum->count == 1 ||
           (sure_for && strcmp(sure_for, quorum->ballots[server].server) == 0);
}

/* What inspect/catalog.c does, which has links of its own. True once there is a `result`. */
static bool inspect(struct clerk *clerk, struct moment *now)
{
    struct quorum *quorum = clerk->lease.quorum;
    if (!quorum_step(quorum, now))
        return false;
    const struct tally tally = quorum_tally(quorum);
    size_t answers = 0;
    size_t sure_answers = 0;
    for (size_t i = 0; i < quorum->count; i++) {
        answers += quorum->servers[i].reply.verdict != VERDICT_NONE;
        sure_answers += is_sure(quorum, i);
    }
    if (sure_answers < tally.majority && answers < quorum->count &&
        !moment_reached(now, quorum->stops_waiting_at + SECOND)) {
        for (size_t i = 0; i < quorum->count; i++)
            quorum_repeat(quorum, i, now);
        return false;
    }
    for (size_t i = 0; i < quorum->count; i++)
        if (quorum->servers[i].reply.verdict)
            view_add(&clerk->view, &quorum->servers[i].reply.inspect, is_sure(quorum, i));
    view_settle(&clerk->view, tally.majority);
    return true;
}

static bool step_revoke(void *context, struct moment *now)
{
    struct clerk *clerk = context;
    const struct holders *holders = &clerk->view.holders;
    if (clerk->has_inspected)
        return step_errand(clerk, now);
    if (!inspect(clerk, now))
        return false;
    clerk->has_inspected = true;
    const bool has_majority = clerk->lease.quorum->result == RESULT_WON;
    const struct record *last = view_last_run(&clerk->view);
    const bool ends_retries =
        clerk->view.has_ticks && last && last->run.outcome != OUTCOME_SUCCEEDED;
    if (!has_majority || !(holders->count || ends_retries)) {
        trace("%s %s", clerk->process->name,
              has_majority ? "finds nothing to revoke" : "has failed");
        clerk->has_succeeded = has_majority;
        return true;
    }
    struct revoke_request revoke = {.digest = holders->count ? holders->all[0].digest : NULL,
                                    .up_to_fence =
                                        holders->count ? 0 : millis_max(last->run.fence, 0)};
    for (size_t i = 0; i < holders->count; i++)
        revoke.up_to_fence = millis_max(revoke.up_to_fence, holders->all[i].run.fence);
    clerk->errand.request = (struct request){.operation = OPERATION_REVOKE, .revoke = revoke};
    clerk->errand.waits = true;
    return step_errand(clerk, now);
}

static void end_revoke(void *context, bool has_died)
{
    struct clerk *clerk = context;
    checker_revoke_end(clerk->lock, clerk->began_at, clerk->has_succeeded,
                       clerk->errand.request.revoke.up_to_fence);
    free_clerk(clerk, has_died);
}

void errand_revoke(size_t node, size_t lock)
{
    static const struct behaviour behaviour = {step_revoke, end_revoke};
    struct clerk *clerk = new_clerk(node, lock, &behaviour);
    const struct moment now = process_now(clerk->process);
    trace("%s asks to revoke %s", clerk->process->name, lock_names[lock]);
    checker_revoke_begin(lock);
    const struct question inspection = {.compose = compose_inspection,
                                        .context = clerk,
                                        .until = now.time + SESSION_TIMEOUT,
                                        .linger = UNATTENDED_LINGER,
                                        .lingers_for_all = true};
    quorum_ask(clerk->lease.quorum, &inspection, &now);
}

static void end_pause(void *context, bool has_died)
{
    struct clerk *clerk = context;
    pauses_order_ended(clerk->lock, clerk->has_succeeded, clerk->errand.version);
    free_clerk(clerk, has_died);
}

void errand_pause(size_t node, size_t lock, millis ttl)
{
    static const struct behaviour behaviour = {step_errand, end_pause};
    struct clerk *clerk = new_clerk(node, lock, &behaviour);
    trace("%s asks to %s %s: ttl %" PRId64, clerk->process->name, ttl ? "pause" : "resume",
          lock_names[lock], ttl == FOREVER ? ABSENT : ttl);
    pauses_order_sent(lock, ttl);
    clerk->errand.request =
        (struct request){.operation = OPERATION_PAUSE, .pause.pause_for = ttl ? ttl : ABSENT};
}
