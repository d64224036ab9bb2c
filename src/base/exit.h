/* Our exit statuses that <sysexits.h> lacks. EXIT_LOST is in lock/messages.h, for the script. */
#pragma once

enum {
    EXIT_NOTHING_FOUND = 1,
    /* These two are what monitoring systems expect of a check. */
    EXIT_CRITICAL = 2,
    EXIT_UNKNOWN = 3,
    EXIT_TIMED_OUT = 124,
};
