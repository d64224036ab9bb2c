/* What the well-known programs in a job tell about it. */
#pragma once

#include "crontab/outline.h"

/* A lock that holds on one host only. */
struct local_lock {
    char *program; /* such as flock */
    char *name;    /* a file or a port */
};

struct survey {
    char *per_host;         /* why the job seems to be meant for each host, or NULL */
    bool is_dispatcher;     /* it starts whatever tasks are due */
    bool leaves_background; /* it starts something with &, and does not wait for it */
    bool has_host_in_path;  /* as in /backups/$(hostname).tar */
    struct local_lock *locks;
    size_t lock_count;
};

struct survey survey_job(const struct outline *outline);
void survey_free(struct survey *survey);
