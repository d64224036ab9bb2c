/* The findings of --check. */
#pragma once

#include "cli/settings.h"
#include "redis/probe.h"

/* A server, or one shard of a cluster. */
struct examined {
    char address[ADDRESS_TEXT_SIZE];
    size_t url; /* which of the settings' */
    struct probe probe;
    struct fault fault;
};

struct diagnosis {
    struct examined *servers;
    size_t server_count;
    struct failure failure; /* why a scratch lock could not be taken and released */
    const char *obstacle; /* NULL, or why this machine cannot supervise a job; the caller sets it */
    char **warnings;
    size_t warning_count;
};

struct diagnosis diagnosis_make(const struct settings *settings);
void diagnosis_free(struct diagnosis *diagnosis);
