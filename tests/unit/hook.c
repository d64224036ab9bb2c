/* The command of --on-failure, with real processes and a clock of our own. */
#include "job/job.h"
#include "job/signals.h"
#include "run/hook_watch.h"

#include "support.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum {
    PATIENCE = 30000
};

static struct job job;
static struct hook_watch watch;

/* Returns a pipe to which the hook can write as descriptor 9. */
static FILE *start(const char *command, const char *input)
{
    if (!job.shared) {
        signals_take_over();
        assert_true(job_init(&job, shared_new(0), 0, false));
    }
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    char *variables[] = {xformat("PIPE=/dev/fd/%d", ends[1]), "GIVEN=a 'b'", NULL};
    char *script = xformat("exec 9>$PIPE; %s", command);
    hook_watch_start(&watch, job_control(&job), &(struct hook){script, input, variables}, 0);
    free(script);
    free(variables[0]);
    close(ends[1]);
    return fdopen(ends[0], "r");
}

static bool step_at(millis time)
{
    job_attend(&job);
    return hook_watch_step(&watch, &(struct moment){.time = time, .wake_at = FOREVER});
}

static void await_end(millis time)
{
    while (step_at(time))
        assert_int_equal(poll(&(struct pollfd){.fd = job.signal_fd, .events = POLLIN}, 1, PATIENCE),
                         1);
}

static void assert_reads(FILE *pipe, const char *expected)
{
    char line[64] = "";
    assert_non_null(fgets(line, sizeof line, pipe));
    assert_string_equal(line, expected);
}

static void assert_has_no_writer(FILE *pipe)
{
    assert_int_equal(poll(&(struct pollfd){.fd = fileno(pipe)}, 1, PATIENCE), 1);
    assert_int_equal(fgetc(pipe), EOF);
    fclose(pipe);
}

TEST(hook_gets_its_variables_and_more_input_than_a_pipe_holds)
{
    static char input[200001];
    memset(input, 'x', sizeof input - 1);
    FILE *pipe = start("echo \"$GIVEN $REDLOCK_IN_HOOK $(wc -c)\" >&9", input);
    await_end(0);
    assert_reads(pipe, "a 'b' 1 200000\n");
    assert_has_no_writer(pipe);
}

TEST(whole_group_is_killed_after_30_seconds_and_nothing_else)
{
    const pid_t daemon = fork();
    if (daemon == 0)
        _exit((int)sleep(60));
    FILE *pipe = start("trap '' TERM; sleep 60 & echo ready >&9; wait", "");
    assert_reads(pipe, "ready\n");
    assert_true(step_at(29999));
    assert_false(watch.was_killed);
    await_end(30000);
    assert_has_no_writer(pipe);
    assert_int_equal(waitpid(daemon, NULL, WNOHANG), 0);
    kill(daemon, SIGKILL);
}

TEST(no_hook_starts_inside_another)
{
    setenv("REDLOCK_IN_HOOK", "1", true);
    FILE *pipe = start("echo ran >&9", "");
    unsetenv("REDLOCK_IN_HOOK");
    assert_false(step_at(0));
    assert_has_no_writer(pipe);
}

RUN_TESTS(CASE(hook_gets_its_variables_and_more_input_than_a_pipe_holds),
          CASE(whole_group_is_killed_after_30_seconds_and_nothing_else),
          CASE(no_hook_starts_inside_another))
