#include "output/phrase.h"

#include "base/duration.h"
#include "base/memory.h"
#include "lock/failure.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#define WRITE(phrase, ...) format_into((phrase).text, sizeof(phrase).text, __VA_ARGS__)

const char *phrase_or_dash(const char *text)
{
    return text ? text : "-";
}

struct phrase phrase_time(millis unix_time)
{
    struct phrase phrase = {"-"};
    struct tm local;
    if (localtime_r(&(time_t){unix_time / SECOND}, &local))
        strftime(phrase.text, sizeof phrase.text, "%Y-%m-%d %H:%M:%S %Z", &local);
    return phrase;
}

static struct phrase expiry(const struct holder *holder)
{
    struct phrase phrase = {"no expiry"};
    if (holder->expires_in != ABSENT)
        WRITE(phrase, "%s left", duration_show(holder->expires_in).text);
    return phrase;
}

static struct phrase with_note(struct phrase phrase, const struct origin *origin)
{
    if (origin->note)
        PHRASE_ADD(phrase, ", note \"%s\"", origin->note);
    return phrase;
}

struct phrase phrase_holder(const struct holder *holder)
{
    struct phrase phrase = {"about to go to somebody else"};
    const char *host = phrase_or_dash(holder->origin.host);
    const struct duration_text held_for = duration_show_roughly(holder->run.duration);
    if (holder->kind == HELD_BY_FOREIGN)
        WRITE(phrase, "held by another program (value \"%s\", %s)", phrase_or_dash(holder->value),
              expiry(holder).text);
    else if (holder->kind != HELD_BY_RUN)
        WRITE(phrase, "held by %s, pid %" PRId64 ", for %s (--%s, %s)", host, holder->origin.pid,
              held_for.text, holder_kind_names[holder->kind], expiry(holder).text);
    else if (holder->origin.host)
        WRITE(phrase, "held by %s, pid %" PRId64 ", for %s", host, holder->origin.pid,
              held_for.text);
    if (holder->steps > 0)
        PHRASE_ADD(phrase, ", with %" PRId64 " step%s running", holder->steps,
                   holder->steps == 1 ? "" : "s");
    if (holder->is_stranded)
        PHRASE_ADD(phrase, ", though its key has gone");
    else if (holder->is_collecting)
        PHRASE_ADD(phrase, ", waiting for other locks");
    else if (holder->is_unconfirmed)
        PHRASE_ADD(phrase, ", with no word of its start");
    if (holder->run.urgent)
        PHRASE_ADD(phrase, ", urgent");
    return with_note(phrase, &holder->origin);
}

struct phrase phrase_holders(const struct holder *first, int64_t count)
{
    struct phrase phrase = phrase_holder(first);
    if (count > 1) {
        const struct phrase one = phrase;
        WRITE(phrase, "%s, and by %" PRId64 " more", one.text, count - 1);
    }
    return phrase;
}

struct phrase phrase_pause(const struct holder *pause)
{
    struct phrase phrase;
    const char *note = pause->origin.note;
    WRITE(phrase, "paused by %s on %s, %s ago (%s)%s%s", phrase_or_dash(pause->origin.user),
          phrase_or_dash(pause->origin.host), duration_show_roughly(pause->run.duration).text,
          expiry(pause).text, note ? ": " : "", note ? note : "");
    return phrase;
}

struct phrase phrase_waiter(const struct waiter *waiter)
{
    struct phrase phrase;
    WRITE(phrase, "%s, pid %" PRId64 ", for %s%s", phrase_or_dash(waiter->origin.host),
          waiter->origin.pid, duration_show_roughly(waiter->run.waited).text,
          waiter->is_standby ? " (standby)" : "");
    if (waiter->run.urgent)
        PHRASE_ADD(phrase, ", urgent");
    return with_note(phrase, &waiter->origin);
}

struct phrase phrase_unreadable(bool is_newer_layout)
{
    if (is_newer_layout)
        return (struct phrase){NEWER_LAYOUT_TEXT};
    return (struct phrase){"this lock's stored state is corrupt; --forget clears it"};
}

struct phrase phrase_due(millis unix_time, millis from_now)
{
    struct phrase phrase;
    if (from_now < 0)
        WRITE(phrase, "%s (%s ago)", phrase_time(unix_time).text,
              duration_show_roughly(-from_now).text);
    else
        WRITE(phrase, "%s (in %s)", phrase_time(unix_time).text,
              duration_show_roughly(from_now).text);
    return phrase;
}

struct phrase phrase_outcome(const struct record *record)
{
    struct phrase phrase;
    const char *outcome = phrase_or_dash(outcome_names[record->run.outcome]);
    if (record->run.outcome == OUTCOME_FAILED || record->run.outcome == OUTCOME_NOT_STARTED)
        WRITE(phrase, "%s (%" PRId64 ")", outcome, record->run.exit_code);
    else
        WRITE(phrase, "%s", outcome);
    return phrase;
}

struct phrase phrase_run(const struct record *record)
{
    struct phrase phrase;
    WRITE(phrase, "%s, %s ago on %s, %s %s", phrase_outcome(record).text,
          duration_show_roughly(record->age).text, phrase_or_dash(record->origin.host),
          record->run.outcome == OUTCOME_VANISHED ? "after" : "took",
          duration_show(record->run.duration).text);
    return with_note(phrase, &record->origin);
}

struct phrase phrase_conflict(const struct conflict *conflict)
{
    struct phrase phrase;
    format_into(
        phrase.text, sizeof phrase.text,
        "%s has '%s' (%s) and %s has '%s' (%s), whose due times differ, so the job runs twice",
        conflict->host, phrase_or_dash(conflict->schedule), phrase_or_dash(conflict->zone),
        phrase_or_dash(conflict->other_host), phrase_or_dash(conflict->other_schedule),
        phrase_or_dash(conflict->other_zone));
    return phrase;
}
