#include "crontab/comment.h"

#include "base/memory.h"
#include "shell/scan.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define NO_BREAK_SPACE "\xc2\xa0"
#define OUR_NAME "redlock-run"
#define OUR_LETTERS "redlockrun"
#define SHORT_NAME "redlock"
#define SWITCHES                                                                                   \
    "off of offf 0ff on no yes none false true 0 1 skip ignore disable disabled enable enabled "   \
    "exclude omit bypass never dont lock nolock unlocked local perhost eachhost everyhost "        \
    "allhosts everywhere name zone tz timezone default defaults"

enum {
    MAX_TYPOS = 2,
    LETTER_COUNT = sizeof OUR_LETTERS - 1,
    MAX_SWITCH_BYTES = 16,
};

bool comment_is_switch(const char *text)
{
    char word[MAX_SWITCH_BYTES] = "";
    size_t length = 0;
    while (*text && !isalnum((unsigned char)*text))
        text++;
    for (; *text && !strchr(BLANKS "=", *text) && length < sizeof word - 1; text++)
        if (isalnum((unsigned char)*text))
            word[length++] = (char)tolower((unsigned char)*text);
    return shell_is_one_of(word, SWITCHES);
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* One step of Levenshtein's algorithm: `typos[i]` is the distance between the letters that have
 * been read and the first i of ours. */
static void add_letter(size_t *typos, int letter)
{
    size_t diagonal = typos[0]++;
    for (size_t i = 1; i <= LETTER_COUNT; i++) {
        const size_t replaced = diagonal + (OUR_LETTERS[i - 1] != letter);
        diagonal = typos[i];
        typos[i] = least(replaced, least(typos[i], typos[i - 1]) + 1);
    }
}

/* The end of the words at `text` that spell our name best, whatever is between them; or NULL. */
static const char *skip_our_name(const char *text, bool *is_short)
{
    size_t typos[LETTER_COUNT + 1];
    for (size_t i = 0; i <= LETTER_COUNT; i++)
        typos[i] = i;
    const char *end = NULL;
    size_t fewest = MAX_TYPOS + 1;
    for (const char *at = text; *at && !strchr(":=", *at) && at - text < 2 * LETTER_COUNT; at++) {
        if (!isalpha((unsigned char)*at))
            continue;
        add_letter(typos, tolower((unsigned char)*at));
        if (isalpha((unsigned char)at[1]))
            continue;
        const bool is_short_name = typos[strlen(SHORT_NAME)] == 0;
        const size_t cost = is_short_name ? MAX_TYPOS : typos[LETTER_COUNT];
        if (cost < fewest) {
            fewest = cost;
            end = at + 1;
            *is_short = is_short_name;
        }
    }
    return end;
}

static const char *skip_to_letter(const char *text)
{
    while (*text && !isalpha((unsigned char)*text))
        text++;
    return text;
}

static enum address judge_misspelling(const char *text, const char **rest)
{
    bool is_short = false;
    text = skip_to_letter(text);
    /* As in "no redlock-run". */
    const char *second = skip_to_letter(text + strcspn(text, BLANKS));
    const char *end = comment_is_switch(text) ? skip_our_name(second, &is_short) : NULL;
    *rest = text;
    if (end && !*skip_to_letter(end))
        return ADDRESS_MISSPELT;
    end = skip_our_name(text, &is_short);
    if (!end)
        return ADDRESS_NONE;
    *rest = end + strspn(end, BLANKS ":;=,");
    const char *word = skip_to_letter(*rest);
    const bool has_colon = memchr(end, ':', (size_t)(*rest - end)) != NULL;
    const bool is_one_name = *rest != end && *word && word == *rest && !strpbrk(word, BLANKS);
    const bool is_meant =
        comment_is_switch(word) || (is_short ? has_colon && is_one_name : has_colon || is_one_name);
    return is_meant ? ADDRESS_MISSPELT : ADDRESS_LOOSE;
}

/* A comment that was pasted from a web page has no-break spaces. */
static char *tidy(const char *text)
{
    char *copy = xstrdup(text);
    for (char *space = copy; (space = strstr(space, NO_BREAK_SPACE));)
        memset(space, ' ', strlen(NO_BREAK_SPACE));
    for (char *end = strchr(copy, '\0'); end > copy && isblank((unsigned char)end[-1]); end--)
        end[-1] = '\0';
    return copy;
}

static struct comment read_tidy(const char *text)
{
    text += strspn(text, "#" BLANKS);
    const bool names_us = strncasecmp(text, OUR_NAME, strlen(OUR_NAME)) == 0;
    const char *rest = names_us ? text + strlen(OUR_NAME) : "";
    rest += strspn(rest, BLANKS);
    if (*rest == ':')
        return (struct comment){ADDRESS_EXACT, xstrdup(rest + 1)};
    const enum address address = judge_misspelling(text, &rest);
    return (struct comment){address, address ? xstrdup(rest) : NULL};
}

struct comment comment_read(const char *text)
{
    char *copy = tidy(text);
    const struct comment comment = read_tidy(copy);
    free(copy);
    return comment;
}

struct comment comment_find(const char *text)
{
    char *copy = tidy(text);
    struct comment found = {0};
    for (const char *at = copy; found.address <= ADDRESS_LOOSE && (at = strchr(at, '#'));) {
        const struct comment comment = read_tidy(at);
        if (comment.address) {
            free(found.rest);
            found = comment;
        }
        at += strspn(at, "#" BLANKS);
    }
    free(copy);
    return found;
}
