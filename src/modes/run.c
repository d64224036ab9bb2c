/* Running a command: what comes before the fork, and after the keeper. */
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
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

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

int mode_run(const struct settings *settings)
{
    origin = driver_origin(settings, getpid());
    struct run first = driver_new_run(settings);
    if (settings->report)
        report_check(settings->report);
    signals_take_over();
    char *cause = NULL;
    const int status = command_check(*settings->arguments.command, &cause);
    if (status)
        return refuse(settings, &first, status, cause);
    const char *obstacle = linux_obstacle();
    if (obstacle)
        return refuse(settings, &first, EX_OSERR, xstrdup(obstacle));

    /* Before the fork, after which each library that is used must be paged in again. */
    const struct nonces nonces = driver_new_nonces();
    struct front front;
    struct shared_state *shared = shared_new(sizeof first);
    struct run *run = shared ? (struct run *)shared->notes : NULL;
    if (run)
        *run = first;
    const millis grace = deadline_grace(settings->terms.ttl, settings->kill_after);
    const pid_t keeper = run ? front_fork(&front, shared, grace) : -1;
    if (keeper < 0)
        return refuse(settings, &first, EX_OSERR,
                      xformat("cannot start the command: %s", strerror(errno)));
    if (keeper == 0) {
        driver_run_command(settings, shared, &origin, &nonces, run);
        report(settings, run);
        shared->stage = STAGE_DONE;
        _Exit(EXIT_SUCCESS);
    }
    if (!front_watch(&front)) {
        supervisor_tell_of_survivors();
        front_await_survivors(&front);
    }
    front_exit(shared->stage == STAGE_DONE ? shared->status
                                           : stand_in_for_keeper(settings, shared, run));
}
