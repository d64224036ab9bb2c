#include "lock/keys.h"

#include "base/memory.h"
#include "redis/cluster.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define STATE_STEM "{[0-7][0-7][0-7][0-7][0-7][0-7]}\001s"

enum {
    TAG_BITS = 18, /* six octal digits */
    STEM_LENGTH = sizeof "{dddddd}\001k" - 1,
};

static void flip(char *digits, unsigned bit)
{
    digits[bit / 3] = (char)(digits[bit / 3] ^ (1 << bit % 3));
}

static uint32_t reduce(uint32_t row, const uint32_t *basis, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if ((row ^ basis[i]) < row)
            row ^= basis[i];
    return row;
}

/* A CRC is linear: each bit of the digits flips a fixed set of the slot's bits, whatever braces the
 * prefix holds. Gaussian elimination finds the bits to flip. A row is a change of slot, above the
 * bits that cause it. */
static void steer(char *key, char *digits, uint16_t slot)
{
    const uint32_t start = cluster_slot(key);
    uint32_t basis[TAG_BITS];
    for (unsigned bit = 0; bit < TAG_BITS; bit++) {
        flip(digits, bit);
        basis[bit] = reduce((cluster_slot(key) ^ start) << TAG_BITS | 1U << bit, basis, bit);
        flip(digits, bit);
    }
    const uint32_t solution = reduce((slot ^ start) << TAG_BITS, basis, TAG_BITS);
    for (unsigned bit = 0; bit < TAG_BITS; bit++)
        if (solution >> bit & 1)
            flip(digits, bit);
}

char *keys_companion(const char *prefix, const char *lock, enum key_kind kind, const char *suffix)
{
    char *key = xformat("%s{000000}\001%c%s", prefix, (char)kind, suffix);
    steer(key, key + strlen(prefix) + 1, cluster_slot(lock));
    return key;
}

char *keys_common(const char *prefix, enum key_kind kind, const char *suffix)
{
    return xformat("%s\001%c%s", prefix, (char)kind, suffix);
}

struct keys keys_new(const char *prefix, const char *name)
{
    char *lock = xformat("%s%s", prefix, name);
    return (struct keys){.prefix = prefix,
                         .lock = lock,
                         .state = keys_companion(prefix, lock, KEY_STATE, name),
                         .order = keys_companion(prefix, lock, KEY_ORDER, name),
                         .alive = keys_companion(prefix, lock, KEY_ALIVE, name)};
}

void keys_free(struct keys *keys)
{
    free(keys->lock);
    free(keys->state);
    free(keys->order);
    free(keys->alive);
}

const char *keys_check_name(const char *name, size_t length)
{
    if (length == 0)
        return "is empty; a name has 1 to 512 bytes";
    if (length > NAME_MAX_BYTES)
        return "is too long; the limit is 512 bytes";
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)name[i] < ' ' || name[i] == '\x7f')
            return "has a control character";
    return NULL;
}

char *keys_pattern(const char *prefix)
{
    /* Without a prefix, only its state tells a lock from the application's other keys. */
    if (!*prefix)
        return xstrdup(STATE_STEM "*");
    char *pattern = xcalloc(2 * strlen(prefix) + sizeof "*", 1);
    char *end = pattern;
    for (; *prefix; prefix++) {
        if (strchr("*?[]\\", *prefix))
            *end++ = '\\';
        *end++ = *prefix;
    }
    *end = '*';
    return pattern;
}

const char *keys_name(const char *prefix, const char *key, size_t length)
{
    if (strncmp(key, prefix, strlen(prefix)) != 0)
        return NULL;
    const char *name = key + strlen(prefix);
    if (fnmatch(STATE_STEM "*", name, 0) == 0)
        name += STEM_LENGTH;
    return keys_check_name(name, length - (size_t)(name - key)) ? NULL : name;
}
