/* What the converter knows about programs. The table is in known.c. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A row of the table has a role, names, and perhaps details. Unless the role says otherwise, the
 * details are arguments, of which the command must have one. */
enum role {
    ROLE_PER_HOST,   /* its work concerns the host that it runs on */
    ROLE_CLEANER,    /* the same, if it is given a local folder */
    ROLE_LOCAL_PATH, /* a part of a path that shows a folder to be local */
    ROLE_DISPATCHER, /* starts the tasks that are due; may be any word of a command, or a URL */

    ROLE_WRAPPER, /* runs the program that follows; the details are its options with a value */
    ROLE_OPERAND, /* a wrapper that takes one operand before the program */
    ROLE_SHELL,   /* runs the string after -c in a shell */
    ROLE_LOCKER,  /* takes a lock on this host, named by the option in the details or the operand */
    ROLE_REMOTE,  /* runs its arguments on another host */

    ROLE_PRELIMINARY, /* prepares a job, and is no work in itself */
    ROLE_TEST,        /* only compares its arguments, or looks at the files that they name */
    ROLE_PROBE,       /* as a condition, it asks about the state of this host */
    ROLE_MATCHER,     /* looks for text; the details are the options that make it a pure test */
    ROLE_IDENTITY,    /* a program, file or $variable that tells which host this is */
    ROLE_CALENDAR,    /* prints the date */
    ROLE_FILTER,      /* after a pipe, it reads nothing else */
    ROLE_FORMULA,     /* prints what it computes from its arguments */

    ROLE_COMMON,  /* is often the first word of a job, and has no other role */
    ROLE_ACCOUNT, /* is the name of a user too */
    ROLE_USER,    /* is the name of a user, and of no program */
};

/* The details of the row that gives `word` this role, which may be empty; or NULL. */
const char *known_details(enum role role, const char *word);

static inline bool known_as(enum role role, const char *word)
{
    return known_details(role, word) != NULL;
}

/* Whether `word` is a well-known program, and not a likely name of a user. */
bool known_only_as_program(const char *word);

/* Whether `word` is in a list such as the table's. */
bool known_matches(const char *word, const char *patterns);
