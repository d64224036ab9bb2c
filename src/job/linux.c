#include "job/linux.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SHORTEST_SLICE_NS = 100000
};

const char *linux_obstacle(void)
{
    static char cause[160];
    if (!linux_adopt_orphans()) {
        format_into(cause, sizeof cause,
                    "this kernel refuses PR_SET_CHILD_SUBREAPER (%s), so a command could not be "
                    "stopped",
                    strerror(errno));
        return cause;
    }
    if (access("/proc/self", F_OK) != 0)
        return "/proc is not mounted, so a command could not be stopped";
    return NULL;
}

bool linux_adopt_orphans(void)
{
    return prctl(PR_SET_CHILD_SUBREAPER, 1UL) == 0;
}

void linux_set_name(const char *name)
{
    prctl(PR_SET_NAME, name);
}

void linux_signal_when_parent_dies(int number)
{
    prctl(PR_SET_PDEATHSIG, (unsigned long)number);
}

void linux_forbid_core_dump(void)
{
    prctl(PR_SET_DUMPABLE, 0UL);
}

int linux_open_text(const char *text)
{
    const int fd = memfd_create("input", MFD_CLOEXEC);
    const size_t size = strlen(text);
    if (fd < 0 || pwrite(fd, text, size, 0) == (ssize_t)size)
        return fd;
    close(fd);
    return -1;
}

void linux_wake_promptly(bool is_wanted)
{
    /* As in sched_setattr(2), for which most C libraries have no declaration. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    /* Since Linux 6.12, the process with the shortest time slice goes first. Without one, we would
     * wait in turn with each of the job's busy processes. Older kernels ignore the request. */
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        (attributes.policy == SCHED_OTHER || attributes.policy == SCHED_BATCH)) {
        attributes.runtime = is_wanted ? SHORTEST_SLICE_NS : 0;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

int linux_open_signals(const sigset_t *signals)
{
    return signalfd(-1, signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

bool linux_read_signal(int fd, struct received_signal *received)
{
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) != sizeof info)
        return false;
    *received = (struct received_signal){(int)info.ssi_signo, (pid_t)info.ssi_pid, info.ssi_int,
                                         info.ssi_code == SI_KERNEL};
    return true;
}

bool linux_take_signal(const sigset_t *signals, bool waits, struct received_signal *received)
{
    siginfo_t info;
    if (sigtimedwait(signals, &info, waits ? NULL : &(struct timespec){0}) < 0)
        return false;
    *received = (struct received_signal){info.si_signo, info.si_pid, info.si_value.sival_int,
                                         info.si_code == SI_KERNEL};
    return true;
}

bool linux_new_alarm(timer_t *alarm, int number)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    return timer_create(CLOCK_BOOTTIME, &event, alarm) == 0;
}

void linux_set_alarm(timer_t alarm, millis at)
{
    const millis span = millis_max(0, millis_min(at - clock_now(), WEEK));
    /* The extra nanosecond keeps a span of 0 from switching the alarm off. */
    const struct timespec time = {.tv_sec = span / SECOND, .tv_nsec = span % SECOND * 1000000 + 1};
    timer_settime(alarm, 0, &(struct itimerspec){.it_value = time}, NULL);
}

bool linux_new_kill_switch(struct kill_switch *kill_switch)
{
    return pipe2(kill_switch->pipe, O_CLOEXEC | O_NONBLOCK) == 0;
}

void linux_aim_kill_switch(const struct kill_switch *kill_switch, pid_t target)
{
    /* With O_ASYNC, the owner of one end of a pipe gets a signal when the other end is written to
     * or closed for good. Either end may close first, so the target owns both. */
    for (size_t end = 0; end < COUNT(kill_switch->pipe); end++) {
        fcntl(kill_switch->pipe[end], F_SETOWN, target);
        if (target) {
            fcntl(kill_switch->pipe[end], F_SETSIG, SIGKILL);
            fcntl(kill_switch->pipe[end], F_SETFL, O_ASYNC | O_NONBLOCK);
        }
    }
}

void linux_close_kill_switch(const struct kill_switch *kill_switch)
{
    linux_aim_kill_switch(kill_switch, 0);
    close(kill_switch->pipe[0]);
    close(kill_switch->pipe[1]);
}

void linux_pull_kill_switch(const struct kill_switch *kill_switch)
{
    (void)!write(kill_switch->pipe[1], "", 1);
}
