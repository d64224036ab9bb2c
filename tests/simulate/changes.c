#include "changes.h"

#include "arena.h"
#include "lock/deadline.h"
#include "modes/modes.h"
#include "pauses.h"
#include "process.h"
#include "run/change.h"
#include "trace.h"

#include <inttypes.h>

struct invocation {
    struct node_process *process;
    struct change change;
    size_t lock;
    micros began_at;
    struct bearer *bearer; /* for --renew and --release */
    micros promised_until;
    /* Tells the checker how it has ended. */
    void (*conclude)(struct invocation *call, bool has_succeeded, bool has_died);
};

static bool step(void *context, struct moment *now)
{
    return change_step(&((struct invocation *)context)->change, now);
}

static void end(void *context, bool has_died)
{
    struct invocation *call = context;
    if (!has_died)
        trace("%s exits with %d", call->process->name, call->change.status);
    call->conclude(call, !has_died && !call->change.status, has_died);
    change_free(&call->change);
}

static struct invocation *start(size_t node, size_t lock, const struct terms *terms, enum mode mode,
                                const struct change_kind *kind)
{
    static const struct behaviour behaviour = {step, end};
    struct invocation *call = arena_new(sizeof *call);
    call->process = process_start(node, terms, &behaviour, call);
    call->process->settings.arguments.mode = mode;
    call->lock = lock;
    call->began_at = world.now;
    const struct applicant applicant = process_applicant(call->process);
    change_init(&call->change, kind, &applicant, NULL, process_connect(call->process));
    return call;
}

static void conclude_by_token(struct invocation *call, bool has_succeeded, bool has_died)
{
    if (has_succeeded)
        checker_token_accepted(call->bearer->tenure, call->promised_until,
                               call->process->settings.terms.ttl);
    else if (call->change.errand.state == ERRAND_REFUSED)
        checker_token_refused(call->bearer->tenure);
    if (!has_died)
        call->bearer->go_on(call->bearer, has_succeeded);
}

void changes_by_token(struct bearer *bearer, millis ttl)
{
    struct terms terms = process_terms(bearer->tenure->lock);
    terms.token = bearer->token;
    terms.ttl = ttl;
    struct invocation *call = start(bearer->node, bearer->tenure->lock, &terms,
                                    ttl ? MODE_RENEW : MODE_RELEASE, &renew_or_release);
    const millis now = process_now(call->process).time;
    call->conclude = conclude_by_token;
    call->bearer = bearer;
    call->promised_until = ttl ? process_true_time(call->process, deadline_for(now, ttl)) : 0;
    trace("%s asks to %s for %s: ttl %" PRId64, call->process->name, ttl ? "renew" : "release",
          bearer->tenure->name, ttl == FOREVER ? ABSENT : ttl);
    checker_token_sent(bearer->tenure, call->promised_until);
}

static void conclude_revoke(struct invocation *call, bool has_succeeded, bool has_died)
{
    (void)has_died;
    checker_revoke_end(call->lock, call->began_at, has_succeeded,
                       call->change.errand.request.revoke.up_to_fence);
}

void changes_revoke(size_t node, size_t lock)
{
    const struct terms terms = process_terms(lock);
    struct invocation *call = start(node, lock, &terms, MODE_REVOKE, &revocation);
    call->conclude = conclude_revoke;
    trace("%s asks to revoke %s", call->process->name, lock_names[lock]);
    checker_revoke_begin(lock);
}

static void conclude_pause(struct invocation *call, bool has_succeeded, bool has_died)
{
    (void)has_died;
    pauses_order_ended(call->lock, has_succeeded, call->change.errand.version);
}

void changes_pause(size_t node, size_t lock, millis ttl)
{
    const struct terms terms = process_terms(lock);
    struct invocation *call =
        start(node, lock, &terms, ttl ? MODE_PAUSE : MODE_RESUME, &pause_or_resume);
    call->process->settings.pause_for = ttl;
    call->conclude = conclude_pause;
    trace("%s asks to %s %s: ttl %" PRId64, call->process->name, ttl ? "pause" : "resume",
          lock_names[lock], ttl == FOREVER ? ABSENT : ttl);
    pauses_order_sent(lock, ttl);
}

static void conclude_forget(struct invocation *call, bool has_succeeded, bool has_died)
{
    (void)has_died;
    checker_forget_end(call->lock, call->change.errand.version != 0, has_succeeded);
}

void changes_forget(size_t node, size_t lock)
{
    const struct terms terms = process_terms(lock);
    struct invocation *call = start(node, lock, &terms, MODE_FORGET, &forgetting);
    call->conclude = conclude_forget;
    trace("%s asks to forget %s", call->process->name, lock_names[lock]);
    checker_forget_begin(lock);
}
