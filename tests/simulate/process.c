#include "process.h"

#include "arena.h"
#include "checker.h"
#include "links.h"
#include "servers.h"
#include "trace.h"

#include <stdarg.h>
#include <stdio.h>
#include <sysexits.h>

enum {
    MOST_STEPS = 50000,
};

static struct node_process *latest_process;
static const struct node_process *stepping; /* or NULL */
static unsigned process_count;
static unsigned ended_count;

struct moment process_now(const struct node_process *process)
{
    const struct node *node = &world.nodes[process->node];
    const millis time = clock_read(&node->clock) / MS;
    return (struct moment){.time = time, .wall = time + node->wall_offset, .wake_at = FOREVER};
}

micros process_true_time(const struct node_process *process, millis instant)
{
    return clock_reaches(&world.nodes[process->node].clock, instant);
}

/* The linker sends the product's messages here, so that they appear in the trace. */
void trace_message(const char *format, ...)
{
    if (!trace_level || !stepping)
        return;
    char text[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    trace("%s says: %s", stepping->name, text);
}

static void end(struct node_process *process, bool has_died)
{
    process->has_ended = true;
    ended_count++;
    if (has_died)
        trace("%s dies", process->name);
    process->behaviour->end(process->context, has_died);
    for (size_t lock = 0; lock < process->session_count; lock++)
        session_close(process->sessions[lock]);
}

static void wake(void *subject)
{
    struct node_process *process = subject;
    if (!process->has_ended && process->wake_at == world.now)
        process_step(process);
}

void process_step(struct node_process *process)
{
    if (++process->steps > MOST_STEPS)
        violate(VIOLATION_ENDLESS, "%s spins", process->name);
    for (size_t lock = 0; lock < process->session_count; lock++)
        session_deliver(process->sessions[lock]);
    struct moment now = process_now(process);
    stepping = process;
    const bool is_done = process->behaviour->step(process->context, &now);
    stepping = NULL;
    /* As in session_run(), what the last step has asked is never sent. */
    if (is_done) {
        end(process, false);
        return;
    }
    for (size_t lock = 0; lock < process->session_count; lock++)
        for (size_t i = 0; i < world.server_count; i++)
            now.wake_at =
                millis_min(now.wake_at, links_transmit(process->sessions[lock]->links[i]));
    const micros wake_at = millis_max(process_true_time(process, now.wake_at), world.now + 1);
    if (wake_at != process->wake_at && wake_at != NEVER)
        world_at(wake_at, wake, process);
    process->wake_at = wake_at;
}

struct client *process_connect(struct node_process *process)
{
    struct session *session = arena_new(sizeof *session);
    process->sessions[process->session_count++] = session;
    links_belong_to(process);
    session_open(session, process->settings.servers.urls, world.server_count, NULL,
                 process->settings.redis_timeout);
    return &session->client;
}

struct terms process_terms(size_t lock)
{
    return (struct terms){.prefix = LOCK_PREFIX,
                          .name = lock_names[lock],
                          .ttl = world.ttl,
                          .least_age = 2 * SECOND,
                          .least_age_with_past = world.ttl,
                          .limit = 1,
                          .retries = ABSENT,
                          .sequence = ABSENT};
}

struct applicant process_applicant(struct node_process *process)
{
    struct applicant applicant = {
        .settings = &process->settings, .origin = &process->origin, .run = &process->run};
    random_hex(applicant.nonces.id, sizeof applicant.nonces.id);
    random_hex(applicant.nonces.token, sizeof applicant.nonces.token);
    return applicant;
}

struct node_process *process_start(size_t node, const struct terms *terms,
                                   const struct behaviour *behaviour, void *context)
{
    struct node_process *process = arena_new(sizeof *process);
    format_into(process->name, sizeof process->name, "p%u@n%zu", ++process_count, node);
    process->node = node;
    process->origin = (struct origin){.host = process->name, .user = "user", .pid = 1};
    process->run = run_unknown();
    process->settings.terms = *terms;
    process->settings.began_at = process_now(process).wall;
    process->settings.servers.count = world.server_count;
    for (size_t i = 0; i < world.server_count; i++)
        process->settings.servers.urls[i] = servers[i].url;
    process->settings.redis_timeout = process->settings.kill_after = 5 * SECOND;
    process->settings.max_runtime = FOREVER;
    process->settings.conflict_status = EX_TEMPFAIL;
    process->behaviour = behaviour;
    process->context = context;
    process->earlier = latest_process;
    latest_process = process;
    process->wake_at = world.now;
    world_at(world.now, wake, process);
    return process;
}

bool processes_are_idle(void)
{
    return ended_count == process_count;
}

size_t processes_senior_node(void)
{
    size_t node = 0;
    for (const struct node_process *process = latest_process; process; process = process->earlier)
        if (!process->has_ended)
            node = process->node;
    return node;
}

size_t processes_kill(size_t node)
{
    size_t count = 0;
    for (struct node_process *process = latest_process; process; process = process->earlier) {
        if (process->node == node && !process->has_ended) {
            end(process, true);
            count++;
        }
    }
    return count;
}

void processes_end(void)
{
    for (struct node_process *process = latest_process; process; process = process->earlier) {
        if (!process->has_ended) {
            violate(VIOLATION_ENDLESS, "%s never ends", process->name);
            end(process, true);
        }
    }
    latest_process = NULL;
    process_count = ended_count = 0;
}
