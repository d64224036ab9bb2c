#include "job/tree.h"

#include "base/memory.h"

#include <ctype.h>
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_NAMESPACES = 33
};

/* After `unshare --pid` /proc may belong to an outer namespace, whose pids are not ours. */
struct process {
    long ids[MAX_NAMESPACES]; /* from the namespace of /proc inwards */
    size_t depth;
    long parent; /* as /proc counts */
    bool is_alive;
};

static const char *field(const char *line, const char *name)
{
    return strncmp(line, name, strlen(name)) == 0 ? line + strlen(name) : NULL;
}

static void read_ids(const char *text, struct process *process)
{
    process->depth = 0;
    for (char *end = NULL; process->depth < MAX_NAMESPACES; text = end) {
        const long id = strtol(text, &end, 10);
        if (end == text)
            return;
        process->ids[process->depth++] = id;
    }
}

static bool read_process(const char *name, struct process *process)
{
    char line[512];
    format_into(line, sizeof line, "/proc/%s/status", name);
    FILE *file = fopen(line, "re");
    if (!file)
        return false;
    *process = (struct process){0};
    for (const char *value = NULL; fgets(line, sizeof line, file);) {
        if ((value = field(line, "State:\t"))) {
            process->is_alive = *value != 'Z' && *value != 'X';
        } else if ((value = field(line, "Pid:")) || (value = field(line, "NSpid:"))) {
            read_ids(value, process);
        } else if ((value = field(line, "PPid:"))) {
            process->parent = strtol(value, NULL, 10);
        } else if ((value = field(line, "Threads:"))) {
            /* A process whose first thread has exited passes for a zombie. */
            process->is_alive |= strtol(value, NULL, 10) > 1;
            break;
        }
    }
    fclose(file);
    return process->depth > 0;
}

static struct process *read_all(size_t *count)
{
    struct process *all = NULL;
    DIR *proc = opendir("/proc");
    for (const struct dirent *entry = NULL; proc && (entry = readdir(proc));) {
        struct process process;
        if (isdigit((unsigned char)*entry->d_name) && read_process(entry->d_name, &process)) {
            all = xgrow(all, *count, sizeof *all);
            all[(*count)++] = process;
        }
    }
    if (proc)
        closedir(proc);
    return all;
}

bool tree_is_visible(void)
{
    return readlink("/proc/self", &(char){0}, 1) > 0;
}

static bool pids_have(const struct pids *pids, pid_t pid)
{
    for (size_t i = 0; pids && i < pids->count; i++)
        if (pids->all[i] == pid)
            return true;
    return false;
}

struct pids tree_list(pid_t root, const struct pids *spared)
{
    struct pids found = {0};
    struct process self;
    if (!read_process("self", &self))
        return found;
    size_t count = 0;
    struct process *all = read_all(&count);

    /* Breadth first: the start of `all` is the queue, and the rest is yet to be placed. */
    size_t queued = 0;
    for (size_t next = 0; next <= queued; next++) {
        const long parent = next ? all[next - 1].ids[0] : self.ids[0];
        for (size_t i = queued; i < count; i++) {
            const struct process child = all[i];
            const pid_t pid = (pid_t)child.ids[self.depth - 1];
            const bool is_off_the_path = next == 0 && root != getpid() && pid != root;
            if (child.parent != parent || pid <= 0 || is_off_the_path || pids_have(spared, pid))
                continue;
            all[i] = all[queued];
            all[queued++] = child;
            if (child.is_alive && pid != root) {
                found.all = xgrow(found.all, found.count, sizeof *found.all);
                found.all[found.count++] = pid;
            }
        }
    }
    free(all);
    return found;
}

size_t tree_signal(pid_t root, const struct pids *spared, int number)
{
    const struct pids tree = tree_list(root, spared);
    size_t reached = 0;
    for (size_t i = 0; i < tree.count; i++)
        reached += kill(tree.all[i], number) == 0;
    for (size_t i = 0; i < tree.count && number == SIGTERM; i++)
        kill(tree.all[i], SIGCONT);
    free(tree.all);
    return reached;
}
