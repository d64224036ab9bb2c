#include "crontab/zones.h"

#include "base/memory.h"
#include "schedule/zone.h"

#include <stdlib.h>
#include <string.h>

static const char *const variable_names[ZONE_VARIABLES] = {"TZ", "CRON_TZ"};

void zones_set(struct zones *zones, struct calendar *calendar, const char *variable,
               const char *value)
{
    for (enum zone_variable id = 0; id < ZONE_VARIABLES; id++) {
        if (strcmp(variable, variable_names[id]) != 0)
            continue;
        const char *before = zones->foreign[id];
        const bool is_unset = id == VARIABLE_CRON_TZ && !*value;
        const bool is_foreign = !is_unset && !calendar_zones_agree(calendar, value, NULL);
        zones->foreign[id] = is_foreign ? value : NULL;
        if (!zones->declared || calendar_zones_agree(calendar, value, zones->declared))
            return;
        /* A comment speaks for the variables next to it. A cron may obey one that changes later. */
        const bool was_obeyed = before && calendar_zones_agree(calendar, before, zones->declared);
        if (is_foreign ? before || zones->has_job : was_obeyed)
            zones->declared = NULL;
    }
}

void zones_declare(struct zones *zones, const char *zone)
{
    zones->declared = zone;
    zones->has_job = false;
}

bool zones_are_in_doubt(const struct zones *zones)
{
    return !zones->declared && (zones->foreign[VARIABLE_TZ] || zones->foreign[VARIABLE_CRON_TZ]);
}

char *zones_explain_doubt(const struct zones *zones, struct calendar *calendar,
                          const char *system_zone)
{
    const enum zone_variable id = zones->foreign[VARIABLE_CRON_TZ] ? VARIABLE_CRON_TZ : VARIABLE_TZ;
    const char *value = zone_strip(zones->foreign[id]);
    const bool is_name = strnlen(value, ZONE_NAME_SIZE) < ZONE_NAME_SIZE && zone_exists(value);
    return xformat("crons disagree on whether %s=%.*s moves this job; above it, put "
                   "'# redlock-run: zone %s' if your cron ignores that line, as %s, or "
                   "'# redlock-run: zone %s' if it obeys it%s",
                   variable_names[id], ZONE_NAME_SIZE, value,
                   calendar_zones_agree(calendar, system_zone, NULL) ? system_zone : "Area/City",
                   id == VARIABLE_TZ ? "most do" : "Debian's does", is_name ? value : "Area/City",
                   id == VARIABLE_TZ ? "" : ", as cronie does");
}

char *zones_check_schedule(const struct zones *zones, struct calendar *calendar,
                           const struct schedule *job, const char *expression)
{
    struct schedule schedule;
    char *complaint = schedule_parse(expression, &schedule);
    if (complaint)
        return complaint;
    /* Without a zone of its own, the schedule is read in the TZ that the job gets. */
    const char *zone = *schedule.zone ? schedule.zone : zones->foreign[VARIABLE_TZ];
    const char *firing_zone = zones->declared;
    if (zones_are_in_doubt(zones)) {
        /* The line passes if it is right for either kind of cron. */
        const char *cron_tz = zones->foreign[VARIABLE_CRON_TZ];
        const char *obeyed = cron_tz ? cron_tz : zones->foreign[VARIABLE_TZ];
        if (calendar_covers(calendar, job, obeyed, &schedule, zone))
            return NULL;
    }
    if (calendar_covers(calendar, job, firing_zone, &schedule, zone))
        return NULL;
    const bool is_elsewhere = !calendar_zones_agree(calendar, firing_zone, zone);
    return xformat("--schedule '%s' is due at minutes when this line does not fire%s%s; make the "
                   "line's time fields cover it%s",
                   expression, is_elsewhere ? " in " : "",
                   !is_elsewhere ? ""
                   : firing_zone ? firing_zone
                                 : "this machine's time zone",
                   is_elsewhere && !*schedule.zone ? ", or start it with CRON_TZ= and that zone"
                                                   : "");
}
