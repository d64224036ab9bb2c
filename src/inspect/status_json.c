#include "inspect/status_json.h"

#include "base/memory.h"

static json_t *json_of_holder(const char *name, const struct holder *holder)
{
    json_t *json = json_of_run(name, &holder->origin, &holder->run);
    json_object_set_new(json, "held_by", json_of_text(holder_kind_names[holder->kind]));
    json_object_set_new(json, "expires_in_ms", json_of_number(holder->expires_in));
    json_object_set_new(json, "value", json_of_text(holder->value));
    return json;
}

static json_t *json_of_pause(const char *name, const struct holder *pause)
{
    if (!pause)
        return json_null();
    json_t *json = json_of_run(name, &pause->origin, &pause->run);
    json_object_set_new(json, "expires_in_ms", json_of_number(pause->expires_in));
    return json;
}

static json_t *json_of_waiters(const char *name, const struct waiters *waiters)
{
    json_t *list = allocated(json_array());
    for (size_t i = 0; i < waiters->count; i++) {
        json_t *json = json_of_run(name, &waiters->all[i].origin, &waiters->all[i].run);
        json_object_set_new(json, "standby", json_boolean(waiters->all[i].is_standby));
        json_array_append_new(list, json);
    }
    return list;
}

json_t *json_of_status(const struct view *view, const struct health *health)
{
    json_t *holders = allocated(json_array());
    for (size_t i = 0; i < view->holders.count; i++)
        json_array_append_new(holders, json_of_holder(view->name, &view->holders.all[i]));
    json_t *json = allocated(json_object());
    json_object_set_new(json, "name", json_of_text(view->name));
    json_object_set_new(json, "held",
                        view->is_unreadable ? json_null() : json_boolean(view->holders.count));
    json_object_set_new(json, "holders", holders);
    json_object_set_new(json, "waiters",
                        json_of_number(view->is_unreadable ? ABSENT : view->waiters));
    json_object_set_new(json, "last_run", json_of_record(view->name, view_last_run(view)));
    json_object_set_new(json, "last_success", json_of_record(view->name, view_last_success(view)));
    json_object_set_new(json, "health", json_of_text(health_names[health->state]));
    json_object_set_new(json, "schedule", json_of_text(view->schedule.expression));
    json_object_set_new(json, "next_due", json_of_time(health->next_due));
    json_object_set_new(json, "paused", json_of_pause(view->name, view_pause(view)));
    json_object_set_new(json, "waiting", json_of_waiters(view->name, &view->waiting));
    json_object_set_new(json, "sequence", json_of_number(view->sequence));
    return json;
}
