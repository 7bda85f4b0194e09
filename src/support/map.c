#include "support/map.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct map_entry {
    const char *key;
    size_t length;
    void *value;
};

static struct map_entry *probe(const struct map *map, const void *key, size_t length) {
    for (size_t i = XXH3_64bits(key, length);; i++) {
        struct map_entry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->key) return entry;
        if (entry->length == length && memcmp(entry->key, key, length) == 0) return entry;
    }
}

static void grow(struct arena *arena, struct map *map) {
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->entries = ARENA_NEW(arena, struct map_entry, map->capacity);
    for (size_t i = 0; i < old.capacity; i++) {
        const struct map_entry *entry = &old.entries[i];
        if (entry->key) *probe(map, entry->key, entry->length) = *entry;
    }
}

void *map_get(const struct map *map, const void *key, size_t length) {
    return map->count ? probe(map, key, length)->value : NULL;
}

void **map_slot(struct arena *arena, struct map *map, const void *key, size_t length) {
    if (map->count * 2 >= map->capacity) grow(arena, map);
    struct map_entry *entry = probe(map, key, length);
    if (!entry->key) {
        *entry = (struct map_entry){arena_string(arena, key, length), length, NULL};
        map->count++;
    }
    return &entry->value;
}
