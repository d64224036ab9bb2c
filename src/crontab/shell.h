/* Just enough of the Bourne shell's grammar to take one line apart. Nothing is expanded. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum token_kind {
    TOKEN_WORD,
    TOKEN_OPERATOR,    /* ; & && | |& || ( ) */
    TOKEN_REDIRECTION, /* with its target */
};

struct token {
    enum token_kind kind;
    const char *symbol; /* of an operator or a redirection; empty for a word */
    char *text;         /* a word or a target, without its quotes; empty for an operator */
    bool is_literal;    /* the shell expands nothing in it but a tilde */
};

struct script {
    struct token *tokens;
    size_t count;
    size_t length;    /* up to the end of the last token; blanks and a comment may follow */
    bool is_unclosed; /* it ends inside quotes or a substitution */
    bool is_doubtful; /* some shell may see its quotes or its comment elsewhere than we do */
};

struct script shell_scan(const char *line);
void shell_free(struct script *script);

/* The index of the operator that ends the simple command at `from`, or else the count. */
size_t shell_command_end(const struct script *script, size_t from);

/* Whether `word` is in a `list` that is separated by single spaces. */
bool shell_is_one_of(const char *word, const char *list);

/* What follows the last slash. */
const char *shell_basename(const char *path);
