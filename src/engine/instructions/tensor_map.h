// What a CUtensorMap holds. CUDA leaves its bytes opaque, so the layout is Heddle's.
#pragma once

#include "support/base.h"

enum { TENSOR_MAP_BYTES = 128, TENSOR_MAX_RANK = 5 };

// As tensormap.replace numbers them, which is not as the driver does.
enum tensor_type {
    TENSOR_U8,
    TENSOR_U16,
    TENSOR_U32,
    TENSOR_S32,
    TENSOR_U64,
    TENSOR_S64,
    TENSOR_F16,
    TENSOR_F32,
    TENSOR_F32_FTZ,
    TENSOR_F64,
    TENSOR_BF16,
    TENSOR_TF32,
    TENSOR_TF32_FTZ,
    TENSOR_TYPE_COUNT,
};

struct tensor_map {
    uint64_t address;
    uint64_t strides[TENSOR_MAX_RANK - 1]; // in bytes, of the second dimension and on
    uint32_t last[TENSOR_MAX_RANK];        // each size, less one
    uint16_t box[TENSOR_MAX_RANK];
    uint8_t steps[TENSOR_MAX_RANK];
    uint8_t last_axis, type;
    uint8_t interleave; // 0, or 1 and 2 for 16 and 32 bytes
    uint8_t swizzle;    // 0, or 1 to 3 for 32 to 128 bytes
    uint8_t fills_with_nan;
    // Of im2col, whose box[0] counts channels.
    uint16_t pixels;
    int16_t lower[TENSOR_MAX_RANK - 2], upper[TENSOR_MAX_RANK - 2];
};
_Static_assert(sizeof(struct tensor_map) <= TENSOR_MAP_BYTES, "a CUtensorMap is too small");

static inline uint32_t tensor_element_bytes(enum tensor_type type) {
    static const uint8_t bytes[TENSOR_TYPE_COUNT] = {1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2, 4, 4};
    return bytes[type];
}

// Swizzling moves the 16-byte units of a row of `span` bytes, by the address's bits from 7 up.
static inline uint64_t swizzled(uint64_t address, uint32_t span, uint32_t first_row) {
    return address ^ ((address / 128 - first_row) * 16 & (span - 16));
}
