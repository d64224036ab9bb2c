/* The leases on all of a run's locks, taken as one, from the job's start to its end. */
#pragma once

#include "run/collection.h"
#include "run/supervisor.h"

void leases_note_start(const struct collection *collection, const struct moment *now);

void leases_renew(const struct collection *collection, struct moment *now);

/* What the job must go by: the worst that can be said of any of them. */
struct lease_news leases_news(const struct collection *collection);

/* The one that was lost, or else the one that was renewed longest ago. */
const struct lease *leases_weakest(const struct collection *collection);

/* True if no repair of a quorum is under way. */
bool leases_step_repair(const struct collection *collection, struct moment *now);
