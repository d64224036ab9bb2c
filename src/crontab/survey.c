#include "crontab/survey.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool is_local_path(const char *path)
{
    char *copy = xstrdup(path);
    bool is_local = false;
    for (char *rest = copy; rest && !is_local;)
        is_local = known_as(ROLE_LOCAL_PATH, strsep(&rest, "/"));
    free(copy);
    return is_local;
}

/* Whether a find or an rm works on a local folder as such. An rm of one file, beside other work,
 * only tidies up after that work. */
static bool cleans_locally(const struct piece *piece, const struct command *command,
                           bool is_in_local_folder, bool has_other_work)
{
    const bool is_find = strcmp(shell_basename(outline_program(piece, command)), "find") == 0;
    for (size_t at = command->program + 1; at < command->end; at++) {
        const struct token *token = &piece->script.tokens[at];
        if (token->kind != TOKEN_WORD || (*token->text == '-' && !is_find))
            continue;
        if (*token->text == '-' && token->text[1] && token->text[2])
            break; /* find's folders come before its expression */
        const bool is_relative = !strchr("/~$", *token->text);
        if ((is_find || !has_other_work || strchr(token->text, '*')) &&
            (is_local_path(token->text) || (is_relative && is_in_local_folder)))
            return true;
    }
    return false;
}

/* Whether the command sets something in the kernel, or empties a local file. */
static bool writes_locally(const struct piece *piece, const struct command *command,
                           bool has_other_work)
{
    const struct token *tokens = piece->script.tokens;
    const char *program = outline_program(piece, command);
    const bool is_silent = command->head == command->end || shell_is_one_of(program, ": true") ||
                           (command->program + 1 < command->end && strcmp(program, "cat") == 0 &&
                            strcmp(tokens[command->program + 1].text, "/dev/null") == 0);
    for (size_t at = command->from; at < command->end; at++)
        if (strcmp(tokens[at].symbol, ">") == 0 &&
            (known_matches(tokens[at].text, "/proc/sys/* /sys/*") ||
             (is_silent && !has_other_work && is_local_path(tokens[at].text))))
            return true;
    return false;
}

/* The well-known program for each host that the command runs, or NULL. A full path gives it away
 * even behind a wrapper that we do not know. */
static const char *find_per_host_program(const struct piece *piece, const struct command *command)
{
    if (!outline_is_work(piece, command) || known_as(ROLE_REMOTE, outline_program(piece, command)))
        return NULL;
    for (size_t at = command->program; at < command->end; at++) {
        const struct token *token = &piece->script.tokens[at];
        const bool may_be_run =
            at == command->program ||
            (token->kind == TOKEN_WORD && !command->string && strstr(token->text, "bin/"));
        if (may_be_run && outline_has_role(piece, command, at, ROLE_PER_HOST))
            return shell_basename(token->text);
    }
    return NULL;
}

/* `work` counts the commands of the whole line that do any. */
static char *find_per_host(const struct piece *piece, size_t work)
{
    bool is_in_local_folder = false;
    for (size_t i = 0; i < piece->count; i++) {
        const struct command *command = &piece->commands[i];
        const char *program = outline_program(piece, command);
        const char *known = find_per_host_program(piece, command);
        const bool has_other_work =
            work > (outline_is_work(piece, command) && !known_as(ROLE_CLEANER, program));
        if (known)
            return xformat("%.*s usually has to run on every host", (int)strcspn(known, " "),
                           known);
        if (strcmp(program, "cd") == 0 && command->program + 1 < command->end)
            is_in_local_folder = is_local_path(piece->script.tokens[command->program + 1].text);
        if (writes_locally(piece, command, has_other_work) ||
            (known_as(ROLE_CLEANER, program) &&
             cleans_locally(piece, command, is_in_local_folder, has_other_work)))
            return xstrdup("this works on files that each host usually has for itself");
    }
    return NULL;
}

static bool dispatches(const struct piece *piece, const struct command *command)
{
    for (size_t at = command->head; at < command->end; at++) {
        const struct token *token = &piece->script.tokens[at];
        if (token->kind != TOKEN_WORD)
            continue;
        char *url =
            strchr(token->text, '?') ? xstrndup(token->text, strcspn(token->text, "?")) : NULL;
        const bool is_dispatcher = url ? known_as(ROLE_DISPATCHER, url)
                                       : outline_has_role(piece, command, at, ROLE_DISPATCHER);
        free(url);
        if (is_dispatcher)
            return true;
    }
    return false;
}

static bool leaves_background(const struct piece *piece)
{
    bool is_left = false;
    for (size_t i = 0; i < piece->count; i++) {
        const struct command *command = &piece->commands[i];
        if (strcmp(outline_program(piece, command), "wait") == 0 &&
            command->program + 1 == command->end)
            is_left = false;
        is_left |= strcmp(outline_operator(piece, command), "&") == 0;
    }
    return is_left;
}

/* The value of `option`, as in -port=3801 or -port 3801, or NULL. */
static const char *find_value(const struct piece *piece, const struct command *command, size_t at,
                              const char *option)
{
    const size_t length = strlen(option);
    while (++at < command->end) {
        const char *word = piece->script.tokens[at].text;
        if (strncmp(word, option, length) == 0 && word[length] == '=')
            return word + length + 1;
        if (strcmp(word, option) == 0 && at + 1 < command->end)
            return piece->script.tokens[at + 1].text;
    }
    return NULL;
}

/* The file that the piece opens as this descriptor, as in `(flock 9; job) 9>file`, or NULL. */
static const char *find_opened_file(const struct piece *piece, const char *descriptor)
{
    const long wanted = strtol(descriptor, NULL, 10);
    for (size_t at = 0; at < piece->script.count; at++)
        if (piece->script.tokens[at].descriptor == wanted)
            return piece->script.tokens[at].text;
    return NULL;
}

static const char *find_lock_name(const struct piece *piece, const struct command *command,
                                  size_t at, const char *option)
{
    if (*option)
        return find_value(piece, command, at, option);
    const size_t operand = outline_operand(piece, command, at);
    const char *file = operand < command->end ? piece->script.tokens[operand].text : NULL;
    return file && isdigit((unsigned char)*file) ? find_opened_file(piece, file) : file;
}

static void add_locks(struct survey *survey, const struct piece *piece,
                      const struct command *command)
{
    for (size_t at = command->head; at < command->end; at++) {
        const struct token *token = &piece->script.tokens[at];
        const char *option =
            token->kind == TOKEN_WORD ? known_details(ROLE_LOCKER, token->text) : NULL;
        const char *name = option ? find_lock_name(piece, command, at, option) : NULL;
        if (!name)
            continue;
        survey->locks = xgrow(survey->locks, survey->lock_count, sizeof *survey->locks);
        survey->locks[survey->lock_count++] =
            (struct local_lock){xstrdup(shell_basename(token->text)), xstrdup(name)};
    }
}

static bool has_host_in_path(const struct piece *piece, const struct command *command)
{
    if (!(command->inputs & INPUT_HOST) || !outline_is_work(piece, command))
        return false;
    for (size_t at = command->from; at < command->end; at++) {
        const char *word = piece->script.tokens[at].text;
        if (strchr(word, '/') && strpbrk(word, "$`") && strcasestr(word, "hostname"))
            return true;
    }
    return false;
}

static size_t count_work(const struct outline *outline)
{
    size_t work = 0;
    for (const struct piece *piece = outline->pieces; piece < outline->pieces + outline->count;
         piece++) {
        for (size_t i = 0; i < piece->count && !piece->is_substitution; i++) {
            const struct command *command = &piece->commands[i];
            work += outline_is_work(piece, command) && !command->string &&
                    !known_as(ROLE_CLEANER, outline_program(piece, command));
        }
    }
    return work;
}

struct survey survey_job(const struct outline *outline)
{
    struct survey survey = {0};
    const size_t work = count_work(outline);
    for (size_t i = 0; i < outline->count; i++) {
        const struct piece *piece = &outline->pieces[i];
        if (!survey.per_host)
            survey.per_host = find_per_host(piece, work);
        if (piece->is_substitution)
            continue;
        survey.leaves_background |= leaves_background(piece);
        for (size_t j = 0; j < piece->count; j++) {
            survey.is_dispatcher |= dispatches(piece, &piece->commands[j]);
            survey.has_host_in_path |= has_host_in_path(piece, &piece->commands[j]);
            add_locks(&survey, piece, &piece->commands[j]);
        }
    }
    return survey;
}

void survey_free(struct survey *survey)
{
    for (size_t i = 0; i < survey->lock_count; i++) {
        free(survey->locks[i].program);
        free(survey->locks[i].name);
    }
    free(survey->locks);
    free(survey->per_host);
}
