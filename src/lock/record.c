#include "lock/record.h"

#include "base/memory.h"

#include <stdlib.h>

static const char *const outcomes[] = {
    [OUTCOME_SUCCEEDED] = "succeeded",     [OUTCOME_FAILED] = "failed",
    [OUTCOME_TIMED_OUT] = "timed-out",     [OUTCOME_REVOKED] = "revoked",
    [OUTCOME_NOT_STARTED] = "not-started", [OUTCOME_LOST] = "lost",
    [OUTCOME_VANISHED] = "vanished",       [OUTCOME_BUSY] = "busy",
    [OUTCOME_ALREADY_RAN] = "already-ran", [OUTCOME_UNAVAILABLE] = "unavailable",
    [OUTCOME_DENIED] = "denied",
};

static const char *const kinds[] = {
    [HELD_BY_RUN] = "run",
    [HELD_BY_ACQUIRE] = "acquire",
    [HELD_BY_MIN_HOLD] = "min-hold",
    [HELD_BY_FOREIGN] = "foreign",
};

const char *outcome_name(enum outcome outcome)
{
    return outcomes[outcome];
}

const char *holder_kind_name(enum holder_kind kind)
{
    return kinds[kind];
}

static char *copy_text(const redisReply *reply, const char *name)
{
    const char *text = reply_text(reply_field(reply, name));
    return text ? xstrdup(text) : NULL;
}

static int64_t number(const redisReply *reply, const char *name)
{
    return reply_number(reply_field(reply, name), ABSENT);
}

struct record record_read(const redisReply *reply)
{
    return (struct record){
        .outcome =
            (enum outcome)reply_choice(reply_field(reply, "outcome"), outcomes, COUNT(outcomes)),
        .kind = (enum holder_kind)reply_choice(reply_field(reply, "kind"), kinds, COUNT(kinds)),
        .host = copy_text(reply, "host"),
        .user = copy_text(reply, "user"),
        .program = copy_text(reply, "program"),
        .exit_code = number(reply, "exit_code"),
        .pid = number(reply, "pid"),
        .fence = number(reply, "fence"),
        .tick = number(reply, "tick"),
        .attempt = number(reply, "attempt"),
        .slot = number(reply, "slot"),
        .started_at = number(reply, "started"),
        .duration = number(reply, "duration"),
        .waited = number(reply, "waited"),
        .age = number(reply, "age"),
        .expires_in = number(reply, "expires_in"),
        .silent_for = number(reply, "silent_for"),
        .value = copy_text(reply, "value"),
        .digest = copy_text(reply, "digest"),
    };
}

void record_free(struct record *record)
{
    free(record->host);
    free(record->user);
    free(record->program);
    free(record->value);
    free(record->digest);
    *record = record_read(NULL);
}
