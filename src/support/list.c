#include "support/list.h"

#include <string.h>

void *list_reserve(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size) {
    if (count < *capacity) return items;
    *capacity = count < 2 ? 4 : count * 2;
    if (!arena) return reallocate(items, *capacity, size);
    void *grown = arena_allocate(arena, *capacity, size);
    return count ? memcpy(grown, items, count * size) : grown;
}
