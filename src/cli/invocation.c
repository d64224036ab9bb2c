#include "cli/invocation.h"

#include "base/memory.h"
#include "cli/settings.h"

#include <stdlib.h>

char *invocation_read(const char *const *words, size_t count, struct invocation *invocation)
{
    /* A copy, since reading wipes the passwords from URLs. */
    char **argv = xcalloc(count + 2, sizeof *argv);
    argv[0] = xstrdup("redlock-run");
    for (size_t i = 0; i < count; i++)
        argv[i + 1] = xstrdup(words[i]);

    struct arguments arguments = {0};
    struct values values = {0};
    char *complaint = arguments_inspect(&arguments, &values, (int)count + 1, argv);
    if (!complaint && arguments.name) {
        complaint = settings_validate_run(&values);
        const char *schedule = values.of[OPT_SCHEDULE].text;
        invocation->name = xstrdup(arguments.name);
        invocation->name_at = (size_t)(arguments.command - argv) - 2;
        invocation->schedule = schedule ? xstrdup(schedule) : NULL;
        const struct value *of = values.of;
        invocation->choices = (struct choices){
            .has_tick = schedule || of[OPT_CRON].text || of[OPT_ONCE_PER].text,
            .has_sharing = of[OPT_SHARED].text || of[OPT_EXCLUSIVE].text || of[OPT_LIMIT].text,
            .waits_for_all = of[OPT_WAIT_ALL].text != NULL,
        };
    }

    values_free(&values);
    for (size_t i = 0; i <= count; i++)
        free(argv[i]);
    free((void *)argv);
    return complaint;
}
