/* For --check: takes a scratch lock, has a waiter queue up for it, and passes it on. */
#pragma once

#include "cli/settings.h"

struct rehearsal {
    struct failure failure;
    struct fault blocking; /* why the waiter could not wait to be woken, and had to poll */
    bool has_overslept;    /* the release did not wake it */
};

struct rehearsal rehearsal_run(const struct settings *settings);
