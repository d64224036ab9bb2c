/* Draws a world from its seed: the nodes, the servers, the jobs and their options. */
#pragma once

#include <stdint.h>

void fleet_begin(uint64_t seed);

/* Prints the fleet and its crontab. */
void fleet_describe(void);
