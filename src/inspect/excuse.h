/* Whether a tick that waits for the jobs of --after is late through no fault. It follows the links
 * that views_link() has made. No I/O. */
#pragma once

#include "inspect/view.h"

/* True while each awaited job is paused, running, between attempts, or itself so excused. */
bool excuse_holds(const struct view *view);
