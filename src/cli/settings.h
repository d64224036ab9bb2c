/* What the user asked for: command line, environment and files, merged, typed and checked. */
#pragma once

#include "cli/arguments.h"
#include "cli/servers.h"
#include "lock/lease.h"

/* The members after `servers` are for convenience. Any option can be read from `values`. */
struct settings {
    struct values values;
    struct arguments arguments;
    struct servers servers;
    struct terms terms;
    const char *other_locks[MAX_OTHER_LOCKS]; /* each once */
    size_t other_lock_count;
    const char *after[MAX_AFTER];
    size_t after_count;
    millis began_at; /* the call, in Unix time */
    millis redis_timeout;
    millis wait;
    millis standby;     /* by --standby, or as --retry implies */
    millis max_runtime; /* FOREVER for none */
    millis kill_after;
    millis max_age; /* 0 for none */
    millis grace;
    millis pause_for;
    int exit_code; /* for --release */
    int conflict_status;
    int failed_tick_status; /* instead, for a call that begins after its tick has failed for good */
    const char *on_failure; /* or NULL */
    const char *state_dir;  /* NULL for the usual one */
    const char *report;     /* or NULL */
    char *note;             /* or NULL */
    char *program;          /* COMMAND's name, safe to print and to store; NULL without a COMMAND */
    char *late_due_time;    /* for a call that is late for its tick: the due time and its zone */
    bool has_kill_after;    /* --kill-after is on the command line */
    bool has_redis_timeout; /* --redis-timeout is set, from any source */
    bool has_standby;       /* --standby is on the command line */
    bool has_memory;
    bool is_on_terminal; /* stderr is, so somebody is watching */
    bool waits_for_all;
    bool keeps_output;
    bool wants_json;
};

/* The variable in which COMMAND inherits the run ids of all wrappers around it. */
#define ENCLOSING_VARIABLE "REDLOCK_RUN_IDS"

/* Exits with EX_USAGE on any mistake, before Redis has been touched. `settings` starts out zeroed,
 * and lasts as long as the process. */
void settings_load(struct settings *settings, int argc, char **argv);

/* Validates the options of a run, alone and together. Returns NULL, or a complaint that the caller
 * frees. */
char *settings_validate_run(struct values *values);
