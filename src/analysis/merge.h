// Whether a kernel's blocks can be run as long rows of threads instead of as they were launched.
//
// Most simple kernels use blockIdx.x and threadIdx.x only to form one global index, and their
// threads never meet. Thread t of block b + 1 then does just what a thread t + blockDim.x of block
// b would. So the engine may run a row of neighbouring blocks as one wide block: its warps are
// whole and read memory in order, whatever shape the program chose.
#pragma once

#include "ir/kernel.h"

// The kernel must be simplified and ordered.
bool kernel_can_merge_blocks(struct kernel *kernel, uint32_t block_width);
// Whether threadIdx.x takes long steps through some array, as in a transpose. A block's rows then
// share cache lines, which they would not if they were run far apart. This is a guess.
bool kernel_walks_columns(struct kernel *kernel);
