// A hash table from byte strings to pointers. A zeroed map is empty. Keys are copied.
#pragma once

#include "support/arena.h"

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

// Null when the key is absent.
void *map_get(const struct map *map, const void *key, size_t length);
// The key's value, added as null if the key is new. Valid until the next addition.
void **map_slot(struct arena *arena, struct map *map, const void *key, size_t length);
