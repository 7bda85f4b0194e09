// A hash table with open addressing, at most half full.
#include "profile/reuse.h"

#include "profile/pattern.h"
#include "support/hash.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 128, MOST_LINES = 1 << 16 };

// Each warp's local memory gets lines that no global address has.
#define LOCAL_LINES (UINT64_C(1) << 62)

struct held_line {
    uint64_t key; // its number plus one; zero in an empty slot
    uint32_t position;
    uint8_t sectors;
};

static struct held_line *slot_for(const struct reuse *reuse, uint64_t key) {
    for (size_t at = hash_spread(key) >> 40;; at++) {
        struct held_line *slot = &reuse->slots[at & (reuse->capacity - 1)];
        if (slot->key == key || slot->key == 0) return slot;
    }
}

static void grow(struct reuse *reuse) {
    struct held_line *old = reuse->slots;
    size_t old_capacity = reuse->capacity;
    reuse->capacity = max_u64(FIRST_CAPACITY, 2 * old_capacity);
    reuse->slots = allocate_zeroed(reuse->capacity, sizeof *reuse->slots);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].key) *slot_for(reuse, old[i].key) = old[i];
    free(old);
}

static void note_line(struct reuse *reuse, uint64_t line, unsigned sectors, uint32_t position,
                      struct fetch *fetch) {
    if (2 * reuse->count >= reuse->capacity) grow(reuse);
    struct held_line *slot = slot_for(reuse, line + 1);
    if (slot->key) {
        uint64_t distance = (uint64_t)llabs((int64_t)position - slot->position);
        reuse->rereads[min_u64(64 - __builtin_clzll(distance | 1), COST_DISTANCES - 1)]++;
    } else {
        reuse->count++;
    }
    unsigned fresh = sectors & ~slot->sectors;
    *slot = (struct held_line){line + 1, position, (uint8_t)(slot->sectors | sectors)};
    fetch->lines++;
    fetch->sectors += (unsigned)__builtin_popcount(sectors);
    fetch->new_lines += fresh != 0;
    fetch->new_sectors += (unsigned)__builtin_popcount(fresh);
}

struct fetch reuse_note(struct reuse *reuse, const struct warp_access *access, uint64_t position) {
    uint64_t interleaved[WARP_SIZE], sectors[WARP_SIZE];
    const uint64_t *addresses = access->addresses;
    uint64_t origin = 0;
    unsigned words = 1;
    if (access->space == PTX_LOCAL) {
        FOR_EACH_LANE (lane, access->mask) // a warp's local memory is interleaved by words
            interleaved[lane] = addresses[lane] / BANK_BYTES * CACHE_LINE_BYTES + lane * BANK_BYTES;
        addresses = interleaved;
        origin = LOCAL_LINES | (uint64_t)access->warp << 32;
        words = (unsigned)divide_up(access->size, BANK_BYTES);
    }
    enum { SECTORS = CACHE_LINE_BYTES / SECTOR_BYTES };
    unsigned count = pattern_distinct(addresses, access->mask, SECTOR_BYTES, sectors);
    struct fetch fetch = {0};
    for (unsigned i = 0; i < count;) {
        uint64_t line = sectors[i] / SECTORS;
        unsigned mask = 0;
        for (; i < count && sectors[i] / SECTORS == line; i++) mask |= 1U << sectors[i] % SECTORS;
        for (unsigned word = 0; word < words; word++)
            note_line(reuse, origin + line + word, mask, (uint32_t)position, &fetch);
    }
    return fetch;
}

bool reuse_is_full(const struct reuse *reuse) {
    return reuse->count >= MOST_LINES;
}

void reuse_release(struct reuse *reuse) {
    free(reuse->slots);
    *reuse = (struct reuse){0};
}
