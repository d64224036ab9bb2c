/* Everything that running a job needs from Linux beyond POSIX. A port replaces linux.c and
 * procfs.c, which implement it. */
#pragma once

#include "base/clock.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <time.h>

/* NULL, or why a job could not be stopped on this machine. The text is static. */
const char *linux_obstacle(void);

/* --- This process --- */

/* Makes us a subreaper: a descendant whose parent dies becomes our child, and not init's. So while
 * any descendant lives, we have a child. False with errno. */
bool linux_adopt_orphans(void);

void linux_set_name(const char *name);
void linux_signal_when_parent_dies(int number);
void linux_forbid_core_dump(void);
void linux_close_descriptors_from(int lowest);

/* A descriptor from which `text` can be read, or -1 with errno. It needs no file system. */
int linux_open_text(const char *text);

/* Asks to be run soon after waking, though for no greater share of the CPU, or takes that back.
 * Children inherit it. */
void linux_wake_promptly(bool is_wanted);

/* --- Signals --- */

/* Bit N - 1 stands for signal N, as in /proc. */
typedef uint64_t signal_set;

static inline signal_set signal_set_of(int number)
{
    return number >= 1 && number <= 64 ? (signal_set)1 << (number - 1) : 0;
}

struct received_signal {
    int number;
    pid_t sender;
    int value; /* from sigqueue() */
    bool is_from_kernel;
};

/* A descriptor that is readable while one of these blocked signals is pending, or -1 with errno. */
int linux_open_signals(const sigset_t *signals);

/* Each takes one pending signal, and returns false if there is none. */
bool linux_read_signal(int fd, struct received_signal *received);
bool linux_take_signal(const sigset_t *signals, bool waits, struct received_signal *received);

/* An alarm sends us a signal at an instant of clock_now(). Unlike the timeout of poll(), it counts
 * the time for which the machine is suspended. False with errno. */
bool linux_new_alarm(timer_t *alarm, int number);
void linux_set_alarm(timer_t alarm, millis at);

/* A kill switch has the kernel send SIGKILL to its target when it is pulled, and also when all the
 * processes that hold it have died. It refers to the target itself and not to its number, so it
 * cannot hit a stranger who was given that number later. */
struct kill_switch {
    int pipe[2];
};

/* Children share it until they exec. False with errno. */
bool linux_new_kill_switch(struct kill_switch *kill_switch);

/* Closes it without firing it. */
void linux_close_kill_switch(const struct kill_switch *kill_switch);

/* `target` is a process, a group if negative, or 0 for nobody. */
void linux_aim_kill_switch(const struct kill_switch *kill_switch, pid_t target);
void linux_pull_kill_switch(const struct kill_switch *kill_switch);

/* --- Other processes --- */

/* A process's number in /proc. It differs from the pid if /proc belongs to an outer namespace, as
 * it does after `unshare --pid`. */
typedef long proc_id;

struct proc_ids {
    proc_id *all;
    size_t count;
};

void proc_ids_add(struct proc_ids *ids, proc_id id);
bool proc_ids_has(const struct proc_ids *ids, proc_id id);

/* An open process. It stays the same one, even if it ends and its number is used again. */
struct process {
    proc_id id;
    proc_id parent;
    int fd;
    millis born_at; /* by clock_now(), rounded down */
    bool is_alive;
    bool has_memory;
    bool has_threads;
    bool ignores_hangup;
};

enum {
    /* The most descriptors that the functions below have open at once. */
    LINUX_LOOKUP_FDS = 2
};

/* The next three return 0 or an errno. ESRCH means that the process has gone, or that /proc is
 * mounted with hidepid and hides it. Children are appended, the oldest first, zombies included.
 *
 * A walk must start by listing our own children. If the kernel has no `children` files, that call
 * scans all of /proc, and linux_list_children() answers from the same scan. */
int linux_list_own_children(struct proc_ids *children);
int linux_list_children(const struct process *process, struct proc_ids *children);
int linux_open_process(proc_id id, struct process *process);

void linux_close_process(const struct process *process);

/* As kill(). */
int linux_signal_process(const struct process *process, int number);

/* The pid that goes with `id`, or 0 if that cannot be told. */
pid_t linux_pid_of(proc_id id);
