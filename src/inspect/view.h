/* What is known of a lock, in the order in which it is shown. No I/O. */
#pragma once

#include "lock/messages.h"
#include "schedule/due.h"

/* What a listing asks of each lock. It is enough for health. */
#define LISTING_REQUEST ((struct inspect_request){.run_count = 1})

/* What the latest call with --schedule has stored. */
struct view_schedule {
    char *expression; /* NULL if there was none */
    char *zone;
    millis first_due;   /* health watches no earlier due time of this schedule */
    millis last_due;    /* the latest that a node has asked for; ABSENT from release 1.1.0 */
    millis next_due;    /* the one after that */
    millis paused_due;  /* `last_due` if a pause has skipped it, or else ABSENT */
    millis started_due; /* one that has started, though the history may lack it; or ABSENT */
    millis splay;
    struct former_schedules formers;
};

/* A job that a tick waits for, because of --after. */
struct awaited {
    char *name;
    const struct view *view; /* NULL until views_link() has found it */
};

/* The latest requests for a tick that could not start. */
struct view_asks {
    bool is_known;
    int64_t tick;
    millis due; /* ABSENT for a tick that is no due time, and from release 1.1.0 */
    millis splay;
    millis first_ago;
    millis given_up_ago; /* ABSENT if none has given up */
    int64_t given_up_tick;
    struct awaited *awaited;
    size_t awaited_count;
};

/* Starts out zeroed, but for the name. Servers' clocks differ, so it has ages rather than times. */
struct view {
    char *name;
    bool is_known;
    bool is_unreadable; /* then all else is empty */
    bool is_newer_layout;
    struct holders holders;
    int64_t waiters;
    struct waiters waiting;
    struct holder pause; /* the latest, which may have ended */
    millis pause_age;
    int64_t pause_version;         /* 0 if there was none */
    struct records earlier_pauses; /* each has only an age and a duration */

    /* The past, since the latest --forget. */
    struct records runs;
    struct records successes;
    struct records outputs;
    int64_t sequence; /* the highest that has started, or ABSENT */
    bool has_ticks;
    /* With ticks, the runs that health needs, however few others were asked for: the last to end,
     * the last to start, and the longest success if a holder may be overrunning. */
    struct records landmarks;
    struct records unstartable; /* the latest calls whose command could not start, newest first */
    struct conflict conflict;
    struct view_schedule schedule;
    struct view_asks asks;
    int64_t skipped_ticks;
};

/* Takes over the report. Holders end up in the order of their slots, waiters in that of their
 * turns, and runs newest first, each once. Of the outputs, the newest stays, and the newest of a
 * run that did not succeed. */
void view_fill(struct view *view, struct inspect_reply report);

/* Points each view to those among them that it waits for. Call it again if they move. */
void views_link(struct view *views, size_t count);

/* The due times of a stored schedule around `unix_time`. False if there is none, or this machine
 * cannot read it, as without the zone that it names. */
bool view_due_around(const char *expression, const char *zone, millis unix_time,
                     struct due_times *times);

/* Whether a call is waiting for that tick to start, and not just standing by. */
bool view_has_waiter(const struct view *view, int64_t tick);

/* NULL if there is none. */
const struct record *view_last_run(const struct view *view);
const struct record *view_last_success(const struct view *view);
const struct holder *view_pause(const struct view *view);

void view_free(struct view *view);
