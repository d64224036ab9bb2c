#include "pausing.h"

#include "../arena.h"
#include "calls.h"
#include "commands.h"
#include "dozing.h"
#include "findings.h"
#include "modes/modes.h"
#include "run/change.h"

struct order {
    struct cron_job *job;
    struct pause_span *span;
    millis length;
    bool has_ttl;
    bool resumes;

    struct command_line line;
    struct node_process *process;
    struct change change;
};

static void send_order(void *subject);

static bool step(void *order, struct moment *now)
{
    return change_step(&((struct order *)order)->change, now);
}

static void note_end(void *job)
{
    calls_rouse(job);
}

static void end(void *context, bool has_died)
{
    struct order *order = context;
    struct pause_span *span = order->span;
    const bool has_succeeded = !has_died && !order->change.status;
    tell(order->job, "%s %s", order->resumes ? "--resume" : "--pause",
         has_succeeded ? "is done" : "has failed");
    change_free(&order->change);
    command_free(order->process);
    calls_rouse(order->job);
    if (order->resumes && has_succeeded) {
        span->end_confirmed = true_time();
    } else if (has_succeeded && order->has_ttl) {
        span->confirmed = true_time();
        span->end_ordered = span->ordered + order->length;
        span->end_confirmed = true_time() + order->length;
        world_at(world_time(span->end_confirmed), note_end, order->job);
    } else {
        /* A failed order may have had its effect, so the operator resumes until that works. */
        span->confirmed = has_succeeded ? true_time() : span->confirmed;
        order->resumes = true;
        world_at(world.now + (has_succeeded ? order->length : MINUTE) * MS, send_order, order);
    }
}

static void send_order(void *subject)
{
    static const struct behaviour behaviour = {step, end};
    struct order *order = subject;
    /* An order that the network holds back could arrive at any time. */
    if (diary.outages && diary.outages->until + SLACK > true_time()) {
        world_at(world_time(diary.outages->until + SLACK), send_order, order);
        return;
    }
    order->line = (struct command_line){0};
    command_add(&order->line, order->resumes ? "--resume" : "--pause");
    if (order->resumes) {
        order->span->end_ordered = millis_min(order->span->end_ordered, true_time());
    } else {
        order->span->ordered = true_time();
        command_add_duration(&order->line, "ttl", order->has_ttl ? order->length : 0);
    }
    command_add(&order->line, "%s", order->job->name);
    order->process =
        command_start(&order->line, random_below(diary.node_count), NULL, &behaviour, order);
    const struct applicant applicant = process_applicant(order->process);
    change_init(&order->change, &pause_or_resume, &applicant, NULL,
                process_connect(order->process));
}

bool pausing_plan(struct cron_job *job, millis from, millis length)
{
    if (job->pauses && job->pauses->end_confirmed + SLACK > true_time())
        return false;
    struct pause_span *span = arena_new(sizeof *span);
    *span = (struct pause_span){FOREVER, FOREVER, FOREVER, FOREVER, job->pauses};
    job->pauses = span;
    struct order *order = arena_new(sizeof *order);
    *order = (struct order){.job = job,
                            .span = span,
                            .length = length / SECOND * SECOND,
                            .has_ttl = random_percent(40)};
    world_at(world_time(from), send_order, order);
    return true;
}
