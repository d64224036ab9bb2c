#include "run/failure_hook.h"

#include "output/json.h"
#include "run/variables.h"

#include <stdlib.h>

bool failure_hook_step(struct failure_hook *hook, const struct settings *settings,
                       const struct lease *lease, struct job_control job, struct moment *now)
{
    static const bool is_fine[OUTCOME_COUNT] = {[OUTCOME_SUCCEEDED] = true,
                                                [OUTCOME_BUSY] = true,
                                                [OUTCOME_PAUSED] = true,
                                                [OUTCOME_ALREADY_RAN] = true,
                                                [OUTCOME_SUPERSEDED] = true};
    if (settings->on_failure && !hook->has_started && !is_fine[lease->run->outcome]) {
        hook->has_started = true;
        struct variables variables = variables_new(settings, lease);
        char *record = json_line(json_of_run(settings->terms.name, lease->origin, lease->run));
        hook_watch_start(&hook->watch, job,
                         &(struct hook){settings->on_failure, record, variables.all}, now->time);
        free(record);
        variables_free(&variables);
    }
    return !hook->has_started || !hook_watch_step(&hook->watch, now);
}
