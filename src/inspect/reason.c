#include "inspect/reason.h"

#include "base/duration.h"
#include "base/memory.h"
#include "inspect/runs.h"

static struct phrase explain_miss(const struct view *view, const struct health *health)
{
    struct phrase phrase = {""};
    const struct phrase due = phrase_due(health->next_due, health->due_in);
    /* A node may have asked during a pause, or given up before Redis answered. */
    if (health->next_due < view->schedule.next_due)
        PHRASE_ADD(phrase, "the run of %s has not started", due.text);
    else
        PHRASE_ADD(phrase, "no node asked for the run of %s", due.text);
    return phrase;
}

static struct phrase explain_skip(const struct view *view, const struct health *health)
{
    struct phrase phrase = {""};
    const struct view_asks *asks = &view->asks;
    if (health->holder) {
        PHRASE_ADD(phrase, "a tick has not started; %s", phrase_holder(health->holder).text);
        return phrase;
    }
    if (asks->given_up_ago != ABSENT)
        PHRASE_ADD(phrase, "a tick was given up %s ago",
                   duration_show_roughly(asks->given_up_ago).text);
    else
        PHRASE_ADD(phrase, "a tick was asked for %s ago and has not started",
                   duration_show_roughly(asks->first_ago).text);
    for (size_t i = 0; i < asks->awaited_count; i++)
        PHRASE_ADD(phrase, "%s%s", i ? ", " : "; it needs a success of ", asks->awaited[i].name);
    if (view->holders.count)
        PHRASE_ADD(phrase, "; %s",
                   phrase_holders(view->holders.all, (int64_t)view->holders.count).text);
    return phrase;
}

static struct phrase explain_overrun(const struct view *view, const struct holder *holder)
{
    struct phrase phrase = phrase_holder(holder);
    const millis longest = runs_longest_success(view);
    if (longest == ABSENT)
        PHRASE_ADD(phrase, "; its history has no success");
    else
        PHRASE_ADD(phrase, "; its longest success took %s", duration_show(longest).text);
    return phrase;
}

static struct phrase explain_failure(const struct record *record)
{
    if (record->run.outcome != OUTCOME_NOT_STARTED)
        return phrase_run(record);
    struct phrase phrase = phrase_outcome(record);
    PHRASE_ADD(phrase, ", %s ago on %s: could not start %s",
               duration_show_roughly(record->age).text, phrase_or_dash(record->origin.host),
               phrase_or_dash(record->origin.program));
    return phrase;
}

struct phrase reason_for(const struct view *view, const struct health *health)
{
    switch (health->state) {
    case HEALTH_UNREADABLE:
        return phrase_unreadable(view->is_newer_layout);
    case HEALTH_PAUSED:
        return phrase_pause(view_pause(view));
    case HEALTH_CONFLICT:
        return phrase_conflict(&view->conflict);
    case HEALTH_MISSED:
        return explain_miss(view, health);
    case HEALTH_SKIPPED:
        return explain_skip(view, health);
    case HEALTH_OVERRUNNING:
        return explain_overrun(view, health->holder);
    case HEALTH_FAILED:
        return explain_failure(health->failure);
    default:
        return (struct phrase){""};
    }
}
