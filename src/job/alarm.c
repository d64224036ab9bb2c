#include "job/alarm.h"

#include "job/signals.h"

/* A process that is woken promptly pushes others aside, such as the job that is just starting, or
 * the next holder. That would add a tenth to the cost of a short job, which cannot crowd us yet. */
enum {
    SHORT_JOB = 10
};

bool alarm_init(struct alarm *alarm)
{
    *alarm = (struct alarm){0};
    return linux_new_alarm(&alarm->timer, SIGNAL_WAKE);
}

void alarm_set(struct alarm *alarm, millis at)
{
    const millis now = clock_now();
    if (!alarm->prompt_from)
        alarm->prompt_from = now + SHORT_JOB;
    if (now >= alarm->prompt_from) {
        linux_wake_promptly(true);
        alarm->prompt_from = FOREVER;
    }
    linux_set_alarm(alarm->timer, millis_min(at, alarm->prompt_from));
}

void alarm_free(struct alarm *alarm)
{
    timer_delete(alarm->timer);
    if (alarm->prompt_from == FOREVER)
        linux_wake_promptly(false);
}
