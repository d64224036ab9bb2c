#include "job/spawn.h"

#include "base/memory.h"
#include "job/capture.h"
#include "job/command.h"
#include "job/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* All that exec needs. It is made beforehand, since the child of vfork() must not allocate. */
struct image {
    char *path; /* NULL if the program was not found */
    int search_error;
    char *const *argv;
    char **shell_argv; /* for a script without #! */
    char **environment;
    millis deadline;
    int stdout_fd; /* to stand in for ours, or -1 */
    int stderr_fd; /* likewise */
};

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

char **spawn_environment(char *const *base, char *const *variables)
{
    char **all = xcalloc(count_of(base) + count_of(variables) + 1, sizeof *all);
    char **end = all;
    for (char *const *inherited = base; *inherited; inherited++)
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

static struct image image_of(const struct launch *launch)
{
    static char shell[] = "/bin/sh";
    const size_t count = count_of(launch->argv);
    struct image image = {.argv = launch->argv,
                          .shell_argv = xcalloc(count + 2, sizeof(char *)),
                          .environment = spawn_environment(environ, launch->variables),
                          .deadline = launch->deadline,
                          .stdout_fd = capture_inlet(STDOUT_FILENO),
                          .stderr_fd = capture_inlet(STDERR_FILENO)};
    image.search_error = command_find(*launch->argv, &image.path);
    memcpy(image.shell_argv + 1, launch->argv, count * sizeof(char *));
    image.shell_argv[0] = shell;
    image.shell_argv[1] = image.path;
    return image;
}

/* After this, the job is killed in time whichever of our processes dies. */
static void arm_safeguards(struct shared_state *shared, pid_t target, millis deadline)
{
    linux_aim_kill_switch(&shared->kill_switch, target);
    shared->deadline = deadline;
    shared->stage = STAGE_RUNNING;
    shared_wake_front(shared);
}

/* Returns an errno. */
static int execute(const struct image *image)
{
    if (!image->path)
        return image->search_error;
    /* We may have been suspended since the grant. If that happens after this check, the front
     * finds this process and kills it. */
    if (clock_now() >= image->deadline)
        return ETIME;
    if ((image->stdout_fd >= 0 && dup2(image->stdout_fd, STDOUT_FILENO) < 0) ||
        (image->stderr_fd >= 0 && dup2(image->stderr_fd, STDERR_FILENO) < 0))
        return errno;
    signals_give_back();
    execve(image->path, image->argv, image->environment);
    if (errno == ENOEXEC)
        execve(*image->shell_argv, image->shell_argv, image->environment);
    return errno;
}

/* After vfork() this runs in the keeper's memory, so it writes only to the shared state. */
static _Noreturn void become_command(const struct image *image, struct shared_state *shared)
{
    shared->exec_error = execute(image);
    _exit(command_exit_status(shared->exec_error));
}

/* The keeper leaves the terminal's whole session. If it only left the group, the kernel would never
 * count the job's group as orphaned, and a suspended job whose shell has died would get no SIGHUP.
 * COMMAND has to be forked inside that session, so it waits on a pipe until we have left. */
static pid_t spawn_on_terminal(const struct image *image, struct shared_state *shared)
{
    int gate[2];
    if (pipe2(gate, O_CLOEXEC) != 0)
        return -1;
    const pid_t pid = fork();
    if (pid == 0) {
        close(gate[1]);
        /* End of file means that the keeper has died. */
        if (read(gate[0], &(char){0}, 1) != 1)
            _exit(EXIT_CANNOT_EXECUTE);
        become_command(image, shared);
    }
    if (pid > 0) {
        setsid();
        arm_safeguards(shared, pid, image->deadline);
        (void)!write(gate[1], "", 1);
    }
    close(gate[0]);
    close(gate[1]);
    return pid;
}

/* NOLINTBEGIN(*.vfork,*.Vfork): a copy of our memory would add a tenth to the cost of a run */

/* Makes a group for COMMAND to join, by way of a child that exits at once. Returns it, or -1.
 * COMMAND must not lead the group: setsid(1) forks and exits if it is a leader, and we would then
 * release the lock while the real job runs. */
static pid_t make_group(void)
{
    const pid_t leader = vfork();
    if (leader == 0) {
        setpgid(0, 0);
        _exit(0);
    }
    return leader;
}

static pid_t spawn_in_group(const struct image *image, struct shared_state *shared)
{
    const pid_t group = make_group();
    if (group < 0)
        return -1;
    shared->group = group;
    /* With no terminal there is no job control, so the keeper need only leave the group. */
    setpgid(0, 0);
    arm_safeguards(shared, -group, image->deadline);
    const pid_t pid = vfork();
    if (pid == 0) {
        setpgid(0, group);
        become_command(image, shared);
    }
    if (pid < 0)
        shared->stage = STAGE_ACQUIRING;
    return pid;
}

/* NOLINTEND(*.vfork,*.Vfork) */

pid_t spawn(const struct launch *launch, struct shared_state *shared)
{
    const struct image image = image_of(launch);
    const pid_t pid =
        has_terminal() ? spawn_on_terminal(&image, shared) : spawn_in_group(&image, shared);
    const int error = errno;
    free(image.path);
    free(image.shell_argv);
    free(image.environment);
    errno = error;
    return pid;
}
