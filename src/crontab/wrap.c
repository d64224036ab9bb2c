/* A command passes through cron and then through a shell, and crons differ. Debian's turns \% into
 * % and \\ into \, cronie only does the first, and busybox does neither but cuts the line at any #.
 * So the job's text is quoted as it is written, with its escapes untouched, and in such a way that
 * each cron does to it what it did before. */
#include "crontab/wrap.h"

#include "base/memory.h"
#include "shell/scan.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_SHELL "/bin/sh"
#define FAMILIAR_SHELLS "sh dash ash bash"
#define BOURNE_SHELLS FAMILIAR_SHELLS " ksh ksh93 mksh zsh yash posh"
/* In these, single quotes keep all but \ and ! as it is. */
#define OTHER_SHELLS "fish csh tcsh"

/* The keywords and builtins of the familiar shells. Even those that are programs too, such as echo
 * and time, behave differently as programs. */
#define SHELL_WORDS                                                                                \
    "! . : [ [[ ]] { } alias bg bind break builtin caller case cd chdir command compgen complete " \
    "compopt continue coproc declare dirs disown do done echo elif else enable esac eval exec "    \
    "exit export false fc fg fi for function getopts hash help history if in jobs kill let local " \
    "logout mapfile popd printf pushd pwd read readarray readonly return select set shift shopt "  \
    "source suspend test then time times trap true type typeset ulimit umask unalias unset until " \
    "wait while"

static bool needs_quotes(const char *word)
{
    for (const char *letter = word; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr("-_./:@+,=~", *letter))
            return true;
    return !*word;
}

/* Writes a word of ours, so that it arrives as it is under any cron. */
static void put_word(FILE *out, const char *word)
{
    if (!needs_quotes(word)) {
        fprintf(out, "%s ", word);
        return;
    }
    fputc('\'', out);
    for (; *word; word++) {
        if (*word == '\'' || *word == '%')
            fprintf(out, "'\\%c'", *word);
        else if (*word == '\\')
            fputs("\\''", out);
        else
            fputc(*word, out);
    }
    fputs("' ", out);
}

/* Writes part of the job's own text as one word. */
static void put_quoted(FILE *out, const char *text, size_t length)
{
    fputc('\'', out);
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\'')
            fputs("'\\''", out);
        /* This may start a comment. Busybox's cut must not leave a quote open. */
        else if (text[i] == '#' && i > 0 && strchr(" \t;&)", text[i - 1]))
            fputs("'#'", out);
        else
            fputc(text[i], out);
    }
    fputc('\'', out);
}

static bool is_certain(const char *command, const struct script *script)
{
    return !script->is_doubtful && !memmem(command, script->length, "\\\\", 2);
}

/* Whether the shell would only split the words, and execute a program. */
static bool is_plain(const struct converter *converter, const struct script *script,
                     const char *shell, bool has_bash_env)
{
    for (size_t i = 0; i < script->count; i++)
        if (script->tokens[i].kind != TOKEN_WORD || !script->tokens[i].is_literal)
            return false;
    const char *program = script->tokens[0].text;
    if (!*program || strchr("-%", *program) || strchr(program, '=') ||
        shell_is_one_of(program, SHELL_WORDS))
        return false;
    if (strcmp(shell, DEFAULT_SHELL) == 0)
        return true;
    return shell_is_one_of(shell_basename(shell), FAMILIAR_SHELLS) &&
           (!has_bash_env || strchr(program, '/')) && !converter->lacks_interpreter(program);
}

static const char *path_of(const struct shell *shell)
{
    return shell->path ? shell->path : DEFAULT_SHELL;
}

static bool is_among(const struct shell *shell, const char *shells)
{
    return strnlen(path_of(shell), MAX_COMMAND_BYTES) < MAX_COMMAND_BYTES &&
           shell_is_one_of(shell_basename(path_of(shell)), shells);
}

bool wrap_is_bourne(const struct shell *shell)
{
    return is_among(shell, BOURNE_SHELLS);
}

/* `command` is `job` without its input. */
static void put_job(FILE *out, const struct converter *converter, const struct shell *shell,
                    const char *job, const char *command)
{
    struct script script = shell_scan(command);
    const bool is_understood =
        script.count && is_certain(command, &script) && wrap_is_bourne(shell);
    if (is_understood && !script.is_unclosed &&
        is_plain(converter, &script, path_of(shell), shell->has_bash_env)) {
        fputs(job, out);
        shell_free(&script);
        return;
    }
    if (strcmp(path_of(shell), DEFAULT_SHELL) != 0)
        put_word(out, path_of(shell));
    fputs("-c ", out);
    /* A comment and the input stay outside the quotes. But a line such as `touch $(date +%F)` only
     * works in busybox, where a % is nothing special; elsewhere it stays the error that it was. */
    const size_t length = !is_understood       ? strlen(command)
                          : script.is_unclosed ? strlen(job)
                                               : script.length;
    put_quoted(out, job, length);
    fputs(job + length, out);
    shell_free(&script);
}

char *wrap_job(const struct converter *converter, const struct shell *shell,
               const struct wrapping *wrapping, char **wrapped)
{
    char *command = xstrndup(wrapping->job, line_command_length(wrapping->job));
    if (!wrap_is_bourne(shell) && (!is_among(shell, OTHER_SHELLS) || strpbrk(command, "\\!"))) {
        free(command);
        return xformat("cannot quote this for SHELL=%.200s; move the job into a script, and run "
                       "that under SHELL=/bin/sh",
                       path_of(shell));
    }
    size_t length = 0;
    FILE *out = allocated(open_memstream(wrapped, &length));
    fputs(wrapping->guard, out);
    put_word(out, converter->binary);
    for (size_t i = 0; i < wrapping->count; i++)
        put_word(out, wrapping->words[i]);
    put_job(out, converter, shell, wrapping->job, command);
    fclose(out);
    free(command);
    if (length > MAX_COMMAND_BYTES)
        return xformat("with its lock the command would be too long for cron (%zu bytes, of at "
                       "most %d); move it into a script",
                       length, MAX_COMMAND_BYTES);
    return NULL;
}

bool wrap_suspects_percent(const struct line *job)
{
    if (!*job->input)
        return false;
    struct script script = shell_scan(job->command);
    const bool is_suspect = script.count && script.length == strlen(job->command) &&
                            ((script.is_unclosed && is_certain(job->command, &script)) ||
                             job->command[script.length - 1] == '+');
    shell_free(&script);
    return is_suspect;
}
