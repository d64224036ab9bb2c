/* The findings of --check. */
#pragma once

#include "cli/settings.h"
#include "redis/probe.h"

/* A server, or one shard of a cluster. */
struct examined {
    char address[ADDRESS_TEXT_SIZE];
    size_t url; /* which of the settings' */
    struct probe probe;
    struct sentinel_counts counts;
    struct fault fault;
};

struct diagnosis {
    struct examined *servers;
    size_t server_count;
    struct failure failure; /* why the servers cannot be used */
    const char *obstacle; /* NULL, or why this machine cannot supervise a job; the caller sets it */
    char **warnings;
    size_t warning_count;
};

/* Examines the servers and the settings. It takes no lock. */
struct diagnosis diagnosis_make(const struct settings *settings);

/* Takes over `warning`. */
void diagnosis_warn(struct diagnosis *diagnosis, char *warning);
void diagnosis_free(struct diagnosis *diagnosis);
