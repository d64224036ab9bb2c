/* One front over several keepers in turn, with real processes and no lease. */
#include "job/front.h"

#include "job/job.h"
#include "job/signals.h"
#include "run/supervisor.h"

#include "support.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

static struct shared_state *shared;

static _Noreturn void keep(char *script)
{
    char *command[] = {"/bin/sh", "-c", script, NULL};
    const struct settings settings = {
        .arguments.command = command, .program = "sh", .terms.ttl = MINUTE, .max_runtime = MINUTE};
    struct job job;
    struct supervisor supervisor;
    if (!job_init(&job, shared, 0, false))
        _exit(EXIT_FAILURE);
    supervisor_init(&supervisor, &settings, job_control(&job));
    supervisor_start(&supervisor, (char *[]){NULL}, FOREVER, clock_now());
    while (supervisor_step(&supervisor, &(struct lease_news){.deadline = FOREVER},
                           &(struct moment){.time = clock_now()})) {
        poll(&(struct pollfd){.fd = job.signal_fd, .events = POLLIN}, 1, -1);
        job_attend(&job);
    }
    shared->status = supervisor_finish(&supervisor).status;
    shared->stage = STAGE_DONE;
    _exit(EXIT_SUCCESS);
}

/* Returns the job's wait() status. */
static int attempt(char *script)
{
    if (!shared) {
        signals_take_over();
        shared = shared_new(0);
    }
    assert_true(shared_reset(shared));
    struct front front;
    const pid_t keeper = front_fork(&front, shared, SECOND);
    if (keeper == 0)
        keep(script);
    assert_true(keeper > 0 && front_watch(&front));
    assert_int_equal(shared->stage, STAGE_DONE);
    return shared->status;
}

TEST(later_attempt_spares_what_an_earlier_attempt_left)
{
    char path[] = "/tmp/redlock-front-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "r");
    setenv("FILE", path, true);
    assert_int_equal(attempt("sleep 60 & echo $! >$FILE"), 0);
    assert_int_equal(attempt("sleep 60 & kill -KILL $$"), SIGNALED(SIGKILL));
    unlink(path);

    char line[32] = "";
    assert_non_null(fgets(line, sizeof line, file));
    const pid_t daemon = (pid_t)strtol(line, NULL, 10);
    assert_true(daemon > 1);
    assert_int_equal(waitpid(daemon, NULL, WNOHANG), 0);
    kill(daemon, SIGKILL);
    fclose(file);
}

TEST(front_remembers_a_request_to_end_across_attempts)
{
    char script[64];
    format_into(script, sizeof script, "kill -TERM %d; exec sleep 60", getpid());
    assert_int_equal(shared->ending_signal, 0);
    assert_int_equal(attempt(script), SIGNALED(SIGTERM));
    assert_int_equal(attempt("exit 3"), EXITED(3));
    assert_int_equal(shared->ending_signal, SIGTERM);
}

RUN_TESTS(CASE(later_attempt_spares_what_an_earlier_attempt_left),
          CASE(front_remembers_a_request_to_end_across_attempts))
