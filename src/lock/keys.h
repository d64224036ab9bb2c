/* The names of a lock's keys. The lock itself is PREFIX NAME. A companion is
 *
 *     PREFIX {dddddd} \x01 KIND NAME
 *
 * where the digits put it in the lock's cluster slot, and the control character keeps it apart
 * from every lock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    NAME_MAX_BYTES = 512
};

enum key_kind {
    KEY_STATE = 's',
    KEY_ORDER = 'o',
    KEY_ALIVE = 'a',
    KEY_WAKE = 'b',
    KEY_SIGHTING = 'i',
    KEY_PATTERNS = 'p',
};

struct keys {
    const char *prefix;
    char *lock;
    char *state;
    char *order;
    char *alive;
};

struct keys keys_new(const char *prefix, const char *name);
void keys_free(struct keys *keys);

/* A further companion. The caller frees it. */
char *keys_companion(const char *prefix, const char *lock, enum key_kind kind, const char *suffix);

/* A key that all locks of the prefix share. The caller frees it. */
char *keys_common(const char *prefix, enum key_kind kind, const char *suffix);

/* NULL if `name` can name a lock, else what is wrong with it. */
const char *keys_check_name(const char *name, size_t length);

/* A SCAN pattern for the keys that keys_name() may accept. The caller frees it. */
char *keys_pattern(const char *prefix);

/* The name of the lock whose key or state `key` is, or NULL. Points into `key`. */
const char *keys_name(const char *prefix, const char *key, size_t length);
