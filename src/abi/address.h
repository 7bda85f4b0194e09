// The generic address space, as a kernel sees it.
//
// Global memory is one reservation of two equal halves. cudaMalloc hands out addresses in the lower
// half, which the host cannot touch; their pages lie at the same place in the upper half, above its
// middle. Managed and pinned memory is handed out in the upper half itself, below its middle. So
// one bit of an address says whether to change halves, no two addresses lead to the same byte, and
// one comparison against the extent in use tells whether an access is safe.
//
// Constant variables are global memory. The other spaces have windows: see ir/windows.h.
#pragma once

#include "ir/windows.h"

// Bytes that stay mapped on both sides of a range, so that a row of lanes needs one comparison.
enum { ABI_RANGE_SLACK = 64 * 1024 };

enum { ABI_NEAR_RANGE_BYTES = 1 << 30 };

// A translated address may be read and written when `address - start < length`.
struct abi_global_range {
    uint64_t half;
    uint64_t start, length; // multiples of 4096
};

// Registered host memory lies outside that range, and has no slack.
struct abi_span {
    uint64_t start, length;
};

static inline uint64_t abi_global_translate(const struct abi_global_range *range,
                                            uint64_t address) {
    return address ^ (2 * address & range->half);
}
