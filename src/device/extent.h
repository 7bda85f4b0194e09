// Grids and blocks as launches hold them: three 32-bit sides.
#pragma once

#include "device/heddle.h"

// The blocks of a grid, or the threads of a block.
static inline uint64_t extent_count(const uint32_t extent[3]) {
    return heddle_shape_count(heddle_shape_from(extent));
}
