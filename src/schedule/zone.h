/* Time zones, through the C library, which knows only the one in TZ. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

#define SYSTEM_ZONE "/etc/localtime"

/* Whether `name` is in the time zone database, or is a spelling of UTC, which needs no database.
 * The C library would take an unknown name for UTC. */
bool zone_exists(const char *name);

/* Whether `name`, as a value of TZ without its colon, is UTC, a zone file or a valid POSIX rule. */
bool zone_is_known(const char *name);

/* The same for the process's TZ. True if that is unset. */
bool zone_own_is_known(void);

/* A value of TZ without the colon and the database's folder that may come before a zone's name. */
const char *zone_strip(const char *text);

/* The process's zone as a POSIX rule, such as CET-1CEST,M3.5.0,M10.5.0/3, which another machine
 * can follow without the database. The text lasts until the next call. */
const char *zone_own_rule(void);

/* Whether somebody else's `text` is fit for TZ, and so leads to no file outside the database. */
bool zone_is_rule(const char *text);

/* What zone_leave() needs to put the process's zone and environment back. */
struct zone_visit {
    bool has_moved;
    char *own_zone; /* NULL if TZ was unset */
};

/* Makes `name` the process's zone, unless it is empty. No other thread may read the environment
 * until zone_leave(). */
struct zone_visit zone_enter(const char *name);
void zone_leave(struct zone_visit visit);

/* How far the process's zone is ahead of UTC at that time. */
millis zone_offset(millis unix_time);
