#include "run/driver.h"

#include "base/identity.h"
#include "inspect/connect.h"
#include "job/job.h"
#include "job/signals.h"
#include "output/message.h"
#include "run/keeper.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>
#include <uuid.h>

/* A process has one keeper. These are static, so that the pages of unused locks stay untouched. */
static struct keeper keeper;
static struct lock locks[MAX_LOCKS];
static struct session sessions[MAX_LOCKS];

struct origin driver_origin(const struct settings *settings, pid_t pid)
{
    return (struct origin){.host = identity_host(),
                           .user = identity_user(),
                           .program = settings->program,
                           .pid = pid,
                           .note = settings->note};
}

struct run driver_new_run(const struct settings *settings)
{
    return lock_new_run(&settings->terms, clock_wall());
}

struct nonces driver_new_nonces(void)
{
    struct nonces nonces;
    uuid_t bytes;
    uuid_generate_random(bytes);
    uuid_unparse_lower(bytes, nonces.token);
    uuid_generate_random(bytes);
    /* Folding the halves together hides a UUID's fixed bits. */
    for (size_t i = 0; i < sizeof bytes / 2; i++)
        format_into(&nonces.id[2 * i], 3, "%02x", bytes[i] ^ bytes[i + sizeof bytes / 2]);
    return nonces;
}

static bool step_keeper(void *context, struct moment *now)
{
    (void)context;
    return keeper_step(&keeper, now);
}

/* The connections stay open until the process exits. */
static void keep(struct keeper_setup setup, int fd, void (*attend)(void *), void *context)
{
    const size_t count = 1 + setup.applicant.settings->other_lock_count;
    setup.locks = locks;
    for (size_t i = 0; i < count; i++) {
        connect_session(&sessions[i], setup.applicant.settings);
        session_connect(&sessions[i]);
        setup.clients[i] = &sessions[i].client;
    }
    keeper_init(&keeper, &setup);
    session_run(sessions, count, &(struct task){context, step_keeper, attend, fd});
    keeper_finish(&keeper);
}

static void attend_job(void *job)
{
    job_attend(job);
    keeper_call_off(&keeper, supervisor_called_off_by(&keeper.supervisor));
}

void driver_run_command(const struct settings *settings, struct shared_state *shared,
                        const struct origin *origin, const struct nonces *nonces, struct run *run)
{
    static struct job job;
    const size_t sockets = settings->servers.count * (1 + settings->other_lock_count);
    if (job_init(&job, shared, sockets, settings->keeps_output)) {
        const struct keeper_setup setup = {.applicant = {settings, origin, *nonces, run},
                                           .status = &shared->status,
                                           .job = job_control(&job)};
        keep(setup, job.signal_fd, attend_job, &job);
    } else {
        message_error("cannot start the command: %s", strerror(errno));
        shared->status = EXITED(EX_OSERR);
        run->exit_code = EX_OSERR;
        run->outcome = OUTCOME_NOT_STARTED;
    }
    /* The report may need a descriptor. */
    job_release_fds(&job);
}

static void attend_signals(void *fd)
{
    for (struct received_signal received; linux_read_signal(*(int *)fd, &received);)
        if (received.sender != getpid() && signals_is_fatal(received.number))
            keeper_call_off(&keeper, received.number);
}

static bool print_token(void *context, const char *token)
{
    (void)context;
    return dprintf(STDOUT_FILENO, "%s\n", token) >= 0;
}

int driver_acquire(const struct applicant *applicant, int signal_fd)
{
    static _Atomic int status;
    keep(
        (struct keeper_setup){.applicant = *applicant, .status = &status, .hand_over = print_token},
        signal_fd, attend_signals, &signal_fd);
    return status;
}

static bool step_change(void *change, struct moment *now)
{
    return change_step(change, now);
}

struct change_result driver_change(const struct change_kind *kind, const struct settings *settings,
                                   const struct view *view)
{
    const struct origin origin = driver_origin(settings, getppid());
    struct run run = run_unknown();
    struct session session;
    struct change change;
    connect_session(&session, settings);
    change_init(&change, kind, &(struct applicant){settings, &origin, driver_new_nonces(), &run},
                view, &session.client);
    session_run(&session, 1, &(struct task){.context = &change, .step = step_change});
    const struct change_result result = {change.status, change.errand.state != ERRAND_NEW};
    change_free(&change);
    session_close(&session);
    return result;
}
