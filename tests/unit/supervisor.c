/* How a run ends, for a job that is only a `struct job_state`. */
#include "run/supervisor.h"

#include "support.h"

#include <errno.h>

static struct job_state look(void *context)
{
    return *(struct job_state *)context;
}

static const char *let_go(void *context)
{
    (void)context;
    return NULL;
}

static struct ending ending_for(struct job_state job)
{
    static const struct settings settings = {.terms.ttl = MINUTE, .max_runtime = FOREVER};
    struct shared_state shared = {.stage = STAGE_RUNNING};
    struct supervisor supervisor;
    supervisor_init(
        &supervisor, &settings,
        (struct job_control){.context = &job, .shared = &shared, .look = look, .let_go = let_go});
    assert_false(supervisor_step(&supervisor, &(struct lease_news){.deadline = MINUTE},
                                 &(struct moment){.wake_at = FOREVER}));
    return supervisor_finish(&supervisor);
}

TEST(term_is_blamed_only_for_a_run_that_did_not_succeed)
{
    struct job_state job = {.was_terminated = true, .was_asked_to_end = true};
    assert_int_equal(ending_for(job).outcome, OUTCOME_SUCCEEDED);
    assert_false(ending_for(job).was_terminated);
    assert_true(ending_for(job).was_asked_to_end);
    job.status = SIGNALED(SIGTERM);
    assert_true(ending_for(job).was_terminated);
    job.status = EXITED(3);
    assert_true(ending_for(job).was_terminated);
    job.was_terminated = false;
    assert_false(ending_for(job).was_terminated);
}

TEST(lost_output_replaces_only_a_success)
{
    struct job_state job = {.output_error = ENOSPC};
    assert_int_equal(ending_for(job).outcome, OUTCOME_FAILED);
    assert_int_equal(ending_for(job).status, EXITED(71));
    job.status = EXITED(3);
    assert_int_equal(ending_for(job).status, EXITED(3));
}

RUN_TESTS(CASE(term_is_blamed_only_for_a_run_that_did_not_succeed),
          CASE(lost_output_replaces_only_a_success))
