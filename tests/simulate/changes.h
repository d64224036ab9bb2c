/* Starts the real --renew, --release, --revoke, --pause, --resume and --forget, and tells the
 * checker how they end. */
#pragma once

#include "checker.h"

/* A script that has a token from --acquire. */
struct bearer {
    size_t node;
    struct tenure *tenure;
    const char *token;
    /* Called after each change, unless the node has died. */
    void (*go_on)(struct bearer *bearer, bool has_succeeded);
};

/* A ttl of 0 releases. */
void changes_by_token(struct bearer *bearer, millis ttl);

void changes_revoke(size_t node, size_t lock);

void changes_forget(size_t node, size_t lock);

/* A ttl of 0 resumes. */
void changes_pause(size_t node, size_t lock, millis ttl);
