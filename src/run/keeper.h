/* A run, or an --acquire, from the first bid to the end of the release.
 *
 * It is a step function. It reads no clock and never waits. Apart from its messages, it reaches the
 * world only through its clients and its job. run/driver.c gives it real ones, and the simulation
 * its own. */
#pragma once

#include "output/phrase.h"
#include "run/collection.h"
#include "run/failure_hook.h"
#include "run/memory.h"
#include "run/progress.h"
#include "run/release.h"
#include "run/supervisor.h"

/* A run:      COLLECTING, STARTING, WORKING, (HOOK,) RELEASING_EXTRAS, RELEASING, REPAIRING, DONE.
 * --acquire:  COLLECTING, HEARING_OUT, SPREADING, HANDING_OVER, DONE.
 * Until the job has started or the token is handed over, any state may lead to GIVING_BACK.
 * A run whose command cannot be executed has only REPORTING. */
enum keeper_state {
    KEEPER_COLLECTING,
    KEEPER_REPORTING,
    KEEPER_STARTING,
    KEEPER_WORKING,
    KEEPER_HOOK,             /* --on-failure runs, under the lock */
    KEEPER_RELEASING_EXTRAS, /* the locks of --lock */
    KEEPER_RELEASING,        /* NAME, last, so that its record can say if another was lost */
    KEEPER_HEARING_OUT,      /* slow servers, since no renewal will reach them later */
    KEEPER_SPREADING,        /* the grant, to servers that have missed it */
    KEEPER_HANDING_OVER,
    KEEPER_GIVING_BACK, /* the locks unused, and the tick with them */
    KEEPER_REPAIRING,   /* lets repairs finish, and the memory put back what Redis forgot */
    KEEPER_DONE,
};

struct keeper_setup {
    struct applicant applicant;
    struct lock *locks;                /* room for NAME and those of --lock */
    struct client *clients[MAX_LOCKS]; /* one for each of them */
    struct spare spare;                /* for --after, and for the memory */
    const struct notebook *notebook;   /* or NULL */
    _Atomic int *status;               /* receives how the process is to end, as from wait() */
    struct job_control job;            /* for a run */
    /* For --acquire instead: gives the caller the token. False with errno. */
    bool (*hand_over)(void *context, const char *token);
    void *context;
};

/* It must not be moved. */
struct keeper {
    struct keeper_setup setup;
    struct run *run;
    struct collection collection;
    struct supervisor supervisor;
    struct progress progress;
    struct memory memory;
    struct prerequisites prerequisites;
    struct failure_hook hook;
    struct release release;

    enum keeper_state state;
    int called_off_by;           /* a signal, or 0 */
    int start_error;             /* the errno for which the job or the hand-over failed, or 0 */
    bool has_worked;             /* the job has started and ended */
    const struct lease *weakest; /* when the job ended */
    struct phrase lapse;         /* what had become of that lease */
};

/* A run that comes with an exit code has a command that cannot be executed. One that comes with an
 * outcome too is over, and only its hook is left to run. */
void keeper_init(struct keeper *keeper, const struct keeper_setup *setup);

/* True once it is done. The run then has its outcome and exit code. */
bool keeper_step(struct keeper *keeper, struct moment *now);

/* Reports a signal that ends the wait; 0 for none. It has no effect once the job has started. */
void keeper_call_off(struct keeper *keeper, int signal);

/* After the last step. Waits until the caller has taken the job's output, and says how the job
 * ended. */
void keeper_finish(struct keeper *keeper);

/* After that: runs the hook of --on-failure, if it is still due. True once that is done. */
bool keeper_step_hook(struct keeper *keeper, struct moment *now);

/* After that: whether the caller is to ask for a further attempt, with a new keeper. */
bool keeper_wants_retry(const struct keeper *keeper, millis now);

void keeper_free(struct keeper *keeper);
