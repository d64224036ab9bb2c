#include "job/signals.h"

#include "base/memory.h"

#include <sys/prctl.h>
#include <unistd.h>

static sigset_t taken;
static sigset_t callers_mask;
static bool caller_ignores_children;

void signals_take_over(void)
{
    /* Job control must still stop us, and a crash must still be one. */
    static const int left_alone[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGSEGV, SIGBUS,
                                     SIGFPE,  SIGILL,  SIGTRAP, SIGSYS};
    sigfillset(&taken);
    for (size_t i = 0; i < COUNT(left_alone); i++)
        sigdelset(&taken, left_alone[i]);
    sigprocmask(SIG_BLOCK, &taken, &callers_mask);
    /* With SIGCHLD ignored, the kernel would discard COMMAND's status. */
    caller_ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
}

const sigset_t *signals_taken(void)
{
    return &taken;
}

int signals_open(void)
{
    return signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC);
}

bool signals_next(int fd, struct signalfd_siginfo *info)
{
    /* The kernel sends SIGPIPE in the writer's own name. */
    while (read(fd, info, sizeof *info) == sizeof *info)
        if ((pid_t)info->ssi_pid != getpid())
            return true;
    return false;
}

void signals_give_back(void)
{
    if (caller_ignores_children)
        signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &callers_mask, NULL);
}

bool signals_is_fatal(int number)
{
    struct sigaction action;
    sigaction(number, NULL, &action);
    const bool is_harmless =
        number == SIGCHLD || number == SIGCONT || number == SIGWINCH || number == SIGURG;
    return !is_harmless && action.sa_handler != SIG_IGN && !sigismember(&callers_mask, number);
}

bool signals_is_from_terminal(int number, int code)
{
    /* A hangup goes to the session's leader alone. */
    if (number == SIGHUP || number == SIGCONT)
        return code == SI_KERNEL && getsid(0) != getpid();
    return code == SI_KERNEL && (number == SIGINT || number == SIGQUIT || number == SIGWINCH);
}

void signals_die(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    /* Our core would replace COMMAND's. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    /* As PID 1 we are still here. */
    _exit(128 + number);
}
