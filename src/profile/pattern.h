// What one warp's request costs a GPU, from its lanes' addresses alone.
//
// `addresses` is by lane, `mask` is not empty, and each lane moves `size` bytes (a power of two up
// to 32) at an address that is a multiple of it.
#pragma once

#include "abi/site.h"

enum { SECTOR_BYTES = 32, CACHE_LINE_BYTES = 128, BANK_COUNT = 32, BANK_BYTES = 4 };

struct request_cost {
    uint8_t units;      // global memory: sectors. Shared: wavefronts. Constant: addresses.
    uint8_t ideal;      // the fewest units that could carry the same bytes
    uint8_t lines;      // global memory: cache lines
    uint8_t collisions; // lanes whose address an earlier lane has too
    // Atomics go in passes, each with one lane for each address. These add up over the passes.
    uint8_t passes, sent_sectors, sent_lines;
};

// Stores the distinct values of `address / unit` in increasing order, and returns how many.
unsigned pattern_distinct(const uint64_t *addresses, uint32_t mask, uint32_t unit,
                          uint64_t values[WARP_SIZE]);

struct request_cost pattern_global(const uint64_t *addresses, uint32_t mask, uint32_t size);
struct request_cost pattern_shared(const uint64_t *addresses, uint32_t mask, uint32_t size,
                                   bool is_load);
struct request_cost pattern_constant(const uint64_t *addresses, uint32_t mask);
// Fills in the last three fields.
void pattern_atomic_passes(const uint64_t *addresses, uint32_t mask, struct request_cost *cost);

// How many consecutive lanes shared memory serves at a time: only they can conflict.
unsigned pattern_shared_group(const uint64_t *addresses, uint32_t mask, uint32_t size,
                              bool is_load);
