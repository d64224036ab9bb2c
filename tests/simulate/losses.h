/* The checker's account of what a lone server has forgotten. A quorum must forget nothing, so there
 * every answer is "no". */
#pragma once

#include "world.h"

struct tenure;

enum loss {
    LOSS_RESTART,  /* it comes back empty */
    LOSS_SNAPSHOT, /* it comes back with older data */
    LOSS_FLUSH,
};

void losses_begin(void);

/* The lone server loses data now. */
void losses_note(enum loss loss);

/* Whether the server may have forgotten what it did at `time`. */
bool losses_since(micros time);

/* The server may have granted the lock to somebody by now. */
void losses_note_grant(size_t lock);

/* Whether a newcomer may have come between a flush and the holder's next renewal. */
bool losses_may_have_displaced(const struct tenure *holder);
