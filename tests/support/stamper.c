/*
 * The job that is hard to stop:  stamper FILE LABEL [MILLISECONDS]
 *
 * It and an orphaned grandchild in a session of its own each append "LABEL ROLE PID UPTIME-MS" to
 * FILE every few milliseconds; ROLE is "job" or "grandchild". Both ignore SIGTERM and SIGHUP. They
 * finish together, with status 0, once MILLISECONDS have passed, FILE.LABEL.finish exists, or FILE
 * has been removed. overlap.py reads the result.
 *
 * Build, without sanitizers:  cc -O2 -o build/tests/stamper tests/support/stamper.c
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int stamps;
static const char *label;
static char finish_path[PATH_MAX];
static long long finish_time = LLONG_MAX;

static long long uptime_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static bool is_finished(void)
{
    struct stat file;

    return uptime_ms() >= finish_time || access(finish_path, F_OK) == 0 ||
           fstat(stamps, &file) != 0 || file.st_nlink == 0;
}

static void stamp_until_finished(const char *role)
{
    const struct timespec interval = {.tv_nsec = 5000000};

    do {
        dprintf(stamps, "%s %s %d %lld\n", label, role, (int)getpid(), uptime_ms());
        nanosleep(&interval, NULL);
    } while (!is_finished());
}

static pid_t must_fork(void)
{
    pid_t pid = fork();

    if (pid < 0)
        err(1, "fork");
    return pid;
}

int main(int argc, char **argv)
{
    int grandchild_alive[2];
    char byte;

    if (argc != 3 && argc != 4)
        errx(2, "usage: stamper FILE LABEL [MILLISECONDS]");
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    label = argv[2];
    snprintf(finish_path, sizeof finish_path, "%s.%s.finish", argv[1], label);
    if (argc == 4)
        finish_time = uptime_ms() + strtoll(argv[3], NULL, 10);
    stamps = open(argv[1], O_WRONLY | O_APPEND | O_CREAT, 0666);
    if (stamps < 0 || pipe(grandchild_alive) != 0)
        err(1, "%s", argv[1]);

    if (must_fork() == 0) {
        setsid();
        if (must_fork() == 0)
            stamp_until_finished("grandchild");
        _exit(0);
    }
    close(grandchild_alive[1]);
    wait(NULL);
    stamp_until_finished("job");
    /* What a finished job leaves behind may outlive the lock, so leave nothing. */
    return read(grandchild_alive[0], &byte, 1) == 0 ? 0 : 1;
}
