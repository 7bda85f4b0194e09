// Compiled kernels on disk. The store is only ever a shortcut: whatever goes wrong is a miss.
#pragma once

#include "cache/key.h"
#include "support/text.h"

struct store {
    const char *folder; // null for a store that keeps nothing
    uint64_t limit;     // bytes
};

// Fills `object`, which must be empty, if a sound entry has this key.
bool store_find(const struct store *store, struct cache_key key, struct text *object);
void store_keep(const struct store *store, struct cache_key key, const struct text *object);
