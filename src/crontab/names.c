#include "crontab/names.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RELEASES "releases/"

enum {
    MAX_TITLE_BYTES = 24
};

/* These two lists are part of the names, and so are not in the table of known.c, which may grow.
 * Each of the first runs a program or a task that is named later in the command. */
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

/* The index of the program in the simple command at `from`, or else the end of that command. */
static size_t find_program(const struct script *script, size_t from)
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

/* A short name for the line's program or task, or NULL. */
static char *find_title(const struct script *script)
{
    for (size_t from = 0; from < script->count; from = shell_command_end(script, from) + 1) {
        const size_t at = find_program(script, from);
        if (at == shell_command_end(script, from) ||
            shell_is_one_of(shell_basename(script->tokens[at].text), PRELIMINARIES))
            continue;
        char *title = title_of_word(script->tokens[at].text);
        if (*title)
            return title;
        free(title);
    }
    return NULL;
}

/* FNV-1a. */
static uint32_t hash(const char *text)
{
    uint32_t sum = 2166136261;
    for (; *text; text++)
        sum = (sum ^ (unsigned char)*text) * 16777619;
    return sum;
}

/* The length of the time, number, version or commit that `folder` is named by, or 0. */
static size_t measure_release(const char *folder)
{
    const size_t length =
        strspn(folder + (*folder == 'v'), "0123456789abcdefTZ._-") + (*folder == 'v');
    const size_t letters = strcspn(folder, "0123456789");
    const bool is_whole = !isalnum((unsigned char)folder[length]);
    return is_whole && letters < length && (letters == (*folder == 'v') || length >= 7) ? length
                                                                                        : 0;
}

/* Turns each releases/20261230120000 into releases/, in place. */
static void drop_releases(char *text)
{
    for (char *at = text; (at = strstr(at, RELEASES));) {
        const bool is_folder = at == text || strchr("/ \t\n'\"=", at[-1]);
        at += strlen(RELEASES);
        const char *rest = at + (is_folder ? measure_release(at) : 0);
        if (rest != at)
            memmove(at, rest, strlen(rest) + 1);
    }
}

uint32_t names_digest(const char *value)
{
    char *copy = xstrndup(value, MAX_COMMAND_BYTES);
    drop_releases(copy);
    const uint32_t digest = hash(copy);
    free(copy);
    return digest;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct map_entry *)a)->key, ((const struct map_entry *)b)->key);
}

/* Writes a line for each of the crontab's variables that the job uses, in the order of their names.
 */
static void put_variables(FILE *out, const struct outline *outline, const struct map *variables)
{
    struct map_entry *used = NULL;
    size_t count = 0;
    for (size_t i = 0; i < outline->count; i++) {
        const struct script *script = &outline->pieces[i].script;
        for (size_t j = 0; j < script->expansion_count; j++) {
            const struct expansion *expansion = &script->expansions[j];
            const struct map_entry *entry =
                expansion->kind == EXPANSION_VARIABLE ? map_find(variables, expansion->text) : NULL;
            if (entry) {
                used = xgrow(used, count, sizeof *used);
                used[count++] = *entry;
            }
        }
    }
    if (count)
        qsort(used, count, sizeof *used, compare_keys);
    for (size_t i = 0; i < count; i++)
        if (!i || used[i].key != used[i - 1].key)
            fprintf(out, "\n%s=%08zx", used[i].key, used[i].number);
    free(used);
}

static char *make_name(const char *title, const char *identity, size_t attempt)
{
    char *text = xformat("%zu\n%s", attempt, identity);
    const uint32_t sum = hash(text);
    free(text);
    return xformat("%s-%06x", title, (sum >> 24 ^ sum) & 0xffffff);
}

/* The entry of a job's first choice counts how many later jobs have wanted that name too. */
static const char *take_name(struct map *taken, const char *title, const char *identity)
{
    char *name = make_name(title, identity, 0);
    struct map_entry *first = map_find(taken, name);
    while (map_find(taken, name)) {
        free(name);
        name = make_name(title, identity, ++first->number);
    }
    const char *kept = map_add(taken, name)->key;
    free(name);
    return kept;
}

struct invented names_invent(struct map *taken, const struct line *job, const char *user,
                             const struct outline *outline, const struct map *variables)
{
    char *text = line_unescape(job->command);
    struct script script = shell_scan(text);
    char *title = find_title(&script);
    struct invented invented = {
        .says_little = !title || shell_is_one_of(title, LAUNCHERS " " PRELIMINARIES " exit")};
    title = title ? title : xstrdup("job");

    char *former = xformat("%s\n%s\n%s%s", job->expression, user, job->command, job->input);
    /* Editors add and remove blanks at the end of a line unasked. */
    for (char *end = strchr(former, '\0'); isblank((unsigned char)end[-1]); end--)
        end[-1] = '\0';
    char *identity = NULL;
    size_t size = 0;
    FILE *out = allocated(open_memstream(&identity, &size));
    fputs(former, out);
    put_variables(out, outline, variables);
    fclose(out);
    drop_releases(identity);

    /* The former name is always taken, so that an equal line further down keeps its own. */
    invented.name = take_name(taken, title, former);
    if (strcmp(identity, former) != 0) {
        invented.former = invented.name;
        invented.name = take_name(taken, title, identity);
    }
    free(identity);
    free(former);
    free(title);
    shell_free(&script);
    free(text);
    return invented;
}
