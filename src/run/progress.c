#include "run/progress.h"

#include "base/duration.h"
#include "output/message.h"
#include "output/remedy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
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
    if (now < progress->repeat_at && answer->verdict == progress->verdict &&
        fence == progress->fence && place == progress->place)
        return;
    progress->repeat_at = now + MINUTE;
    progress->verdict = answer->verdict;
    progress->fence = fence;
    progress->place = place;
    if (!answer->verdict)
        message_notice("waiting for Redis: %s", remedy_for_failure(&answer->failure).text);
    else if (place == ABSENT)
        message_notice("waiting: %s", holders_of(answer).text);
    else
        message_notice("waiting, number %" PRId64 " in line: %s", place, holders_of(answer).text);
}

static void tell_of_restart(struct progress *progress, const struct lock *lock)
{
    const struct client *client = lock->lease.client;
    const millis retry_in = lock_answer(lock)->details.retry_in;
    /* Another node may have known the server for longer, and we are about to hear. */
    for (size_t i = 0; i < client->count; i++)
        if (client->servers[i].chores)
            return;
    progress->has_told_of_restart = true;
    if (client->is_past_our_word && progress->memory_place &&
        lock->terms.least_age_with_past > lock->terms.least_age)
        message_notice("Redis is not the server that this node last reached (remembered in %s); "
                       "waiting %s for earlier holders to show up (--min-uptime)",
                       progress->memory_place, duration_show(retry_in).text);
    else
        (retry_in > NOTABLE_DELAY ? message_notice : message_step)(
            "Redis has just started or failed over; waiting %s for earlier holders to show up "
            "(--min-uptime)",
            duration_show(retry_in).text);
}

/* Cron mails what a scheduled job prints, so a tick tells of an outage only once. */
static void tell_of_outage(struct progress *progress, const struct lock *lock, millis now)
{
    const struct wait *wait = &lock->wait;
    if (progress->has_told_of_outage || now - wait->answered_at < wait->limits.outage)
        return;
    progress->has_told_of_outage = true;
    const bool has_limit = wait->give_up_at < FOREVER;
    message_notice("waiting for Redis%s%s: %s", has_limit ? ", for up to " : "",
                   has_limit ? duration_show(wait->give_up_at - now).text : "",
                   remedy_for_failure(&lock_answer(lock)->failure).text);
}

void progress_tell(struct progress *progress, const struct lock *lock, millis now)
{
    const enum verdict verdict = lock_answer(lock)->verdict;
    const bool is_waiter = progress->settings->wait && !wait_unmet(&lock->wait);
    if (verdict == VERDICT_YOUNG && !progress->has_told_of_restart)
        tell_of_restart(progress, lock);
    else if (verdict == VERDICT_STANDBY && lock->wait.bids == 1)
        message_step("another node has this tick; standing by");
    else if (verdict == VERDICT_YIELDING)
        message_step("the job last failed on this host; letting the others ask first");
    else if (!verdict && (!is_waiter || progress->settings->terms.tick.period))
        tell_of_outage(progress, lock, now);
    else if ((verdict == VERDICT_BUSY || verdict == VERDICT_PAUSED || !verdict) && is_waiter &&
             now - lock->lease.asked_at >= FIRST_NOTICE)
        tell_obstacle(progress, lock_answer(lock), now);
}

void progress_tell_grant(const struct progress *progress, const struct lock *lock)
{
    const struct conflict *conflict = &lock_answer(lock)->details.conflict;
    if (progress->settings->late_due_time && !progress->is_retry)
        message_notice("running late: this run was due at %s", progress->settings->late_due_time);
    if (conflict->host)
        message_notice("warning: %s", phrase_conflict(conflict).text);
}

/* Under cron this would be a mail from every node but one. A terminal means a try by hand. */
static void tell_tick_is_gone(const char *why)
{
    (isatty(STDERR_FILENO) ? message_notice : message_step)("not run: this tick %s", why);
}

static void tell_unmet(const char *unmet)
{
    const size_t first = strcspn(unmet, "\n");
    message_notice("skipped this tick: --after %.*s%s has not succeeded", (int)first, unmet,
                   unmet[first] ? ", among others," : "");
}

static void tell_taken(const struct progress *progress, const struct answer *answer)
{
    if (answer->details.has_namesake)
        message_error("not run: another command or user on this host has taken this tick under "
                      "the same name; give each job a name of its own");
    else if (answer->details.is_tick_from_memory && progress->memory_place)
        message_notice("not run: Redis had forgotten this tick, but this node remembers that it "
                       "started (in %s)",
                       progress->memory_place);
    else if (!progress->is_retry)
        tell_tick_is_gone(answer->details.has_failed_for_good
                              ? "has failed, and has no attempts left"
                              : "is taken");
}

static void tell_no_hold(const struct answer *answer)
{
    if (answer->details.holder.run.shared)
        message_error(
            "not run: this token holds the lock only as a shared holder; add -s if that is enough");
    else
        message_error("not run: the lock is not held with this token; it has expired, or was "
                      "released or revoked");
}

static void tell_busy(const struct progress *progress, const struct lock *lock)
{
    const struct phrase holders = holders_of(lock_answer(lock));
    if (wait_unmet(&lock->wait))
        tell_unmet(wait_unmet(&lock->wait));
    else if (progress->settings->wait)
        message_notice("gave up after %s: %s", duration_show(progress->settings->wait).text,
                       holders.text);
    else if (lock->terms.tick.period)
        message_notice("skipped this tick: still %s", holders.text);
    else
        message_notice("busy: %s", holders.text);
}

void progress_tell_refusal(const struct progress *progress, const struct lock *lock)
{
    const struct answer *answer = lock_answer(lock);
    switch (answer->verdict) {
    case VERDICT_BUSY:
        tell_busy(progress, lock);
        break;
    case VERDICT_PAUSED:
        if (answer->details.is_pause_news)
            message_notice("skipped this tick: %s", holders_of(answer).text);
        else if (lock->wait.limits.skips_if_paused)
            tell_tick_is_gone("was skipped, because the lock was paused");
        else if (progress->settings->wait)
            tell_busy(progress, lock);
        else
            message_notice("not run: %s", holders_of(answer).text);
        break;
    case VERDICT_SKIPPED:
        tell_tick_is_gone("was skipped, because the lock was held");
        break;
    case VERDICT_ALREADY_RAN:
        tell_taken(progress, answer);
        break;
    case VERDICT_NO:
        if (lock->terms.is_step)
            tell_no_hold(answer);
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
