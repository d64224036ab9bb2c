#include "run/change.h"

#include "lock/session.h"
#include "output/remedy.h"

void change_init(struct change *change, const struct change_kind *kind,
                 const struct applicant *applicant, const struct view *view, struct client *client)
{
    const struct settings *settings = applicant->settings;
    const millis timeout = session_timeout(settings->redis_timeout);
    struct terms terms = settings->terms;
    terms.name = view ? view->name : terms.name;
    *change = (struct change){
        .kind = kind,
        .settings = settings,
        .look = {.client = client, .name = terms.name, .request = kind->look, .timeout = timeout},
        .view = view ? view : &change->look.view,
        .errand = {.lease = &change->lock.lease, .timeout = timeout},
        .state = kind->looks_first && !view ? CHANGE_LOOKING : CHANGE_PLANNING,
    };
    lock_init(&change->lock, applicant, &terms, client);
}

static bool finish(struct change *change, bool has_failed)
{
    if (has_failed) {
        const struct failure failure = client_failure(change->lock.lease.client);
        change->status =
            remedy_report(change->look.failure.reason ? &change->look.failure : &failure);
    }
    if (!change->status && change->kind->conclude)
        change->kind->conclude(change);
    change->state = CHANGE_DONE;
    return true;
}

bool change_step(struct change *change, struct moment *now)
{
    assert(change->state != CHANGE_DONE);
    if (change->state == CHANGE_LOOKING) {
        if (!look_step(&change->look, now))
            return false;
        if (change->look.failure.reason)
            return finish(change, true);
        change->state = CHANGE_PLANNING;
    }
    if (change->state == CHANGE_PLANNING) {
        if (!change->kind->plan(change))
            return finish(change, false);
        change->state = CHANGE_SENDING;
    }
    if (errand_step(&change->errand, now))
        return finish(change, change->errand.state == ERRAND_FAILED);
    if (change->kind->watch)
        change->kind->watch(change);
    return false;
}

const struct reply *change_reply(const struct change *change)
{
    return client_deciding_reply(change->lock.lease.client);
}

void change_free(struct change *change)
{
    errand_free(&change->errand);
    view_free(&change->look.view);
    lock_free(&change->lock);
}
