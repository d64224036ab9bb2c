#include "cli/key.h"

#include "base/memory.h"
#include "base/similar.h"
#include "cli/pasted.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define SEE_MANUAL "; see redlock-run.conf(5)"
#define LETTERS "abcdefghijklmnopqrstuvwxyz-"

struct name {
    char text[64];
};

static struct name normalize(const char *key, size_t length)
{
    struct name name;
    format_into(name.text, sizeof name.text, "%.*s", (int)length, key);
    for (char *letter = name.text; *letter; letter++)
        *letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
    return name;
}

enum option_id key_find(const char *key)
{
    const struct name name = normalize(key, strlen(key));
    const enum option_id id = options_find(name.text, strlen(name.text));
    return id < OPTION_COUNT && option_specs[id].is_setting ? id : OPTION_COUNT;
}

static char *explain_unknown(const char *name)
{
    if (options_find(name, strlen(name)) != OPTION_COUNT)
        return xformat("%s: unknown key; --%s goes on the command line", name, name);
    const bool is_word = !name[strspn(name, LETTERS)];
    for (enum option_id id = 0; id < OPTION_COUNT && is_word; id++)
        if (option_specs[id].is_setting && is_one_typo_away(name, option_specs[id].name))
            return xformat("%s: unknown key; did you mean %s?", name, option_specs[id].name);
    return xstrdup("unknown key" SEE_MANUAL);
}

/* Recognizes a setting that is written as for a shell, the environment or the command line. */
static char *explain_spelling(const char *key)
{
    static const struct {
        const char *start; /* normalized */
        const char *cause;
    } spellings[] = {
        {"redlock-", "REDLOCK_ starts the name of an environment variable, not of a key"},
        {"--", "a key has no dashes before it"},
        {"", "the = is missing"},
    };
    const struct name word = normalize(key, strcspn(key, " \t"));
    if (strcmp(word.text, "export") == 0)
        return xstrdup("this file is not a shell script; write KEY = VALUE, such as url = "
                       "redis://HOST, without export or REDLOCK_");
    for (size_t i = 0; i < COUNT(spellings); i++) {
        const size_t length = strlen(spellings[i].start);
        if (strncmp(word.text, spellings[i].start, length) != 0)
            continue;
        const enum option_id id = key_find(word.text + length);
        if (id != OPTION_COUNT || length)
            return xformat("%s; write %s = VALUE", spellings[i].cause,
                           id == OPTION_COUNT ? "KEY" : option_specs[id].name);
    }
    return NULL;
}

char *key_explain(const char *key, const char *rest)
{
    char *complaint = explain_spelling(key);
    if (complaint)
        return complaint;
    char *fault = pasted_fault(key, false);
    if (fault) {
        const struct name whole = normalize(key, strlen(key));
        const enum option_id id = options_find(whole.text, strspn(whole.text, LETTERS));
        complaint = xformat("%s %s", id == OPTION_COUNT ? "the key" : option_specs[id].name, fault);
        free(fault);
        return complaint;
    }
    if (!rest)
        return xstrdup("expected KEY = VALUE");
    if (strncmp(rest, "://", strlen("://")) == 0)
        return xstrdup("a URL needs its key; write url = URL");
    return explain_unknown(normalize(key, strlen(key)).text);
}
