/* The checker's account of --pause and --resume. A lock gets one such order at a time. */
#pragma once

#include "world.h"

void pauses_begin(void);

/* A ttl of 0 resumes. */
void pauses_order_sent(size_t lock, millis ttl);

/* `version` is 0 if it ended before it could change anything. */
void pauses_order_ended(size_t lock, bool is_confirmed, int64_t version);

/* A lone server has lost data. With `may_revive`, it may have an earlier pause again. */
void pauses_note_loss(size_t lock, bool may_revive);

bool pauses_await_order(size_t lock);

/* Whether the lock is known to have been paused all the time from `since` until now. */
bool pauses_have_held(size_t lock, micros since);

/* Whether it may have been paused at any time from `since` until now. */
bool pauses_may_have_held(size_t lock, micros since);
