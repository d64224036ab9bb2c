/* A lock's status as JSON. Scripts depend on these field names. */
#pragma once

#include "inspect/health.h"
#include "output/json.h"

json_t *json_of_status(const struct view *view, const struct health *health);
