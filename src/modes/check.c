/* --check: shows the settings and a diagnosis. */
#include "base/duration.h"
#include "inspect/diagnosis.h"
#include "job/linux.h"
#include "modes/modes.h"
#include "output/json.h"
#include "output/message.h"
#include "output/remedy.h"
#include "output/table.h"
#include "run/rehearsal.h"
#include "run/state_dir.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

struct shown_setting {
    const char *name;
    char *value;
    const char *source;
};

struct shown_settings {
    struct shown_setting all[OPTION_COUNT + MAX_SERVERS];
    size_t count;
};

/* Whether this node can keep its memory. */
struct memory_check {
    const char *place; /* NULL if it is turned off, or has none */
    const char *error; /* NULL if it works, or is turned off */
};

/* NULL if the setting has no value. */
static char *value_of(const struct settings *settings, enum option_id id)
{
    const char *text = settings->values.of[id].text;
    if (text)
        return xstrdup(option_specs[id].is_secret ? "***" : text);
    if (id == OPT_PREFIX)
        return xstrdup(settings->terms.prefix);
    const millis duration = id == OPT_TTL             ? settings->terms.ttl
                            : id == OPT_REDIS_TIMEOUT ? settings->redis_timeout
                            : id == OPT_MIN_UPTIME    ? settings->terms.least_age
                                                      : ABSENT;
    return duration == ABSENT ? NULL : xstrdup(duration_show(duration).text);
}

static void gather(struct shown_settings *shown, const struct settings *settings)
{
    const struct value *of = settings->values.of;
    for (size_t i = 0; i < settings->servers.count; i++)
        shown->all[shown->count++] = (struct shown_setting){
            "url", url_display(&settings->servers.urls[i]), of[OPT_URL].origin};
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const bool is_shown = (option_specs[id].is_setting && id != OPT_URL) || id == OPT_CONFIG;
        char *value = is_shown ? value_of(settings, id) : NULL;
        if (value)
            shown->all[shown->count++] = (struct shown_setting){
                option_specs[id].name, value, of[id].origin ? of[id].origin : "default"};
    }
}

static const char *known(const char *text)
{
    return *text ? text : NULL;
}

static bool is_ok(const struct diagnosis *diagnosis)
{
    return !diagnosis->failure.reason && !diagnosis->obstacle;
}

static void print_server(struct table *table, const struct examined *server)
{
    const struct probe *probe = &server->probe;
    table_add(table, COLOUR_NONE, "%s", server->address);
    table_add(table, COLOUR_NONE, "%s %s", phrase_or_dash(known(probe->product)), probe->version);
    table_add(table, COLOUR_NONE, "%s", phrase_or_dash(known(probe->role)));
    if (server->fault.kind) {
        table_add(table, COLOUR_NONE, "-");
        table_add(table, COLOUR_NONE, "-");
        table_add(table, COLOUR_BAD, "%s", remedy_for(&server->fault).text);
    } else if (!probe->has_time) {
        table_add(table, COLOUR_NONE, "-");
        table_add(table, COLOUR_NONE, "-");
        table_add(table, COLOUR_GOOD, "reachable");
    } else {
        table_add(table, COLOUR_NONE, "%.2fms", (double)probe->latency_us / 1000);
        table_add(table, COLOUR_NONE, "%c%s", probe->clock_offset < 0 ? '-' : '+',
                  duration_show(llabs(probe->clock_offset)).text);
        table_add(table, COLOUR_GOOD, "reachable");
    }
}

static void print_text(const struct shown_settings *shown, struct memory_check memory,
                       const struct diagnosis *diagnosis)
{
    struct table table = {.columns = 3};
    table_heading(&table, (const char *[]){"SETTING", "VALUE", "FROM"});
    for (size_t i = 0; i < shown->count; i++) {
        table_add(&table, COLOUR_NONE, "%s", shown->all[i].name);
        table_add(&table, COLOUR_NONE, "%s", shown->all[i].value);
        table_add(&table, COLOUR_NONE, "%s", shown->all[i].source);
    }
    table_print(&table);
    putchar('\n');

    table.columns = 6;
    table_heading(
        &table, (const char *[]){"SERVER", "VERSION", "ROLE", "LATENCY", "CLOCK OFFSET", "STATE"});
    for (size_t i = 0; i < diagnosis->server_count; i++)
        print_server(&table, &diagnosis->servers[i]);
    table_print(&table);
    putchar('\n');

    table.columns = 1;
    if (!memory.place && !memory.error)
        table_add(&table, COLOUR_NONE, "memory: off");
    else if (!memory.error)
        table_add(&table, COLOUR_NONE, "memory: works, in %s", memory.place);
    for (size_t i = 0; i < diagnosis->warning_count; i++)
        table_add(&table, COLOUR_NOTABLE, "warning: %s", diagnosis->warnings[i]);
    if (is_ok(diagnosis))
        table_add(&table, COLOUR_GOOD,
                  "ok: acquired and released a scratch lock, and passed it to a waiter");
    table_print(&table);
}

static json_t *json_of_server(const struct examined *server)
{
    const struct probe *probe = &server->probe;
    const bool is_up = !server->fault.kind;
    const bool is_timed = is_up && probe->has_time;
    return json_pack(
        "{so sb so so so so so}", "address", json_of_text(server->address), "reachable", is_up,
        "error", json_of_text(is_up ? NULL : remedy_for(&server->fault).text), "version",
        json_of_text(known(probe->version)), "role", json_of_text(known(probe->role)), "latency_ms",
        is_timed ? json_real((double)probe->latency_us / 1000) : json_null(), "clock_offset_ms",
        is_timed ? json_integer(probe->clock_offset) : json_null());
}

static void print_json(const struct shown_settings *shown, struct memory_check memory,
                       const struct diagnosis *diagnosis)
{
    const struct failure *failure = &diagnosis->failure;
    json_t *settings = json_array();
    json_t *servers = json_array();
    json_t *warnings = json_array();
    for (const struct shown_setting *one = shown->all; one < shown->all + shown->count; one++)
        json_array_append_new(settings, json_pack("{ss so so}", "name", one->name, "value",
                                                  json_of_text(one->value), "source",
                                                  json_of_text(one->source)));
    for (size_t i = 0; i < diagnosis->server_count; i++)
        json_array_append_new(servers, json_of_server(&diagnosis->servers[i]));
    for (size_t i = 0; i < diagnosis->warning_count; i++)
        json_array_append_new(warnings, json_of_text(diagnosis->warnings[i]));
    json_t *state = json_pack("{sb so so}", "works", memory.place && !memory.error, "folder",
                              json_of_text(memory.place), "error", json_of_text(memory.error));
    json_print(
        allocated(json_pack(
            "{sb so so so so so}", "ok", is_ok(diagnosis), "error",
            json_of_text(failure->reason ? remedy_for_failure(failure).text : diagnosis->obstacle),
            "settings", settings, "servers", servers, "memory", state, "warnings", warnings)),
        stdout);
}

static void rehearse(struct diagnosis *diagnosis, const struct settings *settings)
{
    const struct rehearsal rehearsal = rehearsal_run(settings);
    diagnosis->failure = rehearsal.failure;
    if (rehearsal.failure.reason)
        return;
    if (rehearsal.has_overslept)
        diagnosis_warn(diagnosis,
                       xstrdup("a release did not wake the waiter, so waiters may be 2s late; "
                               "see that the user's ACL has +rpush"));
    if (rehearsal.blocking.kind)
        diagnosis_warn(diagnosis,
                       xformat("BLPOP fails, so waiters poll, and may be up to a second late: %s",
                               remedy_for(&rehearsal.blocking).text));
}

static struct memory_check check_memory(struct diagnosis *diagnosis,
                                        const struct settings *settings)
{
    const struct notebook *notebook = state_dir_notebook(settings);
    if (!settings->has_memory)
        return (struct memory_check){0};
    const struct memory_check memory = {notebook ? notebook->place : NULL,
                                        notebook ? state_dir_try(notebook)
                                                 : "HOME is not set to a folder of this user's"};
    if (memory.error)
        diagnosis_warn(
            diagnosis,
            xformat("this node's memory does not work%s%s (%s), so a tick may run twice "
                    "if Redis loses data; set --state-dir to a writable folder, or to none",
                    notebook ? " in " : "", notebook ? notebook->place : "", memory.error));
    return memory;
}

int mode_check(const struct settings *settings)
{
    struct shown_settings shown = {0};
    gather(&shown, settings);
    struct diagnosis diagnosis = diagnosis_make(settings);
    if (!diagnosis.failure.reason)
        rehearse(&diagnosis, settings);
    const struct memory_check memory = check_memory(&diagnosis, settings);
    diagnosis.obstacle = linux_obstacle();
    (settings->wants_json ? print_json : print_text)(&shown, memory, &diagnosis);
    fflush(stdout);
    int status = 0;
    if (diagnosis.obstacle) {
        message_error("cannot run jobs here: %s", diagnosis.obstacle);
        status = EX_OSERR;
    }
    if (diagnosis.failure.reason)
        status = remedy_report(&diagnosis.failure);
    diagnosis_free(&diagnosis);
    for (size_t i = 0; i < shown.count; i++)
        free(shown.all[i].value);
    return status;
}
