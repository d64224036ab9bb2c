#include "job/spawn.h"

#include "base/memory.h"
#include "job/command.h"
#include "job/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t count_of(char *const *list)
{
    size_t count = 0;
    while (list[count])
        count++;
    return count;
}

static bool is_listed(const char *variable, char *const *list)
{
    const size_t length = strcspn(variable, "=");
    for (; *list; list++)
        if (strcspn(*list, "=") == length && strncmp(*list, variable, length) == 0)
            return true;
    return false;
}

/* Not setenv(), because a name lookup may still be running on another thread. */
static char **environment_with(char *const *variables)
{
    char **all = xcalloc(count_of(environ) + count_of(variables) + 1, sizeof *all);
    char **end = all;
    for (char *const *inherited = environ; *inherited; inherited++)
        if (!is_listed(*inherited, variables))
            *end++ = *inherited;
    for (; *variables; variables++)
        if (strchr(*variables, '='))
            *end++ = *variables;
    return all;
}

static bool has_terminal(void)
{
    const int fd = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

/* Puts `pid` in a new group, and returns that, or -1. It must not lead the group, or setsid(1) as
 * COMMAND would fork and exit, and we would release the lock under the job. So a child that exits
 * at once founds it. */
static pid_t give_group(pid_t pid)
{
    const pid_t founder = vfork(); /* NOLINT(*.vfork): fork would copy us for nothing */
    if (founder == 0) {
        setpgid(0, 0); /* NOLINT(*.Vfork) */
        _exit(0);
    }
    if (founder < 0)
        return -1;
    setpgid(pid, founder);
    waitpid(founder, NULL, 0);
    return founder;
}

static _Noreturn void become_command(const int gate[2], char *const *argv, char *const *environment,
                                     _Atomic int *exec_error)
{
    char go = 0;
    close(gate[1]);
    /* The end of the pipe means that the keeper is gone. */
    if (read(gate[0], &go, 1) != 1)
        _exit(EXIT_CANNOT_EXECUTE);
    signals_give_back();
    execvpe(argv[0], argv, environment);
    *exec_error = errno;
    _exit(command_exit_status(errno));
}

bool spawn_at_gate(struct spawn *spawn, char *const *argv, char *const *variables,
                   _Atomic int *exec_error)
{
    int gate[2];
    if (pipe2(gate, O_CLOEXEC) != 0)
        return false;
    char **environment = environment_with(variables);
    *spawn = (struct spawn){.pid = fork(), .gate = gate[1]};
    if (spawn->pid == 0)
        become_command(gate, argv, environment, exec_error);
    if (spawn->pid > 0 && !has_terminal())
        spawn->group = give_group(spawn->pid);

    const int error = errno;
    const bool is_ready = spawn->pid > 0 && spawn->group >= 0;
    free(environment);
    close(gate[0]);
    if (!is_ready)
        close(gate[1]);
    errno = error;
    return is_ready;
}

void spawn_end_wait(const struct spawn *spawn, bool may_run)
{
    /* If this fails the child is dead already, and will be reaped like any other. */
    if (may_run)
        (void)!write(spawn->gate, "", 1);
    close(spawn->gate);
}
