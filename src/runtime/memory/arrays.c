// The calls that make, describe and free arrays.
#include "runtime/memory/arrays.h"
#include "runtime/memory/calls.h"

#include "runtime/device.h"
#include "runtime/handles.h"
#include "runtime/memory/memory.h"
#include "runtime/stream/streams.h"

#include <stdlib.h>

enum { CUBE_FACES = 6 };

cuda_status array_get(struct call *call, cudaArray_const_t handle, struct array **array) {
    return handle_get(call, HANDLE_ARRAY, handle, array);
}

struct cudaPitchedPtr array_layout(const struct array *array) {
    return (struct cudaPitchedPtr){(void *)array->allocation->address,
                                   array->extent.width * array->element_bytes, array->extent.width,
                                   max_u64(array->extent.height, 1)};
}

cuda_status format_read(struct call *call, const struct cudaChannelFormatDesc *format,
                        struct texture *texture) {
    REQUIRE_POINTER(format);
    enum cudaChannelFormatKind kind = format->f;
    texture->normalized_reads = kind >= cudaChannelFormatKindUnsignedNormalized8X1 &&
                                kind <= cudaChannelFormatKindSignedNormalized16X4;
    if (texture->normalized_reads)
        kind = kind < cudaChannelFormatKindSignedNormalized8X1 ? cudaChannelFormatKindUnsigned
                                                               : cudaChannelFormatKindSigned;
    if (kind > cudaChannelFormatKindNone && kind <= cudaChannelFormatKindUnsignedNormalized1010102)
        return fail_unsupported(call, "compressed, packed or planar formats",
                                "use channels of 8, 16 or 32 bits");
    int bits = format->x;
    int channels = format->w ? 4 : format->y ? 2 : 1;
    if (kind >= cudaChannelFormatKindNone || (bits != 8 && bits != 16 && bits != 32) ||
        (bits == 8 && kind == cudaChannelFormatKindFloat) ||
        format->y != (channels > 1 ? bits : 0) || format->z != format->w ||
        format->w != (channels > 2 ? bits : 0))
        return fail(
            call, cudaErrorInvalidChannelDescriptor,
            "a format has 1, 2 or 4 equal channels of 8, 16 or 32 bits, not (%d, %d, %d, %d) "
            "of kind %d",
            format->x, format->y, format->z, format->w, format->f);
    texture->channels = (uint8_t)channels;
    texture->channel_bits = (uint8_t)bits;
    texture->kind = (enum texture_kind)kind;
    return cudaSuccess;
}

static bool within(struct context *context, struct cudaExtent extent, enum cudaDeviceAttr width,
                   enum cudaDeviceAttr height, size_t depth) {
    return extent.width <= (size_t)device_attribute(context, width) &&
           extent.height <= (size_t)device_attribute(context, height) && extent.depth <= depth;
}

static bool is_possible(struct context *context, struct cudaExtent extent, unsigned flags) {
    size_t layers = (size_t)device_attribute(context, cudaDevAttrMaxTexture2DLayeredLayers);
    if (!extent.width) return false;
    if (flags & cudaArrayCubemap)
        return extent.width == extent.height && extent.depth && extent.depth % CUBE_FACES == 0 &&
               within(context, extent, cudaDevAttrMaxTextureCubemapWidth,
                      cudaDevAttrMaxTextureCubemapWidth,
                      flags & cudaArrayLayered ? layers : CUBE_FACES);
    if (flags & cudaArrayLayered)
        return extent.depth && within(context, extent, cudaDevAttrMaxTexture2DLayeredWidth,
                                      cudaDevAttrMaxTexture2DLayeredHeight, layers);
    if (!extent.depth)
        return within(context, extent, cudaDevAttrMaxTexture2DWidth, cudaDevAttrMaxTexture2DHeight,
                      0);
    return extent.height &&
           (within(context, extent, cudaDevAttrMaxTexture3DWidth, cudaDevAttrMaxTexture3DHeight,
                   (size_t)device_attribute(context, cudaDevAttrMaxTexture3DDepth)) ||
            within(context, extent, cudaDevAttrMaxTexture3DWidthAlt,
                   cudaDevAttrMaxTexture3DHeightAlt,
                   (size_t)device_attribute(context, cudaDevAttrMaxTexture3DDepthAlt)));
}

static cuda_status create(struct call *call, const struct cudaChannelFormatDesc *format,
                          struct cudaExtent extent, unsigned flags, struct array **result) {
    struct texture texture;
    TRY(format_read(call, format, &texture));
    if (flags & (cudaArraySparse | cudaArrayDeferredMapping))
        return fail_unsupported(call, "sparse or deferred arrays", "allocate the whole array");
    REQUIRE(!(flags & ~(cudaArrayLayered | cudaArraySurfaceLoadStore | cudaArrayCubemap |
                        cudaArrayTextureGather | cudaArrayColorAttachment)),
            "%#x is not a set of an array's flags", flags);
    REQUIRE(!(flags & cudaArrayTextureGather) || (extent.height && !extent.depth),
            "only a two-dimensional array can be gathered from");
    TRY(check_safe_during_capture(call));
    REQUIRE(is_possible(call->context, extent, flags),
            "no array with flags %#x is %zu by %zu by %zu elements", flags, extent.width,
            extent.height, extent.depth);
    struct array array = {NULL, *format, extent, flags, .element_bytes = texel_bytes(&texture)};
    uint64_t size =
        extent.width * array.element_bytes * max_u64(extent.height, 1) * array_slices(&array);
    TRY(allocation_create(call, &(struct allocation){.size = size, .kind = MEMORY_ARRAY},
                          &array.allocation));
    *result = allocate_zeroed(1, sizeof array);
    array.handle = handle_create(call->context, HANDLE_ARRAY, *result);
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

void arrays_reset(struct context *context) {
    handles_visit(context, HANDLE_ARRAY, forget_array);
    handles_visit(context, HANDLE_MIPMAPPED_ARRAY, forget_mipmapped);
}

static void destroy(struct call *call, struct array *array) {
    struct host_call site;
    describe_call(call, &site);
    allocation_destroy(array->allocation, &site);
    forget_array(array);
}

static void destroy_mipmapped(struct call *call, struct mipmapped_array *mipmapped) {
    for (unsigned i = 0; i < mipmapped->level_count; i++) destroy(call, mipmapped->levels[i]);
    forget_mipmapped(mipmapped);
}

cuda_status runtime_array_create(struct call *call, cudaArray_t *result,
                                 const struct cudaChannelFormatDesc *format,
                                 struct cudaExtent extent, unsigned flags) {
    struct array *array;
    REQUIRE_POINTER(result);
    TRY(create(call, format, extent, flags, &array));
    *result = array->handle;
    return cudaSuccess;
}

cuda_status runtime_free_array(struct call *call, cudaArray_t handle) {
    if (!handle) return cudaSuccess;
    struct array *array;
    TRY(synchronize_device(call));
    TRY(array_get(call, handle, &array));
    REQUIRE(!array->is_level, "a level is freed with its mipmapped array");
    destroy(call, array);
    return cudaSuccess;
}

static size_t halve(size_t length) {
    return length > 1 ? length / 2 : length;
}

cuda_status runtime_malloc_mipmapped_array(struct call *call, cudaMipmappedArray_t *result,
                                           const struct cudaChannelFormatDesc *format,
                                           struct cudaExtent extent, unsigned levels,
                                           unsigned flags) {
    REQUIRE_POINTER(result);
    bool has_depth = !(flags & (cudaArrayLayered | cudaArrayCubemap));
    struct mipmapped_array *mipmapped = allocate_zeroed(1, sizeof *mipmapped);
    for (bool shrinks = true; shrinks && mipmapped->level_count < max_u64(levels, 1);) {
        struct array *level;
        cuda_status code = create(call, format, extent, flags, &level);
        if (code) {
            destroy_mipmapped(call, mipmapped);
            return code;
        }
        level->is_level = true;
        mipmapped->levels[mipmapped->level_count++] = level;
        shrinks = extent.width > 1 || extent.height > 1 || (has_depth && extent.depth > 1);
        extent = (struct cudaExtent){halve(extent.width), halve(extent.height),
                                     has_depth ? halve(extent.depth) : extent.depth};
    }
    *result = mipmapped->handle = handle_create(call->context, HANDLE_MIPMAPPED_ARRAY, mipmapped);
    return cudaSuccess;
}

cuda_status runtime_get_mipmapped_array_level(struct call *call, cudaArray_t *result,
                                              cudaMipmappedArray_const_t handle, unsigned level) {
    struct mipmapped_array *mipmapped;
    REQUIRE_POINTER(result);
    TRY(handle_get(call, HANDLE_MIPMAPPED_ARRAY, handle, &mipmapped));
    REQUIRE(level < mipmapped->level_count, "the array has %u levels, so none has number %u",
            mipmapped->level_count, level);
    *result = mipmapped->levels[level]->handle;
    return cudaSuccess;
}

cuda_status runtime_free_mipmapped_array(struct call *call, cudaMipmappedArray_t handle) {
    if (!handle) return cudaSuccess;
    struct mipmapped_array *mipmapped;
    TRY(synchronize_device(call));
    TRY(handle_get(call, HANDLE_MIPMAPPED_ARRAY, handle, &mipmapped));
    destroy_mipmapped(call, mipmapped);
    return cudaSuccess;
}

cuda_status runtime_array_get_info(struct call *call, struct cudaChannelFormatDesc *format,
                                   struct cudaExtent *extent, unsigned *flags, cudaArray_t handle) {
    struct array *array;
    TRY(array_get(call, handle, &array));
    if (format) *format = array->format;
    if (extent) *extent = array->extent;
    if (flags) *flags = array->flags;
    return cudaSuccess;
}

cuda_status runtime_get_channel_desc(struct call *call, struct cudaChannelFormatDesc *result,
                                     cudaArray_const_t handle) {
    struct array *array;
    REQUIRE_POINTER(result);
    TRY(array_get(call, handle, &array));
    *result = array->format;
    return cudaSuccess;
}
