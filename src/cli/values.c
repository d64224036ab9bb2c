#include "cli/values.h"

#include "base/memory.h"
#include "cli/pasted.h"
#include "cli/types.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

void values_unset(struct values *values, enum option_id id)
{
    struct value *value = &values->of[id];
    for (size_t i = 0; i < value->item_count; i++)
        free(value->items[i]);
    free((void *)value->items);
    free(value->origin);
    *value = (struct value){0};
}

bool values_has_item(const struct value *value, const char *text)
{
    for (size_t i = 0; i < value->item_count; i++)
        if (strcmp(value->items[i], text) == 0)
            return true;
    return false;
}

void values_set(struct values *values, enum option_id id, const char *text, enum source source,
                const char *origin)
{
    const struct option_spec *spec = &option_specs[id];
    struct value *value = &values->of[id];
    const bool is_repeated = value->text && value->source == source;
    if (value->source > source || (spec->most_items && is_repeated && values_has_item(value, text)))
        return;
    char *item = is_repeated && spec->type == TYPE_URLS ? xformat("%s %s", value->text, text)
                                                        : xstrdup(text);
    if (!is_repeated || !spec->most_items) {
        values_unset(values, id);
        *value = (struct value){.text = item, .origin = xstrdup(origin), .source = source};
    }
    value->items = (char **)xgrow((void *)value->items, value->item_count, sizeof *value->items);
    value->items[value->item_count++] = item;
}

void values_read_environment(struct values *values)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option_spec *spec = &option_specs[id];
        if (!spec->is_setting && id != OPT_CONFIG)
            continue;
        char name[64];
        format_into(name, sizeof name, "REDLOCK_%s", spec->name);
        for (char *letter = name; *letter; letter++)
            *letter = (char)(*letter == '-' ? '_' : toupper(*letter));
        /* CI systems turn an undefined variable into an empty one. */
        const char *text = getenv(name);
        if (text && (*text || type_rules[spec->type].may_be_empty))
            values_set(values, id, text, SOURCE_ENVIRONMENT, name);
    }
}

const char *values_text(const struct values *values, enum option_id id)
{
    return values->of[id].text ? values->of[id].text : option_specs[id].preset;
}

int64_t values_number_or(const struct values *values, enum option_id id, int64_t otherwise)
{
    return values->of[id].text ? values->of[id].number : otherwise;
}

static char *parse_value(struct value *value, enum option_id id)
{
    const struct option_spec *spec = &option_specs[id];
    if (!value->text)
        return spec->preset ? types_parse(id, spec->preset, &value->number) : NULL;
    if (spec->most_items && value->item_count > spec->most_items)
        return xformat("given too many times; the limit is %zu", spec->most_items);
    /* A prefix with a stray character would still work, but on other keys than the other nodes'.
     * The files' parser has made this check for its values, since it knows which were quoted. */
    const bool is_checked = spec->type == TYPE_PREFIX && value->source >= SOURCE_ENVIRONMENT;
    char *complaint = is_checked ? pasted_fault(value->text, false) : NULL;
    for (size_t i = 0; i < value->item_count && !complaint; i++)
        complaint = types_parse(id, value->items[i], &value->number);
    return complaint;
}

char *values_parse(struct values *values)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        struct value *value = &values->of[id];
        char *cause = parse_value(value, id);
        if (cause) {
            char *complaint = xformat("%s: %s", value->text ? value->origin : "a default", cause);
            free(cause);
            return complaint;
        }
    }
    return NULL;
}

/* The first in `list` that comes from `source` or a later one, or NULL. */
static const struct value *first_given(const struct values *values, const enum option_id *list,
                                       enum source source)
{
    for (; list && *list != OPTION_COUNT; list++)
        if (values->of[*list].source >= source)
            return &values->of[*list];
    return NULL;
}

static char *check_option(const struct values *values, enum option_id id)
{
    const struct option_spec *spec = &option_specs[id];
    const struct value *rival = first_given(values, spec->excludes, SOURCE_COMMAND_LINE);
    if (rival)
        return xformat("--%s and %s exclude each other; keep one", spec->name, rival->origin);
    /* A file meets no need, since it was not written for this call. For example, its ttl is meant
     * for leases that get renewed, and would end the lock of --acquire early. */
    const struct option_need needs[] = {spec->needs, spec->also_needs};
    for (size_t i = 0; i < COUNT(needs); i++)
        if (needs[i].any_of && !first_given(values, needs[i].any_of, SOURCE_ENVIRONMENT))
            return xformat("--%s needs %s", spec->name, needs[i].wording);
    return NULL;
}

char *values_check_together(const struct values *values)
{
    char *complaint = NULL;
    for (enum option_id id = 0; id < OPTION_COUNT && !complaint; id++)
        if (values->of[id].source == SOURCE_COMMAND_LINE)
            complaint = check_option(values, id);
    return complaint;
}

void values_free(struct values *values)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        values_unset(values, id);
}
