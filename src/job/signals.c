#include "job/signals.h"

#include "base/memory.h"

#include <unistd.h>

static const int stops[] = {SIGTSTP, SIGTTIN, SIGTTOU};

static sigset_t taken;
static sigset_t callers_mask;
static bool caller_ignores_children;

void signals_take_over(void)
{
    sigfillset(&taken);
    sigset_t blocked = taken;
    for (size_t i = 0; i < COUNT(stops); i++)
        sigdelset(&blocked, stops[i]);
    sigprocmask(SIG_BLOCK, &blocked, &callers_mask);
    /* With SIGCHLD ignored, the kernel would discard COMMAND's status. */
    caller_ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
}

const sigset_t *signals_taken(void)
{
    return &taken;
}

int signals_open(void)
{
    return linux_open_signals(&taken);
}

bool signals_is_stop(int number)
{
    for (size_t i = 0; i < COUNT(stops); i++)
        if (stops[i] == number)
            return true;
    return false;
}

void signals_allow_stops(bool are_allowed)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT(stops); i++)
        if (!sigismember(&callers_mask, stops[i]))
            sigaddset(&set, stops[i]);
    sigprocmask(are_allowed ? SIG_UNBLOCK : SIG_BLOCK, &set, NULL);
}

void signals_give_back(void)
{
    if (caller_ignores_children)
        signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &callers_mask, NULL);
}

bool signals_is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

bool signals_is_fatal(int number)
{
    const bool is_harmless = number == SIGCHLD || number == SIGCONT || number == SIGWINCH ||
                             number == SIGURG || signals_is_stop(number);
    return !is_harmless && !signals_is_ignored(number) && !sigismember(&callers_mask, number);
}

bool signals_asks_to_end(int number)
{
    return (number == SIGTERM || number == SIGINT || number == SIGQUIT) && signals_is_fatal(number);
}

bool signals_is_from_terminal(const struct received_signal *received)
{
    const int number = received->number;
    if (!received->is_from_kernel)
        return false;
    /* When a terminal hangs up, only the session's leader gets these two. If we are the leader,
     * COMMAND has not had them. */
    if (number == SIGHUP || number == SIGCONT)
        return getsid(0) != getpid();
    return number == SIGINT || number == SIGQUIT || number == SIGWINCH || signals_is_stop(number);
}

void signals_die(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    /* Our core file would overwrite COMMAND's. */
    linux_forbid_core_dump();
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    /* PID 1 cannot be ended by its own signal, so it exits as a shell would. */
    _exit(128 + number);
}
