/* In which time zone a line fires. Crons disagree on TZ and CRON_TZ lines: Debian's ignores both,
 * and cronie obeys CRON_TZ. So below one, only a comment can tell. */
#pragma once

#include "crontab/calendar.h"

enum zone_variable {
    VARIABLE_TZ,
    VARIABLE_CRON_TZ,
    ZONE_VARIABLES,
};

/* What the lines above a job have said. It starts out zeroed, and borrows its strings. */
struct zones {
    const char *foreign[ZONE_VARIABLES]; /* the value, if it differs from the system's zone */
    const char *declared;                /* by `# redlock-run: zone`, or NULL */
    bool has_job;                        /* since that comment */
};

/* Takes note of any variable. */
void zones_set(struct zones *zones, struct calendar *calendar, const char *variable,
               const char *value);
void zones_declare(struct zones *zones, const char *zone);

/* Whether it is open in which zone the next job fires. */
bool zones_are_in_doubt(const struct zones *zones);

/* These two return a message that the caller frees. */

char *zones_explain_doubt(const struct zones *zones, struct calendar *calendar,
                          const char *system_zone);

/* NULL if `job` fires whenever the --schedule of `expression` is due. */
char *zones_check_schedule(const struct zones *zones, struct calendar *calendar,
                           const struct schedule *job, const char *expression);
