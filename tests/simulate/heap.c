#include "heap.h"

#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK_SIZE = 4096,
    CHUNKS_AT_ONCE = 256,
    LARGEST_SMALL = 1024,
    ALIGNMENT = 8,
};

/* It starts at a multiple of its size, and is used again once all of its objects have died. */
struct chunk {
    struct chunk *next_free;
    uint32_t used;
    uint32_t objects;
};

static struct chunk *free_chunks;

static void add_free(struct chunk *chunk)
{
    *chunk = (struct chunk){.next_free = free_chunks, .used = sizeof *chunk};
    free_chunks = chunk;
}

static void *take(size_t size)
{
    static struct chunk *current;
    if (size > LARGEST_SMALL)
        return allocated(malloc(size));
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!current || current->used + size > CHUNK_SIZE) {
        if (current && !--current->objects)
            add_free(current);
        if (!free_chunks) {
            char *chunks =
                allocated(aligned_alloc(CHUNK_SIZE, (size_t)CHUNKS_AT_ONCE * CHUNK_SIZE));
            for (size_t i = 0; i < CHUNKS_AT_ONCE; i++)
                add_free((struct chunk *)(chunks + i * CHUNK_SIZE));
        }
        current = free_chunks;
        free_chunks = current->next_free;
        /* This keeps it off the list while it is being filled. */
        current->objects = 1;
    }
    void *object = (char *)current + current->used;
    current->used += (uint32_t)size;
    current->objects++;
    return object;
}

static void give_back(void *object, size_t size)
{
    struct chunk *chunk = (struct chunk *)((char *)object - (uintptr_t)object % CHUNK_SIZE);
    if (size > LARGEST_SMALL)
        free(object);
    else if (!--chunk->objects)
        add_free(chunk);
}

void *heap_reallocate(void *unused, void *old, size_t old_size, size_t size)
{
    (void)unused;
    void *object = size ? take(size) : NULL;
    if (old && object)
        memcpy(object, old, size < old_size ? size : old_size);
    if (old)
        give_back(old, old_size);
    return object;
}
