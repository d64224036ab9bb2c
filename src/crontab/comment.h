/* Recognising the comments that are meant for the converter, also when they are misspelt. */
#pragma once

#include <stdbool.h>

enum address {
    ADDRESS_NONE,
    ADDRESS_LOOSE,    /* it starts with something like our name, as prose may too */
    ADDRESS_MISSPELT, /* the same, and what follows shows that it is meant for us */
    ADDRESS_EXACT,    /* it starts with "redlock-run:" */
};

struct comment {
    enum address address;
    char *rest; /* what follows our name and its punctuation, or NULL; the caller frees it */
};

/* `text` starts at the comment's #. */
struct comment comment_read(const char *text);

/* The same for the first comment anywhere in `text` that is addressed to us. */
struct comment comment_find(const char *text);

/* Whether the first word of `text` reads like off, skip or another order, and not like a name. */
bool comment_is_switch(const char *text);
