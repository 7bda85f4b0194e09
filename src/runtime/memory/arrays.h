// CUDA arrays. Their elements lie densely, row after row, in device memory.
#pragma once

#include "engine/instructions/texture.h"
#include "runtime/call.h"

struct array {
    cudaArray_t handle;
    struct cudaChannelFormatDesc format;
    struct cudaExtent extent; // as the program gave it: 0 for a dimension that it lacks
    unsigned flags;
    size_t element_bytes;
    struct allocation *allocation;
    bool is_level; // belongs to a mipmapped array
};

struct mipmapped_array {
    cudaMipmappedArray_t handle;
    struct array *levels[TEXTURE_MAX_LEVELS];
    unsigned level_count;
};

cuda_status array_get(struct call *call, cudaArray_const_t handle, struct array **array);
// The elements as pitched memory.
struct cudaPitchedPtr array_layout(const struct array *array);

static inline size_t array_slices(const struct array *array) {
    return max_u64(array->extent.depth, 1);
}

// Sets the texture's channels, bits and kind, and whether the format itself normalises reads.
cuda_status format_read(struct call *call, const struct cudaChannelFormatDesc *format,
                        struct texture *texture);

static inline size_t texel_bytes(const struct texture *texture) {
    return (size_t)texture->channels * texture->channel_bits / 8;
}

// These forget them all. Their memory is left to allocations_reset.
void arrays_reset(struct context *context);
void textures_reset(struct context *context);
