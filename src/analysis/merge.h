// Whether a kernel's blocks can be run as long rows of threads instead of as they were launched.
//
// Most simple kernels use blockIdx.x and threadIdx.x only to form one global index, and their
// threads never meet. Thread t of block b + 1 then does just what a thread t + blockDim.x of block
// b would. So the engine may run a row of neighbouring blocks as one wide block: its warps are
// whole and read memory in order, whatever shape the program chose. The same holds along y, for a
// kernel whose x picks the row of its arrays.
#pragma once

#include "ir/kernel.h"

enum { LOOP_WEIGHT = 8 }; // how much more an access counts inside a loop

// The kernel must be simplified and ordered. `width` is the block's along `axis`.
bool kernel_can_merge_blocks(struct kernel *kernel, unsigned axis, uint32_t width);

// A guess at what threads that are neighbours along an axis touch.
struct axis_accesses {
    uint64_t far;        // accesses that take long steps through an array, as in a transpose
    bool writes_collide; // they store to one address, or there are atomics
};

struct axis_accesses kernel_walk_axis(struct kernel *kernel, unsigned axis);
