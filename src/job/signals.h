/* Both of our processes keep all signals blocked, and read them when they are ready to. So they
 * need no handlers, and COMMAND can have the caller's mask and dispositions back. */
#pragma once

#include "job/linux.h"

#include <signal.h>
#include <stdbool.h>

/* Tells the front or the keeper to look at its children, the clock and the shared state again. It
 * is the one signal that we never pass on, so using it takes none away from the caller. */
#define SIGNAL_WAKE SIGCHLD

/* Blocks every signal but job control's three. A real crash still ends us, as the kernel then
 * ignores the mask. */
void signals_take_over(void);
const sigset_t *signals_taken(void);

/* A descriptor that is readable while any of them is pending, or -1 with errno. */
int signals_open(void);

/* Whether `number` is one of job control's: SIGTSTP, SIGTTIN or SIGTTOU. */
bool signals_is_stop(int number);

/* Lets those three suspend this process as they would any other, or blocks them again. */
void signals_allow_stops(bool are_allowed);

/* For COMMAND, just before exec. */
void signals_give_back(void);

/* Whether the caller has set us up to ignore `number`. */
bool signals_is_ignored(int number);

/* Whether `number` would have ended us, as the caller set us up. */
bool signals_is_fatal(int number);

/* Whether it would, and is SIGTERM, SIGINT or SIGQUIT. */
bool signals_asks_to_end(int number);

/* Whether the terminal sent this signal to our whole process group, COMMAND included. */
bool signals_is_from_terminal(const struct received_signal *received);

/* Ends this process by `number`, leaving no core. */
_Noreturn void signals_die(int number);
