/* Reading an option's text, by the type and the range in its row. */
#pragma once

#include "cli/options.h"

#define HOLDS_PASSWORD "seems to hold a password, so it is not shown; a Redis URL goes after --url"

struct type_rules {
    /* A type has at most one of these. Each returns NULL, or what is wrong. */
    char *(*parse)(const struct option_spec *spec, const char *text, int64_t *number);
    char *(*check)(const char *text);
    bool may_be_empty;
    bool may_hold_password;
};

extern const struct type_rules type_rules[TYPE_COUNT];

/* Returns NULL, or what is wrong, which shows no password and which the caller frees. `number` is
 * set for a duration, a number or a switch. */
char *types_parse(enum option_id id, const char *text, int64_t *number);

/* Returns NULL, or what is wrong with a lock's name, as the rest of a sentence about it. */
const char *types_check_name(const char *name);
