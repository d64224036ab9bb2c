#include "output/json.h"

#include "base/memory.h"
#include "output/text.h"

#include <stdlib.h>
#include <time.h>

json_t *json_of_text(const char *text)
{
    if (!text)
        return json_null();
    char *valid = text_valid(text);
    json_t *json = json_string(valid);
    free(valid);
    return json;
}

json_t *json_of_bytes(const char *bytes, size_t size)
{
    char *valid = text_valid_bytes(bytes, &size);
    json_t *json = json_stringn(valid, size);
    free(valid);
    return json;
}

json_t *json_of_number(int64_t number)
{
    return number == ABSENT ? json_null() : json_integer(number);
}

json_t *json_of_time(millis time)
{
    struct tm utc;
    char text[64];
    if (time == ABSENT || !gmtime_r(&(time_t){time / SECOND}, &utc))
        return json_null();
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &utc);
    return json_string(text);
}

json_t *json_of_run(const char *name, const struct origin *origin, const struct run *run)
{
    json_t *json = allocated(json_object());
    json_object_set_new(json, "name", json_of_text(name));
    json_object_set_new(json, "outcome", json_of_text(outcome_names[run->outcome]));
    json_object_set_new(json, "exit_code", json_of_number(run->exit_code));
    json_object_set_new(json, "host", json_of_text(origin->host));
    json_object_set_new(json, "pid", json_of_number(origin->pid));
    json_object_set_new(json, "user", json_of_text(origin->user));
    json_object_set_new(json, "program", json_of_text(origin->program));
    json_object_set_new(json, "fence", json_of_number(run->fence));
    json_object_set_new(json, "slot", json_of_number(run->slot));
    json_object_set_new(json, "tick", json_of_number(run->tick));
    json_object_set_new(json, "attempt", json_of_number(run->attempt));
    json_object_set_new(json, "started_at", json_of_time(run->started));
    json_object_set_new(json, "duration_ms", json_of_number(run->duration));
    json_object_set_new(json, "waited_ms", json_of_number(run->waited));
    json_object_set_new(json, "note", json_of_text(origin->note));
    json_object_set_new(json, "shared", json_boolean(run->shared));
    json_object_set_new(json, "urgent", json_boolean(run->urgent));
    json_object_set_new(json, "sequence", json_of_number(run->sequence));
    return json;
}

json_t *json_of_record(const char *name, const struct record *record)
{
    return record ? json_of_run(name, &record->origin, &record->run) : json_null();
}

#define FORMAT (JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6))

char *json_line(json_t *json)
{
    char *text = allocated(json_dumps(json, FORMAT));
    char *line = xformat("%s\n", text);
    free(text);
    json_decref(json);
    return line;
}

void json_print(json_t *json, FILE *file)
{
    json_dumpf(json, file, FORMAT);
    fputc('\n', file);
    json_decref(json);
}
