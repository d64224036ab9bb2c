/* Trouble with Redis. Each function says whether it could strike, and begins at `from`. */
#pragma once

#include "diary.h"

enum outage_kind {
    OUTAGE_RESTART, /* the servers are down, and come back with their data */
    OUTAGE_STALL,   /* all that was sent arrives at the end */
    OUTAGE_CUT,     /* some nodes' messages are lost */
};

void outages_begin(void);

/* Takes Redis away: its one server, or a majority. */
bool outages_strike(enum outage_kind kind, millis from, millis length);

/* Takes one server of a quorum away, which must change nothing. It may lose its data. */
bool outages_strike_minority(millis from, millis length);
