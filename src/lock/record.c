#include "lock/record.h"

#include "base/list.h"
#include "base/memory.h"

#include <stdlib.h>

const char *const outcome_names[] = {
    [OUTCOME_SUCCEEDED] = "succeeded",     [OUTCOME_FAILED] = "failed",
    [OUTCOME_TIMED_OUT] = "timed-out",     [OUTCOME_REVOKED] = "revoked",
    [OUTCOME_NOT_STARTED] = "not-started", [OUTCOME_LOST] = "lost",
    [OUTCOME_VANISHED] = "vanished",       [OUTCOME_BUSY] = "busy",
    [OUTCOME_ALREADY_RAN] = "already-ran", [OUTCOME_UNAVAILABLE] = "unavailable",
    [OUTCOME_DENIED] = "denied",           [OUTCOME_PAUSED] = "paused",
    [OUTCOME_SUPERSEDED] = "superseded",
};

const char *const holder_kind_names[] = {
    [HELD_BY_RUN] = "run",
    [HELD_BY_ACQUIRE] = "acquire",
    [HELD_BY_MIN_HOLD] = "min-hold",
    [HELD_BY_FOREIGN] = "foreign",
};

struct run run_unknown(void)
{
    return (struct run){.exit_code = ABSENT,
                        .fence = ABSENT,
                        .slot = ABSENT,
                        .tick = ABSENT,
                        .attempt = ABSENT,
                        .started = ABSENT,
                        .duration = ABSENT,
                        .waited = ABSENT,
                        .sequence = ABSENT};
}

static void origin_free(struct origin *origin)
{
    free(origin->host);
    free(origin->user);
    free(origin->program);
    free(origin->note);
}

void record_free(struct record *record)
{
    origin_free(&record->origin);
    free(record->output);
    *record = (struct record){0};
}

void holder_free(struct holder *holder)
{
    origin_free(&holder->origin);
    free(holder->value);
    free(holder->digest);
    *holder = (struct holder){0};
}

void waiter_free(struct waiter *waiter)
{
    origin_free(&waiter->origin);
    free(waiter->id);
    *waiter = (struct waiter){0};
}

DEFINE_LIST(record)
DEFINE_LIST(holder)
DEFINE_LIST(waiter)
