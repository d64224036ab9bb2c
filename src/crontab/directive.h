/* What a `# redlock-run:` comment asks for. */
#pragma once

#include "crontab/comment.h"
#include "crontab/converter.h"
#include "shell/scan.h"

enum directive_kind {
    DIRECTIVE_NONE,
    DIRECTIVE_OFF,      /* these two steer one job */
    DIRECTIVE_LOCK,     /* [OPTION]... NAME */
    DIRECTIVE_DEFAULTS, /* these two concern the lines below */
    DIRECTIVE_ZONE,
};

struct directive {
    enum directive_kind kind;
    bool is_wrong;      /* then the jobs that it concerns are left alone */
    const char **words; /* without the word "defaults" or "zone" */
    size_t count;
    struct choices choices; /* by its options and the defaults together */
    struct script script;   /* owns the words */
};

/* These two return NULL, or a complaint that the caller frees. */

/* Fills `directive`, which starts out zeroed. The options of DIRECTIVE_LOCK are not yet checked. */
char *directive_parse(const struct converter *converter, const struct comment *comment,
                      struct directive *directive);

/* Checks the options of DIRECTIVE_LOCK together with `defaults`, which may be NULL. */
char *directive_check(const struct converter *converter, const struct directive *defaults,
                      struct directive *directive);

/* The last word, which is the lock's name or the zone. */
const char *directive_name(const struct directive *directive);

bool directive_equals(const struct directive *a, const struct directive *b);
void directive_free(struct directive *directive);
