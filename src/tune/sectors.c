// A hash table with open addressing, at most half full.
#include "tune/sectors.h"

#include "support/hash.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 256, MAX_CAPACITY = 1 << 21 };

static struct sector *slot_for(const struct sector_set *set, uint64_t key) {
    size_t at = hash_spread(key) >> 40;
    for (;; at++) {
        struct sector *slot = &set->slots[at & (set->capacity - 1)];
        if (slot->key == key || slot->key == 0) return slot;
    }
}

static void make_room(struct sector_set *set) {
    struct sector_set old = *set;
    bool forgets = old.capacity == MAX_CAPACITY;
    set->capacity = forgets ? FIRST_CAPACITY : max_u64(FIRST_CAPACITY, 2 * old.capacity);
    set->slots = allocate_zeroed(set->capacity, sizeof *set->slots);
    if (forgets) set->count = 0;
    for (size_t i = 0; i < old.capacity && !forgets; i++)
        if (old.slots[i].key) *slot_for(set, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

struct sector *sector_set_find(struct sector_set *set, uint64_t number) {
    if (2 * set->count >= set->capacity) make_room(set);
    struct sector *slot = slot_for(set, number + 1);
    set->count += slot->key == 0;
    slot->key = number + 1;
    return slot;
}

void sector_set_release(struct sector_set *set) {
    free(set->slots);
    *set = (struct sector_set){0};
}
