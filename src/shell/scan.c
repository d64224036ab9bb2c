#include "shell/scan.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

/* The state of reading. `text` and `closers` have room for the whole source. */
struct reader {
    struct script *script;
    const char *next;
    char *text; /* of the present word */
    size_t length;
    char *closers; /* a stack of what ends each open quote or substitution, above a NUL */
    size_t depth;
    const char *command;     /* the start of the outermost open substitution, or NULL */
    size_t command_depth;    /* the depth inside that */
    size_t arithmetic_depth; /* the depth inside the outermost open $((, or 0 */
    bool is_literal;
};

static void keep(struct reader *reader)
{
    reader->text[reader->length++] = *reader->next++;
}

static void add_expansion(struct reader *reader, enum expansion_kind kind, const char *text,
                          size_t length)
{
    struct script *script = reader->script;
    script->expansions =
        xgrow(script->expansions, script->expansion_count, sizeof *script->expansions);
    script->expansions[script->expansion_count++] =
        (struct expansion){kind, xstrndup(text, length), script->count - 1};
}

static void note_variable(struct reader *reader, const char *name)
{
    const size_t length = reader->command ? 0 : shell_name_length(name);
    if (length)
        add_expansion(reader, EXPANSION_VARIABLE, name, length);
}

/* The reader has just passed $( or a backquote. */
static void note_substitution(struct reader *reader)
{
    if (reader->command)
        return;
    if (reader->next[-1] != '(' || *reader->next != '(') {
        reader->command = reader->next;
        reader->command_depth = reader->depth;
    } else if (!reader->arithmetic_depth) {
        reader->arithmetic_depth = reader->depth;
    }
}

static void read_closer(struct reader *reader)
{
    if (reader->command && reader->depth == reader->command_depth) {
        add_expansion(reader, EXPANSION_COMMAND, reader->command,
                      (size_t)(reader->next - reader->command));
        reader->command = NULL;
    }
    if (reader->depth == reader->arithmetic_depth)
        reader->arithmetic_depth = 0;
    reader->depth--;
    if (*reader->next == '\'' || *reader->next == '"')
        reader->next++;
    else
        keep(reader);
}

static void read_backslash(struct reader *reader, char closer)
{
    const char escaped = reader->next[1];
    if (!escaped)
        reader->script->is_doubtful = true;
    if (!escaped || (closer == '"' && !strchr("$`\"\\", escaped)))
        keep(reader);
    else
        reader->next++;
    if (escaped)
        keep(reader);
}

static void read_dollar(struct reader *reader, char closer)
{
    reader->is_literal = false;
    keep(reader);
    const char letter = *reader->next;
    if (letter == '(' || letter == '{')
        reader->closers[++reader->depth] = letter == '(' ? ')' : '}';
    if (letter == '(' || letter == '{' || letter == '$')
        keep(reader);
    if (letter == '(')
        note_substitution(reader);
    else if (letter != '$' && !reader->arithmetic_depth)
        note_variable(reader, reader->next + (letter == '{' && *reader->next == '#'));
    /* Bash has $'...' and $[...], and dash does not. */
    reader->script->is_doubtful |= letter == '[' || (letter == '\'' && closer != '"');
}

/* Reads a letter that is not quoted, though it may be inside $(...) or ${...}. */
static void read_unquoted(struct reader *reader, char closer)
{
    const char letter = *reader->next;
    if (letter == '\'' || letter == '"') {
        reader->script->is_doubtful |= closer == '}';
        reader->closers[++reader->depth] = *reader->next++;
        return;
    }
    if (letter == '(' && closer == ')')
        reader->closers[++reader->depth] = ')';
    /* A comment may hide a parenthesis, and a case has some without a partner. */
    if (closer == ')' && (letter == '#' || strncmp(reader->next, "case", 4) == 0))
        reader->script->is_doubtful = true;
    if (closer == '}' && letter == '{')
        reader->script->is_doubtful = true;
    /* In arithmetic, a variable needs no dollar sign. */
    if (reader->arithmetic_depth && !isalnum((unsigned char)reader->next[-1]) &&
        reader->next[-1] != '_')
        note_variable(reader, reader->next);
    if (strchr("*?[{", letter))
        reader->is_literal = false;
    keep(reader);
}

static void read_letter(struct reader *reader)
{
    const char letter = *reader->next;
    const char closer = reader->closers[reader->depth];
    if (letter == closer) {
        read_closer(reader);
    } else if (letter == '\\' && closer != '\'') {
        read_backslash(reader, closer);
    } else if (closer == '\'' || closer == '`' || (closer == '"' && !strchr("$`", letter))) {
        keep(reader);
    } else if (letter == '`') {
        reader->is_literal = false;
        reader->closers[++reader->depth] = '`';
        keep(reader);
        note_substitution(reader);
    } else if (letter == '$') {
        read_dollar(reader, closer);
    } else {
        read_unquoted(reader, closer);
    }
}

/* The word may be empty. */
static void read_word(struct reader *reader, struct token *token)
{
    reader->length = 0;
    reader->is_literal = true;
    while (*reader->next && (reader->depth || !strchr(BLANKS "\n;&|<>()", *reader->next)))
        read_letter(reader);
    token->text = xstrndup(reader->text, reader->length);
    token->is_literal = reader->is_literal;
    reader->script->is_unclosed |= reader->depth > 0;
}

static const char *symbol_at(const char *text)
{
    /* Longer symbols come before those that they start with. */
    static const char *const symbols[] = {"&>>", "<<<", "&>", ">>", ">|", ">&", "<<",
                                          "<&",  "<>",  "&&", "||", "|&", ">",  "<",
                                          "&",   "|",   ";",  "(",  ")"};
    for (size_t i = 0; i < COUNT(symbols); i++)
        if (*text == *symbols[i] && strncmp(text, symbols[i], strlen(symbols[i])) == 0)
            return symbols[i];
    return *text == '\n' ? ";" : "";
}

static void read_token(struct reader *reader, struct token *token)
{
    const char *after_digits = reader->next + strspn(reader->next, "0123456789");
    token->descriptor = -1;
    if (after_digits != reader->next && (*after_digits == '<' || *after_digits == '>')) {
        token->descriptor = strtol(reader->next, NULL, 10);
        reader->next = after_digits;
    }
    token->symbol = symbol_at(reader->next);
    reader->next += strlen(token->symbol);
    if (!*token->symbol) {
        token->kind = TOKEN_WORD;
        read_word(reader, token);
    } else if (strpbrk(token->symbol, "<>")) {
        token->kind = TOKEN_REDIRECTION;
        reader->next += strspn(reader->next, BLANKS);
        reader->script->is_doubtful |= *reader->next == '#';
        read_word(reader, token);
    } else {
        token->kind = TOKEN_OPERATOR;
        token->text = xstrdup("");
    }
}

/* What ends the compound command that `word` starts, or NULL. */
static const char *closer_of(const char *word)
{
    static const char *const pairs[][2] = {{"(", ")"},        {"{", "}"},       {"[[", "]]"},
                                           {"if", "fi"},      {"case", "esac"}, {"for", "done"},
                                           {"while", "done"}, {"until", "done"}};
    for (size_t i = 0; i < COUNT(pairs); i++)
        if (*word == *pairs[i][0] && strcmp(word, pairs[i][0]) == 0)
            return pairs[i][1];
    return NULL;
}

static void mark_compound_commands(struct script *script)
{
    const char **closers = xcalloc(script->count + 1, sizeof *closers);
    size_t depth = 0;
    bool starts_command = true;
    for (struct token *token = script->tokens; token < script->tokens + script->count; token++) {
        const bool is_operator = token->kind == TOKEN_OPERATOR;
        const bool is_in_test = depth && strcmp(closers[depth], "]]") == 0;
        const bool is_bare =
            token->kind == TOKEN_WORD && token->end - token->start == strlen(token->text);
        const char *word = is_bare && (starts_command || is_in_test) ? token->text : token->symbol;
        const char *closer = is_in_test ? NULL : closer_of(word);
        const bool closes = depth && strcmp(word, closers[depth]) == 0;
        depth -= closes;
        token->depth = depth;
        token->is_keyword =
            is_bare && *word &&
            (closer || closes || (!is_in_test && shell_is_one_of(word, "! then elif else do")));
        if (closer)
            closers[++depth] = closer;
        starts_command = is_operator || (token->is_keyword && !shell_is_one_of(word, "for case"));
    }
    free((void *)closers);
}

struct script shell_scan(const char *source)
{
    struct script script = {0};
    const size_t size = strlen(source) + 1;
    struct reader reader = {
        .script = &script, .next = source, .text = xcalloc(size, 1), .closers = xcalloc(size, 1)};
    int parentheses = 0;
    while (*(reader.next += strspn(reader.next, BLANKS))) {
        const size_t start = (size_t)(reader.next - source);
        if (*reader.next == '#') {
            /* In bash's arithmetic and patterns, a # starts no comment. */
            script.is_doubtful |= script.count && (parentheses > 0 || start == script.length);
            reader.next = strchrnul(reader.next, '\n');
            continue;
        }
        script.tokens = xgrow(script.tokens, script.count, sizeof *script.tokens);
        struct token *token = &script.tokens[script.count++];
        *token = (struct token){.start = start};
        read_token(&reader, token);
        token->end = script.length = (size_t)(reader.next - source);
        parentheses += (*token->symbol == '(') - (*token->symbol == ')');
    }
    free(reader.text);
    free(reader.closers);
    if (script.count)
        mark_compound_commands(&script);
    return script;
}

void shell_free(struct script *script)
{
    for (size_t i = 0; i < script->count; i++)
        free(script->tokens[i].text);
    for (size_t i = 0; i < script->expansion_count; i++)
        free(script->expansions[i].text);
    free(script->tokens);
    free(script->expansions);
}

bool shell_is_syntax(const struct token *token, const char *list)
{
    return token->is_keyword
               ? shell_is_one_of(token->text, list)
               : token->kind == TOKEN_OPERATOR && shell_is_one_of(token->symbol, list);
}

size_t shell_name_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return isdigit((unsigned char)*text) ? 0 : length;
}

size_t shell_command_end(const struct script *script, size_t from)
{
    while (from < script->count && script->tokens[from].kind != TOKEN_OPERATOR)
        from++;
    return from;
}

bool shell_is_one_of(const char *word, const char *list)
{
    while (*list) {
        const char *letter = word;
        for (; *list && *list != ' ' && *list == *letter; list++)
            letter++;
        if (!*letter && (!*list || *list == ' '))
            return true;
        while (*list && *list++ != ' ')
            continue;
    }
    return false;
}

const char *shell_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
