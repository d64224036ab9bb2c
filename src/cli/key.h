/* The keys of the configuration file, and what to say of a line that has none. */
#pragma once

#include "cli/options.h"

/* The setting that `key` names, in any letter case and with _ for -. Else OPTION_COUNT. */
enum option_id key_find(const char *key);

/* Why a line that starts with `key` is no setting; the caller frees it. `rest` is the line from its
 * first = or : on, or NULL. The file may be a password file, so this repeats only words that are
 * within one typing mistake of an option's name. */
char *key_explain(const char *key, const char *rest);
