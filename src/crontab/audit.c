#include "crontab/audit.h"

#include "base/memory.h"
#include "crontab/guard.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
    if (at + 1 == script->count || shell_is_one_of(symbol, "( )") ||
        shell_is_syntax(&script->tokens[at + 1], "; ) } fi esac"))
        return false;
    return !shell_is_one_of(symbol, "| |&") ||
           strcmp(shell_basename(script->tokens[at + 1].text), "logger") != 0;
}

/* `call` is the command that calls us, or that has the call in its string. */
static void check_all_is_locked(const struct piece *piece, const struct command *call, bool is_off,
                                struct audit *audit)
{
    const struct script *script = &piece->script;
    for (size_t at = guard_skip(piece); at < script->count && !audit->complaint; at++) {
        const struct token *token = &script->tokens[at];
        const bool feeds_call = at + 1 == call->from && shell_is_syntax(token, "| |&");
        const bool may_guard = at < call->from && !feeds_call;
        const bool is_truncation = token->kind == TOKEN_REDIRECTION && truncates(token);
        const bool is_case = shell_is_syntax(token, "case");
        if (!is_truncation && !is_case &&
            (token->kind != TOKEN_OPERATOR || !joins_more(script, at)))
            continue;
        if (is_off && may_guard)
            audit->needs_off = true;
        else if (is_truncation)
            audit->complaint = xformat("'%s' is outside the lock, so every node empties the file; "
                                       "put the whole job inside -c '...', or append with >>",
                                       token->symbol);
        else
            audit->complaint = xformat(
                "'%s' leaves part of the job outside the lock, to run on every node; put "
                "the whole job inside -c '...'%s",
                is_case ? token->text : token->symbol,
                may_guard ? ", or if that part is a guard, put '# redlock-run: off' above this line"
                          : "");
    }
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
                               const struct script *script, size_t at, bool *runs_command)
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
    *runs_command = invocation.name != NULL;
    if (invocation.name && invocation.name_at < literal_count) {
        audit.name = xstrdup(invocation.name);
        audit.work =
            describe_work(job, words + invocation.name_at + 1, count - invocation.name_at - 1);
        audit.schedule = invocation.schedule ? xstrdup(invocation.schedule) : NULL;
    }
    free(invocation.name);
    free(invocation.schedule);
    free((void *)words);
    return audit;
}

static struct audit audit_piece(const struct converter *converter, const struct line *job,
                                const struct piece *piece, bool is_off)
{
    const struct script *script = &piece->script;
    for (const struct command *command = piece->commands; command < piece->commands + piece->count;
         command++) {
        for (size_t at = command->head; at < command->end; at++) {
            /* `grep redlock-run log` is no call, but a launcher that we do not know may make one.
             * Then our options and a name give it away. */
            const bool has_option = at + 1 < command->end && *script->tokens[at + 1].text == '-';
            if ((at != command->program && !has_option) ||
                !is_our_name(converter, &script->tokens[at]))
                continue;
            bool runs_command = false;
            struct audit audit = audit_call(converter, job, script, at, &runs_command);
            if (at == command->program || audit.name) {
                if (runs_command)
                    check_all_is_locked(piece, command, is_off, &audit);
                return audit;
            }
            audit_free(&audit);
        }
    }
    return (struct audit){0};
}

/* The call may be inside the string of `sh -c`, or of a launcher that we do not know. */
static struct audit audit_strings(const struct converter *converter, const struct line *job,
                                  const struct piece *line, bool is_off)
{
    struct audit audit = {0};
    for (size_t i = 0; i < line->count && !audit.calls_us; i++) {
        const struct command *command = &line->commands[i];
        for (size_t at = command->from + 1; at < command->end && !audit.calls_us; at++) {
            if (!outline_is_string_option(line->script.tokens[at - 1].text))
                continue;
            struct outline inner = outline_read(line->script.tokens[at].text, NULL);
            audit = audit_piece(converter, job, inner.pieces, is_off);
            outline_free(&inner);
        }
        if (audit.name)
            check_all_is_locked(line, command, is_off, &audit);
    }
    return audit;
}

struct audit audit_job(const struct converter *converter, const struct line *job, bool is_off)
{
    char *written = line_script(job);
    char *text = line_unescape(written);
    struct outline outline = outline_read(text, NULL);
    struct audit audit = audit_piece(converter, job, outline.pieces, is_off);
    if (!audit.calls_us)
        audit = audit_strings(converter, job, outline.pieces, is_off);
    outline_free(&outline);
    free(text);
    free(written);
    return audit;
}

void audit_free(struct audit *audit)
{
    free(audit->name);
    free(audit->work);
    free(audit->schedule);
    free(audit->complaint);
}
