/* An operator who pauses a job, through the real --pause and --resume. */
#pragma once

#include "diary.h"

/* False if the job has a pause already. The pause ends by its ttl, or by --resume. */
bool pausing_plan(struct cron_job *job, millis from, millis length);
