#include "run/progress.h"

#include "base/duration.h"
#include "output/message.h"
#include "output/remedy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* A shorter wait for a young server is not worth a mail from cron. */
    NOTABLE_DELAY = 10000
};

static struct phrase holders_of(const struct answer *answer)
{
    if (answer->verdict == VERDICT_PAUSED)
        return phrase_pause(&answer->details.holder);
    return phrase_holders(&answer->details.holder, answer->details.holder_count);
}

static void tell_obstacle(struct progress *progress, const struct answer *answer, millis now)
{
    const int64_t fence = answer->details.holder.run.fence;
    const int64_t place = answer->details.place;
    if (now < progress->repeat_at && fence == progress->fence && place == progress->place)
        return;
    progress->repeat_at = now + MINUTE;
    progress->fence = fence;
    progress->place = place;
    if (!answer->verdict)
        message_notice("waiting for Redis: %s", remedy_for_failure(&answer->failure).text);
    else if (place == ABSENT)
        message_notice("waiting: %s", holders_of(answer).text);
    else
        message_notice("waiting, number %" PRId64 " in line: %s", place, holders_of(answer).text);
}

void progress_tell(struct progress *progress, const struct lock *lock, millis now)
{
    const struct answer *answer = lock_answer(lock);
    const millis retry_in = answer->details.retry_in;
    if (answer->verdict == VERDICT_YOUNG && !progress->has_told_of_restart) {
        progress->has_told_of_restart = true;
        (retry_in > NOTABLE_DELAY ? message_notice : message_step)(
            "Redis has just started or failed over; waiting %s for earlier holders to show up "
            "(--min-uptime)",
            duration_show(retry_in).text);
    } else if (answer->verdict == VERDICT_STANDBY && lock->wait.bids == 1) {
        message_step("another node has this tick; standing by");
    } else if ((answer->verdict == VERDICT_BUSY || answer->verdict == VERDICT_PAUSED ||
                answer->failure.reason) &&
               answer->verdict != VERDICT_YOUNG && now - lock->lease.asked_at >= FIRST_NOTICE) {
        tell_obstacle(progress, answer, now);
    }
}

void progress_tell_grant(const struct lock *lock)
{
    if (lock_answer(lock)->details.is_first_tick)
        message_notice("running late: this run was due at %s, and Redis knows of no earlier one",
                       phrase_time(lock->terms.tick.due_at).text);
}

/* Under cron this would be a mail from every node but one. A terminal means a try by hand. */
static void tell_tick_is_gone(const char *why)
{
    (isatty(STDERR_FILENO) ? message_notice : message_step)("not run: this tick %s", why);
}

static void tell_busy(const struct lock *lock)
{
    const struct phrase holders = holders_of(lock_answer(lock));
    if (lock->wait.limits.wait)
        message_notice("gave up after %s: %s", duration_show(lock->wait.limits.wait).text,
                       holders.text);
    else if (lock->terms.tick.period)
        message_notice("skipped this tick: still %s", holders.text);
    else
        message_notice("busy: %s", holders.text);
}

void progress_tell_refusal(const struct lock *lock)
{
    const struct answer *answer = lock_answer(lock);
    switch (answer->verdict) {
    case VERDICT_BUSY:
        tell_busy(lock);
        break;
    case VERDICT_PAUSED:
        if (lock->wait.limits.skips_if_paused)
            tell_tick_is_gone("was skipped, because the lock was paused");
        else if (lock->wait.limits.wait)
            tell_busy(lock);
        else
            message_notice("not run: %s", holders_of(answer).text);
        break;
    case VERDICT_SKIPPED:
        tell_tick_is_gone("was skipped, because the lock was held");
        break;
    case VERDICT_ALREADY_RAN:
        if (answer->details.has_namesake)
            message_error("not run: another command or user on this host has taken this tick under "
                          "the same name; give each job a name of its own");
        else
            tell_tick_is_gone("is taken");
        break;
    case VERDICT_SUPERSEDED:
        message_notice("not run: --sequence %" PRId64 " is superseded, since %" PRId64
                       " has started",
                       lock->terms.sequence, answer->details.sequence);
        break;
    case VERDICT_NESTED:
        message_error("an enclosing redlock-run holds this lock, and would wait for itself");
        break;
    case VERDICT_OTHER_LIMIT:
        message_error("its holders use --limit %" PRId64 ", not %" PRId64 "; all must agree",
                      answer->details.limit, lock->terms.limit);
        break;
    case VERDICT_SKEWED:
        message_error("this node's clock is %s %s Redis's; ticks need them within an hour",
                      duration_show(llabs(answer->skew)).text,
                      answer->skew > 0 ? "ahead of" : "behind");
        break;
    default:
        break;
    }
}
