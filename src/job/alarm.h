/* What wakes the front or the keeper in time while a job runs, however busy that job is. */
#pragma once

#include "job/linux.h"

struct alarm {
    timer_t timer;
    millis prompt_from; /* when to ask to be woken promptly; 0 before the alarm is first set */
};

/* False with errno. */
bool alarm_init(struct alarm *alarm);

/* Has SIGNAL_WAKE sent at `at`, even if the machine is suspended in between. It may come earlier,
 * and the alarm must then be set again. A process that is started afterwards may inherit our short
 * time slice, so COMMAND must come first. */
void alarm_set(struct alarm *alarm, millis at);

/* Also gives the short time slice up. */
void alarm_free(struct alarm *alarm);
