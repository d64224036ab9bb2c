#include "crontab/directive.h"

#include "base/memory.h"
#include "crontab/line.h"
#include "schedule/zone.h"

#include <stdlib.h>
#include <string.h>

#define FORMS "write '# redlock-run: off' or '# redlock-run: [OPTION]... NAME'"

enum {
    TICK_WORDS = 2,
    /* Defaults are written into every line below them, and checked there. */
    MAX_DEFAULTS_BYTES = 300,
};

static size_t append(const char **words, size_t at, const char *const *more, size_t count)
{
    for (size_t i = 0; i < count; i++)
        words[at++] = more[i];
    return at;
}

/* Reads `first` and `second` as one command line. `invocation->name_at` counts from their start. */
static char *read_words(const struct converter *converter, const struct directive *first,
                        const char *const *second, size_t second_count,
                        struct invocation *invocation)
{
    static const char *const tick[TICK_WORDS] = {"--schedule", "@daily"};
    const size_t first_count = first ? first->count : 0;
    const char **words = xcalloc(TICK_WORDS + first_count + second_count, sizeof *words);
    size_t count = append(words, 0, tick, TICK_WORDS);
    count = append(words, count, first ? first->words : NULL, first_count);
    count = append(words, count, second, second_count);
    char *complaint =
        converter->read_invocation(words + TICK_WORDS, count - TICK_WORDS, invocation);
    /* The line will get a schedule, which some options need. */
    if (invocation->name && !invocation->choices.has_tick) {
        struct invocation scheduled = {0};
        free(complaint);
        complaint = converter->read_invocation(words, count, &scheduled);
        free(scheduled.name);
        free(scheduled.schedule);
    }
    free((void *)words);
    return complaint || invocation->name ? complaint
                                         : xstrdup("these options do not run a command; " FORMS);
}

char *directive_check(const struct converter *converter, const struct directive *defaults,
                      struct directive *directive)
{
    struct invocation invocation = {0};
    char *complaint =
        read_words(converter, defaults, directive->words, directive->count, &invocation);
    if (!complaint && invocation.name_at + 1 != (defaults ? defaults->count : 0) + directive->count)
        complaint = xformat("there are words after the name '%s'; " FORMS, invocation.name);
    if (!complaint && !strpbrk(invocation.name, " \t") && comment_is_switch(invocation.name))
        complaint = xformat("'%s' reads like a switch, but would be the lock's name; write "
                            "'# redlock-run: off' to leave the job alone, or choose another name",
                            invocation.name);
    directive->choices = invocation.choices;
    directive->is_wrong = complaint != NULL;
    free(invocation.name);
    free(invocation.schedule);
    return complaint;
}

static char *check_defaults(const struct converter *converter, struct directive *directive)
{
    static const char *const job[] = {"defaults", "job"};
    struct invocation invocation = {0};
    char *complaint = read_words(converter, directive, job, COUNT(job), &invocation);
    if (!complaint && invocation.name_at != directive->count)
        complaint =
            xformat("%s; write '# redlock-run: defaults OPTION...'",
                    invocation.name_at < directive->count ? "defaults take no name"
                                                          : "the last option needs a value");
    directive->choices = invocation.choices;
    free(invocation.name);
    free(invocation.schedule);
    return complaint;
}

static char *check_zone(const struct directive *directive)
{
    if (directive->count != 1)
        return xstrdup("this comment takes one zone; write '# redlock-run: zone Area/City'");
    const char *zone = directive->words[0];
    if (strlen(zone) >= ZONE_NAME_SIZE || !zone_exists(zone))
        return xformat("unknown time zone '%s'; use a name from tzdata, such as Europe/Paris",
                       zone);
    return NULL;
}

static enum directive_kind kind_of(const struct script *script)
{
    const char *first = script->count ? script->tokens[0].text : "";
    if (script->count == 1 && strcasecmp(first, "off") == 0)
        return DIRECTIVE_OFF;
    if (strcasecmp(first, "defaults") == 0)
        return DIRECTIVE_DEFAULTS;
    return strcasecmp(first, "zone") == 0 ? DIRECTIVE_ZONE : DIRECTIVE_LOCK;
}

static char *split_words(const char *text, struct directive *directive)
{
    char *start = xstrndup(text, MAX_COMMAND_BYTES);
    directive->script = shell_scan(start);
    free(start);
    const struct script *script = &directive->script;
    directive->kind = kind_of(script);
    directive->words = xcalloc(script->count, sizeof *directive->words);
    bool is_literal = !script->is_unclosed;
    for (size_t i = directive->kind != DIRECTIVE_LOCK; i < script->count; i++) {
        is_literal &= script->tokens[i].kind == TOKEN_WORD && script->tokens[i].is_literal;
        directive->words[directive->count++] = script->tokens[i].text;
    }
    if (strlen(text) >
        (directive->kind == DIRECTIVE_DEFAULTS ? MAX_DEFAULTS_BYTES : MAX_COMMAND_BYTES))
        return xstrdup("these options are too long; move some to the configuration file");
    return is_literal ? NULL
                      : xstrdup("this comment has shell syntax or an open quote; put each such "
                                "value in single quotes");
}

/* Whether the words are valid options and a name, as no prose is. */
static bool reads_as_options(const struct converter *converter, struct directive *directive)
{
    if (!directive->count || *directive->words[0] != '-')
        return false;
    char *complaint = directive_check(converter, NULL, directive);
    free(complaint);
    return !directive->is_wrong;
}

static char *complain_of_spelling(const struct comment *comment, const struct directive *directive)
{
    const bool is_switch = directive->kind == DIRECTIVE_OFF ||
                           (directive->kind == DIRECTIVE_LOCK && comment_is_switch(comment->rest));
    /* A URL may hold a password. */
    const char *rest = strstr(comment->rest, "://") ? "[OPTION]... NAME" : comment->rest;
    return xformat("this comment looks meant for redlock-run, but is not spelt as one; write "
                   "'# redlock-run: %.200s', or reword it",
                   is_switch ? "off" : rest);
}

char *directive_parse(const struct converter *converter, const struct comment *comment,
                      struct directive *directive)
{
    if (!comment->address)
        return NULL;
    char *complaint = split_words(comment->rest, directive);
    if (comment->address != ADDRESS_EXACT) {
        const bool is_meant = comment->address == ADDRESS_MISSPELT ||
                              (!complaint && reads_as_options(converter, directive));
        free(complaint);
        complaint = is_meant ? complain_of_spelling(comment, directive) : NULL;
        directive->kind = is_meant ? directive->kind : DIRECTIVE_NONE;
    }
    if (!complaint && directive->kind == DIRECTIVE_DEFAULTS)
        complaint = check_defaults(converter, directive);
    if (!complaint && directive->kind == DIRECTIVE_ZONE)
        complaint = check_zone(directive);
    directive->is_wrong = complaint != NULL;
    return complaint;
}

const char *directive_name(const struct directive *directive)
{
    return directive->words[directive->count - 1];
}

bool directive_equals(const struct directive *a, const struct directive *b)
{
    bool is_same = a->kind == b->kind && a->count == b->count;
    for (size_t i = 0; is_same && i < a->count; i++)
        is_same = strcmp(a->words[i], b->words[i]) == 0;
    return is_same;
}

void directive_free(struct directive *directive)
{
    free((void *)directive->words);
    shell_free(&directive->script);
}
