/* What the supervisor can see of a job and do to it. job/job.c implements this with real processes;
 * tests and the simulation have their own. */
#pragma once

#include "job/shared.h"

struct launch {
    char *const *argv;
    /* NAME=VALUE to add to the environment, or NAME to take out of it; then NULL. */
    char *const *variables;
    millis deadline;    /* by which the job must be dead */
    millis grace;       /* how long before the deadline it must get SIGTERM */
    bool waits_for_all; /* the job lasts until every descendant has ended */
};

/* The command of --on-failure. */
struct hook {
    const char *command;    /* for /bin/sh */
    const char *input;      /* for its stdin */
    char *const *variables; /* as in struct launch */
};

/* All zero is a job that has not started, or that has succeeded and left nothing behind. */
struct job_state {
    bool command_runs;
    int status;           /* COMMAND's, as from wait(), once it has ended */
    bool has_descendants; /* COMMAND included */
    bool has_attached;    /* COMMAND has exited with an error, and left one that has not detached */

    int fatal_signal;      /* the first that would have ended a plain process, or 0 */
    bool was_asked_to_end; /* SIGTERM, SIGINT or SIGQUIT has come, at any time */
    bool was_terminated;   /* SIGTERM came while the job ran */
    bool was_interrupted;  /* SIGINT or SIGQUIT came, and COMMAND did not carry on after it */
    bool was_cut_short; /* one of those came, or a signal killed a process, after COMMAND's end */
    bool is_orphaned;   /* the front is dead */

    millis output_wait; /* after let_go(): how long kept output may delay the release; 0 once out */
    int output_error;   /* the errno for which output was lost, or 0 */

    bool hook_runs;
    int hook_status; /* as from wait(), once it has ended */
};

/* Which processes a signal is for. */
enum reach {
    REACH_ALL,
    REACH_UNTOLD,   /* all but those that have had the caller's SIGTERM */
    REACH_ATTACHED, /* all but those that have detached themselves, as by setsid or nohup */
};

/* Each function takes `context`. Only close() may block. */
struct job_control {
    void *context;
    struct shared_state *shared; /* a zeroed one will do where there is no front */

    /* False with errno. Sets the shared deadline, and the stage to STAGE_RUNNING. */
    bool (*start)(void *context, const struct launch *launch);
    struct job_state (*look)(void *context);
    /* These two return 0, or the errno for which part of the job could not be found. SIGTERM was
     * due at `due`, and SIGKILL is due `grace` from now, which may be FOREVER. */
    int (*terminate)(void *context, enum reach reach, millis due, millis grace);
    int (*kill)(void *context, enum reach reach);
    /* Asks for a step at `at`, even if the machine is suspended until then. */
    void (*set_alarm)(void *context, millis at);
    /* What is left of the job may now outlive us. Returns NULL, or the output for Redis to keep. */
    const char *(*let_go)(void *context);
    /* Waits until the caller has taken all kept output. */
    void (*close)(void *context);

    /* Before start(), or after let_go(). False with errno. Inside another hook it does nothing. */
    bool (*start_hook)(void *context, const struct hook *hook);
    void (*kill_hook)(void *context);
};
