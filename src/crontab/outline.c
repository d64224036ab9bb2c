#include "crontab/outline.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_LEVEL = 4,
    MAX_KNOWN_VARIABLE_BYTES = 32,
};

static bool is_assignment(const char *word)
{
    const size_t length = shell_name_length(word);
    return length && word[length] == '=';
}

static size_t skip_options(const struct script *script, size_t at, size_t end, const char *valued)
{
    for (; at < end; at++) {
        const struct token *token = &script->tokens[at];
        if (token->kind == TOKEN_WORD && *token->text != '-')
            return at;
        at += token->kind == TOKEN_WORD && known_matches(token->text, valued);
    }
    return end;
}

size_t outline_operand(const struct piece *piece, const struct command *command, size_t at)
{
    const char *valued = known_details(ROLE_WRAPPER, piece->script.tokens[at].text);
    return skip_options(&piece->script, at + 1, command->end, valued ? valued : "");
}

/* Such as the 19 of nice, or the 1h of timeout. */
static bool is_amount(const char *word)
{
    const size_t digits = strspn(word, "0123456789.,-");
    return isdigit((unsigned char)*word) && strlen(word + digits) <= 1;
}

static size_t find_program(const struct piece *piece, const struct command *command)
{
    const struct script *script = &piece->script;
    size_t at = command->head;
    while (at < command->end) {
        const char *word = script->tokens[at].text;
        const char *valued = known_details(ROLE_WRAPPER, word);
        if (!valued && !is_assignment(word) && (at == command->head || !is_amount(word)))
            break;
        at = skip_options(script, at + 1, command->end, valued ? valued : "");
        if (valued && known_as(ROLE_OPERAND, word))
            at = skip_options(script, at + 1, command->end, "");
    }
    return at;
}

static struct command read_command(const struct piece *piece, size_t from)
{
    const struct script *script = &piece->script;
    const struct token *tokens = script->tokens;
    struct command command = {.from = from, .head = from, .end = shell_command_end(script, from)};
    for (; command.head < command.end; command.head++) {
        const struct token *token = &tokens[command.head];
        if (token->is_keyword ? shell_is_one_of(token->text, "[[ case for")
                              : token->kind == TOKEN_WORD && !is_assignment(token->text))
            break;
    }
    if (command.head < command.end && shell_is_syntax(&tokens[command.head], "[["))
        while (command.end < script->count &&
               tokens[command.end].depth > tokens[command.head].depth)
            command.end = shell_command_end(script, command.end + 1);
    command.program = find_program(piece, &command);
    return command;
}

bool outline_is_string_option(const char *word)
{
    const size_t length = strlen(word);
    return *word == '-' &&
           (word[1] == '-' ? strcmp(word, "--command") == 0 : word[length - 1] == 'c');
}

/* The index of the word that the command gives to a shell, or its end. */
static size_t find_string(const struct piece *piece, const struct command *command)
{
    const char *program = outline_program(piece, command);
    if (strcmp(program, "eval") == 0)
        return command->program + 1;
    if (known_as(ROLE_REMOTE, program))
        return command->end;
    /* The option belongs to the nearest program before it: in `flock x ionice -c 3`, not to flock.
     */
    bool is_for_shell = false;
    for (size_t at = command->head; at < command->end; at++) {
        const char *word = piece->script.tokens[at].text;
        if (is_for_shell && outline_is_string_option(word))
            return skip_options(&piece->script, at + 1, command->end, "");
        if (known_as(ROLE_SHELL, word))
            is_for_shell = true;
        else if (at == command->program || known_as(ROLE_WRAPPER, word))
            is_for_shell = false;
    }
    return command->end;
}

static void add_piece(struct outline *outline, const char *text, struct piece piece)
{
    piece.script = shell_scan(text);
    piece.commands = xcalloc(piece.script.count, sizeof *piece.commands);
    for (size_t from = 0; from < piece.script.count; from = piece.commands[piece.count++].end + 1)
        piece.commands[piece.count] = read_command(&piece, from);
    outline->pieces = xgrow(outline->pieces, outline->count, sizeof *outline->pieces);
    outline->pieces[outline->count++] = piece;
}

static unsigned input_of_variable(const char *name, const struct map *variables)
{
    char word[MAX_KNOWN_VARIABLE_BYTES] = "$";
    strncat(word, name, sizeof word - 2);
    if (known_as(ROLE_IDENTITY, word))
        return INPUT_HOST;
    return variables && map_find(variables, name) ? 0 : INPUT_OTHER;
}

static void read_inside(struct outline *outline, size_t index, const struct map *variables)
{
    /* A copy, since adding pieces moves them. */
    const struct piece piece = outline->pieces[index];
    const bool may_descend = piece.level < MAX_LEVEL;
    size_t next = 0;
    for (size_t i = 0; i < piece.count; i++) {
        struct command *command = &piece.commands[i];
        struct piece inner = {.level = piece.level + 1, .parent = index, .command = i};
        inner.token = find_string(&piece, command);
        if (inner.token < command->end && may_descend) {
            command->string = outline->count;
            add_piece(outline, piece.script.tokens[inner.token].text, inner);
        }
        inner.is_substitution = true;
        for (; next < piece.script.expansion_count; next++) {
            const struct expansion *expansion = &piece.script.expansions[next];
            inner.token = expansion->token;
            if (inner.token >= command->end)
                break;
            if (expansion->kind == EXPANSION_VARIABLE)
                command->inputs |= input_of_variable(expansion->text, variables);
            else if (may_descend)
                add_piece(outline, expansion->text, inner);
            else
                command->inputs |= INPUT_OTHER;
        }
    }
}

static unsigned inputs_of_words(const struct piece *piece, const struct command *command)
{
    static const char *const file_tests =
        "-b -c -d -e -f -g -G -h -k -L -N -O -p -r -s -S -u -v -w -x -ef -nt -ot";
    const char *program = outline_program(piece, command);
    const bool is_test = known_as(ROLE_TEST, program);
    const bool is_calendar = known_as(ROLE_CALENDAR, program);
    unsigned inputs = 0;
    for (size_t at = command->from; at < command->end; at++) {
        const struct token *token = &piece->script.tokens[at];
        const char *word = token->text;
        if (*word == '/' && known_as(ROLE_IDENTITY, word))
            inputs |= INPUT_HOST;
        if ((*token->symbol == '<' && *word == '/') ||
            (is_test && *word == '-' && shell_is_one_of(word, file_tests)) ||
            (is_calendar && known_matches(word, "-r* --reference* -f* --file*")))
            inputs |= INPUT_OTHER;
    }
    return inputs;
}

/* Where the command's output comes from, apart from its words. */
static unsigned input_of_program(const struct piece *piece, const struct command *command)
{
    const char *program = outline_program(piece, command);
    const bool follows_pipe =
        command != piece->commands && *outline_operator(piece, command - 1) == '|';
    if (known_as(ROLE_IDENTITY, program))
        return INPUT_HOST;
    if (known_as(ROLE_CALENDAR, program))
        return INPUT_DATE;
    const bool adds_nothing = command->head == command->end || known_as(ROLE_FORMULA, program) ||
                              (follows_pipe && known_as(ROLE_FILTER, program));
    return adds_nothing ? 0 : INPUT_OTHER;
}

struct outline outline_read(const char *text, const struct map *variables)
{
    struct outline outline = {0};
    add_piece(&outline, text, (struct piece){0});
    for (size_t i = 0; i < outline.count; i++)
        read_inside(&outline, i, variables);
    /* Backwards, so that a substitution is complete before the command that holds it. */
    for (size_t i = outline.count; i--;) {
        const struct piece *piece = &outline.pieces[i];
        for (size_t j = 0; j < piece->count; j++) {
            struct command *command = &piece->commands[j];
            command->inputs |= inputs_of_words(piece, command);
            if (piece->is_substitution)
                outline.pieces[piece->parent].commands[piece->command].inputs |=
                    command->inputs | input_of_program(piece, command);
        }
    }
    return outline;
}

void outline_free(struct outline *outline)
{
    for (size_t i = 0; i < outline->count; i++) {
        shell_free(&outline->pieces[i].script);
        free(outline->pieces[i].commands);
    }
    free(outline->pieces);
}

const char *outline_program(const struct piece *piece, const struct command *command)
{
    return command->program < command->end ? piece->script.tokens[command->program].text : "";
}

bool outline_has_role(const struct piece *piece, const struct command *command, size_t at,
                      enum role role)
{
    const struct token *tokens = piece->script.tokens;
    const char *arguments = at < command->end ? known_details(role, tokens[at].text) : NULL;
    if (!arguments || !*arguments)
        return arguments != NULL;
    while (++at < command->end)
        if (known_matches(tokens[at].text, arguments))
            return true;
    return false;
}

const char *outline_operator(const struct piece *piece, const struct command *command)
{
    return command->end < piece->script.count ? piece->script.tokens[command->end].symbol : "";
}

bool outline_is_work(const struct piece *piece, const struct command *command)
{
    const char *program = outline_program(piece, command);
    return *program && !known_as(ROLE_PRELIMINARY, program) && !known_as(ROLE_TEST, program);
}
