/* Both of our processes keep all signals blocked and read them in their own time. So they need no
 * handlers, and COMMAND can have the caller's mask and dispositions back. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>

/* Passes between front and keeper, and is never relayed. */
#define SIGNAL_NUDGE SIGRTMAX

/* Blocks all that can be relayed. */
void signals_take_over(void);
const sigset_t *signals_taken(void);

/* A descriptor that is readable while any of them is pending, or -1 with errno. */
int signals_open(void);

/* Reads the next that somebody else has sent. False if there is none. */
bool signals_next(int fd, struct signalfd_siginfo *info);

/* For COMMAND, just before exec. */
void signals_give_back(void);

/* Whether `number` would have ended us, as the caller set us up. */
bool signals_is_fatal(int number);

/* Whether the terminal sent this signal to the whole foreground group, COMMAND included. */
bool signals_is_from_terminal(int number, int code);

/* Ends this process by `number`, leaving no core. */
_Noreturn void signals_die(int number);
