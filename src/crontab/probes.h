/* Finding the conditions that ask which host this is, or what runs on it. */
#pragma once

#include "crontab/outline.h"

/* Whether the job has one anywhere, such as [ "$(hostname)" = a ] or `pgrep x ||`. */
bool probes_find(const struct outline *outline);
