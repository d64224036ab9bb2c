/* The nodes' cron daemons. */
#pragma once

#include "diary.h"

/* Fires each job's line at its due times. `announce` is called `lead` before each. */
void cron_begin(void (*announce)(struct due_run *due), millis lead);

/* Fires the line at a further minute, as a line does that is more frequent than its --schedule. */
void cron_catch_up(struct cron_job *job, millis minute);
