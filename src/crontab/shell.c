#include "crontab/shell.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

/* The state of reading one word. */
struct word_reader {
    const char *next;
    char *text;
    size_t length;
    char *closers; /* a stack of what ends each open quote or substitution, above a NUL */
    size_t depth;
    bool is_literal;
    bool is_doubtful;
};

static void keep(struct word_reader *reader)
{
    reader->text[reader->length++] = *reader->next++;
}

static void read_backslash(struct word_reader *reader, char closer)
{
    const char escaped = reader->next[1];
    if (!escaped)
        reader->is_doubtful = true;
    if (!escaped || (closer == '"' && !strchr("$`\"\\", escaped)))
        keep(reader);
    else
        reader->next++;
    if (escaped)
        keep(reader);
}

static void read_dollar(struct word_reader *reader, char closer)
{
    reader->is_literal = false;
    keep(reader);
    const char letter = *reader->next;
    if (letter == '(' || letter == '{')
        reader->closers[++reader->depth] = letter == '(' ? ')' : '}';
    if (letter == '(' || letter == '{' || letter == '$')
        keep(reader);
    /* Bash has $'...' and $[...], and dash does not. */
    reader->is_doubtful |= letter == '[' || (letter == '\'' && closer != '"');
}

/* Reads a letter that is not quoted, though it may be inside $(...) or ${...}. */
static void read_unquoted(struct word_reader *reader, char closer)
{
    const char letter = *reader->next;
    if (letter == '\'' || letter == '"') {
        reader->is_doubtful |= closer == '}';
        reader->closers[++reader->depth] = *reader->next++;
        return;
    }
    if (letter == '(' && closer == ')')
        reader->closers[++reader->depth] = ')';
    /* A comment may hide a parenthesis, and a case has some without a partner. */
    if (closer == ')' && (letter == '#' || strncmp(reader->next, "case", 4) == 0))
        reader->is_doubtful = true;
    if (closer == '}' && letter == '{')
        reader->is_doubtful = true;
    if (strchr("*?[{", letter))
        reader->is_literal = false;
    keep(reader);
}

static void read_letter(struct word_reader *reader)
{
    const char letter = *reader->next;
    const char closer = reader->closers[reader->depth];
    if (letter == closer) {
        reader->depth--;
        if (letter == '\'' || letter == '"')
            reader->next++;
        else
            keep(reader);
    } else if (letter == '\\' && closer != '\'') {
        read_backslash(reader, closer);
    } else if (closer == '\'' || closer == '`' || (closer == '"' && !strchr("$`", letter))) {
        keep(reader);
    } else if (letter == '`') {
        reader->is_literal = false;
        reader->closers[++reader->depth] = '`';
        keep(reader);
    } else if (letter == '$') {
        read_dollar(reader, closer);
    } else {
        read_unquoted(reader, closer);
    }
}

/* Returns the end of the word, which may be empty. */
static const char *read_word(const char *start, struct token *token, struct script *script)
{
    const size_t size = strlen(start) + 1;
    struct word_reader reader = {
        .next = start, .text = xcalloc(size, 1), .closers = xcalloc(size, 1), .is_literal = true};
    while (*reader.next && (reader.depth || !strchr(BLANKS ";&|<>()", *reader.next)))
        read_letter(&reader);
    token->text = xstrdup(reader.text);
    token->is_literal = reader.is_literal;
    script->is_unclosed |= reader.depth > 0;
    script->is_doubtful |= reader.is_doubtful;
    free(reader.text);
    free(reader.closers);
    return reader.next;
}

static const char *read_token(const char *start, struct token *token, struct script *script)
{
    /* Longer symbols come before those that they start with. */
    static const char *const symbols[] = {"&>>", "<<<", "&>", ">>", ">|", ">&", "<<",
                                          "<&",  "<>",  "&&", "||", "|&", ">",  "<",
                                          "&",   "|",   ";",  "(",  ")"};
    const char *after_digits = start + strspn(start, "0123456789");
    const char *next = *after_digits == '<' || *after_digits == '>' ? after_digits : start;
    *token = (struct token){.kind = TOKEN_WORD, .symbol = ""};
    for (size_t i = 0; i < COUNT(symbols) && !*token->symbol; i++)
        if (strncmp(next, symbols[i], strlen(symbols[i])) == 0)
            token->symbol = symbols[i];
    next += strlen(token->symbol);
    if (!*token->symbol)
        return read_word(next, token, script);
    if (strpbrk(token->symbol, "<>")) {
        token->kind = TOKEN_REDIRECTION;
        next += strspn(next, BLANKS);
        script->is_doubtful |= *next == '#';
        return read_word(next, token, script);
    }
    token->kind = TOKEN_OPERATOR;
    token->text = xstrdup("");
    return next;
}

struct script shell_scan(const char *line)
{
    struct script script = {0};
    int parentheses = 0;
    const char *next = line + strspn(line, BLANKS);
    for (; *next && *next != '#'; next += strspn(next, BLANKS)) {
        script.tokens = xgrow(script.tokens, script.count, sizeof *script.tokens);
        struct token *token = &script.tokens[script.count++];
        next = read_token(next, token, &script);
        script.length = (size_t)(next - line);
        parentheses += (*token->symbol == '(') - (*token->symbol == ')');
    }
    /* In bash's arithmetic and patterns, a # starts no comment. */
    if (*next == '#' && script.count && (parentheses > 0 || next == line + script.length))
        script.is_doubtful = true;
    return script;
}

void shell_free(struct script *script)
{
    for (size_t i = 0; i < script->count; i++)
        free(script->tokens[i].text);
    free(script->tokens);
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
        const size_t length = strcspn(list, " ");
        if (strncmp(word, list, length) == 0 && !word[length])
            return true;
        list += length + (list[length] == ' ');
    }
    return false;
}

const char *shell_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
