// Arrays, textures and surfaces.
#include "api/driver/driver.h"
#include "runtime/memory/calls.h"

#include <string.h>

static const struct {
    CUarray_format format;
    int bits;
    enum cudaChannelFormatKind kind;
} formats[] = {
    {CU_AD_FORMAT_UNSIGNED_INT8, 8, cudaChannelFormatKindUnsigned},
    {CU_AD_FORMAT_UNSIGNED_INT16, 16, cudaChannelFormatKindUnsigned},
    {CU_AD_FORMAT_UNSIGNED_INT32, 32, cudaChannelFormatKindUnsigned},
    {CU_AD_FORMAT_SIGNED_INT8, 8, cudaChannelFormatKindSigned},
    {CU_AD_FORMAT_SIGNED_INT16, 16, cudaChannelFormatKindSigned},
    {CU_AD_FORMAT_SIGNED_INT32, 32, cudaChannelFormatKindSigned},
    {CU_AD_FORMAT_HALF, 16, cudaChannelFormatKindFloat},
    {CU_AD_FORMAT_FLOAT, 32, cudaChannelFormatKindFloat},
};

static cuda_status read_format(struct call *call, CUarray_format format, unsigned channels,
                               struct cudaChannelFormatDesc *result) {
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (formats[i].format != format) continue;
        int bits = formats[i].bits;
        *result = (struct cudaChannelFormatDesc){channels ? bits : 0, channels > 1 ? bits : 0,
                                                 channels > 2 ? bits : 0, channels == 4 ? bits : 0,
                                                 formats[i].kind};
        return cudaSuccess;
    }
    REQUIRE(format, "the format is not set");
    return fail_unsupported(call, "compressed, packed or planar formats",
                            "use channels of 8, 16 or 32 bits");
}

static cuda_status create_array(struct call *call, void *result,
                                const CUDA_ARRAY3D_DESCRIPTOR *array, const unsigned *levels) {
    struct cudaChannelFormatDesc format;
    REQUIRE_POINTER(array);
    TRY(read_format(call, array->Format, array->NumChannels, &format));
    struct cudaExtent extent = {array->Width, array->Height, array->Depth};
    return levels ? runtime_malloc_mipmapped_array(call, result, &format, extent, *levels,
                                                   array->Flags)
                  : runtime_array_create(call, result, &format, extent, array->Flags);
}

static cuda_status create_plane(struct call *call, CUarray *result,
                                const CUDA_ARRAY_DESCRIPTOR *array) {
    REQUIRE_POINTER(array);
    return create_array(call, result,
                        &(CUDA_ARRAY3D_DESCRIPTOR){array->Width, array->Height, 0, array->Format,
                                                   array->NumChannels, 0},
                        NULL);
}

static cuda_status describe_array(struct call *call, CUDA_ARRAY3D_DESCRIPTOR *result,
                                  CUarray array) {
    struct cudaChannelFormatDesc format;
    struct cudaExtent extent;
    unsigned flags;
    REQUIRE_POINTER(result);
    TRY(runtime_array_get_info(call, &format, &extent, &flags, (cudaArray_t)array));
    *result = (CUDA_ARRAY3D_DESCRIPTOR){
        extent.width, extent.height, extent.depth, 0, format.w ? 4 : format.y ? 2 : 1, flags};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].bits == format.x && formats[i].kind == format.f)
            result->Format = formats[i].format;
    return cudaSuccess;
}

static cuda_status describe_plane(struct call *call, CUDA_ARRAY_DESCRIPTOR *result, CUarray array) {
    CUDA_ARRAY3D_DESCRIPTOR whole;
    REQUIRE_POINTER(result);
    TRY(describe_array(call, &whole, array));
    *result = (CUDA_ARRAY_DESCRIPTOR){whole.Width, whole.Height, whole.Format, whole.NumChannels};
    return cudaSuccess;
}

// Also gives the format of its elements.
static cuda_status read_resource(struct call *call, const CUDA_RESOURCE_DESC *resource,
                                 struct cudaResourceDesc *result,
                                 struct cudaChannelFormatDesc *format) {
    REQUIRE_POINTER(resource);
    *result = (struct cudaResourceDesc){.resType = (enum cudaResourceType)resource->resType};
    cudaArray_t array = (cudaArray_t)resource->res.array.hArray;
    switch (resource->resType) {
    case CU_RESOURCE_TYPE_LINEAR:
        TRY(read_format(call, resource->res.linear.format, resource->res.linear.numChannels,
                        format));
        result->res.linear = (__typeof__(result->res.linear)){
            (void *)resource->res.linear.devPtr, *format, resource->res.linear.sizeInBytes};
        return cudaSuccess;
    case CU_RESOURCE_TYPE_PITCH2D:
        TRY(read_format(call, resource->res.pitch2D.format, resource->res.pitch2D.numChannels,
                        format));
        result->res.pitch2D = (__typeof__(result->res.pitch2D)){
            (void *)resource->res.pitch2D.devPtr, *format, resource->res.pitch2D.width,
            resource->res.pitch2D.height, resource->res.pitch2D.pitchInBytes};
        return cudaSuccess;
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
        result->res.mipmap.mipmap = (cudaMipmappedArray_t)resource->res.mipmap.hMipmappedArray;
        TRY(runtime_get_mipmapped_array_level(call, &array, result->res.mipmap.mipmap, 0));
        break;
    default: result->res.array.array = array;
    }
    return runtime_get_channel_desc(call, format, array);
}

static cuda_status create_texture(struct call *call, CUtexObject *result,
                                  const CUDA_RESOURCE_DESC *given, const CUDA_TEXTURE_DESC *texture,
                                  const CUDA_RESOURCE_VIEW_DESC *view) {
    struct cudaResourceDesc resource;
    struct cudaChannelFormatDesc format;
    REQUIRE_POINTER(texture);
    TRY(read_resource(call, given, &resource, &format));
    bool can_normalize = format.f != cudaChannelFormatKindFloat && format.x < 32;
    struct cudaTextureDesc sampling = {
        .filterMode = (enum cudaTextureFilterMode)texture->filterMode,
        .readMode = can_normalize && !(texture->flags & CU_TRSF_READ_AS_INTEGER)
                        ? cudaReadModeNormalizedFloat
                        : cudaReadModeElementType,
        .sRGB = !!(texture->flags & CU_TRSF_SRGB),
        .normalizedCoords = !!(texture->flags & CU_TRSF_NORMALIZED_COORDINATES),
        .maxAnisotropy = texture->maxAnisotropy,
        .mipmapFilterMode = (enum cudaTextureFilterMode)texture->mipmapFilterMode,
        .mipmapLevelBias = texture->mipmapLevelBias,
        .minMipmapLevelClamp = texture->minMipmapLevelClamp,
        .maxMipmapLevelClamp = texture->maxMipmapLevelClamp,
        .seamlessCubemap = !!(texture->flags & CU_TRSF_SEAMLESS_CUBEMAP)};
    memcpy(sampling.addressMode, texture->addressMode, sizeof sampling.addressMode);
    memcpy(sampling.borderColor, texture->borderColor, sizeof sampling.borderColor);
    return runtime_create_texture_object(call, result, &resource, &sampling,
                                         AS(const struct cudaResourceViewDesc, view));
}

static cuda_status create_surface(struct call *call, CUsurfObject *result,
                                  const CUDA_RESOURCE_DESC *given) {
    struct cudaResourceDesc resource;
    struct cudaChannelFormatDesc format;
    TRY(read_resource(call, given, &resource, &format));
    return runtime_create_surface_object(call, result, &resource);
}

ENTRY(cuArrayCreate, (CUarray * result, const CUDA_ARRAY_DESCRIPTOR *array),
      create_plane(call, result, array));
ENTRY(cuArray3DCreate, (CUarray * result, const CUDA_ARRAY3D_DESCRIPTOR *array),
      create_array(call, result, array, NULL));
ENTRY(cuArrayDestroy, (CUarray array), runtime_free_array(call, (cudaArray_t)array));
ENTRY(cuArrayGetDescriptor, (CUDA_ARRAY_DESCRIPTOR * result, CUarray array),
      describe_plane(call, result, array));
ENTRY(cuArray3DGetDescriptor, (CUDA_ARRAY3D_DESCRIPTOR * result, CUarray array),
      describe_array(call, result, array));
ENTRY(cuMipmappedArrayCreate,
      (CUmipmappedArray * result, const CUDA_ARRAY3D_DESCRIPTOR *array, unsigned levels),
      create_array(call, result, array, &levels));
ENTRY(cuMipmappedArrayGetLevel, (CUarray * result, CUmipmappedArray array, unsigned level),
      runtime_get_mipmapped_array_level(call, (cudaArray_t *)result, (cudaMipmappedArray_t)array,
                                        level));
ENTRY(cuMipmappedArrayDestroy, (CUmipmappedArray array),
      runtime_free_mipmapped_array(call, (cudaMipmappedArray_t)array));
ENTRY(cuTexObjectCreate,
      (CUtexObject * result, const CUDA_RESOURCE_DESC *resource, const CUDA_TEXTURE_DESC *texture,
       const CUDA_RESOURCE_VIEW_DESC *view),
      create_texture(call, result, resource, texture, view));
ENTRY(cuTexObjectDestroy, (CUtexObject texture), runtime_texture_destroy(call, texture, false));
ENTRY(cuSurfObjectCreate, (CUsurfObject * result, const CUDA_RESOURCE_DESC *resource),
      create_surface(call, result, resource));
ENTRY(cuSurfObjectDestroy, (CUsurfObject surface), runtime_texture_destroy(call, surface, true));
