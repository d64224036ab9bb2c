#include "job/tail.h"

#include "base/base64.h"

#include <stdbool.h>

void tail_add(struct tail *tail, const char *bytes, size_t size)
{
    static uint64_t arrival;
    arrival++;
    for (size_t i = size > TAIL_SIZE ? size - TAIL_SIZE : 0; i < size; i++) {
        const uint64_t at = (tail->total + i) % TAIL_SIZE;
        tail->bytes[at] = bytes[i];
        tail->arrivals[at] = arrival;
    }
    tail->total += size;
}

/* The position in its stream of the first byte to keep. */
static uint64_t start_of(const struct tail *tail, const struct tail *other)
{
    const uint64_t room = TAIL_SIZE - (other->total < TAIL_SIZE / 2 ? other->total : TAIL_SIZE / 2);
    return tail->total > room ? tail->total - room : 0;
}

char *tail_encode(const struct tail *first, const struct tail *second)
{
    char merged[TAIL_SIZE];
    size_t size = 0;
    uint64_t i = start_of(first, second);
    uint64_t j = start_of(second, first);
    while (i < first->total || j < second->total) {
        const bool is_firsts_turn =
            j == second->total ||
            (i < first->total && first->arrivals[i % TAIL_SIZE] < second->arrivals[j % TAIL_SIZE]);
        if (is_firsts_turn)
            merged[size++] = first->bytes[i++ % TAIL_SIZE];
        else
            merged[size++] = second->bytes[j++ % TAIL_SIZE];
    }
    return base64_encode(merged, size);
}
