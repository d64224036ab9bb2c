#include "run/variables.h"

#include <inttypes.h>
#include <stdlib.h>

struct variables variables_new(const struct settings *settings, const struct lease *lease)
{
    const struct run *run = lease->run;
    const char *enclosing = lease->terms->enclosing;
    /* A plain lock taken inside a pool's slot must not send the job to slot 1. */
    const bool has_own_slot = !enclosing || settings->values.of[OPT_LIMIT].text;
    const char *outer_slot = has_own_slot ? NULL : getenv("REDLOCK_SLOT");
    return (struct variables){{
        xformat("REDLOCK_NAME=%s", lease->terms->name),
        xformat("REDLOCK_TOKEN=%s", lease_token(lease)),
        xformat("REDLOCK_FENCE=%" PRId64, run->fence),
        outer_slot ? xformat("REDLOCK_SLOT=%s", outer_slot)
                   : xformat("REDLOCK_SLOT=%" PRId64, run->slot),
        xformat("REDLOCK_ATTEMPT=%" PRId64, run->attempt),
        lease->terms->tick.period ? xformat("REDLOCK_TICK=%" PRId64, run->tick)
                                  : xstrdup("REDLOCK_TICK"),
        xformat(ENCLOSING_VARIABLE "=%s%s%s", lease->nonces.id, enclosing ? "," : "",
                enclosing ? enclosing : ""),
        NULL,
    }};
}

void variables_free(struct variables *variables)
{
    for (char **variable = variables->all; *variable; variable++)
        free(*variable);
}
