/* Records as JSON. Scripts depend on these field names. */
#pragma once

#include "lock/record.h"

#include <jansson.h>
#include <stdio.h>

/* These give null for NULL. */
json_t *json_of_text(const char *text);
json_t *json_of_record(const char *name, const struct record *record);

json_t *json_of_run(const char *name, const struct origin *origin, const struct run *run);

/* These give null for ABSENT. */
json_t *json_of_number(int64_t number);
json_t *json_of_time(millis time);

/* A NUL must follow the bytes. */
json_t *json_of_bytes(const char *bytes, size_t size);

/* These make a line of pure ASCII, and free `json`. The caller frees the line. */
char *json_line(json_t *json);
void json_print(json_t *json, FILE *file);
