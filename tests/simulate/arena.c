#include "arena.h"

#include <err.h>
#include <stdalign.h>
#include <string.h>
#include <sysexits.h>

/* Only the part that is used takes up memory. */
static alignas(max_align_t) char memory[1792 << 20];
static size_t used;

void *arena_new(size_t size)
{
    if (size > sizeof memory - used)
        errx(EX_SOFTWARE, "a world has outgrown its memory");
    void *block = memset(memory + used, 0, size);
    used += (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    return block;
}

char *arena_copy(const char *text, size_t length)
{
    return memcpy(arena_new(length + 1), text, length);
}

void arena_clear(void)
{
    used = 0;
}
