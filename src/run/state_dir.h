/* The notebook on disk: a private folder in --state-dir for each user, Redis and prefix, with a
 * file for each note. src/LAYOUT.md has the format. */
#pragma once

#include "cli/settings.h"
#include "run/notebook.h"

/* NULL if the node has no memory. Nothing is made on disk before the first note. The notebook lasts
 * as long as the process. */
const struct notebook *state_dir_notebook(const struct settings *settings);

/* Tries whether notes can be kept. Returns NULL, or why not. */
const char *state_dir_try(const struct notebook *notebook);
