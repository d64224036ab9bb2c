/* Deciding on each job: to lock it, to leave it, or to ask. */
#pragma once

#include "crontab/rows.h"

/* Converts the rows in place, and gives them their errors and notes. */
void jobs_convert(const struct converter *converter, struct calendar *calendar, struct rows *rows);
