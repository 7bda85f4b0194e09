// A stamp is one access by one thread, in 64 bits. Zero is no access. From the top:
//
//     superseded | pending | site + 1 | block | time | thread (10 bits)
//
// A launch gives the site and the block the bits that they need, and the time gets the rest.
#pragma once

#include "abi/site.h"

enum { STAMP_THREAD_BITS = 10, STAMP_THREAD_MASK = (1 << STAMP_THREAD_BITS) - 1 };

// A write whose value is not the one on record, so that no other write can equal it.
#define STAMP_SUPERSEDED (UINT64_C(1) << 63)
// An asynchronous copy that nobody has waited for: it precedes nothing, even in its own thread.
#define STAMP_PENDING (UINT64_C(1) << 62)

// Stands for a strong write that a strong read has seen, and precedes everything.
#define STAMP_OBSERVED UINT64_C(1)

struct stamp_layout {
    unsigned block_shift, site_shift;
    uint32_t last_time;
    uint64_t place_mask; // pending, block, time and thread
    uint64_t actor_mask; // pending, block and thread
};

static inline unsigned stamp_bits_for(uint64_t largest) {
    return 64 - (unsigned)__builtin_clzll(largest | 1);
}

static inline struct stamp_layout stamp_layout_for(uint64_t blocks, uint32_t sites) {
    struct stamp_layout layout = {.site_shift = 62 - stamp_bits_for(sites)};
    layout.block_shift = layout.site_shift - (unsigned)min_u64(stamp_bits_for(blocks - 1), 28);
    layout.last_time = (uint32_t)low_bits(UINT32_MAX, layout.block_shift - STAMP_THREAD_BITS);
    layout.place_mask = low_bits(UINT64_MAX, layout.site_shift) | STAMP_PENDING;
    layout.actor_mask =
        (layout.place_mask & ~low_bits(UINT64_MAX, layout.block_shift)) | STAMP_THREAD_MASK;
    return layout;
}

static inline uint64_t stamp_of_block(const struct stamp_layout *layout, uint64_t block) {
    return low_bits(block << layout->block_shift, layout->site_shift);
}

static inline uint32_t stamp_thread(uint64_t stamp) {
    return stamp & STAMP_THREAD_MASK;
}

static inline uint32_t stamp_time(const struct stamp_layout *layout, uint64_t stamp) {
    return (uint32_t)(stamp >> STAMP_THREAD_BITS) & layout->last_time;
}

static inline uint64_t stamp_block(const struct stamp_layout *layout, uint64_t stamp) {
    return low_bits(stamp, layout->site_shift) >> layout->block_shift;
}

static inline uint32_t stamp_site(const struct stamp_layout *layout, uint64_t stamp) {
    return (uint32_t)(low_bits(stamp, 62) >> layout->site_shift) - 1;
}
