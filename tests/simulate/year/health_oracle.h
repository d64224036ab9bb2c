/* Judges what --health says of a job, by the manual's rules and the diary alone. */
#pragma once

#include "diary.h"

enum {
    /* From the first request of a check to its verdict. */
    LONGEST_CHECK = 2000
};

/* At a due time: notes whether Redis can know that a run is due. */
void oracle_note_due(struct due_run *due);

/* `state` is the word that --health has just given for the job, or NULL if it left the job out. */
void oracle_judge_health(const struct cron_job *job, const char *state);
