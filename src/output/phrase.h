/* Holders and runs in words, for messages and tables. */
#pragma once

#include "base/memory.h"
#include "lock/messages.h"

#include <string.h>

struct phrase {
    char text[1024];
};

/* Appends as printf() would, as far as there is room. */
#define PHRASE_ADD(phrase, ...)                                                                    \
    format_into(strchr((phrase).text, '\0'), sizeof(phrase).text - strlen((phrase).text),          \
                __VA_ARGS__)

/* "held by web-3, pid 4121, for 12m" */
struct phrase phrase_holder(const struct holder *holder);

/* The same, and how many more there are. */
struct phrase phrase_holders(const struct holder *first, int64_t count);

/* "paused by ops on web-3, 12m ago (48m left): disk swap" */
struct phrase phrase_pause(const struct holder *pause);

/* "web-3, pid 4121, for 12m (standby)" */
struct phrase phrase_waiter(const struct waiter *waiter);

/* "web-1 has '0 3 * * *' (UTC0) and web-2 has '0 4 * * *' (UTC0), so the job runs twice" */
struct phrase phrase_conflict(const struct conflict *conflict);

/* Why a lock's state cannot be read, and the remedy. */
struct phrase phrase_unreadable(bool is_newer_layout);

/* "2026-12-26 03:00:00 CET (in 9h)" */
struct phrase phrase_due(millis unix_time, millis from_now);

/* "failed (3)" */
struct phrase phrase_outcome(const struct record *record);

/* "failed (3), 9h ago on web-7, took 4m02s" */
struct phrase phrase_run(const struct record *record);

/* "2026-12-26 03:00:00 CET", in local time */
struct phrase phrase_time(millis unix_time);

const char *phrase_or_dash(const char *text);
