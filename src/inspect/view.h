/* What is known of a lock, in the order in which it is shown. No I/O. */
#pragma once

#include "lock/messages.h"
#include "schedule/due.h"

/* What the latest call with --schedule has stored. */
struct view_schedule {
    char *expression; /* NULL if there was none */
    char *zone;
    millis next_due;
    millis age;
};

/* The latest requests for a tick that could not start. */
struct view_asks {
    bool is_known;
    int64_t tick;
    millis first_ago;
    millis given_up_ago; /* ABSENT if none has given up */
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
    int64_t pause_version; /* 0 if there was none */

    /* The past, since the latest --forget. */
    struct records runs;
    struct records successes;
    struct records outputs;
    bool has_ticks;
    struct view_schedule schedule;
    struct view_asks asks;
    int64_t skipped_ticks;
};

/* Takes over the report. Holders end up in the order of their slots, waiters in that of their
 * turns, and runs newest first, each once. Of the outputs, the newest stays, and the newest of a
 * run that did not succeed. */
void view_fill(struct view *view, struct inspect_reply report);

/* The due times of the stored schedule around `unix_time`. False if there is none, or this machine
 * cannot read it, as without the zone that it names. */
bool view_due_around(const struct view *view, millis unix_time, struct due_times *times);

/* NULL if there is none. */
const struct record *view_last_run(const struct view *view);
const struct record *view_last_success(const struct view *view);
const struct holder *view_pause(const struct view *view);

void view_free(struct view *view);
