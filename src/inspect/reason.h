/* Why a job has its state of health, in words. */
#pragma once

#include "inspect/health.h"
#include "output/phrase.h"

/* Empty for a job that is ok, and for a lock without ticks. */
struct phrase reason_for(const struct view *view, const struct health *health);
