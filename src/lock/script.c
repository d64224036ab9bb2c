#include "lock/script.h"

#include <assert.h>
#include <inttypes.h>

/* clang-format off */
static const char *const sources[] = {
    [SCRIPT_ACQUIRE] =
#include "lock/lua/prelude.inc"
#include "lock/lua/holders.inc"
#include "lock/lua/writing.inc"
#include "lock/lua/granting.inc"
#include "lock/lua/line.inc"
#include "lock/lua/acquire.inc"
    , [SCRIPT_HOLD] =
#include "lock/lua/prelude.inc"
#include "lock/lua/holders.inc"
#include "lock/lua/writing.inc"
#include "lock/lua/granting.inc"
#include "lock/lua/hold.inc"
    , [SCRIPT_RELEASE] =
#include "lock/lua/prelude.inc"
#include "lock/lua/holders.inc"
#include "lock/lua/writing.inc"
#include "lock/lua/line.inc"
#include "lock/lua/freeing.inc"
#include "lock/lua/release.inc"
    , [SCRIPT_MANUAL] =
#include "lock/lua/prelude.inc"
#include "lock/lua/holders.inc"
#include "lock/lua/writing.inc"
#include "lock/lua/granting.inc"
#include "lock/lua/line.inc"
#include "lock/lua/freeing.inc"
#include "lock/lua/manual.inc"
    , [SCRIPT_REVOKE] =
#include "lock/lua/prelude.inc"
#include "lock/lua/holders.inc"
#include "lock/lua/writing.inc"
#include "lock/lua/line.inc"
#include "lock/lua/freeing.inc"
#include "lock/lua/revoke.inc"
    , [SCRIPT_INSPECT] =
#include "lock/lua/prelude.inc"
#include "lock/lua/holders.inc"
#include "lock/lua/inspect.inc"
};
/* clang-format on */

static void add(struct call *call, const char *word)
{
    assert(call->count + 1 < CALL_MAX_WORDS);
    call->words[call->count++] = word;
}

void call_init(struct call *call, enum script script, const struct keys *keys, bool declares_queue)
{
    call->count = 0;
    /* Not EVALSHA: a server that has dropped the script would cost a third round trip. */
    add(call, "EVAL");
    add(call, sources[script]);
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
    call->words[call->count] = NULL;
    link_send(link, &(struct request){.words = call->words, .tag = tag});
}
