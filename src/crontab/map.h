/* A map from strings, for what the lines of one crontab must know of each other. */
#pragma once

#include <stddef.h>

/* Starts out zeroed. */
struct map {
    void *tree;
};

/* `number` and `item` are the caller's, and start out zeroed. */
struct map_entry {
    const char *key;
    size_t number;
    void *item; /* map_free() frees it */
};

/* Finds the entry, or adds it with a copy of `key`. It lasts as long as the map. */
struct map_entry *map_add(struct map *map, const char *key);

/* NULL if there is none. */
struct map_entry *map_find(const struct map *map, const char *key);

void map_free(struct map *map);
