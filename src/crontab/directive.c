#include "crontab/directive.h"

#include "base/memory.h"
#include "crontab/line.h"

#include <stdlib.h>
#include <string.h>

#define FORMS "write '# redlock-run: off' or '# redlock-run: [OPTION]... NAME'"

static char *check_words(const struct converter *converter, const struct script *script)
{
    /* The line will get a tick, which some options need and others exclude. */
    const char **words = xcalloc(script->count + 1, sizeof *words);
    words[0] = "--cron";
    for (size_t i = 0; i < script->count; i++)
        words[i + 1] = script->tokens[i].text;
    struct invocation invocation = {0};
    char *complaint = converter->read_invocation(words, script->count + 1, &invocation);
    if (!complaint && !invocation.name)
        complaint = xstrdup("these options do not run a command; " FORMS);
    if (!complaint && invocation.name_at != script->count)
        complaint = xformat("there are words after the name '%s'; " FORMS, invocation.name);
    free(invocation.name);
    free(invocation.schedule);
    free((void *)words);
    return complaint;
}

char *directive_parse(const struct converter *converter, const char *text,
                      struct directive *directive)
{
    if (strlen(text) > MAX_COMMAND_BYTES)
        return xstrdup("these options are too long for cron; move some to the configuration file");
    directive->script = shell_scan(text);
    const struct script *script = &directive->script;
    bool is_literal = !script->is_unclosed;
    for (size_t i = 0; i < script->count; i++)
        is_literal &= script->tokens[i].kind == TOKEN_WORD && script->tokens[i].is_literal;
    if (!is_literal)
        return xstrdup("this comment has shell syntax or an open quote; put each such value in "
                       "single quotes");
    directive->is_off = script->count == 1 && strcasecmp(script->tokens[0].text, "off") == 0;
    char *complaint = directive->is_off ? NULL : check_words(converter, script);
    if (directive->is_off || complaint)
        return complaint;
    directive->words = xcalloc(script->count, sizeof *directive->words);
    for (; directive->count < script->count; directive->count++)
        directive->words[directive->count] = script->tokens[directive->count].text;
    return NULL;
}

void directive_free(struct directive *directive)
{
    free((void *)directive->words);
    shell_free(&directive->script);
}
