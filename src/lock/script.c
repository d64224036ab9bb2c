#include "lock/script.h"

#include "lock/sources.inc"

#include <assert.h>
#include <inttypes.h>

static const struct {
    const char *source;
    const char *digest;
} scripts[] = {
    [SCRIPT_ACQUIRE] = {ACQUIRE_SOURCE, ACQUIRE_DIGEST},
    [SCRIPT_HOLD] = {HOLD_SOURCE, HOLD_DIGEST},
    [SCRIPT_RELEASE] = {RELEASE_SOURCE, RELEASE_DIGEST},
    [SCRIPT_MANUAL] = {MANUAL_SOURCE, MANUAL_DIGEST},
    [SCRIPT_REVOKE] = {REVOKE_SOURCE, REVOKE_DIGEST},
    [SCRIPT_INSPECT] = {INSPECT_SOURCE, INSPECT_DIGEST},
    [SCRIPT_QUICK_ACQUIRE] = {QUICK_ACQUIRE_SOURCE, QUICK_ACQUIRE_DIGEST},
    [SCRIPT_QUICK_RELEASE] = {QUICK_RELEASE_SOURCE, QUICK_RELEASE_DIGEST},
};

static void add(struct call *call, const char *word)
{
    assert(call->count + 1 < CALL_MAX_WORDS);
    call->words[call->count++] = word;
}

void call_init(struct call *call, enum script script, const struct keys *keys, bool declares_queue)
{
    call->script = script;
    call->count = 2; /* call_send() fills these in */
    add(call, declares_queue ? "4" : "2");
    add(call, keys->lock);
    add(call, keys->state);
    if (declares_queue) {
        add(call, keys->order);
        add(call, keys->alive);
    }
    call_text(call, "order", keys->order);
    call_text(call, "alive", keys->alive);
}

void call_text(struct call *call, const char *name, const char *value)
{
    if (value) {
        add(call, name);
        add(call, value);
    }
}

void call_flag(struct call *call, const char *name, bool value)
{
    call_text(call, name, value ? "1" : NULL);
}

void call_number(struct call *call, const char *name, int64_t value)
{
    char *digits = call->numbers[call->count / 2];
    format_into(digits, sizeof call->numbers[0], "%" PRId64, value);
    call_text(call, name, digits);
}

void call_send(struct call *call, struct link *link, uint64_t tag)
{
    /* Not the digest first: a server that lacks the script would cost a third round trip. */
    const bool is_repeat = link_repeats(link, call->script);
    call->words[0] = is_repeat ? "EVALSHA" : "EVAL";
    call->words[1] = is_repeat ? scripts[call->script].digest : scripts[call->script].source;
    call->words[call->count] = NULL;
    link_send(link, &(struct request){.words = call->words, .tag = tag});
}
