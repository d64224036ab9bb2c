/* Merges what the servers of a quorum report of one lock. */
#include "lock/quorum/quorum.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* The servers whose reports count: those that can read the lock, each once. */
struct readers {
    struct inspect_reply *reports[MAX_SERVERS];
    size_t count;
    size_t majority;
    size_t sure;
    size_t sure_of_vacancy;
};

/* The same test as the script makes before it lets a server vote. */
static bool is_sure(const struct server *server, const struct inspect_reply *report)
{
    const char *id = server->identity.id;
    return report->sure_for &&
           (strlen(report->sure_for) != strlen(id) || strcmp(report->sure_for, id) == 0);
}

static bool is_repeated(const struct client *client, const struct reports *reports, size_t server)
{
    for (size_t i = 0; i < server; i++)
        if (reports->of[i] &&
            vote_same_server(&client->servers[i].identity, &client->servers[server].identity))
            return true;
    return false;
}

static struct readers readers_of(const struct client *client, const struct reports *reports)
{
    struct readers readers = {.majority = vote_count(client).majority};
    for (size_t i = 0; i < client->count; i++) {
        struct inspect_reply *report = reports->of[i];
        if (!report || report->is_unreadable || is_repeated(client, reports, i))
            continue;
        readers.reports[readers.count++] = report;
        readers.sure += is_sure(&client->servers[i], report);
        readers.sure_of_vacancy += is_sure(&client->servers[i], report) && !report->holders.count;
    }
    return readers;
}

/* Without a majority of sure servers, a fact may be known only to a slow one. */
bool quorum_is_in_doubt(const struct client *client, const struct reports *reports)
{
    const struct readers readers = readers_of(client, reports);
    return readers.sure < readers.majority;
}

static void move_records(struct records *into, struct records *from)
{
    for (size_t i = 0; i < from->count; i++)
        records_add(into, from->all[i]);
    from->count = 0;
}

static millis younger(millis a, millis b)
{
    return a == ABSENT || b == ABSENT ? millis_max(a, b) : millis_min(a, b);
}

static void drop_below(struct records *records, int64_t fence)
{
    size_t kept = 0;
    for (size_t i = 0; i < records->count; i++) {
        if (records->all[i].run.fence >= fence)
            records->all[kept++] = records->all[i];
        else
            record_free(&records->all[i]);
    }
    records->count = kept;
}

/* For a server that has missed the latest --forget, as `informed` reports it. The version of that
 * is a fence, and also about its time in microseconds. So what came later can be told, and stays.
 */
static void apply_forget(struct inspect_reply *report, const struct inspect_reply *informed)
{
    const int64_t version = informed->forgotten;
    const millis age = informed->now - version / 1000;
    struct records *lists[] = {&report->runs, &report->successes, &report->outputs,
                               &report->landmarks};
    bool has_run_tick = false;
    for (size_t list = 0; list < COUNT(lists); list++) {
        drop_below(lists[list], version);
        for (size_t i = 0; i < lists[list]->count; i++)
            has_run_tick |= lists[list]->all[i].run.tick != ABSENT;
    }
    if (report->sequence_fence < version)
        report->sequence = ABSENT;
    if (report->unstartable.count && report->unstartable.all->age > age)
        records_cut(&report->unstartable, 0);
    if (younger(report->unrun_for, report->given_up_ago) > age)
        report->unrun_for = ABSENT;
    if (report->schedule_age > age && !has_run_tick) {
        free(report->schedule);
        report->schedule = NULL;
    }
    former_schedules_cut(&report->formers, 0);
    report->first_due = millis_max(report->first_due, report->last_due);
    report->skipped_ticks = 0;
    conflict_free(&report->conflict);
    report->has_ticks = has_run_tick || report->schedule || report->unrun_for != ABSENT ||
                        report->unstartable.count;
    report->is_known &= report->fence >= version || report->has_ticks;
}

static void swap_texts(char **a, char **b)
{
    char *const text = *a;
    *a = *b;
    *b = text;
}

static bool is_same_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

static struct former_schedule *find_former(const struct former_schedules *formers,
                                           const struct former_schedule *wanted)
{
    for (size_t i = 0; i < formers->count; i++) {
        struct former_schedule *former = &formers->all[i];
        if (is_same_text(former->expression, wanted->expression) &&
            is_same_text(former->zone, wanted->zone) &&
            former->first_due <= wanted->watched_until &&
            wanted->first_due <= former->watched_until)
            return former;
    }
    return NULL;
}

/* A server that was away has heard of an edit later than the others, or has missed that an entry
 * was prolonged. */
static void add_formers(struct former_schedules *merged, struct former_schedules *formers)
{
    for (size_t i = 0; i < formers->count; i++) {
        struct former_schedule *former = &formers->all[i];
        struct former_schedule *known = find_former(merged, former);
        if (known) {
            known->first_due = millis_min(known->first_due, former->first_due);
            known->was_prolonged |= former->was_prolonged;
            known->watched_until = known->was_prolonged
                                       ? millis_max(known->watched_until, former->watched_until)
                                       : millis_min(known->watched_until, former->watched_until);
        } else {
            former_schedules_add(merged, *former);
            *former = (struct former_schedule){0};
        }
    }
}

static void add_schedule(struct inspect_reply *merged, struct inspect_reply *report)
{
    /* A server that has lost its data began to watch later than the others. */
    const bool is_same = is_same_text(merged->schedule, report->schedule) &&
                         is_same_text(merged->zone, report->zone);
    if (is_same)
        merged->first_due = millis_min(merged->first_due, report->first_due);
    merged->paused_due = millis_max(merged->paused_due, report->paused_due);
    merged->started_due = millis_max(merged->started_due, report->started_due);
    const bool is_newer = !merged->schedule || report->schedule_age < merged->schedule_age;
    if (is_newer && !is_same)
        former_schedules_cut(&merged->formers, 0);
    if (is_newer || is_same)
        add_formers(&merged->formers, &report->formers);
    if (!is_newer)
        return;
    swap_texts(&merged->schedule, &report->schedule);
    swap_texts(&merged->zone, &report->zone);
    merged->first_due = is_same ? merged->first_due : report->first_due;
    merged->last_due = report->last_due;
    merged->next_due = report->next_due;
    merged->splay = report->splay;
    merged->schedule_age = report->schedule_age;
}

static void add_asks(struct inspect_reply *merged, struct inspect_reply *report)
{
    const bool is_later = report->unrun_tick != merged->unrun_tick
                              ? report->unrun_tick > merged->unrun_tick
                              : report->unrun_for < merged->unrun_for;
    if (is_later) {
        merged->unrun_tick = report->unrun_tick;
        merged->unrun_due = report->unrun_due;
        merged->unrun_splay = report->unrun_splay;
        swap_texts(&merged->awaited, &report->awaited);
    }
    merged->unrun_for = younger(merged->unrun_for, report->unrun_for);
    merged->given_up_tick = millis_max(merged->given_up_tick, report->given_up_tick);
    merged->given_up_ago = younger(merged->given_up_ago, report->given_up_ago);
}

static void add_past(struct inspect_reply *merged, struct inspect_reply *report)
{
    merged->is_known |= report->is_known;
    merged->has_ticks |= report->has_ticks;
    merged->skipped_ticks = millis_max(merged->skipped_ticks, report->skipped_ticks);
    merged->sequence = millis_max(merged->sequence, report->sequence);
    move_records(&merged->runs, &report->runs);
    move_records(&merged->successes, &report->successes);
    move_records(&merged->outputs, &report->outputs);
    move_records(&merged->landmarks, &report->landmarks);
    move_records(&merged->unstartable, &report->unstartable);
    if (report->unrun_for != ABSENT)
        add_asks(merged, report);
    if (report->schedule)
        add_schedule(merged, report);
    if (report->conflict.host &&
        (!merged->conflict.host || report->conflict.overdue < merged->conflict.overdue)) {
        conflict_free(&merged->conflict);
        merged->conflict = report->conflict;
        report->conflict = (struct conflict){0};
    }
}

/* A minority that missed a withdrawal takes the run for vanished. If it was still waiting for
 * another lock, nothing is lost by leaving it out. */
static void drop_withdrawn(struct records *records, size_t majority)
{
    for (size_t i = records->count; i--;) {
        size_t copies = 0;
        for (size_t j = 0; j < records->count && records->all[i].was_collecting; j++)
            copies += records->all[j].run.fence == records->all[i].run.fence;
        if (records->all[i].was_collecting && copies < majority) {
            record_free(&records->all[i]);
            records->all[i] = records->all[--records->count];
        }
    }
}

static void add_pause(struct inspect_reply *merged, struct inspect_reply *report)
{
    move_records(&merged->earlier_pauses, &report->earlier_pauses);
    /* A server that missed a --resume takes the next pause for a continuation of the last. */
    const bool began_later =
        report->now - report->pause.run.started < merged->now - merged->pause.run.started;
    if (report->pause_version <= 0 || report->pause_version < merged->pause_version ||
        (report->pause_version == merged->pause_version && !began_later))
        return;
    holder_free(&merged->pause);
    merged->pause = report->pause;
    merged->pause_version = report->pause_version;
    /* The pause's start is by this server's clock. */
    merged->now = report->now;
    report->pause = (struct holder){0};
}

static bool has_waiter(const struct waiters *waiters, const char *id)
{
    for (size_t i = 0; i < waiters->count; i++)
        if (is_same_text(waiters->all[i].id, id))
            return true;
    return false;
}

static void add_waiters(struct inspect_reply *merged, struct waiters *waiters)
{
    for (size_t i = 0; i < waiters->count; i++) {
        struct waiter *waiter = &waiters->all[i];
        if (has_waiter(&merged->waiting, waiter->id))
            continue;
        merged->waiters += !waiter->is_standby;
        waiters_add(&merged->waiting, *waiter);
        *waiter = (struct waiter){0};
    }
}

static bool has_ended(const struct inspect_reply *merged, const struct holder *holder,
                      int64_t least_fence)
{
    if (holder->kind == HELD_BY_FOREIGN)
        return false;
    for (size_t i = 0; i < merged->runs.count && holder->kind != HELD_BY_MIN_HOLD; i++) {
        const struct run *run = &merged->runs.all[i].run;
        if (run->fence == holder->run.fence && run->outcome != OUTCOME_VANISHED)
            return true;
    }
    return holder->run.fence < millis_max(merged->over, least_fence);
}

/* A lock is forgotten only while it is free, so a minority that has missed that has leftovers. But
 * a --forget that came just after a grant has been taken only by servers that had missed the grant,
 * and a repair may have spread it since. Returns the fence below which `report` has leftovers. */
static int64_t forgotten_below(const struct readers *readers, const struct inspect_reply *report,
                               int64_t version)
{
    size_t holding = 0;
    for (size_t i = 0; i < readers->count; i++)
        holding += readers->reports[i]->holders.count && readers->reports[i]->forgotten < version;
    return report->forgotten < version && holding < readers->majority ? version : 0;
}

static void add_holders(struct inspect_reply *merged, struct holders *holders, int64_t least_fence)
{
    for (size_t i = 0; i < holders->count; i++) {
        struct holder *holder = &holders->all[i];
        if (has_ended(merged, holder, least_fence))
            continue;
        holders_add(&merged->holders, *holder);
        *holder = (struct holder){0};
    }
}

static int doubts_about(const struct holder *holder)
{
    return holder->is_collecting + holder->is_unconfirmed + 3 * holder->is_stranded;
}

/* Another program's value has no fence, and comes first. Of one holder's copies, one that has its
 * key and knows of its start comes first. */
static int by_newest(const void *left, const void *right)
{
    const uint64_t a = (uint64_t)((const struct holder *)left)->run.fence;
    const uint64_t b = (uint64_t)((const struct holder *)right)->run.fence;
    return a == b ? doubts_about(left) - doubts_about(right) : (a < b) - (a > b);
}

static size_t count_copies(const struct holders *holders, size_t first)
{
    size_t end = first;
    while (end < holders->count && holders->all[end].run.fence == holders->all[first].run.fence)
        end++;
    return end - first;
}

/* A quorum has no slots. So it has one holder, or only shared ones, and all others are leftovers on
 * a minority. The holder that most servers report tells which case it is. */
static void drop_leftovers(struct holders *holders, const struct readers *readers)
{
    qsort(holders->all, holders->count, sizeof(struct holder), by_newest);
    struct run best = holders->all[0].run;
    for (size_t i = 0, most = 0; i < holders->count; i++) {
        if (count_copies(holders, i) > most) {
            most = count_copies(holders, i);
            best = holders->all[i].run;
        }
    }
    size_t kept = 0;
    for (size_t first = 0, copies = 0; first < holders->count; first += copies) {
        const struct run run = holders->all[first].run;
        copies = count_copies(holders, first);
        const bool majority_lacks_it = readers->sure >= copies + readers->majority;
        const bool stays = best.shared && run.shared ? !majority_lacks_it : run.fence == best.fence;
        for (size_t i = first + stays; i < first + copies; i++)
            holder_free(&holders->all[i]);
        if (stays)
            holders->all[kept++] = holders->all[first];
    }
    holders->count = kept;
}

struct inspect_reply quorum_reconcile(const struct client *client, const struct reports *reports)
{
    const struct readers readers = readers_of(client, reports);
    struct inspect_reply merged = {.sequence = ABSENT,
                                   .paused_due = ABSENT,
                                   .started_due = ABSENT,
                                   .unrun_tick = ABSENT,
                                   .unrun_due = ABSENT,
                                   .unrun_for = ABSENT,
                                   .given_up_ago = ABSENT};
    for (size_t i = 0; i < client->count && readers.count < readers.majority; i++) {
        merged.is_unreadable |= reports->of[i] && reports->of[i]->is_unreadable;
        merged.is_newer_layout |= reports->of[i] && reports->of[i]->is_newer_layout;
    }
    if (merged.is_unreadable)
        return merged;
    const struct inspect_reply *informed = NULL;
    for (size_t i = 0; i < readers.count; i++) {
        if (readers.reports[i]->forgotten > merged.forgotten) {
            informed = readers.reports[i];
            merged.forgotten = informed->forgotten;
        }
        merged.over = millis_max(merged.over, readers.reports[i]->over);
    }
    for (size_t i = 0; i < readers.count; i++) {
        if (informed && readers.reports[i]->forgotten < merged.forgotten)
            apply_forget(readers.reports[i], informed);
        add_past(&merged, readers.reports[i]);
        add_pause(&merged, readers.reports[i]);
        add_waiters(&merged, &readers.reports[i]->waiting);
    }
    drop_withdrawn(&merged.runs, readers.majority);
    drop_withdrawn(&merged.landmarks, readers.majority);
    for (size_t i = 0; i < readers.count && readers.sure_of_vacancy < readers.majority; i++)
        add_holders(&merged, &readers.reports[i]->holders,
                    forgotten_below(&readers, readers.reports[i], merged.forgotten));
    if (merged.holders.count)
        drop_leftovers(&merged.holders, &readers);
    return merged;
}
