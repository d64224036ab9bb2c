/* Running a command: what comes before the fork, and after the keeper. */
#include "base/duration.h"
#include "job/command.h"
#include "job/front.h"
#include "job/linux.h"
#include "job/signals.h"
#include "lock/deadline.h"
#include "modes/modes.h"
#include "output/message.h"
#include "output/report.h"
#include "run/driver.h"
#include "run/supervisor.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

/* What the front and the keeper share of one attempt. */
struct attempt {
    struct run run;
    struct attempt_result result;
};

/* Set before the fork, so that each process has its own copy. */
static struct origin origin;

static void report(const struct settings *settings, const struct run *run)
{
    if (settings->report)
        report_write(settings->report, settings->terms.name, &origin, run);
}

static int refuse(const struct settings *settings, struct run *run, int status, char *cause)
{
    message_error("%s", cause);
    free(cause);
    run->outcome = OUTCOME_NOT_STARTED;
    run->exit_code = status;
    report(settings, run);
    return status;
}

static int refuse_for_errno(const struct settings *settings, struct run *run)
{
    return refuse(settings, run, EX_OSERR,
                  xformat("cannot start the command: %s", strerror(errno)));
}

static int stand_in_for_keeper(const struct settings *settings, const struct shared_state *shared,
                               struct run *run)
{
    if (shared->stage == STAGE_ACQUIRING)
        return EXITED(refuse(settings, run, EX_OSERR, xstrdup("the keeper process died")));
    if (run->outcome) {
        message_error("warning: the keeper process died; the lock may stay until it expires");
        report(settings, run);
        return shared->status;
    }
    message_error("lost the lock, and %s: the keeper process died or hung",
                  supervisor_what_we_did(shared));
    run->outcome = OUTCOME_LOST;
    run->exit_code = EXIT_LOST;
    run->duration = millis_max(clock_wall() - run->started, 0);
    report(settings, run);
    return EXITED(EXIT_LOST);
}

/* Forks a keeper for the run in `attempt`, and returns how the call would end with it, as a status
 * from wait(). `earlier` is the status of the caller's last attempt, which stands if this keeper
 * starts no other and no signal ends it. So does the report of that attempt. */
static int keep(const struct applicant *applicant, struct shared_state *shared, int earlier)
{
    const struct settings *settings = applicant->settings;
    struct attempt *attempt = (struct attempt *)shared->notes;
    struct front front;
    const pid_t keeper =
        front_fork(&front, shared, deadline_grace(settings->terms.ttl, settings->kill_after));
    if (keeper < 0)
        return EXITED(refuse_for_errno(settings, applicant->run));
    if (keeper == 0) {
        attempt->result = driver_run_command(applicant, shared);
        if (!applicant->retries_since || attempt->result.has_worked)
            report(settings, applicant->run);
        else if (!WIFSIGNALED(shared->status))
            shared->status = earlier;
        shared->stage = STAGE_DONE;
        _Exit(EXIT_SUCCESS);
    }
    if (!front_watch(&front)) {
        supervisor_tell_of_survivors();
        front_await_survivors(&front);
    }
    if (applicant->retries_since && shared_advance(shared, STAGE_ACQUIRING, STAGE_DONE)) {
        message_error("warning: the keeper process died, so this node makes no further attempt");
        return earlier;
    }
    return shared->stage == STAGE_DONE ? shared->status
                                       : stand_in_for_keeper(settings, shared, applicant->run);
}

static void tell_of_retry(const struct terms *terms, const struct run *run)
{
    const bool has_delay = terms->retry_delay && run->outcome != OUTCOME_LOST;
    message_notice("attempt %" PRId64 " of %" PRId64 " ended with status %" PRId64
                   "; the next is due %s%s, on any node",
                   run->attempt, terms->retries + 1, run->exit_code, has_delay ? "in " : "now",
                   has_delay ? duration_show(terms->retry_delay).text : "");
}

/* Each attempt has a keeper of its own. */
static int make_attempts(struct applicant *applicant, struct shared_state *shared)
{
    const struct settings *settings = applicant->settings;
    struct attempt *attempt = (struct attempt *)shared->notes;
    const millis began_at = clock_now();
    int status = keep(applicant, shared, 0);
    for (int64_t retries = 0; attempt->result.wants_retry && retries < settings->terms.retries &&
                              !shared->ending_signal && shared_reset(shared);
         retries++) {
        tell_of_retry(&settings->terms, &attempt->run);
        *attempt = (struct attempt){.run = driver_new_run(settings)};
        applicant->nonces = driver_new_nonces();
        applicant->retries_since = began_at;
        status = keep(applicant, shared, status);
    }
    /* The keeper has died, so another must run the hook. */
    if (shared->stage != STAGE_DONE && settings->on_failure && !shared->has_started_hook &&
        shared_reset(shared))
        keep(applicant, shared, status);
    return status;
}

int mode_run(const struct settings *settings)
{
    origin = driver_origin(settings, getpid());
    struct run first = driver_new_run(settings);
    if (settings->report)
        report_check(settings->report);
    signals_take_over();
    char *cause = NULL;
    const int status = command_check(*settings->arguments.command, &cause);
    if (status) {
        /* The keeper still tells Redis of a tick that cannot run, and runs the hook. */
        message_error("%s", cause);
        free(cause);
        first.exit_code = status;
    }
    const char *obstacle = linux_obstacle();
    if (obstacle)
        return refuse(settings, &first, EX_OSERR, xstrdup(obstacle));
    struct shared_state *shared = shared_new(sizeof(struct attempt));
    if (!shared)
        return refuse_for_errno(settings, &first);
    struct attempt *attempt = (struct attempt *)shared->notes;
    attempt->run = first;
    /* The nonces are made before the fork, after which each library must be paged in again. */
    front_exit(make_attempts(
        &(struct applicant){settings, &origin, driver_new_nonces(), .run = &attempt->run}, shared));
}
