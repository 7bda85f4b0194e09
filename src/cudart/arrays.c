// The calls that make, describe and free arrays.
#include "cudart/arrays.h"

#include "cudart/device.h"
#include "cudart/handles.h"
#include "cudart/memory.h"

#include <stdlib.h>

enum { CUBE_FACES = 6 };

cudaError_t array_get(cudaArray_const_t handle, struct array **array) {
    return handle_get(HANDLE_ARRAY, handle, array);
}

struct cudaPitchedPtr array_layout(const struct array *array) {
    return (struct cudaPitchedPtr){(void *)array->allocation->address,
                                   array->extent.width * array->element_bytes, array->extent.width,
                                   max_u64(array->extent.height, 1)};
}

cudaError_t format_read(const struct cudaChannelFormatDesc *format, struct texture *texture) {
    REQUIRE_POINTER(format);
    enum cudaChannelFormatKind kind = format->f;
    texture->normalized_reads = kind >= cudaChannelFormatKindUnsignedNormalized8X1 &&
                                kind <= cudaChannelFormatKindSignedNormalized16X4;
    if (texture->normalized_reads)
        kind = kind < cudaChannelFormatKindSignedNormalized8X1 ? cudaChannelFormatKindUnsigned
                                                               : cudaChannelFormatKindSigned;
    if (kind > cudaChannelFormatKindNone && kind <= cudaChannelFormatKindUnsignedNormalized1010102)
        return fail_unsupported("compressed, packed or planar formats",
                                "use channels of 8, 16 or 32 bits");
    int bits = format->x;
    int channels = format->w ? 4 : format->y ? 2 : 1;
    if (kind >= cudaChannelFormatKindNone || (bits != 8 && bits != 16 && bits != 32) ||
        (bits == 8 && kind == cudaChannelFormatKindFloat) ||
        format->y != (channels > 1 ? bits : 0) || format->z != format->w ||
        format->w != (channels > 2 ? bits : 0))
        return fail(
            cudaErrorInvalidChannelDescriptor,
            "a format has 1, 2 or 4 equal channels of 8, 16 or 32 bits, not (%d, %d, %d, %d) "
            "of kind %d",
            format->x, format->y, format->z, format->w, format->f);
    texture->channels = (uint8_t)channels;
    texture->channel_bits = (uint8_t)bits;
    texture->kind = (enum texture_kind)kind;
    return cudaSuccess;
}

static bool within(struct cudaExtent extent, enum cudaDeviceAttr width, enum cudaDeviceAttr height,
                   size_t depth) {
    return extent.width <= (size_t)device_attribute(width) &&
           extent.height <= (size_t)device_attribute(height) && extent.depth <= depth;
}

static bool is_possible(struct cudaExtent extent, unsigned flags) {
    size_t layers = (size_t)device_attribute(cudaDevAttrMaxTexture2DLayeredLayers);
    if (!extent.width) return false;
    if (flags & cudaArrayCubemap)
        return extent.width == extent.height && extent.depth && extent.depth % CUBE_FACES == 0 &&
               within(extent, cudaDevAttrMaxTextureCubemapWidth, cudaDevAttrMaxTextureCubemapWidth,
                      flags & cudaArrayLayered ? layers : CUBE_FACES);
    if (flags & cudaArrayLayered)
        return extent.depth && within(extent, cudaDevAttrMaxTexture2DLayeredWidth,
                                      cudaDevAttrMaxTexture2DLayeredHeight, layers);
    if (!extent.depth)
        return within(extent, cudaDevAttrMaxTexture2DWidth, cudaDevAttrMaxTexture2DHeight, 0);
    return extent.height &&
           (within(extent, cudaDevAttrMaxTexture3DWidth, cudaDevAttrMaxTexture3DHeight,
                   (size_t)device_attribute(cudaDevAttrMaxTexture3DDepth)) ||
            within(extent, cudaDevAttrMaxTexture3DWidthAlt, cudaDevAttrMaxTexture3DHeightAlt,
                   (size_t)device_attribute(cudaDevAttrMaxTexture3DDepthAlt)));
}

static cudaError_t create(const struct cudaChannelFormatDesc *format, struct cudaExtent extent,
                          unsigned flags, struct array **result) {
    struct texture texture;
    TRY(format_read(format, &texture));
    if (flags & (cudaArraySparse | cudaArrayDeferredMapping))
        return fail_unsupported("sparse or deferred arrays", "allocate the whole array");
    REQUIRE(is_possible(extent, flags), "no array with flags %#x is %zu by %zu by %zu elements",
            flags, extent.width, extent.height, extent.depth);
    struct array array = {NULL, *format, extent, flags, .element_bytes = texel_bytes(&texture)};
    uint64_t size =
        extent.width * array.element_bytes * max_u64(extent.height, 1) * array_slices(&array);
    TRY(allocation_create(&(struct allocation){.size = size, .kind = MEMORY_ARRAY},
                          &array.allocation));
    *result = allocate_zeroed(1, sizeof array);
    array.handle = handle_create(HANDLE_ARRAY, *result);
    **result = array;
    return cudaSuccess;
}

static void forget_array(void *array) {
    handle_destroy(((struct array *)array)->handle);
    free(array);
}

static void forget_mipmapped(void *mipmapped) {
    handle_destroy(((struct mipmapped_array *)mipmapped)->handle);
    free(mipmapped);
}

void arrays_reset(void) {
    handles_visit(HANDLE_ARRAY, forget_array);
    handles_visit(HANDLE_MIPMAPPED_ARRAY, forget_mipmapped);
}

static void destroy(struct array *array) {
    struct host_call call;
    describe_call(&call);
    allocation_destroy(array->allocation, &call);
    forget_array(array);
}

static void destroy_mipmapped(struct mipmapped_array *mipmapped) {
    for (unsigned i = 0; i < mipmapped->level_count; i++) destroy(mipmapped->levels[i]);
    forget_mipmapped(mipmapped);
}

static cudaError_t create_for_program(cudaArray_t *result,
                                      const struct cudaChannelFormatDesc *format,
                                      struct cudaExtent extent, unsigned flags) {
    struct array *array;
    REQUIRE_POINTER(result);
    TRY(create(format, extent, flags, &array));
    *result = array->handle;
    return cudaSuccess;
}

cudaError_t api_cudaMallocArray(cudaArray_t *result, const struct cudaChannelFormatDesc *format,
                                size_t width, size_t height, unsigned flags) {
    ENTER();
    return create_for_program(result, format, (struct cudaExtent){width, height, 0}, flags);
}

cudaError_t api_cudaMalloc3DArray(cudaArray_t *result, const struct cudaChannelFormatDesc *format,
                                  struct cudaExtent extent, unsigned flags) {
    ENTER();
    return create_for_program(result, format, extent, flags);
}

cudaError_t api_cudaFreeArray(cudaArray_t handle) {
    ENTER();
    if (!handle) return cudaSuccess;
    struct array *array;
    TRY(synchronize_device());
    TRY(array_get(handle, &array));
    REQUIRE(!array->is_level, "a level is freed with its mipmapped array");
    destroy(array);
    return cudaSuccess;
}

static size_t halve(size_t length) {
    return length > 1 ? length / 2 : length;
}

cudaError_t api_cudaMallocMipmappedArray(cudaMipmappedArray_t *result,
                                         const struct cudaChannelFormatDesc *format,
                                         struct cudaExtent extent, unsigned levels,
                                         unsigned flags) {
    ENTER();
    REQUIRE_POINTER(result);
    bool has_depth = !(flags & (cudaArrayLayered | cudaArrayCubemap));
    struct mipmapped_array *mipmapped = allocate_zeroed(1, sizeof *mipmapped);
    for (bool shrinks = true; shrinks && mipmapped->level_count < max_u64(levels, 1);) {
        struct array *level;
        cudaError_t code = create(format, extent, flags, &level);
        if (code) {
            destroy_mipmapped(mipmapped);
            return code;
        }
        level->is_level = true;
        mipmapped->levels[mipmapped->level_count++] = level;
        shrinks = extent.width > 1 || extent.height > 1 || (has_depth && extent.depth > 1);
        extent = (struct cudaExtent){halve(extent.width), halve(extent.height),
                                     has_depth ? halve(extent.depth) : extent.depth};
    }
    *result = mipmapped->handle = handle_create(HANDLE_MIPMAPPED_ARRAY, mipmapped);
    return cudaSuccess;
}

cudaError_t api_cudaGetMipmappedArrayLevel(cudaArray_t *result, cudaMipmappedArray_const_t handle,
                                           unsigned level) {
    ENTER();
    struct mipmapped_array *mipmapped;
    REQUIRE_POINTER(result);
    TRY(handle_get(HANDLE_MIPMAPPED_ARRAY, handle, &mipmapped));
    REQUIRE(level < mipmapped->level_count, "the array has %u levels, so none has number %u",
            mipmapped->level_count, level);
    *result = mipmapped->levels[level]->handle;
    return cudaSuccess;
}

cudaError_t api_cudaFreeMipmappedArray(cudaMipmappedArray_t handle) {
    ENTER();
    if (!handle) return cudaSuccess;
    struct mipmapped_array *mipmapped;
    TRY(synchronize_device());
    TRY(handle_get(HANDLE_MIPMAPPED_ARRAY, handle, &mipmapped));
    destroy_mipmapped(mipmapped);
    return cudaSuccess;
}

cudaError_t api_cudaArrayGetInfo(struct cudaChannelFormatDesc *format, struct cudaExtent *extent,
                                 unsigned *flags, cudaArray_t handle) {
    ENTER();
    struct array *array;
    TRY(array_get(handle, &array));
    if (format) *format = array->format;
    if (extent) *extent = array->extent;
    if (flags) *flags = array->flags;
    return cudaSuccess;
}

cudaError_t api_cudaGetChannelDesc(struct cudaChannelFormatDesc *result, cudaArray_const_t handle) {
    ENTER();
    struct array *array;
    REQUIRE_POINTER(result);
    TRY(array_get(handle, &array));
    *result = array->format;
    return cudaSuccess;
}

struct cudaChannelFormatDesc api_cudaCreateChannelDesc(int x, int y, int z, int w,
                                                       enum cudaChannelFormatKind kind) {
    return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}
