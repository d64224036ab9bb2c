/* A call of one of the scripts in lua/. Its arguments are pairs of a name and a value. */
#pragma once

#include "lock/keys.h"
#include "redis/link.h"

enum script {
    SCRIPT_ACQUIRE,
    SCRIPT_HOLD,
    SCRIPT_RELEASE,
    SCRIPT_MANUAL,
    SCRIPT_REVOKE,
    SCRIPT_INSPECT,
    SCRIPT_QUICK_ACQUIRE,
    SCRIPT_QUICK_RELEASE,
};

enum {
    CALL_MAX_WORDS = 96
};

struct call {
    enum script script;
    const char *words[CALL_MAX_WORDS];
    char numbers[CALL_MAX_WORDS / 2][sizeof "-9223372036854775808"];
    size_t count;
};

/* Only a waiter declares the queue's keys: a cluster refuses a script with an absent key while its
 * slot migrates. */
void call_init(struct call *call, enum script script, const struct keys *keys, bool declares_queue);

/* `value` must last until the call is sent. NULL leaves the argument out, and so does false. */
void call_text(struct call *call, const char *name, const char *value);
void call_flag(struct call *call, const char *name, bool value);
void call_number(struct call *call, const char *name, int64_t value);

void call_send(struct call *call, struct link *link, uint64_t tag);
