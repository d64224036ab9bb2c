#include "crontab/map.h"

#include "base/memory.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare(const void *a, const void *b)
{
    return strcmp(((const struct map_entry *)a)->key, ((const struct map_entry *)b)->key);
}

struct map_entry *map_find(const struct map *map, const char *key)
{
    struct map_entry **node = tfind(&(struct map_entry){.key = key}, &map->tree, compare);
    return node ? *node : NULL;
}

struct map_entry *map_add(struct map *map, const char *key)
{
    struct map_entry *entry = map_find(map, key);
    if (entry)
        return entry;
    const size_t size = strlen(key) + 1;
    entry = xcalloc(1, sizeof *entry + size);
    entry->key = memcpy(entry + 1, key, size);
    allocated(tsearch(entry, &map->tree, compare));
    return entry;
}

static void free_entry(void *entry)
{
    free(((struct map_entry *)entry)->item);
    free(entry);
}

void map_free(struct map *map)
{
    tdestroy(map->tree, free_entry);
}
