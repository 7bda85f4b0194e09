// The 32-byte sectors that one block has touched. A zeroed set is empty.
#pragma once

#include "support/base.h"

struct sector {
    uint64_t key;     // its number plus one; zero in an empty slot
    uint32_t written; // a bit for each byte
    bool loaded;
};

struct sector_set {
    struct sector *slots;
    size_t count, capacity;
};

// Adds it if it is new. The result lasts until the next call. Like a cache, a set that has grown to
// many megabytes forgets what it held.
struct sector *sector_set_find(struct sector_set *set, uint64_t number);
void sector_set_release(struct sector_set *set);
