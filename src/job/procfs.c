/* The part of linux.h that reads /proc. It looks only at the processes that it is asked about,
 * unless the kernel keeps no lists of children. */
#include "job/linux.h"

#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* Fields of /proc/PID/stat, numbered as in proc(5). */
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
    STAT_MEMORY_SIZE = 23,
    STAT_IGNORED_SIGNALS = 33,
    /* The kernel nests pid namespaces 32 deep. */
    MAX_NAMESPACES = 33,
};

struct kinship {
    proc_id parent;
    proc_id child;
};

/* The latest scan of /proc. It stays empty on a kernel with CONFIG_PROC_CHILDREN. */
static struct kinship *scanned;
static size_t scanned_count;

/* errno, with one value for all the ways in which /proc says that a process is gone or hidden. */
static int lookup_error(void)
{
    return errno == ENOENT || errno == EACCES || errno == EPERM ? ESRCH : errno;
}

void proc_ids_add(struct proc_ids *ids, proc_id id)
{
    ids->all = xgrow(ids->all, ids->count, sizeof *ids->all);
    ids->all[ids->count++] = id;
}

bool proc_ids_has(const struct proc_ids *ids, proc_id id)
{
    for (size_t i = 0; i < ids->count; i++)
        if (ids->all[i] == id)
            return true;
    return false;
}

/* Reads a file of numbers, each followed by a space. False with errno. */
static bool read_ids(int folder, const char *path, struct proc_ids *ids)
{
    const int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    char text[4096];
    proc_id id = 0;
    ssize_t length = 0;
    while ((length = read(fd, text, sizeof text)) > 0) {
        for (ssize_t i = 0; i < length; i++) {
            if (text[i] == ' ')
                proc_ids_add(ids, id);
            id = text[i] == ' ' ? 0 : id * 10 + (text[i] - '0');
        }
    }
    const int error = errno;
    close(fd);
    errno = error;
    return length == 0;
}

/* `state` points at the field STAT_STATE. */
static long long stat_field(const char *state, int number)
{
    for (int field = STAT_STATE; field < number && *state; state++)
        field += *state == ' ';
    return strtoll(state, NULL, 10);
}

static int read_stat(int folder, const char *path, struct process *process)
{
    char text[1024] = "";
    const int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return lookup_error();
    const int error = read(fd, text, sizeof text - 1) < 0 ? lookup_error() : 0;
    close(fd);
    /* The program's name comes before the state, in brackets, and may itself contain any. */
    const char *name_end = strrchr(text, ')');
    if (!name_end)
        return error ? error : ESRCH;
    const char *state = name_end + strlen(") ");
    process->parent = (proc_id)stat_field(state, STAT_PARENT);
    process->born_at = stat_field(state, STAT_START_TIME) * SECOND / sysconf(_SC_CLK_TCK);
    process->has_memory = stat_field(state, STAT_MEMORY_SIZE) > 0;
    process->has_threads = stat_field(state, STAT_THREADS) > 1;
    process->ignores_hangup =
        (signal_set)stat_field(state, STAT_IGNORED_SIGNALS) & signal_set_of(SIGHUP);
    /* A process whose main thread has exited shows as a zombie while its other threads run. */
    process->is_alive = (*state != 'Z' && *state != 'X') || process->has_threads;
    return 0;
}

/* Notes the parent of every process. Returns an errno. */
static int scan(void)
{
    DIR *folder = opendir("/proc");
    if (!folder)
        return errno;
    int error = 0;
    scanned_count = 0;
    for (const struct dirent *entry = NULL; (entry = readdir(folder));) {
        struct process process = {.id = strtol(entry->d_name, NULL, 10)};
        char path[32];
        format_into(path, sizeof path, "%ld/stat", process.id);
        const int result = process.id ? read_stat(dirfd(folder), path, &process) : ESRCH;
        if (result == 0) {
            scanned = xgrow(scanned, scanned_count, sizeof *scanned);
            scanned[scanned_count++] = (struct kinship){process.parent, process.id};
        } else if (result != ESRCH) {
            error = result;
        }
    }
    closedir(folder);
    return error;
}

static void list_scanned_children(proc_id parent, struct proc_ids *children)
{
    for (size_t i = 0; i < scanned_count; i++)
        if (scanned[i].parent == parent)
            proc_ids_add(children, scanned[i].child);
}

int linux_list_own_children(struct proc_ids *children)
{
    /* Our main thread is the one that forks, and the one that is given orphans. */
    if (read_ids(AT_FDCWD, "/proc/thread-self/children", children))
        return 0;
    char own_id[32] = "";
    if (errno != ENOENT || readlink("/proc/self", own_id, sizeof own_id - 1) < 0)
        return errno;
    const int error = scan();
    list_scanned_children(strtol(own_id, NULL, 10), children);
    return error;
}

static int list_threads(const struct process *process, struct proc_ids *threads)
{
    const int fd = openat(process->fd, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return lookup_error();
    DIR *folder = allocated(fdopendir(fd));
    for (const struct dirent *entry = NULL; (entry = readdir(folder));)
        if (*entry->d_name != '.')
            proc_ids_add(threads, strtol(entry->d_name, NULL, 10));
    closedir(folder);
    return 0;
}

int linux_list_children(const struct process *process, struct proc_ids *children)
{
    if (scanned) {
        list_scanned_children(process->id, children);
        return 0;
    }
    /* The kernel lists a child under the thread that forked it. */
    struct proc_ids threads = {0};
    int error = 0;
    if (process->has_threads)
        error = list_threads(process, &threads);
    else
        proc_ids_add(&threads, process->id);
    for (size_t i = 0; i < threads.count; i++) {
        char path[64];
        format_into(path, sizeof path, "task/%ld/children", threads.all[i]);
        if (!read_ids(process->fd, path, children) && lookup_error() != ESRCH)
            error = errno;
    }
    free(threads.all);
    return error;
}

int linux_open_process(proc_id id, struct process *process)
{
    char path[32];
    format_into(path, sizeof path, "/proc/%ld", id);
    *process = (struct process){.id = id, .fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (process->fd < 0)
        return lookup_error();
    const int error = read_stat(process->fd, "stat", process);
    if (error)
        close(process->fd);
    return error;
}

void linux_close_process(const struct process *process)
{
    close(process->fd);
}

int linux_signal_process(const struct process *process, int number)
{
    if (syscall(SYS_pidfd_send_signal, process->fd, number, NULL, 0) == 0)
        return 0;
    if (errno != ENOSYS && errno != EPERM)
        return -1;
    /* Linux before 5.1 lacks that call, and an older container's seccomp profile answers EPERM. The
     * next best is to use the number right after seeing that the process still has it. */
    const pid_t pid = linux_pid_of(process->id);
    if (pid && faccessat(process->fd, "stat", F_OK, 0) == 0)
        return kill(pid, number);
    errno = ESRCH;
    return -1;
}

void linux_close_descriptors_from(int lowest)
{
    /* This frees a descriptor for the folder. */
    close(lowest);
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    for (const struct dirent *entry = NULL; (entry = readdir(folder));) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd >= lowest && fd != dirfd(folder))
            close(fd);
    }
    closedir(folder);
}

/* Reads a process's pids, from the namespace of /proc inwards. Returns how many, or 0. */
static size_t read_pids(const char *path, pid_t pids[MAX_NAMESPACES])
{
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    size_t count = 0;
    for (char line[512]; fgets(line, sizeof line, file);) {
        /* NSpid comes later than Pid, and is absent from a kernel without namespaces. */
        if (strncmp(line, "Pid:", strlen("Pid:")) != 0 &&
            strncmp(line, "NSpid:", strlen("NSpid:")) != 0)
            continue;
        count = 0;
        for (char *at = strchr(line, ':') + 1; *at == '\t' && count < MAX_NAMESPACES;)
            pids[count++] = (pid_t)strtol(at, &at, 10);
    }
    fclose(file);
    return count;
}

pid_t linux_pid_of(proc_id id)
{
    static size_t own_depth;
    pid_t pids[MAX_NAMESPACES];
    if (!own_depth)
        own_depth = read_pids("/proc/self/status", pids);
    if (own_depth <= 1)
        return own_depth ? (pid_t)id : 0;
    char path[48];
    format_into(path, sizeof path, "/proc/%ld/status", id);
    return read_pids(path, pids) >= own_depth ? pids[own_depth - 1] : 0;
}
