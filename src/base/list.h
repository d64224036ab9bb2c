/* For `struct ITEMs`, which has `all` and `count`: defines ITEMs_add(), and ITEMs_cut(), which
 * frees all but the first `count` with ITEM_free(). */
#pragma once

#include "base/memory.h"

#include <stdlib.h>

#define DEFINE_LIST(item)                                                                          \
    void item##s_add(struct item##s *list, struct item added)                                      \
    {                                                                                              \
        list->all = xgrow(list->all, list->count, sizeof added);                                   \
        list->all[list->count++] = added;                                                          \
    }                                                                                              \
                                                                                                   \
    void item##s_cut(struct item##s *list, size_t count)                                           \
    {                                                                                              \
        while (list->count > count)                                                                \
            item##_free(&list->all[--list->count]);                                                \
        if (!count) {                                                                              \
            free(list->all);                                                                       \
            list->all = NULL;                                                                      \
        }                                                                                          \
    }
