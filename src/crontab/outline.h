/* All the commands that a line runs: its own, and those in its substitutions and -c strings. */
#pragma once

#include "crontab/known.h"
#include "crontab/map.h"
#include "shell/scan.h"

/* Where the words of a command get their values from. */
enum input {
    INPUT_DATE = 1,
    INPUT_HOST = 2,  /* the host's name, address or role */
    INPUT_OTHER = 4, /* anything else that may differ between hosts */
};

/* A simple command, or a whole [[ ]], with the keywords before it. Places are indexes of tokens. */
struct command {
    size_t from;
    size_t head;     /* the first word after keywords and assignments, or `end` */
    size_t program;  /* the same after wrappers such as nice, or `end` */
    size_t end;      /* the operator after it, or the number of tokens */
    size_t string;   /* the index of the piece that it runs with -c or eval, or 0 */
    unsigned inputs; /* a set of enum input */
};

/* The line, or a script inside one of its words. */
struct piece {
    struct script script;
    struct command *commands;
    size_t count;
    size_t level;  /* 0 for the line */
    size_t parent; /* the piece, command and token that hold it */
    size_t command;
    size_t token;
    bool is_substitution;
};

struct outline {
    struct piece *pieces; /* the line comes first, and each piece before those inside it */
    size_t count;
};

/* `variables` are the crontab's own, whose values are known; it may be NULL. */
struct outline outline_read(const char *text, const struct map *variables);
void outline_free(struct outline *outline);

/* The text of the command's program, which is empty if it has none. */
const char *outline_program(const struct piece *piece, const struct command *command);

/* Whether the word at `at` has the role, with the argument that the table may ask for. */
bool outline_has_role(const struct piece *piece, const struct command *command, size_t at,
                      enum role role);

/* The symbol of the operator after the command, which is empty at the end. */
const char *outline_operator(const struct piece *piece, const struct command *command);

/* Whether it does more than to prepare or to test. */
bool outline_is_work(const struct piece *piece, const struct command *command);

/* The index of the first operand of the wrapper at `at`, or the command's end. */
size_t outline_operand(const struct piece *piece, const struct command *command, size_t at);

/* Whether `word` is an option such as -c or -lc, after which a shell takes a string. */
bool outline_is_string_option(const char *word);
