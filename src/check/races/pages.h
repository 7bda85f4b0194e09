// Where a history keeps its stamps: for each touched kilobyte, a plane of cells for each use.
//
// A cell is as wide as the narrowest access to its page, and a plane exists only once it holds a
// stamp. Pages that have gone cold are packed into arithmetic runs, which is what neighbouring
// threads leave behind, so a kernel that streams through memory needs next to no shadow.
#pragma once

#include "check/memory/spans.h"

enum { PAGE_SHIFT = 10, PAGE_BYTES = 1 << PAGE_SHIFT };

// Strong accesses are the atomic, relaxed and volatile ones.
enum access_class { WEAK_WRITE, STRONG_WRITE, WEAK_READ, STRONG_READ, CLASS_COUNT };
enum { SLOT_COUNT = 2 };

static inline bool class_writes(enum access_class class) {
    return class <= STRONG_WRITE;
}

static inline bool class_is_strong(enum access_class class) {
    return class == STRONG_WRITE || class == STRONG_READ;
}

struct shadow_page {
    uint32_t region;
    uint8_t grain_shift;
    bool packed;
    uint8_t unpackings;
    uint64_t number; // its address, shifted
    uint64_t *planes[CLASS_COUNT][SLOT_COUNT];
    uint64_t latest[CLASS_COUNT]; // the history's summary of a class's stamps
    uint8_t *values;              // what was last stored; null until something is
    struct shadow_page *next_to_pack;
};

// Zeroed, it is empty.
struct pages {
    struct shadow_page **table;
    size_t count, capacity;
    struct shadow_page *recent;
    struct shadow_page *oldest, *newest; // those that may be packed
    uint64_t open_bytes;                 // of the planes that are not packed
    uint64_t reopened_bytes;             // of those that were needed again after packing
};

static inline uint32_t page_cells(const struct shadow_page *page) {
    return PAGE_BYTES >> page->grain_shift;
}

// The page of an address, unpacked and with cells no wider than `size`. Good until the next call.
struct shadow_page *pages_open(struct pages *pages, uint32_t region, uint64_t address,
                               uint32_t size);
// Starts to load all that the lanes' addresses will need, so that their cache misses overlap.
void pages_prefetch(const struct pages *pages, uint32_t region, const uint64_t *addresses,
                    uint32_t mask);
uint64_t *pages_add_plane(struct pages *pages, struct shadow_page *page, enum access_class class,
                          int slot);
// A heap array of every page, by region and address. The caller frees it.
struct shadow_page **pages_sorted(const struct pages *pages);
// Adds the addresses that accesses of the class have touched.
void page_touched(const struct shadow_page *page, enum access_class class, struct spans *spans);
void pages_release(struct pages *pages);
