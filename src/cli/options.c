#include "cli/options.h"

#include "lock/deadline.h"
#include "lock/messages.h"

#include <assert.h>
#include <string.h>

#define IN(mode) (1U << MODE_##mode)
#define LIST(...) ((const enum option_id[]){__VA_ARGS__, OPTION_COUNT})
#define TAKING (IN(RUN) | IN(ACQUIRE))
#define ANY_MODE (~0U)
#define SETTING ANY_MODE, .is_setting = true
#define MODE(mode, operand_kind) IN(mode), .selects = MODE_##mode, .operand = OPERAND_##operand_kind

#define TAKES(kind, placeholder) .type = TYPE_##kind, .argument = (placeholder)
#define DURATION TAKES(DURATION, "D")
#define NUMBER(from, to) TAKES(NUMBER, "N"), .least = (from), .most = (to)
#define PATH TAKES(PATH, "FILE")

#define TICKS OPT_SCHEDULE, OPT_CRON, OPT_ONCE_PER
#define A_TICK                                                                                     \
    {                                                                                              \
        LIST(TICKS), "a tick: add --schedule, --cron or --once-per"                                \
    }
#define A_TTL                                                                                      \
    {                                                                                              \
        LIST(OPT_TTL), "--ttl, because nothing renews the lock; 'forever' is allowed"              \
    }
#define A_TOKEN                                                                                    \
    {                                                                                              \
        LIST(OPT_TOKEN), "--token, as printed by --acquire"                                        \
    }

const struct option_spec option_specs[OPTION_COUNT] = {
#define OPTION(id, option_name, option_help, ...)                                                  \
    [OPT_##id] = {.name = (option_name), .help = (option_help), .modes = __VA_ARGS__},
#include "cli/options.def"
#undef OPTION
};

enum option_id options_find(const char *name, size_t length)
{
    enum option_id id = 0;
    while (id < OPTION_COUNT && (strlen(option_specs[id].name) != length ||
                                 strncmp(option_specs[id].name, name, length) != 0))
        id++;
    return id;
}

const struct option_spec *options_of_mode(enum mode mode)
{
    assert(mode != MODE_RUN);
    const struct option_spec *spec = option_specs;
    while (spec->selects != mode)
        spec++;
    return spec;
}

bool options_has_word(const struct option_spec *spec, const char *text)
{
    for (const char *word = spec->words; word && *word; word += strspn(word, " ")) {
        const size_t length = strcspn(word, " ");
        if (strlen(text) == length && strncasecmp(word, text, length) == 0)
            return true;
        word += length;
    }
    return false;
}
