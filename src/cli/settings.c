#include "cli/settings.h"

#include "base/secret.h"
#include "cli/config.h"
#include "output/message.h"
#include "output/phrase.h"
#include "output/table.h"
#include "output/text.h"
#include "schedule/schedule.h"
#include "schedule/tick.h"
#include "schedule/zone.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define USUAL_LEASE (30 * SECOND)
#define LEAST_AGE (2 * SECOND)

static struct tick choose_tick(const struct values *values, millis started_at)
{
    const char *schedule = values->of[OPT_SCHEDULE].text;
    const millis period =
        values_number_or(values, OPT_ONCE_PER, values->of[OPT_CRON].number ? MINUTE : 0);
    struct tick tick = {0};
    if (schedule) {
        arguments_refuse(tick_of_schedule(schedule, started_at, &tick));
        tick.zone = zone_own_rule();
    } else if (period) {
        tick = tick_of_period(period, started_at);
    }
    /* The C library would silently use UTC, and this node would get other ticks than the rest. */
    if (tick_depends_on_own_zone(&tick) && !zone_own_is_known())
        message_usage("unknown time zone in TZ, '%s'; install tzdata, or use a name from it such "
                      "as Europe/Paris",
                      getenv("TZ"));
    return tick;
}

/* A server that has forgotten its locks must wait until they would have expired. Where its holders
 * will be back within moments, a long ttl need not be waited out. */
static millis least_age_with_past(const struct settings *settings)
{
    const millis ttl = settings->values.of[OPT_TTL].number;
    const bool waits_in_full =
        settings->servers.count > 1 || settings->servers.urls->topology == TOPOLOGY_SENTINEL;
    if (settings->arguments.mode == MODE_ACQUIRE)
        return USUAL_LEASE;
    return millis_max(waits_in_full ? ttl : millis_min(ttl, USUAL_LEASE), LEAST_AGE);
}

static struct terms make_terms(const struct settings *settings, millis started_at)
{
    const struct values *values = &settings->values;
    const struct value *of = values->of;
    const struct tick tick = choose_tick(values, started_at);
    const millis tick_length = tick.ends_at - tick.begins_at;
    return (struct terms){
        .prefix = values_text(values, OPT_PREFIX),
        .name = settings->arguments.name,
        .token = of[OPT_WITHIN].text ? of[OPT_WITHIN].text : of[OPT_TOKEN].text,
        .enclosing = getenv(ENCLOSING_VARIABLE),
        .ttl = settings->arguments.mode == MODE_RELEASE ? 0 : of[OPT_TTL].number,
        .min_hold = of[OPT_MIN_HOLD].number,
        .least_age = values_number_or(values, OPT_MIN_UPTIME, LEAST_AGE),
        .least_age_with_past =
            values_number_or(values, OPT_MIN_UPTIME, least_age_with_past(settings)),
        .tick = tick,
        .retries = values_number_or(values, OPT_RETRY, ABSENT),
        .retry_delay = values_number_or(
            values, OPT_RETRY_DELAY, millis_min(MINUTE, tick_length / (of[OPT_RETRY].number + 1))),
        .splay = millis_min(of[OPT_SPLAY].number, tick_length / 2),
        .sequence = values_number_or(values, OPT_SEQUENCE, ABSENT),
        .is_shared = of[OPT_SHARED].number,
        .is_urgent = of[OPT_URGENT].number,
        .is_step = of[OPT_WITHIN].text != NULL,
        .limit = of[OPT_LIMIT].number,
        .reclaims_expired = of[OPT_RECLAIM_EXPIRED].number,
    };
}

/* In the zone in which the schedule is read. Entering a zone changes the environment, so this must
 * be done before any thread starts. */
static char *describe_due_time(const struct tick *tick)
{
    struct schedule schedule;
    free(schedule_parse(tick->schedule, &schedule));
    const struct zone_visit visit = zone_enter(schedule.zone);
    const char *zone = getenv("TZ") ? zone_strip(getenv("TZ")) : "";
    const bool has_name = strchr(zone, '/') && zone_exists(zone);
    char *text = xformat("%s%s%s%s", phrase_time(tick->begins_at).text, has_name ? " (" : "",
                         has_name ? zone : "", has_name ? ")" : "");
    zone_leave(visit);
    return text;
}

/* With --retry, a caller stands by until the next tick begins. */
static millis choose_standby(const struct settings *settings)
{
    const bool retries = settings->terms.retries > 0;
    return values_number_or(&settings->values, OPT_STANDBY,
                            retries ? settings->terms.tick.ends_at - settings->began_at : 0);
}

/* A note often comes from a CI variable, which may be empty, long, or a link with a token in it.
 * None of that should stop the run. */
static char *make_note(const char *text)
{
    if (!text || !*text)
        return NULL;
    char *note = secret_hidden(text);
    text_cut(note, (size_t)option_specs[OPT_NOTE].most);
    return note;
}

static int choose_conflict_status(const struct settings *settings)
{
    const struct value *of = settings->values.of;
    /* After --acquire, a script takes status 0 to mean that it has the lock. */
    const bool implies_zero =
        (of[OPT_CRON].text || of[OPT_SCHEDULE].text) && settings->arguments.mode != MODE_ACQUIRE;
    return implies_zero && !of[OPT_CONFLICT_EXIT_CODE].text
               ? 0
               : (int)of[OPT_CONFLICT_EXIT_CODE].number;
}

static void convert(struct settings *settings, millis started_at)
{
    const struct value *of = settings->values.of;
    settings->terms = make_terms(settings, started_at);
    settings->other_lock_count = of[OPT_LOCK].item_count;
    for (size_t i = 0; i < settings->other_lock_count; i++)
        settings->other_locks[i] = of[OPT_LOCK].items[i];
    settings->redis_timeout = of[OPT_REDIS_TIMEOUT].number;
    settings->wait = of[OPT_WAIT].number;
    settings->began_at = started_at;
    if (settings->terms.tick.is_late)
        settings->late_due_time = describe_due_time(&settings->terms.tick);
    settings->standby = choose_standby(settings);
    settings->has_standby = of[OPT_STANDBY].text != NULL;
    settings->after_count = of[OPT_AFTER].item_count;
    for (size_t i = 0; i < settings->after_count; i++)
        settings->after[i] = of[OPT_AFTER].items[i];
    settings->on_failure = of[OPT_ON_FAILURE].text;
    settings->state_dir = of[OPT_STATE_DIR].text;
    settings->has_memory = !settings->state_dir ||
                           !options_has_word(&option_specs[OPT_STATE_DIR], settings->state_dir);
    settings->is_on_terminal = settings->terms.tick.period && isatty(STDERR_FILENO);
    /* As for timeout(1), 0 means no limit. */
    settings->max_runtime = of[OPT_MAX_RUNTIME].number ? of[OPT_MAX_RUNTIME].number : FOREVER;
    settings->kill_after = of[OPT_KILL_AFTER].number;
    settings->max_age = of[OPT_MAX_AGE].number;
    settings->grace = of[OPT_GRACE].number;
    /* A ttl from a file or the environment is meant for leases, and would end a pause early. */
    settings->pause_for = of[OPT_TTL].source == SOURCE_COMMAND_LINE ? of[OPT_TTL].number : FOREVER;
    settings->exit_code = (int)of[OPT_EXIT_CODE].number;
    settings->conflict_status = choose_conflict_status(settings);
    /* A supervisor that restarts a failed job must not see success. */
    settings->failed_tick_status =
        of[OPT_CRON].text ? settings->conflict_status : (int)of[OPT_CONFLICT_EXIT_CODE].number;
    settings->report = of[OPT_REPORT].text;
    settings->note = make_note(of[OPT_NOTE].text);
    if (settings->arguments.command)
        settings->program = secret_free_program(*settings->arguments.command);
    settings->has_kill_after = of[OPT_KILL_AFTER].text != NULL;
    settings->has_redis_timeout = of[OPT_REDIS_TIMEOUT].text != NULL;

    settings->waits_for_all = of[OPT_WAIT_ALL].number;
    settings->keeps_output = of[OPT_KEEP_OUTPUT].number;
    settings->wants_json = of[OPT_JSON].number;
}

static char *validate(struct values *values, enum mode mode)
{
    const struct value *ttl = &values->of[OPT_TTL];
    char *complaint = values_parse(values);
    if (complaint)
        return complaint;
    if (mode == MODE_RUN && ttl->number == FOREVER)
        return xformat("%s: 'forever' is only for --acquire and --renew; a running command's lease "
                       "is renewed anyway",
                       ttl->origin);
    return values_check_together(values);
}

char *settings_validate_run(struct values *values)
{
    return validate(values, MODE_RUN);
}

void settings_load(struct settings *settings, int argc, char **argv)
{
    /* First, since reading the files may be slow enough to reach the next tick. */
    const millis started_at = clock_wall();
    struct values *values = &settings->values;
    arguments_parse(&settings->arguments, values, argc, argv);
    const enum mode mode = settings->arguments.mode;
    if (values->of[OPT_QUIET].text || values->of[OPT_VERBOSE].text)
        message_set_verbosity(values->of[OPT_QUIET].text ? VERBOSITY_QUIET : VERBOSITY_VERBOSE);
    /* The converter needs no settings, and a mistake in them must not cost it its output. */
    if (mode == MODE_CRONTAB)
        return;
    if (mode == MODE_HEALTH || values->of[OPT_MAX_AGE].text)
        table_write_for_monitor();
    if (mode == MODE_HEALTH)
        message_set_health_check();

    values_read_environment(values);
    /* Before the files too, since a value says which file to read. */
    arguments_refuse(values_parse(values));
    config_load(values);
    arguments_refuse(validate(values, mode));
    servers_load(&settings->servers, values);
    if (values->of[OPT_LIMIT].number > 1 && settings->servers.count > 1)
        message_usage("--limit does not work with a quorum, whose servers could disagree on slots");
    convert(settings, started_at);
}
