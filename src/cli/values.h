/* What was given for each option, and where it came from. */
#pragma once

#include "cli/options.h"

/* A later source replaces an earlier one. */
enum source {
    SOURCE_DEFAULT,
    SOURCE_SYSTEM_FILE,
    SOURCE_FILE,
    SOURCE_ENVIRONMENT,
    SOURCE_COMMAND_LINE,
};

struct value {
    char *text;   /* NULL if not given; "yes" for an option without an argument */
    char *origin; /* for messages: "--ttl", "REDLOCK_TTL" or "FILE:LINE: ttl" */
    enum source source;
    /* A duration in milliseconds, a number, or 1 for a switch that is on. values_parse() sets it,
     * from the text or else from the default. With neither, it is 0. */
    int64_t number;
    char **items; /* each different value of an option that may be repeated; else the text alone */
    size_t item_count;
};

/* Starts out zeroed. */
struct values {
    struct value of[OPTION_COUNT];
};

/* Copies the strings, unless a later source has spoken. */
void values_set(struct values *values, enum option_id id, const char *text, enum source source,
                const char *origin);
void values_unset(struct values *values, enum option_id id);

void values_read_environment(struct values *values);

/* Checks each value by itself, and sets its number. This and the next return NULL, or a complaint
 * that the caller frees. */
char *values_parse(struct values *values);

/* Checks what the options on the command line need and exclude. */
char *values_check_together(const struct values *values);

bool values_has_item(const struct value *value, const char *text);

/* The text, or else the default, or else NULL. */
const char *values_text(const struct values *values, enum option_id id);

/* For an option whose default depends on others. */
int64_t values_number_or(const struct values *values, enum option_id id, int64_t otherwise);

void values_free(struct values *values);
