/* Holding a lock across steps: --acquire, --renew and --release. */
#include "job/signals.h"
#include "modes/modes.h"
#include "output/message.h"
#include "output/phrase.h"
#include "output/report.h"
#include "run/driver.h"

#include <errno.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

int mode_acquire(const struct settings *settings)
{
    /* The holder is the script that called us. */
    const struct origin origin = driver_origin(settings, getppid());
    struct run run = driver_new_run(settings);
    if (settings->report)
        report_check(settings->report);
    signals_take_over();
    const int signal_fd = signals_open();
    if (signal_fd < 0) {
        message_error("cannot watch for signals: %s", strerror(errno));
        return EX_OSERR;
    }
    const int status = driver_acquire(
        &(struct applicant){settings, &origin, driver_new_nonces(), .run = &run}, signal_fd);
    if (settings->report)
        report_write(settings->report, settings->terms.name, &origin, &run);
    if (WIFSIGNALED(status))
        signals_die(WTERMSIG(status));
    return WEXITSTATUS(status);
}

static bool plan(struct change *change)
{
    const bool renews = change->settings->arguments.mode == MODE_RENEW;
    change->lock.lease.run->exit_code = change->settings->exit_code;
    change->errand.request = (struct request){.operation = OPERATION_TOKEN, .token.renews = renews};
    /* A release waits until the steps of --within are dead. */
    change->errand.waits = !renews;
    return true;
}

static void conclude(struct change *change)
{
    if (change->errand.state == ERRAND_DONE && change->errand.had_lost_key) {
        message_error("the lock was lost before this release: it was revoked, or its key was "
                      "deleted or taken over");
        change->status = EXIT_LOST;
        return;
    }
    if (change_reply(change)->verdict == VERDICT_NESTED) {
        message_error("--release waits for the lock's steps to end, so it cannot be inside one");
        change->status = EX_USAGE;
        return;
    }
    if (change->errand.state == ERRAND_DONE) {
        message_step("%s", change->errand.request.token.renews ? "renewed" : "released");
        return;
    }
    const struct holder *wrapper = &change_reply(change)->token.holder;
    if (wrapper->origin.host)
        message_error("%s, whose command is still running; --revoke stops it",
                      phrase_holder(wrapper).text);
    else
        message_error("not held with this token: it has expired, was released or revoked, or "
                      "belongs to somebody else");
    change->status = EXIT_LOST;
}

const struct change_kind renew_or_release = {.plan = plan, .conclude = conclude};

int mode_renew_or_release(const struct settings *settings)
{
    return driver_change(&renew_or_release, settings, NULL).status;
}
