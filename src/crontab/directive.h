/* The comment that steers the line below it: `# redlock-run: off`, or options and a name. */
#pragma once

#include "crontab/converter.h"
#include "shell/scan.h"

/* Starts out zeroed, which stands for no directive. */
struct directive {
    bool is_off;
    const char **words; /* options, and last the name; none if it is off or wrong */
    size_t count;
    struct script script; /* owns the words */
};

/* `text` is what follows the colon. Returns NULL, or a complaint that the caller frees. */
char *directive_parse(const struct converter *converter, const char *text,
                      struct directive *directive);
void directive_free(struct directive *directive);
