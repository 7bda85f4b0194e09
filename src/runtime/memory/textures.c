// The calls on texture and surface objects.
#include "engine/instructions/services.h"
#include "runtime/device.h"
#include "runtime/handles.h"
#include "runtime/memory/arrays.h"
#include "runtime/memory/calls.h"
#include "runtime/memory/memory.h"
#include "runtime/stream/streams.h"

#include <stdlib.h>
#include <string.h>

// CUDA 12's structures end where CUDA 13's padding begins, so only this much of each is touched.
enum {
    RESOURCE_BYTES = offsetof(struct cudaResourceDesc, res.pitch2D.pitchInBytes) + sizeof(size_t),
    VIEW_BYTES = offsetof(struct cudaResourceViewDesc, reserved),
};

// What the program gave, for it to ask back.
struct descriptions {
    void *handle;
    struct cudaResourceDesc resource;
    struct cudaTextureDesc sampling;
    struct cudaResourceViewDesc view;
};

static cuda_status add_array(struct call *call, struct texture *texture,
                             const struct array *array) {
    TRY(format_read(call, &array->format, texture));
    struct cudaPitchedPtr layout = array_layout(array);
    texture->is_layered = array->flags & cudaArrayLayered;
    texture->is_cubemap = array->flags & cudaArrayCubemap;
    bool has_depth = array->extent.depth && !texture->is_layered && !texture->is_cubemap;
    texture->axes = has_depth ? 3 : array->extent.height ? 2 : 1;
    texture->levels[texture->level_count++] =
        (struct texture_level){memory_translate(call->runtime->memory, array->allocation->address,
                                                array->allocation->size),
                               (uint32_t)layout.xsize,
                               (uint32_t)layout.ysize,
                               (uint32_t)array_slices(array),
                               layout.pitch,
                               layout.pitch * layout.ysize};
    texture->address_bias =
        array->allocation->address - (uintptr_t)texture->levels[texture->level_count - 1].texels;
    return cudaSuccess;
}

static cuda_status add_memory(struct call *call, struct texture *texture,
                              struct cudaPitchedPtr memory) {
    size_t alignment = (size_t)device_attribute(call->context, cudaDevAttrTextureAlignment);
    REQUIRE((uintptr_t)memory.ptr % alignment == 0, "%p is not a multiple of %zu", memory.ptr,
            alignment);
    size_t size = memory.pitch * (memory.ysize - 1) + memory.xsize * texel_bytes(texture);
    struct allocation *allocation;
    TRY(allocation_of_bytes(call, (uint64_t)memory.ptr, 1, "texture", &allocation));
    uint8_t *texels = memory_translate(call->runtime->memory, (uint64_t)memory.ptr, size);
    REQUIRE(allocation && texels, "the %zu bytes at %p are not device memory", size, memory.ptr);
    texture->levels[texture->level_count++] = (struct texture_level){
        texels, (uint32_t)memory.xsize, (uint32_t)memory.ysize, 1, memory.pitch, size};
    texture->axes = texture->is_buffer ? 1 : 2;
    texture->address_bias = (uintptr_t)memory.ptr - (uintptr_t)texels;
    return cudaSuccess;
}

static cuda_status add_linear(struct call *call, struct texture *texture,
                              const struct cudaResourceDesc *resource) {
    TRY(format_read(call, &resource->res.linear.desc, texture));
    size_t size = resource->res.linear.sizeInBytes, width = size / texel_bytes(texture);
    REQUIRE(width && width <= (size_t)device_attribute(call->context,
                                                       cudaDevAttrMaxTexture1DLinearWidth),
            "a texture cannot have %zu elements", width);
    texture->is_buffer = true;
    return add_memory(call, texture,
                      (struct cudaPitchedPtr){resource->res.linear.devPtr, size, width, 1});
}

static cuda_status add_pitched(struct call *call, struct texture *texture,
                               const struct cudaResourceDesc *resource) {
    TRY(format_read(call, &resource->res.pitch2D.desc, texture));
    struct cudaPitchedPtr memory = {resource->res.pitch2D.devPtr,
                                    resource->res.pitch2D.pitchInBytes, resource->res.pitch2D.width,
                                    resource->res.pitch2D.height};
    size_t alignment = (size_t)device_attribute(call->context, cudaDevAttrTexturePitchAlignment);
    REQUIRE(memory.pitch % alignment == 0, "the pitch of %zu is not a multiple of %zu",
            memory.pitch, alignment);
    REQUIRE(memory.xsize && memory.ysize && memory.xsize <= memory.pitch / texel_bytes(texture) &&
                memory.pitch <=
                    (size_t)device_attribute(call->context, cudaDevAttrMaxTexture2DLinearPitch) &&
                memory.ysize <=
                    (size_t)device_attribute(call->context, cudaDevAttrMaxTexture2DLinearHeight),
            "a texture cannot be %zu by %zu elements with a pitch of %zu bytes", memory.xsize,
            memory.ysize, memory.pitch);
    return add_memory(call, texture, memory);
}

static cuda_status add_resource(struct call *call, struct texture *texture,
                                const struct cudaResourceDesc *resource) {
    struct array *array;
    struct mipmapped_array *mipmapped;
    REQUIRE_POINTER(resource);
    REQUIRE(!texture->is_surface || resource->resType == cudaResourceTypeArray,
            "a surface's resource must be an array");
    switch (resource->resType) {
    case cudaResourceTypeArray:
        TRY(array_get(call, resource->res.array.array, &array));
        return add_array(call, texture, array);
    case cudaResourceTypeMipmappedArray:
        TRY(handle_get(call, HANDLE_MIPMAPPED_ARRAY, resource->res.mipmap.mipmap, &mipmapped));
        for (unsigned i = 0; i < mipmapped->level_count; i++)
            TRY(add_array(call, texture, mipmapped->levels[i]));
        return cudaSuccess;
    case cudaResourceTypeLinear: return add_linear(call, texture, resource);
    case cudaResourceTypePitch2D: return add_pitched(call, texture, resource);
    }
    return fail(call, cudaErrorInvalidValue, "%d is not a cudaResourceType", resource->resType);
}

// The view formats come in threes, of 1, 2 and 4 channels.
static cuda_status reinterpret(struct call *call, struct texture *texture,
                               enum cudaResourceViewFormat format) {
    static const struct {
        uint8_t bits;
        enum texture_kind kind;
    } channels[] = {{8, TEXTURE_UNSIGNED}, {8, TEXTURE_SIGNED},    {16, TEXTURE_UNSIGNED},
                    {16, TEXTURE_SIGNED},  {32, TEXTURE_UNSIGNED}, {32, TEXTURE_SIGNED},
                    {16, TEXTURE_FLOAT},   {32, TEXTURE_FLOAT}};
    if (format == cudaResViewFormatNone) return cudaSuccess;
    if (format > cudaResViewFormatFloat4)
        return fail_unsupported(call, "block-compressed views", "decompress the texture first");
    size_t bytes = texel_bytes(texture);
    texture->channels = 1 << (format - 1) % 3;
    texture->channel_bits = channels[(format - 1) / 3].bits;
    texture->kind = channels[(format - 1) / 3].kind;
    REQUIRE(texel_bytes(texture) == bytes,
            "the view's elements have %zu bytes, and the array's %zu", texel_bytes(texture), bytes);
    return cudaSuccess;
}

static cuda_status apply_view(struct call *call, struct texture *texture,
                              const struct cudaResourceViewDesc *view) {
    TRY(reinterpret(call, texture, view->format));
    REQUIRE(texture->is_buffer || view->width == texture->levels[0].width,
            "the view is %zu elements wide, and its array %u", view->width,
            texture->levels[0].width);
    unsigned first = view->firstMipmapLevel, last = view->lastMipmapLevel;
    REQUIRE(first <= last && last < texture->level_count, "the array has no levels %u to %u", first,
            last);
    texture->level_count = last - first + 1;
    memmove(texture->levels, texture->levels + first,
            texture->level_count * sizeof *texture->levels);
    if (!texture->is_layered) return cudaSuccess;
    unsigned faces = texture->is_cubemap ? 6 : 1;
    REQUIRE(view->firstLayer <= view->lastLayer &&
                view->lastLayer < texture->levels[0].slices / faces,
            "the array has no layers %u to %u", view->firstLayer, view->lastLayer);
    for (unsigned i = 0; i < texture->level_count; i++) {
        struct texture_level *level = &texture->levels[i];
        level->texels += level->slice_bytes * view->firstLayer * faces;
        level->slices = (view->lastLayer - view->firstLayer + 1) * faces;
    }
    return cudaSuccess;
}

static cuda_status apply_sampling(struct call *call, struct texture *texture,
                                  const struct cudaTextureDesc *sampling) {
    REQUIRE_POINTER(sampling);
    for (size_t i = 0; i < COUNT_OF(texture->address_modes); i++)
        REQUIRE(sampling->addressMode[i] <= cudaAddressModeBorder || i >= texture->axes ||
                    texture->is_buffer,
                "%d is not a cudaTextureAddressMode", sampling->addressMode[i]);
    REQUIRE(sampling->filterMode <= cudaFilterModeLinear &&
                sampling->mipmapFilterMode <= cudaFilterModeLinear,
            "a filter mode is neither point nor linear");
    bool is_integer = texture->kind != TEXTURE_FLOAT;
    if (sampling->readMode == cudaReadModeNormalizedFloat) {
        if (!is_integer || texture->channel_bits == 32)
            return fail(call, cudaErrorInvalidNormSetting,
                        "only integers of 8 or 16 bits can be read as normalised floats");
        texture->normalized_reads = true;
    }
    texture->linear_filter = sampling->filterMode == cudaFilterModeLinear;
    if (texture->linear_filter && is_integer && !texture->normalized_reads)
        return fail(call, cudaErrorInvalidFilterSetting,
                    "only a texture that gives floats can filter");
    for (size_t i = 0; i < COUNT_OF(texture->address_modes); i++)
        texture->address_modes[i] = (enum texture_address_mode)(sampling->addressMode[i] % 4);
    texture->linear_level_filter = sampling->mipmapFilterMode == cudaFilterModeLinear;
    texture->normalized_coordinates = sampling->normalizedCoords;
    texture->srgb = sampling->sRGB;
    texture->seamless_cubemap = sampling->seamlessCubemap;
    memcpy(texture->border, sampling->borderColor, sizeof texture->border);
    texture->level_bias = sampling->mipmapLevelBias;
    texture->min_level = sampling->minMipmapLevelClamp;
    texture->max_level = sampling->maxMipmapLevelClamp;
    return cudaSuccess;
}

static void forget(void *descriptions) {
    handle_destroy(((struct descriptions *)descriptions)->handle);
    free(descriptions);
}

void textures_reset(struct context *context) {
    handles_visit(context, HANDLE_TEXTURE, forget);
}

static cuda_status publish(struct call *call, unsigned long long *result, struct texture *texture,
                           const struct cudaResourceDesc *resource,
                           const struct cudaTextureDesc *sampling,
                           const struct cudaResourceViewDesc *view) {
    REQUIRE_POINTER(result);
    TRY(check_safe_during_capture(call));
    struct descriptions *descriptions = texture->owner = allocate_zeroed(1, sizeof *descriptions);
    descriptions->handle = handle_create(call->context, HANDLE_TEXTURE, descriptions);
    memcpy(&descriptions->resource, resource, RESOURCE_BYTES);
    if (sampling) descriptions->sampling = *sampling;
    if (view) memcpy(&descriptions->view, view, VIEW_BYTES);
    *result = services_add_texture(call->context->services, texture);
    if (*result) return cudaSuccess;
    forget(descriptions);
    return fail(call, cudaErrorMemoryAllocation, "the device has no room for more texture objects");
}

cuda_status runtime_create_texture_object(struct call *call, cudaTextureObject_t *result,
                                          const struct cudaResourceDesc *resource,
                                          const struct cudaTextureDesc *sampling,
                                          const struct cudaResourceViewDesc *view) {
    struct texture texture = {0};
    TRY(add_resource(call, &texture, resource));
    if (view) TRY(apply_view(call, &texture, view));
    TRY(apply_sampling(call, &texture, sampling));
    return publish(call, result, &texture, resource, sampling, view);
}

cuda_status runtime_create_surface_object(struct call *call, cudaSurfaceObject_t *result,
                                          const struct cudaResourceDesc *resource) {
    struct texture texture = {.is_surface = true};
    TRY(add_resource(call, &texture, resource));
    return publish(call, result, &texture, resource, NULL, NULL);
}

static cuda_status find(struct call *call, uint64_t handle, bool is_surface,
                        struct descriptions **descriptions) {
    const struct texture *texture = services_find_texture(call->context->services, handle);
    REQUIRE(texture && texture->is_surface == is_surface,
            "the object was never created, or has been destroyed");
    *descriptions = texture->owner;
    return cudaSuccess;
}

// Programs destroy objects that a launch still uses, or twice, and a GPU lets them.
cuda_status runtime_texture_destroy(struct call *call, uint64_t handle, bool is_surface) {
    TRY(check_safe_during_capture(call));
    const struct texture *texture = services_find_texture(call->context->services, handle);
    if (!texture || texture->is_surface != is_surface) return cudaSuccess;
    struct descriptions *descriptions = texture->owner;
    while (!streams_drain(call->runtime->streams, 10000000) && !call->runtime->launches_polling)
        continue;
    if (services_remove_texture(call->context->services, handle)) forget(descriptions);
    return cudaSuccess;
}

static cuda_status describe(struct call *call, void *result, uint64_t handle, bool is_surface,
                            size_t offset, size_t size) {
    struct descriptions *descriptions;
    REQUIRE_POINTER(result);
    TRY(find(call, handle, is_surface, &descriptions));
    memcpy(result, (char *)descriptions + offset, size);
    return cudaSuccess;
}

cuda_status runtime_get_texture_object_resource_desc(struct call *call,
                                                     struct cudaResourceDesc *result,
                                                     cudaTextureObject_t handle) {
    return describe(call, result, handle, false, offsetof(struct descriptions, resource),
                    RESOURCE_BYTES);
}

cuda_status runtime_get_surface_object_resource_desc(struct call *call,
                                                     struct cudaResourceDesc *result,
                                                     cudaSurfaceObject_t handle) {
    return describe(call, result, handle, true, offsetof(struct descriptions, resource),
                    RESOURCE_BYTES);
}

cuda_status runtime_get_texture_object_texture_desc(struct call *call,
                                                    struct cudaTextureDesc *result,
                                                    cudaTextureObject_t handle) {
    return describe(call, result, handle, false, offsetof(struct descriptions, sampling),
                    sizeof *result);
}

cuda_status runtime_get_texture_object_resource_view_desc(struct call *call,
                                                          struct cudaResourceViewDesc *result,
                                                          cudaTextureObject_t handle) {
    return describe(call, result, handle, false, offsetof(struct descriptions, view), VIEW_BYTES);
}
