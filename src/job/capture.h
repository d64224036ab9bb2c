/* --keep-output: passing the job's stdout and stderr on through pipes, and keeping their tail.
 *
 * A thread does the writing, so that a reader who stalls holds up the job and never the keeper. A
 * process has one capture. Without capture_open(), the other functions do nothing. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

/* False with errno. */
bool capture_open(void);

/* What COMMAND is to get in place of our descriptor `fd`, or -1 for that descriptor itself. */
int capture_inlet(int fd);

/* Call this once COMMAND has its copies. */
void capture_close_inlets(void);

/* Takes all that the job has written so far, without waiting for any reader. Returns the tail in
 * base64, or NULL if there is no capture. The text lasts as long as the process. */
const char *capture_stop(void);

/* After capture_stop(): 0 once all that it took has been passed on, which SIGNAL_WAKE announces.
 * Until then, how long that is worth delaying the release. */
millis capture_wait(void);

/* 0, or the errno for which output has been lost. It is EPIPE only if the job, without us, would
 * still have been writing when its reader left. */
int capture_error(void);

/* Leaves each pipe to a process of its own, if something that the job left behind still has it. */
void capture_close(void);
