// Arrays, textures and surfaces.
#include "api/cudart/cudart.h"
#include "runtime/memory/calls.h"

ENTRY(cudaMallocArray,
      (cudaArray_t * result, const struct cudaChannelFormatDesc *format, size_t width,
       size_t height, unsigned flags),
      runtime_array_create(call, result, format, (struct cudaExtent){width, height, 0}, flags));
ENTRY(cudaMalloc3DArray,
      (cudaArray_t * result, const struct cudaChannelFormatDesc *format, struct cudaExtent extent,
       unsigned flags),
      runtime_array_create(call, result, format, extent, flags));
ENTRY(cudaFreeArray, (cudaArray_t handle), runtime_free_array(call, handle));
ENTRY(cudaMallocMipmappedArray,
      (cudaMipmappedArray_t * result, const struct cudaChannelFormatDesc *format,
       struct cudaExtent extent, unsigned levels, unsigned flags),
      runtime_malloc_mipmapped_array(call, result, format, extent, levels, flags));
ENTRY(cudaGetMipmappedArrayLevel,
      (cudaArray_t * result, cudaMipmappedArray_const_t handle, unsigned level),
      runtime_get_mipmapped_array_level(call, result, handle, level));
ENTRY(cudaFreeMipmappedArray, (cudaMipmappedArray_t handle),
      runtime_free_mipmapped_array(call, handle));
ENTRY(cudaArrayGetInfo,
      (struct cudaChannelFormatDesc * format, struct cudaExtent *extent, unsigned *flags,
       cudaArray_t handle),
      runtime_array_get_info(call, format, extent, flags, handle));
ENTRY(cudaGetChannelDesc, (struct cudaChannelFormatDesc * result, cudaArray_const_t handle),
      runtime_get_channel_desc(call, result, handle));

ENTRY(cudaCreateTextureObject,
      (cudaTextureObject_t * result, const struct cudaResourceDesc *resource,
       const struct cudaTextureDesc *sampling, const struct cudaResourceViewDesc *view),
      runtime_create_texture_object(call, result, resource, sampling, view));
ENTRY(cudaCreateSurfaceObject,
      (cudaSurfaceObject_t * result, const struct cudaResourceDesc *resource),
      runtime_create_surface_object(call, result, resource));
ENTRY(cudaDestroyTextureObject, (cudaTextureObject_t handle),
      runtime_texture_destroy(call, handle, false));
ENTRY(cudaDestroySurfaceObject, (cudaSurfaceObject_t handle),
      runtime_texture_destroy(call, handle, true));
ENTRY(cudaGetTextureObjectResourceDesc,
      (struct cudaResourceDesc * result, cudaTextureObject_t handle),
      runtime_get_texture_object_resource_desc(call, result, handle));
ENTRY(cudaGetSurfaceObjectResourceDesc,
      (struct cudaResourceDesc * result, cudaSurfaceObject_t handle),
      runtime_get_surface_object_resource_desc(call, result, handle));
ENTRY(cudaGetTextureObjectTextureDesc,
      (struct cudaTextureDesc * result, cudaTextureObject_t handle),
      runtime_get_texture_object_texture_desc(call, result, handle));
ENTRY(cudaGetTextureObjectResourceViewDesc,
      (struct cudaResourceViewDesc * result, cudaTextureObject_t handle),
      runtime_get_texture_object_resource_view_desc(call, result, handle));

static struct cudaChannelFormatDesc make_format(int x, int y, int z, int w,
                                                enum cudaChannelFormatKind kind) {
    return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}

EXPORT(cudaCreateChannelDesc, make_format);
