/* Lua's memory. Each call of a script makes hundreds of small objects that die together. Here they
 * lie side by side, in the order in which the collector will visit them. With malloc(), the
 * simulation would spend much of its time on cache misses. */
#pragma once

#include <stddef.h>

/* A lua_Alloc. */
void *heap_reallocate(void *unused, void *old, size_t old_size, size_t size);
