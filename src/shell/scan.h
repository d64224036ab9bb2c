/* Just enough of the Bourne shell's grammar to take a command line apart. Nothing is expanded. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum token_kind {
    TOKEN_WORD,
    TOKEN_OPERATOR,    /* ; & && | |& || ( ), and a newline, which reads as ; */
    TOKEN_REDIRECTION, /* with its target */
};

struct token {
    enum token_kind kind;
    const char *symbol; /* of an operator or a redirection; empty for a word */
    char *text;         /* a word or a target, without its quotes; empty for an operator */
    long descriptor;    /* the number before a redirection, or -1 */
    bool is_literal;    /* the shell expands nothing in it but a tilde */
    bool is_keyword;    /* such as if, then, { or ]], in a place where the shell takes it for one */
    size_t start;       /* its place in the source */
    size_t end;
    size_t depth; /* the number of compound commands around it; their own brackets are outside */
};

enum expansion_kind {
    EXPANSION_VARIABLE,
    EXPANSION_COMMAND, /* $(...) or `...`; the expansions inside it are not listed */
};

struct expansion {
    enum expansion_kind kind;
    char *text;   /* the variable's name, or the command's source */
    size_t token; /* the index of the token that it is part of */
};

struct script {
    struct token *tokens;
    size_t count;
    struct expansion *expansions;
    size_t expansion_count;
    size_t length;    /* up to the end of the last token; blanks and a comment may follow */
    bool is_unclosed; /* it ends inside quotes or a substitution */
    bool is_doubtful; /* some shell may see its quotes or its comment elsewhere than we do */
};

struct script shell_scan(const char *source);
void shell_free(struct script *script);

/* The index of the operator that ends the simple command at `from`, or else the count. */
size_t shell_command_end(const struct script *script, size_t from);

/* Whether the token is an operator or a keyword, and is in a `list` as for shell_is_one_of(). */
bool shell_is_syntax(const struct token *token, const char *list);

/* The length of the variable's name that starts `text`, or 0. */
size_t shell_name_length(const char *text);

/* Whether `word` is in a `list` that is separated by single spaces. */
bool shell_is_one_of(const char *word, const char *list);

/* What follows the last slash. */
const char *shell_basename(const char *path);
