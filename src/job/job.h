/* The keeper's side of the processes: starting COMMAND, passing signals on to it, and reaping. */
#pragma once

#include "job/alarm.h"
#include "job/control.h"
#include "job/tree.h"

struct job {
    struct shared_state *shared;
    struct tree tree;
    int signal_fd;
    struct alarm alarm; /* makes `signal_fd` readable */
    struct job_state state;
    pid_t pid;  /* COMMAND's, until we have reaped it */
    pid_t hook; /* likewise */
    millis grace;
    millis interrupted_at;    /* by the latest SIGINT or SIGQUIT, or 0 */
    signal_set received;      /* those that would have ended a plain process */
    signal_set deaths;        /* those that have ended a child other than COMMAND */
    bool waits_for_all;       /* as in struct launch */
    bool is_catching_up;      /* a signal that comes now was sent before COMMAND ended */
    bool has_terminated_rest; /* the caller's SIGTERM has gone to what COMMAND left */
    bool is_let_go;
    bool is_in_a_hurry; /* to exit, so a stalled reader of kept output is given up */
};

/* Makes this process the keeper, and sets aside what stopping a job takes. It fails unless
 * `sockets` more descriptors can then be opened. False with errno. A process has one job. */
bool job_init(struct job *job, struct shared_state *shared, size_t sockets, bool keeps_output);

struct job_control job_control(struct job *job);

/* Handles the signals that have come, and reaps. Call it whenever `signal_fd` is readable. */
void job_attend(struct job *job);

/* Frees the descriptors that were set aside, once the job is over. */
void job_release_fds(struct job *job);
