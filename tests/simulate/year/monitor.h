/* Reads health as --health does, and has the oracle judge it. */
#pragma once

#include "diary.h"

/* `on_trouble` is called for each red job. */
void monitor_begin(void (*on_trouble)(struct cron_job *job));

/* Checks the job's family, at about that time. */
void monitor_check_at(struct cron_job *job, millis time);
