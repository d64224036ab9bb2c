#include "job/tree.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* A job can make orphans and zombies without end, so neither is followed for long. */
    MAX_TERM_PASSES = 3,
    LONGEST_REAPING = 10,
    LONGEST_URGENT_WALK = 250,
    SMALL_JOB = 16,
    /* On a crowded machine, the next wait for the CPU can be several times as long as the last. */
    LEAD_FACTOR = 8,
};

/* One round of signals. */
struct walk {
    struct tree *tree;
    int number;
    enum reach reach;
    struct exemption exemption;
    millis began_at;
    millis until;
    struct proc_ids visited;
    pid_t *groups; /* that have had the signal */
    size_t group_count;
    struct sweep sweep;
};

/* While the keeper lives, the whole job is below it, and the front's other children are strangers'
 * orphans. */
static bool leads_to_job(const struct tree *tree, proc_id child)
{
    return tree->keeper ? linux_pid_of(child) == tree->keeper : !spared_has(&tree->spared, child);
}

bool tree_reserve_fds(struct tree *tree)
{
    while (tree->reserved_count < COUNT(tree->reserved_fds)) {
        const int fd = fcntl(tree->shared->kill_switch.pipe[0], F_DUPFD_CLOEXEC, 0);
        if (fd < 0)
            return false;
        tree->reserved_fds[tree->reserved_count++] = fd;
    }
    return true;
}

void tree_release_fds(struct tree *tree)
{
    while (tree->reserved_count)
        close(tree->reserved_fds[--tree->reserved_count]);
}

static void note_error(struct walk *walk, int error)
{
    if (error && error != ESRCH)
        walk->sweep.error = error;
}

/* Takes the result of a kill() of a living process. */
static void note_result(const struct walk *walk, int result)
{
    if (result == 0)
        walk->tree->shared->was_signalled = true;
    else if (errno == EPERM)
        walk->tree->shared->was_refused = true;
}

static bool has_signalled_group(const struct walk *walk, pid_t group)
{
    for (size_t i = 0; i < walk->group_count; i++)
        if (walk->groups[i] == group)
            return true;
    return false;
}

/* The group of `pid`, if it has no members from outside the job and has yet to get the signal.
 * Otherwise 0. */
static pid_t group_to_signal(const struct walk *walk, pid_t pid)
{
    const struct tree *tree = walk->tree;
    /* Read the session first. The process may call setsid() between these lines, and the caller's
     * group must not be paired with the new session. */
    const pid_t session = getsid(pid);
    const pid_t group = getpgid(pid);
    /* A group outside our pid namespace reads as 0, and kill() gives -1 a meaning of its own. */
    if (group <= 1 || has_signalled_group(walk, group) ||
        exemption_has_group(&walk->exemption, group))
        return 0;
    /* Nobody can join a session. So any but the caller's holds only descendants of ours, and those
     * are the job's unless they may come from a spared process. */
    const bool is_jobs_session =
        session != tree->shared->session && (tree->keeper || !tree->spared.count);
    return group == tree->shared->group || group == pid || is_jobs_session ? group : 0;
}

static void note_group(struct walk *walk, pid_t group)
{
    walk->groups = xgrow(walk->groups, walk->group_count, sizeof group);
    walk->groups[walk->group_count++] = group;
}

/* A child keeps its pid, and its group keeps its number, until we reap it. So these numbers are
 * safe to signal, even if /proc hides the child or it is a zombie. */
static void signal_group_of_child(struct walk *walk, pid_t child)
{
    const pid_t group = group_to_signal(walk, child);
    if (!group)
        return;
    if (kill(-group, walk->number) == 0)
        walk->tree->shared->was_signalled = true;
    if (walk->number == SIGTERM)
        kill(-group, SIGCONT);
    note_group(walk, group);
}

/* Any other descendant can be reaped at any moment, and its group's number be used again. So we aim
 * the kill switch, whose first target is dead by now, and pull it only if the process is still
 * there afterwards. */
static void kill_group_of_descendant(struct walk *walk, const struct process *process, pid_t pid)
{
    const struct kill_switch *kill_switch = &walk->tree->shared->kill_switch;
    const pid_t group = group_to_signal(walk, pid);
    if (!group)
        return;
    linux_aim_kill_switch(kill_switch, -group);
    if (getpgid(pid) == group && linux_signal_process(process, 0) == 0) {
        linux_pull_kill_switch(kill_switch);
        walk->tree->shared->was_signalled = true;
        note_group(walk, group);
    }
    linux_aim_kill_switch(kill_switch, 0);
}

/* The signal that `pid` has yet to get. 0 only asks whether we may signal it. */
static int signal_for(const struct walk *walk, pid_t pid)
{
    const bool has_had_it =
        walk->number == SIGTERM && pid && has_signalled_group(walk, getpgid(pid));
    return has_had_it ? 0 : walk->number;
}

static void signal_child(const struct walk *walk, pid_t pid)
{
    const int number = signal_for(walk, pid);
    note_result(walk, kill(pid, number));
    if (number == SIGTERM)
        kill(pid, SIGCONT);
}

static void signal_descendant(struct walk *walk, const struct process *process, pid_t pid)
{
    if (walk->number == SIGKILL && pid && !walk->exemption.processes.count)
        kill_group_of_descendant(walk, process, pid);
    const int number = signal_for(walk, pid);
    const int result = linux_signal_process(process, number);
    if (result != 0 && errno != EPERM && number)
        note_error(walk, errno);
    note_result(walk, result);
    if (number == SIGTERM)
        linux_signal_process(process, SIGCONT);
}

/* For a process that /proc does not show. */
static void visit_unseen(struct walk *walk, pid_t pid, bool is_own_child)
{
    if (!pid)
        return;
    if (is_own_child) {
        signal_child(walk, pid);
        return;
    }
    /* Nothing can prove that this number is still the job's, so it gets no signal. */
    const int result = kill(pid, 0);
    walk->sweep.has_hidden |= result == 0;
    note_result(walk, result);
}

/* A suspended process cannot act on the SIGTERM that it has had. */
static void visit_exempt(const struct walk *walk, const struct process *process)
{
    if (walk->reach == REACH_UNTOLD)
        note_result(walk, linux_signal_process(process, SIGCONT));
}

/* Signals one process, and adds its children to `pending`. */
static void visit(struct walk *walk, proc_id id, bool is_own_child, struct proc_ids *pending)
{
    proc_ids_add(&walk->visited, id);

    const pid_t pid = linux_pid_of(id);
    const bool is_keeper = pid && pid == walk->tree->keeper;
    struct process process;
    const int error = linux_open_process(id, &process);
    if (error) {
        note_error(walk, error);
        visit_unseen(walk, pid, is_own_child && !is_keeper);
        return;
    }
    /* The process that was listed may have ended since. A stranger with its number would be younger
     * than this walk. */
    if (process.is_alive && (is_own_child || process.born_at <= walk->began_at)) {
        /* List its children first, because they move to another parent when it dies. */
        note_error(walk, linux_list_children(&process, pending));
        if (exemption_covers(&walk->exemption, &process))
            visit_exempt(walk, &process);
        else if (!is_own_child || !pid)
            signal_descendant(walk, &process, pid);
        else if (!is_keeper)
            signal_child(walk, pid);
    }
    linux_close_process(&process);
}

/* The quick part of a pass: a few system calls for each child, and no reading of /proc. The
 * youngest goes first, since in a job that keeps forking and exiting only that one is alive. */
static void signal_groups(struct walk *walk, const struct proc_ids *children)
{
    for (size_t i = children->count; i--;) {
        const pid_t pid = linux_pid_of(children->all[i]);
        if (!pid || pid == walk->tree->keeper ||
            proc_ids_has(&walk->exemption.processes, children->all[i]))
            continue;
        if (walk->number == SIGKILL && kill(pid, SIGKILL) == 0)
            walk->tree->shared->was_signalled = true;
        signal_group_of_child(walk, pid);
    }
}

/* A small job is always walked whole, so that a mere hiccup does not cost it its SIGTERM. */
static bool has_time(const struct walk *walk)
{
    return walk->visited.count < SMALL_JOB || clock_now() <= walk->until;
}

/* The scheduler lets us overrun our share until its next tick, and then makes us wait until we have
 * earned that back. Yielding keeps the debt small, and costs nothing on a free CPU. */
static void save_cpu_time_for_kill(const struct walk *walk)
{
    if (walk->number == SIGTERM && walk->visited.count % SMALL_JOB == 0)
        sched_yield();
}

/* Signals those of our children that the walk has not met yet, with their descendants. Returns
 * whether there were any. */
static bool pass(struct walk *walk)
{
    struct proc_ids children = {0};
    struct proc_ids pending = {0};
    note_error(walk, linux_list_own_children(&children));
    size_t new_count = 0;
    for (size_t i = 0; i < children.count; i++)
        if (leads_to_job(walk->tree, children.all[i]) &&
            !proc_ids_has(&walk->visited, children.all[i]))
            children.all[new_count++] = children.all[i];
    children.count = new_count;

    signal_groups(walk, &children);
    while ((pending.count || children.count) && has_time(walk)) {
        if (pending.count)
            visit(walk, pending.all[--pending.count], false, &pending);
        else
            visit(walk, children.all[--children.count], true, &pending);
        save_cpu_time_for_kill(walk);
    }
    free(children.all);
    free(pending.all);
    return new_count > 0;
}

static struct sweep sweep(struct tree *tree, enum reach reach, int number, size_t passes,
                          millis until)
{
    struct walk walk = {.tree = tree, .number = number, .reach = reach, .until = until};
    const bool had_reserve = tree->reserved_count > 0;
    tree_release_fds(tree);
    walk.exemption = exemption_find(&tree->lineage, reach);
    if (number == SIGKILL && !walk.exemption.processes.count)
        linux_pull_kill_switch(&tree->shared->kill_switch);
    walk.began_at = clock_now();
    while (pass(&walk) && --passes && has_time(&walk))
        continue;
    if (had_reserve)
        tree_reserve_fds(tree);
    walk.sweep.found = walk.visited.count;
    free(walk.visited.all);
    free(walk.groups);
    exemption_free(&walk.exemption);
    return walk.sweep;
}

struct sweep tree_terminate(struct tree *tree, enum reach reach, millis due, millis grace)
{
    /* Where no SIGKILL is to follow, every process must get its SIGTERM. */
    if (grace == FOREVER)
        return sweep(tree, reach, SIGTERM, MAX_TERM_PASSES, FOREVER);
    /* A slow walk means that we are short of CPU time. The scheduler makes us wait in proportion to
     * what we use, so walking on would delay SIGKILL. */
    const millis now = clock_now();
    const millis time_to_spare = millis_max(tree->shared->deadline - grace - now, 0);
    const millis until = now + millis_min(grace / 2, LONGEST_URGENT_WALK + time_to_spare / 4);
    /* If we starve before we are through, our other process kills after a quarter of the grace. */
    tree->shared->kill_lead = grace - grace / 4;
    /* The later passes find the orphans of those that died of the first. */
    const struct sweep result = sweep(tree, reach, SIGTERM, MAX_TERM_PASSES, until);
    tree->shared->kill_lead = LEAD_FACTOR * (clock_now() - due);
    return result;
}

struct sweep tree_kill(struct tree *tree, enum reach reach)
{
    return sweep(tree, reach, SIGKILL, 1, FOREVER);
}

void tree_note_told(struct tree *tree, pid_t group)
{
    tree_release_fds(tree);
    spared_free(&tree->lineage.told);
    spared_init(&tree->lineage.told);
    tree->lineage.told_group = group;
    tree_reserve_fds(tree);
}

bool tree_has_attached(struct tree *tree)
{
    tree_release_fds(tree);
    const bool has_attached = reach_has_attached(&tree->lineage);
    tree_reserve_fds(tree);
    return has_attached;
}

void tree_signal_children(struct tree *tree, int number)
{
    struct proc_ids children = {0};
    tree_release_fds(tree);
    linux_list_own_children(&children);
    for (size_t i = 0; i < children.count; i++) {
        const pid_t pid = linux_pid_of(children.all[i]);
        if (pid)
            kill(pid, number);
    }
    tree_reserve_fds(tree);
    free(children.all);
}

bool tree_reap(pid_t *watched, int *status, signal_set *deaths)
{
    const millis until = clock_now() + LONGEST_REAPING;
    do {
        int ended_with = 0;
        const pid_t pid = waitpid(-1, &ended_with, WNOHANG);
        if (pid <= 0)
            return pid == 0 || errno != ECHILD;
        if (pid == *watched) {
            *watched = 0;
            *status = ended_with;
        } else if (WIFSIGNALED(ended_with)) {
            *deaths |= signal_set_of(WTERMSIG(ended_with));
        }
    } while (clock_now() < until);
    /* Have our caller come back for the rest, once it has looked at the clock. */
    raise(SIGCHLD);
    siginfo_t child;
    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 || errno != ECHILD;
}
