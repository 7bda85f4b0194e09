// How a warp's addresses lie, measured once so that most checks need not look at each lane.
#pragma once

#include "engine/observer.h"

// For loops over a warp that the compiler can vectorise. The thread sanitizer cannot start clones.
#ifdef __SANITIZE_THREAD__
#define VECTORIZED
#else
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#endif

struct spread {
    uint64_t low;
    uint64_t bytes;  // from `low` to the end of the last lane's; huge if lanes are gigabytes apart
    bool aligned;    // every lane, to the access's size
    bool contiguous; // all 32 lanes, each just after the one before
};

void spread_measure(const struct warp_access *access, struct spread *spread);

static inline bool spread_within(const struct spread *spread, uint64_t start, uint64_t size) {
    return spread->low - start < size && spread->bytes <= size - (spread->low - start);
}
