#include "diary.h"

/* After an outage, a caller may wait out a whole timeout on a dead connection. */
#define RECOVERY (7 * SECOND)

struct diary diary;

bool diary_is_deployed(const struct due_run *due)
{
    const size_t edited = due->job->edited_nodes;
    return (due->next[0] && edited != every_node()) || (due->next[1] && edited);
}

struct due_run *diary_due_at(const struct cron_job *job, size_t version, millis time)
{
    struct due_run *due = &job->dues[job->dues_begun - 1];
    while (due->at > time || !due->next[version])
        due--;
    return due;
}

bool diary_had_outage(const struct cron_job *job, size_t node, millis from, millis until)
{
    for (const struct outage *outage = diary.outages;
         outage && outage->until + RECOVERY + job->ttl >= from; outage = outage->earlier) {
        const millis over = outage->until + RECOVERY + (outage->has_restart ? job->ttl : 0);
        if ((node == ANY_NODE || outage->nodes >> node & 1) && outage->from <= until &&
            over >= from)
            return true;
    }
    return false;
}

bool diary_may_be_paused(const struct cron_job *job, millis from, millis until)
{
    for (const struct pause_span *pause = job->pauses;
         pause && pause->end_confirmed + SLACK >= from; pause = pause->earlier)
        if (pause->ordered - SLACK <= until)
            return true;
    return false;
}

bool diary_is_surely_paused(const struct cron_job *job, millis time)
{
    for (const struct pause_span *pause = job->pauses; pause && pause->end_ordered - SLACK > time;
         pause = pause->earlier)
        if (pause->confirmed + SLACK < time)
            return true;
    return false;
}

static bool overlaps(const struct execution *execution, millis from, millis until)
{
    /* The order is that of the starts, but an earlier one may settle later. */
    for (size_t passed = 0; execution && passed < 2 * (size_t)MOST_NODES;
         execution = execution->earlier) {
        if (execution->settled < from)
            passed++;
        else if (execution->started <= until)
            return true;
    }
    return false;
}

bool diary_may_be_held(const struct cron_job *job, millis from, millis until)
{
    return overlaps(job->executions, from, until) || overlaps(job->phantoms, from, until);
}

millis diary_lapse_time(const struct cron_job *job)
{
    /* A request that the network has held back may still renew the lease. */
    const millis last_request = millis_max(true_time(), diary.outages ? diary.outages->until : 0);
    return last_request + job->ttl + SLACK;
}
