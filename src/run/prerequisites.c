#include "run/prerequisites.h"

#include "lock/session.h"
#include "output/message.h"

#include <stdlib.h>

enum {
    /* On the first night, the other job becomes known at about the same time as ours. */
    UNKNOWN_IS_NOTABLE_AFTER = MINUTE,
    /* The last success may be that of a hold, which is no run of the job. */
    RUNS_TO_READ = 10,
};

static bool is_success_since(const struct record *record, millis due, millis wall)
{
    const bool is_run = record->origin.program || record->run.tick != ABSENT;
    /* A timer may fire a moment early, or by another clock, so the tick's own number counts too. */
    return is_run && record->run.outcome == OUTCOME_SUCCEEDED &&
           (record->run.tick == due / MINUTE || wall - record->age >= due);
}

static bool has_succeeded(const struct view *view, millis our_due, millis wall)
{
    struct due_times due;
    if (!view_due_around(view->schedule.expression, view->schedule.zone, our_due, &due))
        return false;
    const struct records *lists[] = {&view->runs, &view->successes};
    for (size_t list = 0; list < COUNT(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            if (is_success_since(&lists[list]->all[i], due.last, wall))
                return true;
    return false;
}

static void judge(struct prerequisites *prerequisites, const struct moment *now)
{
    const struct look *look = &prerequisites->look;
    const size_t i = prerequisites->next;
    prerequisites->failure = look->failure;
    if (look->failure.reason)
        return;
    prerequisites->is_met[i] =
        has_succeeded(&look->view, prerequisites->settings->terms.tick.begins_at, now->wall);
    if (!look->view.schedule.expression && !prerequisites->has_told_of[i] &&
        now->time - prerequisites->began_at >= UNKNOWN_IS_NOTABLE_AFTER) {
        message_notice(
            "waiting for --after %s, but Redis knows no job of that name with a --schedule",
            look->name);
        prerequisites->has_told_of[i] = true;
    }
}

static void list_unmet(struct prerequisites *prerequisites)
{
    char *list = NULL;
    for (size_t i = 0; i < prerequisites->settings->after_count; i++) {
        if (prerequisites->is_met[i])
            continue;
        char *longer = xformat("%s%s%s", list ? list : "", list ? "\n" : "",
                               prerequisites->settings->after[i]);
        free(list);
        list = longer;
    }
    free(prerequisites->unmet);
    prerequisites->unmet = list;
}

static void begin_look(struct prerequisites *prerequisites)
{
    const struct settings *settings = prerequisites->settings;
    const char *name = settings->after[prerequisites->next];
    keys_free(&prerequisites->keys);
    prerequisites->keys = keys_new(settings->terms.prefix, name);
    prerequisites->client->keys = &prerequisites->keys;
    prerequisites->look = (struct look){.client = prerequisites->client,
                                        .name = name,
                                        .request.run_count = RUNS_TO_READ,
                                        .timeout = session_timeout(settings->redis_timeout)};
}

bool prerequisites_step(struct prerequisites *prerequisites, struct moment *now)
{
    struct look *look = &prerequisites->look;
    prerequisites->began_at = prerequisites->began_at ? prerequisites->began_at : now->time;
    for (; prerequisites->next < prerequisites->settings->after_count; prerequisites->next++) {
        if (prerequisites->is_met[prerequisites->next])
            continue;
        if (!look->client)
            begin_look(prerequisites);
        if (!look_step(look, now))
            return false;
        judge(prerequisites, now);
        view_free(&look->view);
        *look = (struct look){0};
        if (prerequisites->failure.reason)
            break;
    }
    prerequisites->next = 0;
    list_unmet(prerequisites);
    return true;
}

void prerequisites_free(struct prerequisites *prerequisites)
{
    view_free(&prerequisites->look.view);
    keys_free(&prerequisites->keys);
    free(prerequisites->unmet);
}
