/* Checking a job line that calls redlock-run. */
#pragma once

#include "crontab/converter.h"
#include "crontab/line.h"

/* The strings are NULL where they do not apply. */
struct audit {
    bool calls_us;
    char *name;      /* of the lock that it runs a command under, unless the shell decides that */
    char *work;      /* the user, the command and the input, for comparing with other lines */
    char *complaint; /* cause and remedy */
};

/* `zone` is that of a TZ or CRON_TZ line above the job, or NULL. */
struct audit audit_job(const struct converter *converter, const struct line *job, const char *zone);
void audit_free(struct audit *audit);
