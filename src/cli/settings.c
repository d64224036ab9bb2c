#include "cli/settings.h"

#include "base/duration.h"
#include "base/number.h"
#include "base/secret.h"
#include "cli/config.h"
#include "inspect/health.h"
#include "lock/deadline.h"
#include "output/message.h"
#include "schedule/tick.h"
#include "schedule/zone.h"

#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

#define DEFAULT_TTL (30 * SECOND)

static const char *parse_duration(enum option_id id, const char *text, millis *duration)
{
    if (strcasecmp(text, "forever") == 0) {
        *duration = FOREVER;
        const bool is_allowed = id == OPT_WAIT || id == OPT_TTL || id == OPT_STANDBY;
        return is_allowed ? NULL : "is not possible here; give a duration";
    }
    const char *complaint = duration_parse(text, duration);
    if (complaint)
        return complaint;
    if (id == OPT_TTL && *duration < MIN_TTL)
        return "is too short; the least is 500ms";
    if ((id == OPT_ONCE_PER || id == OPT_REDIS_TIMEOUT || id == OPT_MAX_AGE) && !*duration)
        return "is too short; it must be above 0";
    if (id == OPT_ONCE_PER && !tick_period_is_valid(*duration))
        return "must divide a day (as 5m or 8h do), or be whole days";
    return NULL;
}

static const char *parse_number(enum option_id id, const char *text, int64_t *number)
{
    if (id == OPT_SEQUENCE)
        return number_parse(text, 0, INT64_C(1) << 53, number) ? NULL
                                                               : "is not a number from 0 to 2^53";
    if (id == OPT_RETRY)
        return number_parse(text, 0, 100, number) ? NULL : "is not a number from 0 to 100";
    if (id == OPT_LIMIT)
        return number_parse(text, 1, MAX_SLOTS, number) ? NULL : "is not a number from 1 to 1024";
    return number_parse(text, 0, UINT8_MAX, number) ? NULL : "is not a number from 0 to 255";
}

static bool parse_switch(const char *text, bool *is_on)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *is_on = i % 2;
            return true;
        }
    }
    return false;
}

char *settings_validate(enum option_id id, const char *text)
{
    const char *type = option_specs[id].argument;
    int64_t number = 0;
    if (!type)
        return parse_switch(text, &(bool){0}) ? NULL : xformat("'%s' is not yes or no", text);
    if (id == OPT_PREFIX)
        return NULL;
    if (!*text)
        return xstrdup("the value is empty");
    if (id == OPT_URL)
        return servers_validate_urls(text);
    if (id == OPT_SCHEDULE)
        return tick_of_schedule(text, clock_wall(), &(struct tick){0});
    if (id == OPT_TLS_VERIFY && strcasecmp(text, "full") != 0 && strcasecmp(text, "ca") != 0 &&
        strcasecmp(text, "none") != 0)
        return xformat("'%s' is not full, ca or none", text);
    if (id == OPT_NOTE && strlen(text) > 256)
        return xstrdup("is too long; the limit is 256 bytes");
    if (id == OPT_TOKEN && (strcmp(text, SLOTS_MARKER) == 0 || strcmp(text, SHARED_MARKER) == 0))
        return xstrdup("this value is reserved");
    const char *complaint = strcmp(type, "D") == 0   ? parse_duration(id, text, &number)
                            : strcmp(type, "N") == 0 ? parse_number(id, text, &number)
                                                     : NULL;
    return complaint ? xformat("'%s' %s", text, complaint) : NULL;
}

static char *validate_all(const struct values *values)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct value *value = &values->of[id];
        char *cause = value->text ? settings_validate(id, value->text) : NULL;
        if (cause) {
            char *complaint = xformat("%s: %s", value->origin, cause);
            free(cause);
            return complaint;
        }
    }
    return NULL;
}

static millis duration_of(const struct values *values, enum option_id id, millis otherwise)
{
    if (values->of[id].text)
        parse_duration(id, values->of[id].text, &otherwise);
    return otherwise;
}

static int64_t number_of(const struct values *values, enum option_id id, int64_t otherwise)
{
    if (values->of[id].text)
        parse_number(id, values->of[id].text, &otherwise);
    return otherwise;
}

static void convert(struct settings *settings, millis started_at)
{
    const struct values *values = &settings->values;
    const struct value *of = values->of;
    const char *schedule = of[OPT_SCHEDULE].text;
    const bool is_cron = of[OPT_CRON].text || schedule;
    const millis ttl = duration_of(values, OPT_TTL, DEFAULT_TTL);
    /* A server that has forgotten its locks must sit out until they would have lapsed. */
    const millis lease_length = ttl == FOREVER ? DEFAULT_TTL : ttl;
    settings->terms = (struct terms){
        .prefix = of[OPT_PREFIX].text ? of[OPT_PREFIX].text : "redlock:",
        .name = settings->arguments.name,
        .token = of[OPT_TOKEN].text,
        .enclosing = getenv(ENCLOSING_VARIABLE),
        .ttl = settings->arguments.mode == MODE_RELEASE ? 0 : ttl,
        .min_hold = duration_of(values, OPT_MIN_HOLD, 0),
        .min_uptime = duration_of(values, OPT_MIN_UPTIME,
                                  settings->servers.count > 1 ? lease_length : 2 * SECOND),
        .min_promoted_for = duration_of(values, OPT_MIN_UPTIME, lease_length),
        .retries = number_of(values, OPT_RETRY, ABSENT),
        .sequence = number_of(values, OPT_SEQUENCE, ABSENT),
        .is_shared = of[OPT_SHARED].text != NULL,
        .limit = number_of(values, OPT_LIMIT, 1),
        .reclaims_expired = of[OPT_RECLAIM_EXPIRED].text != NULL,
    };
    const millis period = duration_of(values, OPT_ONCE_PER, is_cron ? MINUTE : 0);
    if (schedule)
        arguments_refuse(tick_of_schedule(schedule, started_at, &settings->terms.tick));
    else if (period)
        settings->terms.tick = tick_of_period(period, started_at);
    if (schedule)
        settings->terms.tick.zone = zone_own_rule();
    settings->redis_timeout = duration_of(values, OPT_REDIS_TIMEOUT, 5 * SECOND);
    settings->wait = duration_of(values, OPT_WAIT, 0);
    settings->standby = duration_of(values, OPT_STANDBY, 0);
    /* As for timeout(1), 0 means no limit. */
    const millis max_runtime = duration_of(values, OPT_MAX_RUNTIME, 0);
    settings->max_runtime = max_runtime ? max_runtime : FOREVER;
    settings->kill_after = duration_of(values, OPT_KILL_AFTER, 5 * SECOND);
    settings->max_age = duration_of(values, OPT_MAX_AGE, 0);
    settings->grace = duration_of(values, OPT_GRACE, DEFAULT_GRACE);
    /* A ttl from a file or the environment is meant for leases, and would end a pause early. */
    settings->pause_for = of[OPT_TTL].source == SOURCE_COMMAND_LINE ? ttl : FOREVER;
    settings->exit_code = (int)number_of(values, OPT_EXIT_CODE, 0);
    if (of[OPT_KEEP_OUTPUT].text)
        parse_switch(of[OPT_KEEP_OUTPUT].text, &settings->keeps_output);
    /* After --acquire, a script takes status 0 to mean that it has the lock. */
    const bool is_conflict_fine = is_cron && settings->arguments.mode != MODE_ACQUIRE;
    settings->conflict_status =
        (int)number_of(values, OPT_CONFLICT_EXIT_CODE, is_conflict_fine ? 0 : EX_TEMPFAIL);
    settings->has_conflict_status = of[OPT_CONFLICT_EXIT_CODE].text != NULL;
    settings->has_kill_after = of[OPT_KILL_AFTER].text != NULL;
    settings->has_redis_timeout = of[OPT_REDIS_TIMEOUT].text != NULL;
    settings->note = of[OPT_NOTE].text;
    if (settings->arguments.command)
        settings->program = secret_free_program(*settings->arguments.command);
    settings->report = of[OPT_REPORT].text;
    settings->waits_for_all = of[OPT_WAIT_ALL].text != NULL;
    settings->wants_json = of[OPT_JSON].text != NULL;
}

/* The combinations that are wrong whatever the servers are. */
static char *check_options(const struct values *values, enum mode mode)
{
    const struct value *of = values->of;
    const bool has_tick = of[OPT_SCHEDULE].text || of[OPT_CRON].text || of[OPT_ONCE_PER].text;
    if (of[OPT_SCHEDULE].text && of[OPT_ONCE_PER].text)
        return xstrdup("--schedule and --once-per exclude each other; keep one");
    if (of[OPT_STANDBY].text && !has_tick)
        return xstrdup("--standby needs a tick: add --schedule, --cron or --once-per");
    if (of[OPT_SHARED].text && of[OPT_LIMIT].text)
        return xstrdup("--shared does not work with --limit; drop one of them");
    if (of[OPT_RETRY].text && !has_tick)
        return xstrdup("--retry needs a tick: add --schedule, --cron or --once-per");
    if (mode == MODE_RUN && duration_of(values, OPT_TTL, 0) == FOREVER)
        return xformat("%s: 'forever' is only for --acquire and --renew; a running command's lease "
                       "is renewed anyway",
                       of[OPT_TTL].origin);
    return NULL;
}

char *settings_validate_run(const struct values *values)
{
    char *complaint = validate_all(values);
    return complaint ? complaint : check_options(values, MODE_RUN);
}

static void list_other_locks(struct settings *settings)
{
    /* The names point into this copy, which lasts as long as the process. */
    static char *names;
    const char *text = settings->values.of[OPT_LOCK].text;
    names = text ? xstrdup(text) : NULL;
    for (char *rest = names; rest;) {
        const char *name = strsep(&rest, "\n");
        size_t place = 0;
        while (place < settings->other_lock_count &&
               strcmp(settings->other_locks[place], name) != 0)
            place++;
        if (strcmp(name, settings->terms.name) == 0)
            message_usage("--lock %s is the lock's own name, which is held anyway", name);
        if (place == MAX_OTHER_LOCKS)
            message_usage("too many --lock options; the limit is 8");
        settings->other_locks[place] = name;
        settings->other_lock_count += place == settings->other_lock_count;
    }
}

static void check_combinations(const struct settings *settings)
{
    const struct value *of = settings->values.of;
    const struct terms *terms = &settings->terms;
    const enum mode mode = settings->arguments.mode;
    if (terms->limit > 1 && settings->servers.count > 1)
        message_usage("--limit does not work with a quorum, whose servers could disagree on slots");
    arguments_refuse(check_options(&settings->values, mode));
    /* A file's ttl is meant for leases that get renewed, and would end this one early. */
    if ((mode == MODE_ACQUIRE || mode == MODE_RENEW) && of[OPT_TTL].source < SOURCE_ENVIRONMENT)
        message_usage("--%s needs --ttl, because nothing renews the lock; 'forever' is allowed",
                      options_mode_name(mode));
    if ((mode == MODE_RENEW || mode == MODE_RELEASE) && !terms->token)
        message_usage("--%s needs --token, as printed by --acquire", options_mode_name(mode));
}

void settings_load(struct settings *settings, int argc, char **argv)
{
    /* First, since reading the files may be slow enough to reach the next tick. */
    const millis started_at = clock_wall();
    struct values *values = &settings->values;
    arguments_parse(&settings->arguments, values, argc, argv);
    if (values->of[OPT_QUIET].text || values->of[OPT_VERBOSE].text)
        message_set_verbosity(values->of[OPT_QUIET].text ? VERBOSITY_QUIET : VERBOSITY_VERBOSE);
    /* The converter needs no settings, and a mistake in them must not cost it its output. */
    if (settings->arguments.mode == MODE_CRONTAB)
        return;
    values_read_environment(values);
    arguments_refuse(validate_all(values));
    config_load(values, settings_validate);
    servers_load(&settings->servers, values);
    convert(settings, started_at);
    list_other_locks(settings);
    check_combinations(settings);
}
