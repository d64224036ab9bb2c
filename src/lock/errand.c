#include "lock/errand.h"

#include <stdlib.h>

enum {
    PAUSE = 100
};

static struct request compose(void *context, size_t server, const struct moment *now)
{
    (void)server;
    const struct errand *errand = context;
    struct request request = errand->request;
    request.keys = &errand->lease->keys;
    request.caller = lease_request(errand->lease, request.operation, now).caller;
    request.caller.target = errand->target;
    request.caller.is_confirmed = errand->is_confirmed;
    request.caller.version = errand->version ? errand->version : ABSENT;
    return request;
}

static void ask(struct errand *errand, const struct moment *now)
{
    /* Nobody comes after us to tell a slow server, so we wait a moment for it. */
    const struct question question = {.compose = compose,
                                      .context = errand,
                                      .until = errand->until,
                                      .straggler_timeout = SECOND,
                                      .linger = UNATTENDED_LINGER,
                                      .lingers_for_all = true};
    errand->state = ERRAND_ASKING;
    lease_ask(errand->lease, question, now);
}

static void repair(struct errand *errand, enum errand_state state, const struct moment *now)
{
    errand->state = state;
    errand->ask_at = now->time + (errand->repairs++ ? PAUSE : 0);
    errand->lease->client->rules->repair(errand->lease, errand->until, now);
}

static void begin_second_half(struct errand *errand, const struct moment *now)
{
    const struct client *client = errand->lease->client;
    errand->version = 1;
    errand->had_lost_key = true;
    for (size_t i = 0; i < client->count; i++) {
        const struct reply *reply = &client->servers[i].reply;
        errand->had_lost_key &= reply->verdict != VERDICT_YES || reply->token.had_lost_key;
        if (reply->verdict == VERDICT_YES && reply->version >= errand->version) {
            errand->version = reply->version;
            free(errand->target);
            errand->target = reply->target ? xstrdup(reply->target) : NULL;
        }
    }
    ask(errand, now);
}

/* A server that has missed the end of a step takes the step for running, and later for failed. A
 * repair tells it better. */
static void compare_steps(struct errand *errand, const struct moment *now)
{
    errand->compare_at = now->time + SECOND;
    errand->until = now->time + errand->timeout;
    repair(errand, ERRAND_COMPARING, now);
}

static bool step_failures_differ(const struct client *client)
{
    const struct reply *first = NULL;
    for (size_t i = 0; i < client->count; i++) {
        const struct reply *reply = &client->servers[i].reply;
        if (!reply->needs_confirmation)
            continue;
        first = first ? first : reply;
        if (reply->token.step_code != first->token.step_code)
            return true;
    }
    return false;
}

/* Returns whether a server wants to be asked once more.
 * All servers then record a step that any of them saw fail. */
static bool prepare_confirmation(struct errand *errand)
{
    const struct client *client = errand->lease->client;
    int64_t *exit_code = &errand->lease->run->exit_code;
    bool is_needed = false;
    for (size_t i = 0; i < client->count; i++) {
        const struct reply *reply = &client->servers[i].reply;
        is_needed |= reply->needs_confirmation;
        if (*exit_code <= 0 && reply->token.step_code > 0)
            *exit_code = reply->token.step_code;
    }
    errand->is_confirmed |= is_needed;
    return is_needed;
}

static void on_result(struct errand *errand, const struct moment *now)
{
    struct client *client = errand->lease->client;
    const enum result result = client->result;
    const bool is_decided = result == RESULT_WON || result == RESULT_REFUSED;
    const bool is_in_step = client_is_unanimous(client);
    const bool must_wait = errand->waits && client_deciding_reply(client)->verdict == VERDICT_BUSY;
    if (client_has_failed(client)) {
        errand->state = ERRAND_FAILED;
    } else if (must_wait && !is_in_step && now->time >= errand->compare_at) {
        compare_steps(errand, now);
    } else if (must_wait) {
        errand->state = ERRAND_PAUSING;
        errand->ask_at = now->time + PAUSE;
        errand->until = errand->ask_at + errand->timeout;
    } else if (!is_decided || (!is_in_step && !errand->repairs && !errand->version)) {
        repair(errand, ERRAND_REPAIRING, now);
    } else if (result == RESULT_REFUSED) {
        errand->state = ERRAND_REFUSED;
    } else if (!errand->version) {
        begin_second_half(errand, now);
    } else if (!errand->has_compared_failures && step_failures_differ(client)) {
        errand->has_compared_failures = true;
        compare_steps(errand, now);
    } else if (prepare_confirmation(errand)) {
        ask(errand, now);
    } else if (!is_in_step) {
        repair(errand, ERRAND_SPREADING, now);
    } else {
        errand->state = ERRAND_DONE;
    }
}

bool errand_step(struct errand *errand, struct moment *now)
{
    struct lease *lease = errand->lease;
    errand->until = client_be_patient(lease->client, errand->until);
    for (;;) {
        switch (errand->state) {
        case ERRAND_NEW:
            errand->until = now->time + errand->timeout;
            ask(errand, now);
            break;
        case ERRAND_ASKING:
            if (!client_step(lease->client, now))
                return false;
            on_result(errand, now);
            break;
        case ERRAND_REPAIRING:
        case ERRAND_COMPARING:
        case ERRAND_SPREADING:
            if (!lease_step_repair(lease, now))
                return false;
            if (errand->state == ERRAND_COMPARING)
                errand->until = now->time + PAUSE + errand->timeout;
            errand->state = errand->state == ERRAND_SPREADING ? ERRAND_DONE : ERRAND_PAUSING;
            break;
        case ERRAND_PAUSING:
            if (now->time >= errand->until)
                errand->state = ERRAND_FAILED;
            else if (moment_reached(now, errand->ask_at))
                ask(errand, now);
            else
                return false;
            break;
        case ERRAND_DONE:
        case ERRAND_REFUSED:
        case ERRAND_FAILED:
            return true;
        }
    }
}

void errand_free(struct errand *errand)
{
    free(errand->target);
}
