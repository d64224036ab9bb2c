#include "crontab/program.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_TITLE_BYTES = 24
};

/* Each of these runs a program or a task that is named later in the command. */
#define LAUNCHERS                                                                                  \
    "! { if then else do exec command time env nice ionice chrt nohup setsid stdbuf timeout "      \
    "flock sudo doas chronic cronic run-one systemd-cat sh bash dash zsh php python python2 "      \
    "python3 perl ruby node bundle rake rails artisan console manage.py npm yarn poetry run"

/* These prepare or guard a job, and say little about it. */
#define PRELIMINARIES "cd test [ [[ . source export set umask ulimit sleep mkdir for"

/* The index of the file among the arguments of the flock at `at`, or `end`. */
static size_t find_flock_file(const struct script *script, size_t at, size_t end)
{
    for (at++; at < end && *script->tokens[at].text == '-'; at++) {
        const char *option = script->tokens[at].text;
        at += option[1] == '-' ? shell_is_one_of(option, "--wait --timeout --conflict-exit-code")
                               : strchr("wE", option[strlen(option) - 1]) != NULL;
    }
    return at < end ? at : end;
}

size_t program_find(const struct script *script, size_t from)
{
    const size_t end = shell_command_end(script, from);
    for (size_t at = from; at < end; at++) {
        const char *word = script->tokens[at].text;
        const bool is_argument = *word == '-' || (at > from && isdigit((unsigned char)*word));
        if (script->tokens[at].kind != TOKEN_WORD || strchr(word, '='))
            continue;
        if (strcmp(shell_basename(word), "flock") == 0)
            at = find_flock_file(script, at, end);
        else if (strcmp(word, "-u") == 0 && at > from &&
                 strncmp(shell_basename(script->tokens[at - 1].text), "python", 6) != 0)
            at++; /* a user's name */
        else if (!is_argument && !shell_is_one_of(shell_basename(word), LAUNCHERS))
            return at;
    }
    return end;
}

static char *title_of_word(const char *word)
{
    /* Of the string in `sh -c STRING`, the arguments may be secret. */
    char *path = xstrndup(word, strcspn(word, " \t"));
    const char *name = shell_basename(path);
    const char *extension = strrchr(name, '.');
    const char *end = extension && extension > name ? extension : strchr(name, '\0');
    char *title = xcalloc(MAX_TITLE_BYTES + 1, 1);
    size_t length = 0;
    for (; name < end && length < MAX_TITLE_BYTES; name++) {
        if (isalnum((unsigned char)*name) || *name == '_')
            title[length++] = *name;
        else if (length && title[length - 1] != '-')
            title[length++] = '-';
    }
    if (length && title[length - 1] == '-')
        title[length - 1] = '\0';
    free(path);
    return title;
}

char *program_title(const struct script *script)
{
    for (size_t from = 0; from < script->count; from = shell_command_end(script, from) + 1) {
        const size_t at = program_find(script, from);
        if (at == shell_command_end(script, from) ||
            shell_is_one_of(shell_basename(script->tokens[at].text), PRELIMINARIES))
            continue;
        char *title = title_of_word(script->tokens[at].text);
        if (*title)
            return title;
        free(title);
    }
    return xstrdup("job");
}

const char *program_flock_file(const struct script *script)
{
    for (size_t at = 0; at < script->count; at++) {
        if (strcmp(shell_basename(script->tokens[at].text), "flock") != 0)
            continue;
        const size_t end = shell_command_end(script, at);
        const size_t file = find_flock_file(script, at, end);
        if (file < end && !isdigit((unsigned char)*script->tokens[file].text))
            return script->tokens[file].text;
    }
    return NULL;
}
