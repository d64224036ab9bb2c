/* Checking a job line that calls redlock-run. */
#pragma once

#include "crontab/converter.h"
#include "crontab/line.h"

/* The strings are NULL where they do not apply. */
struct audit {
    bool calls_us;
    bool needs_off;  /* the call follows a guard other than a leading test */
    char *name;      /* of the lock that it runs a command under, unless the shell decides that */
    char *work;      /* the user, the command and the input, for comparing with other lines */
    char *schedule;  /* the value of --schedule */
    char *complaint; /* cause and remedy */
};

/* If the line `is_off`, the user vouches for whatever guards the call. */
struct audit audit_job(const struct converter *converter, const struct line *job, bool is_off);
void audit_free(struct audit *audit);
