#include "job/command.h"

#include "base/memory.h"
#include "base/secret.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int command_exit_status(int error)
{
    return error == ENOENT || error == ENOTDIR ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

/* Returns an errno. */
static int check_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : EACCES;
    return access(path, X_OK) == 0 ? 0 : errno;
}

static const char *folders_for(const char *program)
{
    const char *folders = strchr(program, '/') ? "" : getenv("PATH");
    return folders ? folders : "/bin:/usr/bin";
}

int command_find(const char *program, char **path)
{
    int error = ENOENT;
    for (const char *folder = folders_for(program); *program; folder++) {
        const int length = (int)strcspn(folder, ":");
        *path = xformat("%.*s%s%s", length, folder, length ? "/" : "", program);
        const int here = check_file(*path);
        if (!here)
            return 0;
        if (here == EACCES && access(*path, F_OK) == 0)
            error = here;
        free(*path);
        folder += length;
        if (!*folder)
            break;
    }
    *path = NULL;
    return error;
}

static int check_interpreter(const char *path, char **cause)
{
    char line[256] = "";
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    const ssize_t length = read(fd, line, sizeof line - 1);
    close(fd);
    if (length < 2 || strncmp(line, "#!", 2) != 0)
        return 0;
    char *interpreter = line + 2 + strspn(line + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    const int error = *interpreter ? check_file(interpreter) : 0;
    if (error && strchr(interpreter, '\r'))
        *cause = xformat("cannot run %s: its #! line ends in CRLF; convert it with dos2unix", path);
    else if (error)
        *cause =
            xformat("cannot run %s: its interpreter %s: %s", path, interpreter, strerror(error));
    return error ? command_exit_status(error) : 0;
}

int command_check(const char *program, char **cause)
{
    char *path = NULL;
    int error = command_find(program, &path);
    if (!error) {
        const int status = check_interpreter(path, cause);
        free(path);
        return status;
    }
    if (strchr(program, '/'))
        error = check_file(program);
    char *shown = secret_free_program(program);
    const char *hint = strcmp(shown, program) != 0 ? "; for a shell string, use -c" : "";
    if (error == ENOENT && !strchr(program, '/'))
        *cause = xformat("%s: command not found (PATH is %s)%s", shown, folders_for(program), hint);
    else
        *cause = xformat("cannot run %s: %s%s", shown, strerror(error), hint);
    free(shown);
    return command_exit_status(error);
}
