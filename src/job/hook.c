#include "job/hook.h"

#include "job/command.h"
#include "job/signals.h"
#include "job/spawn.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* A hook that runs redlock-run, which then fails too, must not start itself without end. */
#define MARKER "REDLOCK_IN_HOOK"

static _Noreturn void become_hook(const struct hook *hook, int input, char *const *environment,
                                  const struct kill_switch *kill_switch)
{
    setsid();
    linux_aim_kill_switch(kill_switch, -getpid());
    if (dup2(input, STDIN_FILENO) >= 0) {
        signals_give_back();
        execle("/bin/sh", "sh", "-c", "--", hook->command, (char *)NULL, environment);
    }
    _exit(command_exit_status(errno));
}

pid_t hook_start(const struct hook *hook, const struct kill_switch *kill_switch)
{
    if (getenv(MARKER))
        return 0;
    /* A pipe could fill up, and block us. */
    const int input = linux_open_text(hook->input);
    if (input < 0)
        return -1;
    char **given = spawn_environment(environ, hook->variables);
    char **environment = spawn_environment(given, (char *[]){MARKER "=1", NULL});
    const pid_t pid = fork();
    if (pid == 0)
        become_hook(hook, input, environment, kill_switch);
    const int error = errno;
    close(input);
    free(environment);
    free(given);
    errno = error;
    return pid;
}

void hook_kill(pid_t pid)
{
    /* The process goes first, in case it has yet to make its group. */
    kill(pid, SIGKILL);
    kill(-pid, SIGKILL);
}
