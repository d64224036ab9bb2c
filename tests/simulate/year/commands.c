#include "commands.h"

#include "../servers.h"
#include "cli/config.h"

#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static millis wall_clock;

/* The linker puts these in place of clock_wall(), config_load(), servers_load() and isatty(). */
millis simulated_clock_wall(void);
void simulated_config_load(struct values *values);
void simulated_servers_load(struct servers *list, const struct values *values);
int simulated_isatty(int fd);

millis simulated_clock_wall(void)
{
    return wall_clock;
}

void simulated_config_load(struct values *values)
{
    (void)values;
}

void simulated_servers_load(struct servers *list, const struct values *values)
{
    (void)values;
    list->count = world.server_count;
    for (size_t i = 0; i < world.server_count; i++)
        list->urls[i] = servers[i].url;
}

int simulated_isatty(int fd)
{
    (void)fd;
    return 0;
}

void command_add(struct command_line *line, const char *format, ...)
{
    line->count = line->count ? line->count : 1;
    char *word = line->words[line->count++] = line->text + line->length;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(word, sizeof line->text - line->length, format, arguments);
    va_end(arguments);
    line->length += strlen(word) + 1;
    assert(line->length < sizeof line->text && (size_t)line->count < COUNT(line->words));
}

void command_add_duration(struct command_line *line, const char *option, millis duration)
{
    if (duration == FOREVER)
        command_add(line, "--%s=forever", option);
    else if (duration)
        command_add(line, "--%s=%" PRId64 "s", option, duration / SECOND);
}

void command_add_call(struct command_line *line, const struct call *call)
{
    const struct cron_job *job = call->job;
    if (call->due) {
        command_add(line, "--schedule=%s", job->versions[call->version].expression);
        if (job->retries)
            command_add(line, "--retry=%" PRId64, job->retries);
        for (struct cron_job *const *other = job->after; *other; other++)
            command_add(line, "--after=%s", (*other)->name);
        command_add_duration(line, "retry-delay", job->retry_delay);
        command_add_duration(line, "standby", job->standby);
        command_add_duration(line, "splay", job->splay);
        command_add_duration(line, "wait", job->wait);
        command_add_duration(line, "redis-timeout", job->redis_timeout);
        if (job->other_lock)
            command_add(line, "--lock=%s", job->other_lock->name);
    }
    command_add_duration(line, "ttl", job->ttl);
    command_add_duration(line, "max-runtime", job->max_runtime);
    command_add(line, "%s", job->name);
    command_add(line, "./job");
}

struct node_process *command_start(struct command_line *line, size_t node, const char *zone,
                                   const struct behaviour *behaviour, void *context)
{
    static char *const hosts[MOST_NODES] = {"n0", "n1", "n2", "n3", "n4",
                                            "n5", "n6", "n7", "n8", "n9"};
    struct node_process *process = process_start(node, &(struct terms){0}, behaviour, context);
    line->words[0] = "redlock-run";
    wall_clock = process_now(process).wall;
    if (zone)
        calendar_set_zone(zone);
    process->settings = (struct settings){0};
    settings_load(&process->settings, line->count, line->words);
    process->origin.host = hosts[node];
    process->origin.program = process->settings.program;
    return process;
}

void command_free(struct node_process *process)
{
    struct settings *settings = &process->settings;
    for (char **word = settings->arguments.command; word && *word; word++)
        free(*word);
    free((void *)settings->arguments.command);
    free(settings->program);
    values_free(&settings->values);
}
