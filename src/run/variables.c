#include "run/variables.h"

#include <inttypes.h>
#include <stdlib.h>

/* A name without a value takes the variable out, so that none is inherited from an enclosing run.
 */
static char *number_or_none(const char *name, int64_t number)
{
    return number == ABSENT ? xstrdup(name) : xformat("%s=%" PRId64, name, number);
}

static char *text_or_none(const char *name, const char *text)
{
    return text ? xformat("%s=%s", name, text) : xstrdup(name);
}

struct variables variables_new(const struct settings *settings, const struct lease *lease)
{
    const struct run *run = lease->run;
    const char *enclosing = lease->terms->enclosing;
    const char *hold = lease->hold_id;
    /* A plain lock taken inside a pool's slot must not send the job to slot 1. */
    const bool has_own_slot = !enclosing || hold || settings->values.of[OPT_LIMIT].text;
    const char *outer_slot = has_own_slot ? NULL : getenv("REDLOCK_SLOT");
    return (struct variables){{
        text_or_none("REDLOCK_NAME", lease->terms->name),
        text_or_none("REDLOCK_TOKEN", run->fence == ABSENT ? NULL : lease_token(lease)),
        number_or_none("REDLOCK_FENCE", run->fence),
        outer_slot ? text_or_none("REDLOCK_SLOT", outer_slot)
                   : number_or_none("REDLOCK_SLOT", run->slot),
        number_or_none("REDLOCK_ATTEMPT", run->attempt),
        number_or_none("REDLOCK_TICK", run->tick),
        xformat(ENCLOSING_VARIABLE "=%s%s%s%s%s", lease->nonces.id, hold ? "," : "",
                hold ? hold : "", enclosing ? "," : "", enclosing ? enclosing : ""),
        run->outcome ? text_or_none("REDLOCK_OUTCOME", outcome_names[run->outcome]) : NULL,
        NULL,
    }};
}

void variables_free(struct variables *variables)
{
    for (char **variable = variables->all; *variable; variable++)
        free(*variable);
}
