/* What a run says while it waits for the lock, and when it does not get it. */
#pragma once

#include "run/lock.h"

/* What has been said so far. Starts out zeroed. */
struct progress {
    const struct settings *settings;
    const char *memory_place; /* or NULL */
    bool is_retry;            /* the caller has made an attempt already */
    millis repeat_at;
    enum verdict verdict;
    int64_t fence;
    int64_t place;
    bool has_told_of_restart;
    bool has_told_of_outage;
};

/* After each answer that the wait goes on from. */
void progress_tell(struct progress *progress, const struct lock *lock, millis now);

void progress_tell_grant(const struct progress *progress, const struct lock *lock);

/* For a final verdict. A failure is remedy_report()'s. */
void progress_tell_refusal(const struct progress *progress, const struct lock *lock);
