#include "inspect/look.h"

millis look_hearing(millis timeout)
{
    return millis_min(SECOND, timeout / 2);
}

static struct request compose(void *context, size_t server, const struct moment *now)
{
    (void)server, (void)now;
    const struct look *look = context;
    return (struct request){.operation = OPERATION_INSPECT,
                            .keys = look->client->keys,
                            .is_read_only = look->is_read_only,
                            .caller.has_queue = true,
                            .inspect = look->request};
}

static void ask(struct look *look, const struct moment *now)
{
    const struct question question = {.compose = compose,
                                      .context = look,
                                      .until = now->time + look->timeout,
                                      .linger = UNATTENDED_LINGER,
                                      .lingers_for_all = true};
    look->state = LOOK_ASKING;
    client_ask(look->client, &question, now);
}

/* Redis 7 assumes that a script writes its keys unless it is called as read-only, and 6.2 has no
 * such call. So a user who may not write gets a second try. If that fails too, the first failure is
 * the one to report. */
static void on_failure(struct look *look, const struct moment *now)
{
    look->state = LOOK_DONE;
    if (look->is_read_only)
        return;
    look->failure = client_failure(look->client);
    look->is_read_only = look->failure.fault.reason == REASON_NO_PERMISSION;
    if (look->is_read_only)
        ask(look, now);
}

static bool hear_out(struct look *look, struct moment *now)
{
    struct client *client = look->client;
    struct reports reports = {0};
    bool may_hear_more = false;
    for (size_t i = 0; i < client->count; i++) {
        struct server *server = &client->servers[i];
        reports.of[i] = server->reply.verdict ? &server->reply.inspect : NULL;
        may_hear_more |= server->state == SERVER_PENDING || server->state == SERVER_FAILING;
    }
    if (may_hear_more && client->rules->is_in_doubt(client, &reports) &&
        !moment_reached(now, look->hears_until)) {
        for (size_t i = 0; i < client->count; i++)
            client_repeat(client, i, now);
        return false;
    }
    look->failure = (struct failure){0};
    view_fill(&look->view, client->rules->reconcile(client, &reports));
    look->state = LOOK_DONE;
    return true;
}

bool look_step(struct look *look, struct moment *now)
{
    if (look->state == LOOK_NEW) {
        look->view.name = xstrdup(look->name);
        ask(look, now);
    }
    while (look->state == LOOK_ASKING) {
        client_be_patient(look->client, 0);
        if (!client_step(look->client, now))
            return false;
        if (client_has_failed(look->client)) {
            on_failure(look, now);
        } else {
            look->state = LOOK_HEARING_OUT;
            look->hears_until = now->time + look_hearing(look->timeout);
        }
    }
    return look->state == LOOK_DONE || hear_out(look, now);
}
