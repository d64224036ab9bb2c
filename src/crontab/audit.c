#include "crontab/audit.h"

#include "base/memory.h"
#include "crontab/program.h"
#include "schedule/due.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SAMPLED_MONTHS = 12,
    SAMPLES_PER_MONTH = 32,
};

static bool is_our_name(const struct converter *converter, const struct token *token)
{
    return token->kind == TOKEN_WORD && (strcmp(shell_basename(token->text), "redlock-run") == 0 ||
                                         strcmp(token->text, converter->binary) == 0);
}

static bool truncates(const struct token *redirection)
{
    const char *target = redirection->text;
    if (strcmp(redirection->symbol, ">&") == 0 &&
        (isdigit((unsigned char)*target) || *target == '-'))
        return false;
    return shell_is_one_of(redirection->symbol, "> >| >& &>") && *target &&
           !shell_is_one_of(target, "/dev/null /dev/stdout /dev/stderr /dev/console") &&
           fnmatch("/dev/fd/*", target, 0) != 0 && fnmatch("/proc/*/fd/*", target, 0) != 0;
}

/* Whether the operator at `at` joins on a command that matters. */
static bool joins_more(const struct script *script, size_t at)
{
    const char *symbol = script->tokens[at].symbol;
    if (at + 1 == script->count || shell_is_one_of(symbol, "( )"))
        return false;
    return !shell_is_one_of(symbol, "| |&") ||
           strcmp(shell_basename(script->tokens[at + 1].text), "logger") != 0;
}

static char *check_all_is_locked(const struct script *script)
{
    for (size_t at = 0; at < script->count; at++) {
        const struct token *token = &script->tokens[at];
        if (token->kind == TOKEN_REDIRECTION && truncates(token))
            return xformat(
                "'%s' is outside the lock, so every node empties the file; put the whole "
                "job inside -c '...', or append with >>",
                token->symbol);
        if (token->kind == TOKEN_OPERATOR && joins_more(script, at))
            return xformat(
                "'%s' leaves part of the job outside the lock, to run on every node; put "
                "the whole job inside -c '...'",
                token->symbol);
    }
    return NULL;
}

/* Across two zones the fields cannot be compared, so this tries due times from all over the coming
 * year. Each month's samples start at another hour of the day. */
static bool fires_when_due(const struct schedule *line, const struct schedule *schedule, millis now)
{
    for (int month = 0; month < SAMPLED_MONTHS; month++) {
        struct due_times due = {.next = now + month * (30 * DAY + 2 * HOUR)};
        for (int sample = 0; sample < SAMPLES_PER_MONTH; sample++) {
            struct due_times firing;
            if (!due_around(schedule, due.next, &due) || !due_around(line, due.next, &firing) ||
                firing.last != due.next)
                return false;
            if (due.next > now + (month + 1) * 30 * DAY)
                break;
        }
    }
    return true;
}

static char *check_schedule(const struct line *job, const char *expression, const char *zone,
                            millis now)
{
    struct schedule schedule;
    char *complaint = schedule_parse(expression, &schedule);
    if (complaint)
        return complaint;
    const bool is_elsewhere = *schedule.zone && (!zone || strcmp(zone, schedule.zone) != 0);
    /* Below a zone line, only the cron daemon knows in which zone the line fires. */
    if (is_elsewhere ? zone || fires_when_due(&job->schedule, &schedule, now)
                     : schedule_includes(&job->schedule, &schedule))
        return NULL;
    return xformat("--schedule '%s' is due at minutes when this line does not fire%s; make the "
                   "line's time fields cover it",
                   expression, is_elsewhere ? " in this machine's time zone" : "");
}

static char *describe_work(const struct line *job, const char *const *words, size_t count)
{
    char *work = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&work, &length));
    fprintf(out, "%s\n%s\n", job->user ? job->user : "", job->input);
    for (size_t i = count && strcmp(words[0], "--") == 0; i < count; i++)
        fprintf(out, "%s\n", words[i]);
    fclose(out);
    return work;
}

/* `at` is the word that calls us. */
static struct audit audit_call(const struct converter *converter, const struct line *job,
                               const char *zone, const struct script *script, size_t at)
{
    const char **words = xcalloc(script->count, sizeof *words);
    size_t count = 0;
    size_t literal_count = 0; /* how many words come before the first that the shell expands */
    for (const size_t end = shell_command_end(script, at++); at < end; at++) {
        if (script->tokens[at].kind != TOKEN_WORD)
            continue;
        literal_count += literal_count == count && script->tokens[at].is_literal;
        words[count++] = script->tokens[at].text;
    }

    struct invocation invocation = {0};
    struct audit audit = {.calls_us = true,
                          .complaint = converter->read_invocation(words, count, &invocation)};
    /* What looks wrong may be right once the shell has expanded it. */
    if (audit.complaint && literal_count < count) {
        free(audit.complaint);
        audit.complaint = NULL;
    }
    if (invocation.name && !audit.complaint)
        audit.complaint = check_all_is_locked(script);
    if (invocation.name && invocation.name_at < literal_count) {
        audit.name = xstrdup(invocation.name);
        audit.work =
            describe_work(job, words + invocation.name_at + 1, count - invocation.name_at - 1);
        if (invocation.schedule && !audit.complaint)
            audit.complaint = check_schedule(job, invocation.schedule, zone, converter->now);
    }
    free(invocation.name);
    free(invocation.schedule);
    free((void *)words);
    return audit;
}

static struct audit audit_script(const struct converter *converter, const struct line *job,
                                 const char *zone, const struct script *script)
{
    for (size_t from = 0; from < script->count; from = shell_command_end(script, from) + 1) {
        const size_t program = program_find(script, from);
        const size_t end = shell_command_end(script, from);
        for (size_t at = from; at < end; at++) {
            if (!is_our_name(converter, &script->tokens[at]))
                continue;
            struct audit audit = audit_call(converter, job, zone, script, at);
            /* `grep redlock-run log` is no call, but a launcher that we do not know may make one.
             * Then our options and a name give it away. */
            if (at == from || at == program || (audit.name && *script->tokens[at + 1].text == '-'))
                return audit;
            audit_free(&audit);
        }
    }
    return (struct audit){0};
}

struct audit audit_job(const struct converter *converter, const struct line *job, const char *zone)
{
    char *text = line_shell_text(job);
    struct script script = shell_scan(text);
    struct audit audit = audit_script(converter, job, zone, &script);
    /* The call may be inside the string of `sh -c`, `bash -lc` or `flock -c`. */
    for (size_t at = 1; at < script.count && !audit.calls_us; at++) {
        if (!shell_is_one_of(script.tokens[at - 1].text, "-c -lc -ec"))
            continue;
        struct script inner = shell_scan(script.tokens[at].text);
        audit = audit_script(converter, job, zone, &inner);
        shell_free(&inner);
        if (audit.name && !audit.complaint)
            audit.complaint = check_all_is_locked(&script);
    }
    shell_free(&script);
    free(text);
    return audit;
}

void audit_free(struct audit *audit)
{
    free(audit->name);
    free(audit->work);
    free(audit->complaint);
}
