#include "job/reach.h"

#include "base/memory.h"
#include "job/signals.h"

#include <stdlib.h>
#include <unistd.h>

/* `process` is NULL if /proc hides it. */
static bool is_detached(const struct lineage *lineage, pid_t pid, const struct process *process)
{
    const pid_t session = pid ? getsid(pid) : -1;
    if (session >= 0 && session != lineage->session && session != lineage->command)
        return true;
    /* If we run under nohup ourselves, every process has inherited this, and it means nothing. */
    return process && process->ignores_hangup && !signals_is_ignored(SIGHUP);
}

/* What an exempt process has started is its own affair, such as a step of its cleanup. */
static bool is_exempt(const struct exemption *exemption, const struct lineage *lineage,
                      enum reach reach, const struct process *process)
{
    const pid_t pid = linux_pid_of(process->id);
    const bool has_exempt_parent = proc_ids_has(&exemption->processes, process->parent);
    if (reach == REACH_ATTACHED)
        return has_exempt_parent || is_detached(lineage, pid, process);
    return pid && getpgid(pid) == lineage->told_group &&
           (has_exempt_parent || spared_has(&lineage->told, process->id));
}

static pid_t group_of(const struct process *process)
{
    const pid_t pid = linux_pid_of(process->id);
    return pid ? getpgid(pid) : -1;
}

static void add(struct exemption *exemption, const struct process *process)
{
    proc_ids_add(&exemption->processes, process->id);
    const pid_t group = group_of(process);
    if (exemption_has_group(exemption, group))
        return;
    exemption->groups = xgrow(exemption->groups, exemption->group_count, sizeof group);
    exemption->groups[exemption->group_count++] = group;
}

struct exemption exemption_find(const struct lineage *lineage, enum reach reach)
{
    struct exemption exemption = {0};
    if (reach == REACH_ALL || (reach == REACH_UNTOLD && !lineage->told_group))
        return exemption;
    const millis began_at = clock_now();
    struct proc_ids ids = {0};
    linux_list_own_children(&ids);
    for (size_t i = 0; i < ids.count; i++) {
        struct process process;
        if (linux_open_process(ids.all[i], &process) != 0)
            continue;
        /* A job that keeps forking must not keep us here. */
        if (process.born_at <= began_at)
            linux_list_children(&process, &ids);
        linux_close_process(&process);
        if (process.is_alive && is_exempt(&exemption, lineage, reach, &process))
            add(&exemption, &process);
    }
    free(ids.all);
    return exemption;
}

void exemption_free(struct exemption *exemption)
{
    free(exemption->processes.all);
    free(exemption->groups);
}

bool exemption_has_group(const struct exemption *exemption, pid_t group)
{
    for (size_t i = 0; i < exemption->group_count; i++)
        if (exemption->groups[i] == group)
            return true;
    return false;
}

bool exemption_covers(struct exemption *exemption, const struct process *process)
{
    if (proc_ids_has(&exemption->processes, process->id))
        return true;
    if (!proc_ids_has(&exemption->processes, process->parent) ||
        !exemption_has_group(exemption, group_of(process)))
        return false;
    add(exemption, process);
    return true;
}

bool reach_has_attached(const struct lineage *lineage)
{
    /* All below a detached process is exempt, so our own children decide. A child stays in this
     * list until we reap it, and its orphans have joined the list by then. */
    struct proc_ids children = {0};
    bool has_attached = linux_list_own_children(&children) != 0;
    for (size_t i = 0; i < children.count && !has_attached; i++) {
        struct process process;
        const bool is_visible = linux_open_process(children.all[i], &process) == 0;
        if (is_visible)
            linux_close_process(&process);
        has_attached =
            !is_detached(lineage, linux_pid_of(children.all[i]), is_visible ? &process : NULL);
    }
    free(children.all);
    return has_attached;
}
