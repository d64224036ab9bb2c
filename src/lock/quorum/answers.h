/* What a quorum's answers to a bid amount to, taken together. */
#pragma once

#include "lock/client.h"

/* Whether we are the node that reports a skipped tick (VERDICT_BUSY), or another is. */
enum verdict answers_skip_verdict(const struct client *client);

/* Servers that refuse for different reasons may each have a leftover of their own. But each
 * names just one of many shared holders, so among those, different names count only with
 * `doubts_readers` or if some server would grant. */
bool answers_refusals_differ(struct client *client, bool doubts_readers);

/* Whether more than a minority finds our clock too far from its own. */
bool answers_blame_our_clock(const struct client *client);

/* One server may have missed a tick's last attempt, and another the success or --revoke that ended
 * its retries. Each would grant, though one that knew of both would not. */
bool answers_attempts_differ(const struct client *client);
