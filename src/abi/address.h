// The generic address space, as a kernel sees it.
//
// Global memory is one reservation of two equal halves. cudaMalloc hands out addresses in the lower
// half, which the host cannot touch; their pages lie at the same place in the upper half. Managed
// and pinned memory is handed out in the upper half itself. So setting one bit translates either
// kind, and one comparison against the extent in use tells whether an access is safe.
//
// Constant variables are global memory. The other spaces have windows: see ir/windows.h.
#pragma once

#include "ir/windows.h"

// Bytes that stay mapped on both sides of a range, so that a row of lanes needs one comparison.
enum { ABI_RANGE_SLACK = 64 * 1024 };

// `address | half` may be read and written when `(address | half) - start < length`.
struct abi_global_range {
    uint64_t half;
    uint64_t start, length; // multiples of 4096
};
