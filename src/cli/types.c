#include "cli/types.h"

#include "base/duration.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/secret.h"
#include "cli/servers.h"
#include "lock/keys.h"
#include "lock/messages.h"
#include "schedule/tick.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static char *parse_switch(const struct option_spec *spec, const char *text, int64_t *is_on)
{
    static const char *const words[][2] = {
        {"no", "yes"}, {"false", "true"}, {"off", "on"}, {"0", "1"}};
    (void)spec;
    for (size_t i = 0; i < COUNT(words); i++) {
        *is_on = strcasecmp(text, words[i][true]) == 0;
        if (*is_on || strcasecmp(text, words[i][false]) == 0)
            return NULL;
    }
    return xformat("'%s' is not yes or no", text);
}

static char *parse_duration(const struct option_spec *spec, const char *text, millis *duration)
{
    if (strcasecmp(text, "forever") == 0) {
        *duration = FOREVER;
        return options_has_word(spec, text)
                   ? NULL
                   : xformat("'%s' is not possible here; give a duration", text);
    }
    const char *complaint = duration_parse(text, duration);
    if (complaint)
        return xformat("'%s' %s", text, complaint);
    if (*duration < spec->least)
        return xformat("'%s' is too short; the least is %s", text, duration_show(spec->least).text);
    return NULL;
}

static char *parse_period(const struct option_spec *spec, const char *text, millis *period)
{
    char *complaint = parse_duration(spec, text, period);
    if (complaint || tick_period_is_valid(*period))
        return complaint;
    return xformat("'%s' must divide a day (as 5m or 8h do), or be whole days", text);
}

static char *parse_number(const struct option_spec *spec, const char *text, int64_t *number)
{
    if (number_parse(text, spec->least, spec->most, number))
        return NULL;
    return xformat("'%s' is not a number from %" PRId64 " to %" PRId64, text, spec->least,
                   spec->most);
}

static char *check_choice(const struct option_spec *spec, const char *text)
{
    if (options_has_word(spec, text))
        return NULL;
    char *list = xstrdup("");
    const char *word = spec->words;
    for (const char *space; (space = strchr(word, ' ')); word = space + 1) {
        char *longer = xformat("%s%s%.*s", list, *list ? ", " : "", (int)(space - word), word);
        free(list);
        list = longer;
    }
    char *complaint = xformat("'%s' is not %s or %s", text, list, word);
    free(list);
    return complaint;
}

static char *check_schedule(const char *text)
{
    return tick_of_schedule(text, clock_wall(), &(struct tick){0});
}

static char *check_lock(const char *text)
{
    const char *complaint = types_check_name(text);
    return complaint ? xformat("the name %s", complaint) : NULL;
}

static char *check_path(const char *text)
{
    if (strncmp(text, "~/", 2) == 0)
        return xstrdup("only a shell expands '~'; write the whole path");
    return strstr(text, "-----BEGIN") ? xstrdup("give the path of a PEM file, not its contents")
                                      : NULL;
}

static char *check_token(const char *text)
{
    const bool is_reserved = strcmp(text, SLOTS_MARKER) == 0 || strcmp(text, SHARED_MARKER) == 0;
    return is_reserved ? xstrdup("this value is reserved") : NULL;
}

const struct type_rules type_rules[TYPE_COUNT] = {
    [TYPE_SWITCH] = {.parse = parse_switch},
    [TYPE_DURATION] = {.parse = parse_duration},
    [TYPE_PERIOD] = {.parse = parse_period},
    [TYPE_NUMBER] = {.parse = parse_number},
    [TYPE_SCHEDULE] = {.check = check_schedule},
    [TYPE_PATH] = {.check = check_path},
    [TYPE_URLS] = {.check = servers_validate_urls, .may_hold_password = true},
    [TYPE_OTHER_LOCK] = {.check = check_lock},
    [TYPE_PREFIX] = {.may_be_empty = true},
    [TYPE_TOKEN] = {.check = check_token},
    [TYPE_NOTE] = {.may_be_empty = true, .may_hold_password = true},
    [TYPE_VERBATIM] = {.may_hold_password = true},
};

char *types_parse(enum option_id id, const char *text, int64_t *number)
{
    const struct option_spec *spec = &option_specs[id];
    const struct type_rules *rules = &type_rules[spec->type];
    if (!*text && !rules->may_be_empty)
        return xstrdup("the value is empty");
    if (!rules->may_hold_password && secret_is_in(text))
        return xstrdup("the value " HOLDS_PASSWORD);
    if (spec->type == TYPE_CHOICE)
        return check_choice(spec, text);
    if (rules->parse)
        return rules->parse(spec, text, number);
    return rules->check ? rules->check(text) : NULL;
}

const char *types_check_name(const char *name)
{
    return secret_is_in(name) ? HOLDS_PASSWORD : keys_check_name(name, strlen(name));
}
