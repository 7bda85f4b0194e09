// Finds a kernel's pure outputs: arrays that it writes and never reads. When they are too large for
// the cache anyway, their stores can bypass it, which saves reading each line first.
#pragma once

#include "analysis/origin.h"

// A set of the offsets of such arguments. It is empty if the kernel has barriers, or anything else
// that could order those stores for another thread, since they keep no order.
struct bitset kernel_find_outputs(struct kernel *kernel, const struct origin *origins);
