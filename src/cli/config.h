/* The configuration file. */
#pragma once

#include "cli/values.h"

/* Takes in the `text` of the file `path`. Returns NULL, or a message that the caller frees. Even a
 * value that a later source replaces must be right, or the mistake would only show under cron. */
char *config_parse(struct values *values, const char *text, const char *path, enum source source);

/* Takes in the chosen file, or else the usual two. Exits on a mistake. */
void config_load(struct values *values);
