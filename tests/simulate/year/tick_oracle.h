/* Judges who ran and who did not, by the manual's rules for ticks. */
#pragma once

#include "diary.h"

/* Before the execution goes into the diary. */
void oracle_judge_start(const struct execution *execution);

/* Once the diary has the call's end. */
void oracle_judge_exit(struct call *call);

enum certainty {
    NO,
    MAYBE,
    YES,
};

/* Whether `other` has succeeded as --after requires for a run that is due at `due`. */
enum certainty oracle_has_succeeded(const struct cron_job *other, millis due);

/* Whether a further attempt is owed after this one, if a caller is still there. */
enum certainty oracle_has_attempt_left(const struct due_run *due);
