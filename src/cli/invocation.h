/* Reading a command line of ours that stands in a crontab. */
#pragma once

#include "crontab/converter.h"

/* The read_invocation of a converter. It fills `invocation` as far as it gets, even with a
 * complaint. */
char *invocation_read(const char *const *words, size_t count, struct invocation *invocation);
