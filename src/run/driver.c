#include "run/driver.h"

#include "base/identity.h"
#include "inspect/connect.h"
#include "job/job.h"
#include "job/signals.h"
#include "output/message.h"
#include "run/keeper.h"
#include "run/state_dir.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>
#include <uuid.h>

/* A process has one keeper. These are static, so that the pages of unused locks stay untouched. */
static struct keeper keeper;
static struct lock locks[MAX_LOCKS];
static struct session sessions[MAX_SESSIONS];
static size_t session_count;
static_assert(MAX_SESSIONS == MAX_LOCKS + 2, "see MAX_SESSIONS");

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

static struct client *open_client(void *settings)
{
    assert(session_count < COUNT(sessions));
    connect_session(&sessions[session_count], settings);
    return &sessions[session_count++].client;
}

static bool step_keeper(void *context, struct moment *now)
{
    (void)context;
    return keeper_step(&keeper, now);
}

static bool step_hook(void *context, struct moment *now)
{
    (void)context;
    return keeper_step_hook(&keeper, now);
}

/* The connections stay open until the process exits. */
static void keep(struct keeper_setup setup, struct task task)
{
    const struct settings *settings = setup.applicant.settings;
    setup.locks = locks;
    setup.spare = (struct spare){(void *)settings, open_client};
    for (size_t i = 0; i <= settings->other_lock_count; i++) {
        setup.clients[i] = open_client((void *)settings);
        if (setup.applicant.run->exit_code == ABSENT && !settings->terms.splay)
            session_connect(&sessions[i]);
    }
    setup.notebook = state_dir_notebook(settings);
    keeper_init(&keeper, &setup);
    task.session_count = &session_count;
    session_run(sessions, session_count, &task);
    keeper_finish(&keeper);
    task.step = step_hook;
    session_run(sessions, session_count, &task);
}

static void attend_job(void *job)
{
    job_attend(job);
    keeper_call_off(&keeper, supervisor_called_off_by(&keeper.supervisor));
}

struct attempt_result driver_run_command(const struct applicant *applicant,
                                         struct shared_state *shared)
{
    static struct job job;
    const struct settings *settings = applicant->settings;
    const size_t sockets = settings->servers.count * (1 + settings->other_lock_count);
    struct attempt_result result = {0};
    if (job_init(&job, shared, sockets, settings->keeps_output)) {
        const struct keeper_setup setup = {
            .applicant = *applicant, .status = &shared->status, .job = job_control(&job)};
        keep(setup,
             (struct task){
                 .context = &job, .step = step_keeper, .attend = attend_job, .fd = job.signal_fd});
        result =
            (struct attempt_result){keeper.has_worked, keeper_wants_retry(&keeper, clock_now())};
    } else {
        message_error("cannot start the command: %s", strerror(errno));
        shared->status = EXITED(EX_OSERR);
        applicant->run->exit_code = EX_OSERR;
        applicant->run->outcome = OUTCOME_NOT_STARTED;
    }
    /* The report may need a descriptor. */
    job_release_fds(&job);
    return result;
}

/* A waiter whose caller has gone would take the lock for nobody. The caller may be a subshell that
 * has outlived its script, but then nobody reads our stdout. */
static bool is_orphaned(void)
{
    struct pollfd out = {.fd = STDOUT_FILENO};
    return getppid() != keeper.setup.applicant.origin->pid ||
           (poll(&out, 1, 0) > 0 && (out.revents & POLLERR));
}

static bool step_acquire(void *context, struct moment *now)
{
    /* A call also waits without -w: for --after, for a retry, or through an outage. */
    const bool is_waiter = locks->wait.bids > (locks->wait.limits.wait ? 0 : 1);
    if (is_waiter && !keeper.called_off_by && is_orphaned()) {
        message_notice("gave up: the process that was waiting for the token has ended");
        keeper_call_off(&keeper, SIGHUP);
    }
    return step_keeper(context, now);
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
        (struct task){.context = &signal_fd,
                      .step = step_acquire,
                      .attend = attend_signals,
                      .fd = signal_fd});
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
    change_init(&change, kind,
                &(struct applicant){settings, &origin, driver_new_nonces(), .run = &run}, view,
                &session.client);
    session_run(&session, 1, &(struct task){.context = &change, .step = step_change});
    const struct change_result result = {change.status, change.errand.state != ERRAND_NEW};
    change_free(&change);
    session_close(&session);
    return result;
}
