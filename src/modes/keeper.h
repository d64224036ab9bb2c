/* The process that talks to Redis: it acquires, starts COMMAND, renews, and releases. */
#pragma once

#include "cli/settings.h"
#include "job/board.h"

/* Leaves the outcome in `record`, and the status on `board`. Both are shared with the front. */
void keeper_run(const struct settings *settings, struct board *board, struct record *record);
