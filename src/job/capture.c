#include "job/capture.h"

#include "base/memory.h"
#include "job/signals.h"
#include "job/tail.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* The next holder may write to the same log, but a slow reader must not keep it waiting. */
    WAIT_FOR_READER = 100,
    /* A file has no reader to wait for, and the record must say whether the writing failed. */
    WAIT_FOR_FILE = 5000,
};

struct chunk {
    char *bytes;
    size_t size;
};

/* One pipe, and the thread that empties it. */
struct relay {
    int inlet;
    int outlet; /* -1 once nobody reads the target */
    int target;
    mode_t type; /* of the target */
    bool is_terminal;
    struct tail *tail;
    struct chunk last; /* what was in the pipe at capture_stop() */
    _Atomic int error; /* the first */
    _Atomic bool is_done;
};

static struct relay relays[2];
static size_t relay_count;
static const struct relay *relay_of[STDERR_FILENO + 1];
static int stop_pipe[2];

/* It guards the tails, `is_stopped`, and each relay's `outlet` and `last`. No holder blocks. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct tail tails[COUNT(relays)];
static bool is_stopped;

/* Takes what is in the pipe at this moment, which never blocks. The caller frees the bytes. */
static struct chunk take(const struct relay *relay)
{
    int available = 0;
    if (relay->outlet < 0 || ioctl(relay->outlet, FIONREAD, &available) != 0 || available <= 0)
        return (struct chunk){0};
    char *bytes = allocated(malloc((size_t)available));
    const ssize_t size = read(relay->outlet, bytes, (size_t)available);
    const struct chunk chunk = {bytes, size > 0 ? (size_t)size : 0};
    tail_add(relay->tail, chunk.bytes, chunk.size);
    return chunk;
}

static void note_error(struct relay *relay, int error)
{
    /* Nobody misses output on a terminal that has closed. And without our pipe, nohup(1) in the job
     * would have seen that terminal, and written elsewhere. */
    if (!relay->error && !(relay->is_terminal && error == EIO))
        relay->error = error;
}

/* As with tee(1), a failed write does not stop the job. Returns how many bytes are left over
 * because the reader has gone. */
static size_t pass_on(struct relay *relay, struct chunk chunk)
{
    for (size_t done = 0; done < chunk.size;) {
        const ssize_t size = write(relay->target, chunk.bytes + done, chunk.size - done);
        if (size >= 0) {
            done += (size_t)size;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = relay->target, .events = POLLOUT}, 1, -1);
        } else if (errno == EPIPE) {
            return chunk.size - done;
        } else if (errno != EINTR) {
            note_error(relay, errno);
            break;
        }
    }
    return 0;
}

/* An entry for poll() that fires when the target is a pipe whose reader has gone. */
static struct pollfd desertion_of(const struct relay *relay)
{
    return (struct pollfd){.fd = S_ISFIFO(relay->type) ? relay->target : -1};
}

/* The job is to get SIGPIPE for its next write, as it would have without us. */
static void break_pipe(struct relay *relay, size_t left_over)
{
    pthread_mutex_lock(&mutex);
    const struct chunk rest = take(relay);
    left_over += rest.size + relay->last.size;
    free(rest.bytes);
    free(relay->last.bytes);
    close(relay->outlet);
    relay->outlet = -1;
    relay->last = (struct chunk){0};
    pthread_mutex_unlock(&mutex);

    /* What would have fitted into the caller's pipe is lost in silence without us too. */
    int unread = 0;
    ioctl(relay->target, FIONREAD, &unread);
    if (left_over && (ssize_t)left_over + unread > fcntl(relay->target, F_GETPIPE_SZ))
        note_error(relay, EPIPE);
}

static void *run_relay(void *context)
{
    struct relay *relay = context;
    struct pollfd events[] = {{.fd = relay->outlet, .events = POLLIN},
                              desertion_of(relay),
                              {.fd = stop_pipe[0], .events = POLLIN}};
    for (bool is_last = false; !is_last && relay->outlet >= 0;) {
        poll(events, COUNT(events), -1);
        pthread_mutex_lock(&mutex);
        const struct chunk chunk = is_stopped ? relay->last : take(relay);
        is_last = is_stopped || events[0].revents == POLLHUP;
        relay->last = (struct chunk){0};
        pthread_mutex_unlock(&mutex);
        const size_t left_over = pass_on(relay, chunk);
        free(chunk.bytes);
        if (left_over || events[1].revents)
            break_pipe(relay, left_over);
    }
    relay->is_done = true;
    kill(getpid(), SIGNAL_WAKE);
    return NULL;
}

static bool add_relay(int target)
{
    int ends[2];
    struct stat status;
    if (fstat(target, &status) != 0 || pipe2(ends, O_CLOEXEC) != 0)
        return false;
    /* A job that changes user must still be able to open /dev/stderr. The only path to the pipe
     * leads through /proc/PID/fd, which is closed to strangers. */
    fchmod(ends[1], S_IRUSR | S_IWUSR | S_IRGRP | S_IWGRP | S_IROTH | S_IWOTH);
    struct relay *relay = &relays[relay_count];
    *relay = (struct relay){.inlet = ends[1],
                            .outlet = ends[0],
                            .target = target,
                            .type = status.st_mode,
                            .is_terminal = isatty(target),
                            .tail = &tails[relay_count]};
    relay_count++;
    relay_of[target] = relay;
    struct pollfd desertion = desertion_of(relay);
    if (poll(&desertion, 1, 0) > 0)
        break_pipe(relay, 0);

    /* Signals are for the keeper's own thread. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    const int error = pthread_create(&thread, NULL, run_relay, relay);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!error)
        pthread_detach(thread);
    errno = error;
    return !error;
}

/* A descriptor that the caller had closed is one of our own by now. */
static bool is_from_caller(int fd)
{
    return !(fcntl(fd, F_GETFD) & FD_CLOEXEC);
}

static bool is_same_file(int a, int b)
{
    struct stat first;
    struct stat second;
    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool capture_open(void)
{
    if (pipe2(stop_pipe, O_CLOEXEC) != 0 ||
        (is_from_caller(STDOUT_FILENO) && !add_relay(STDOUT_FILENO)))
        return false;
    if (!is_from_caller(STDERR_FILENO))
        return true;
    /* After 2>&1, only a single pipe keeps the lines of both in their order. */
    if (relay_count && is_same_file(STDOUT_FILENO, STDERR_FILENO))
        relay_of[STDERR_FILENO] = relay_of[STDOUT_FILENO];
    return relay_of[STDERR_FILENO] || add_relay(STDERR_FILENO);
}

int capture_inlet(int fd)
{
    return relay_of[fd] ? relay_of[fd]->inlet : -1;
}

void capture_close_inlets(void)
{
    for (size_t i = 0; i < relay_count; i++)
        close(relays[i].inlet);
}

const char *capture_stop(void)
{
    static char *text;
    if (!relay_count)
        return NULL;
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < relay_count; i++)
        relays[i].last = take(&relays[i]);
    is_stopped = true;
    text = tail_encode(&tails[0], &tails[1]);
    pthread_mutex_unlock(&mutex);
    close(stop_pipe[1]);
    return text;
}

millis capture_wait(void)
{
    millis wait = 0;
    for (const struct relay *relay = relays; relay < relays + relay_count; relay++) {
        const bool has_reader =
            S_ISFIFO(relay->type) || S_ISSOCK(relay->type) || relay->is_terminal;
        if (!relay->is_done)
            wait = millis_max(wait, has_reader ? WAIT_FOR_READER : WAIT_FOR_FILE);
    }
    return wait;
}

int capture_error(void)
{
    return relays[0].error ? relays[0].error : relays[1].error;
}

/* Passes output on until its writers or its reader have gone. Unlike cat(1), it outlasts a closed
 * terminal and a full disk. Its signals stay blocked, so that it does not end before its writers.
 */
static _Noreturn void relay_alone(struct relay *relay)
{
    linux_set_name("redlock-relay");
    dup2(relay->outlet, STDIN_FILENO);
    relay->target = dup2(relay->target, STDOUT_FILENO);
    linux_close_descriptors_from(STDERR_FILENO);
    char bytes[16 * 1024];
    ssize_t size = 0;
    while ((size = read(STDIN_FILENO, bytes, sizeof bytes)) > 0 &&
           !pass_on(relay, (struct chunk){bytes, (size_t)size}))
        continue;
    _exit(EXIT_SUCCESS);
}

void capture_close(void)
{
    /* Otherwise a daemon that the job has started would die of SIGPIPE once we have gone. */
    pthread_mutex_lock(&mutex);
    for (struct relay *relay = relays; relay < relays + relay_count; relay++) {
        struct pollfd outlet = {.fd = relay->outlet, .events = POLLIN};
        poll(&outlet, 1, 0);
        if (relay->outlet >= 0 && outlet.revents != POLLHUP && fork() == 0)
            relay_alone(relay);
    }
    pthread_mutex_unlock(&mutex);
}
