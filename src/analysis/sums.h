// Atomic sums that may be applied late.
//
// Counting with atomicAdd makes workers fight over a few cache lines. If the thread never looks at
// global memory again, and no thread of the kernel can be waiting for the count, a worker may keep
// its own totals and add them when it is done. Integer sums come out the same in any order.
#pragma once

#include "ir/kernel.h"
#include "support/map.h"

// The keys are the addresses of such instructions. The kernel must be ordered.
struct map kernel_find_late_sums(struct kernel *kernel);
