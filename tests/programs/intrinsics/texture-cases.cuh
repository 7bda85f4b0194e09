// Builds a texture from a short description, fills it with seeded texels and samples it.
#pragma once

#include "../threads/testing.cuh"

#include <cuda_fp16.h>
#include <vector>

enum Fetch { LINE, PLANE, VOLUME, LINES, PLANES, CUBE, CUBES, GATHER, PITCHED, BUFFER, GRADIENT };
enum Fill { RANDOM, ONE_HOT, LEVEL_NUMBER };

struct TextureCase {
    Fetch fetch;
    cudaChannelFormatKind kind = cudaChannelFormatKindFloat;
    int bits = 32, channels = 4;
    int width = 13, height = 7, depth = 5, levels = 1;
    Fill fill = RANDOM;
    cudaTextureDesc sampling = {};
};

__global__ void sample(cudaTextureObject_t texture, Fetch fetch, bool has_levels, const float4 *at,
                       float4 *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = at[i].x, y = at[i].y, z = at[i].z, w = at[i].w;
    int layer = i % 7 - 1;
    if (has_levels) {
        if (fetch == LINE) out[i] = tex1DLod<float4>(texture, x, w);
        if (fetch == PLANE) out[i] = tex2DLod<float4>(texture, x, y, w);
        if (fetch == VOLUME) out[i] = tex3DLod<float4>(texture, x, y, z, w);
        if (fetch == GRADIENT) out[i] = tex2DGrad<float4>(texture, x, y, {z / 8, 0}, {0, w / 32});
        return;
    }
    if (fetch == LINE) out[i] = tex1D<float4>(texture, x);
    if (fetch == PLANE || fetch == PITCHED) out[i] = tex2D<float4>(texture, x, y);
    if (fetch == VOLUME) out[i] = tex3D<float4>(texture, x, y, z);
    if (fetch == LINES) out[i] = tex1DLayered<float4>(texture, x, layer);
    if (fetch == PLANES) out[i] = tex2DLayered<float4>(texture, x, y, layer);
    if (fetch == CUBE) out[i] = texCubemap<float4>(texture, x, y, z);
    if (fetch == CUBES) out[i] = texCubemapLayered<float4>(texture, x, y, z, layer);
    if (fetch == GATHER) out[i] = tex2Dgather<float4>(texture, x, y, 1);
    if (fetch == BUFFER) out[i] = tex1Dfetch<float4>(texture, (int)x);
}

inline float fraction(uint32_t seed) {
    return (scramble(seed) >> 8) / 16777216.0f;
}

inline std::vector<uint8_t> texels_of(const TextureCase &c, size_t count, int level) {
    std::vector<uint8_t> bytes(count * c.channels * c.bits / 8);
    for (size_t i = 0; i < count * c.channels; i++) {
        uint32_t bits = scramble(i + 100000 * (level + 1));
        float value = c.fill == ONE_HOT ? i / 4 == i % 4
                      : c.fill == LEVEL_NUMBER
                          ? level
                          : ldexpf(fraction(bits) * 8 - 2, (int)(bits % 9) - 4);
        if (c.kind == cudaChannelFormatKindFloat && c.bits == 32) memcpy(&bits, &value, 4);
        if (c.kind == cudaChannelFormatKindFloat && c.bits == 16)
            bits = __half_raw(__half(value)).x;
        memcpy(&bytes[i * c.bits / 8], &bits, c.bits / 8);
    }
    return bytes;
}

inline void fill_array(const TextureCase &c, cudaArray_t array, int level) {
    cudaExtent extent;
    SUCCEED(cudaArrayGetInfo(nullptr, &extent, nullptr, array));
    extent = {extent.width, extent.height + !extent.height, extent.depth + !extent.depth};
    auto bytes = texels_of(c, extent.width * extent.height * extent.depth, level);
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = {bytes.data(), extent.width * c.channels * c.bits / 8, extent.width,
                   extent.height};
    copy.dstArray = array;
    copy.extent = extent;
    copy.kind = cudaMemcpyHostToDevice;
    SUCCEED(cudaMemcpy3D(&copy));
}

inline cudaResourceDesc plain_resource(const TextureCase &c, cudaChannelFormatDesc format) {
    cudaResourceDesc resource = {};
    size_t pitch, width = c.width, height = c.height, row = width * c.channels * c.bits / 8;
    void *memory;
    SUCCEED(cudaMallocPitch(&memory, &pitch, row, height));
    SUCCEED(cudaMemcpy2D(memory, pitch, texels_of(c, width * height, 0).data(), row, row, height,
                         cudaMemcpyHostToDevice));
    resource.resType = c.fetch == BUFFER ? cudaResourceTypeLinear : cudaResourceTypePitch2D;
    if (c.fetch == BUFFER)
        resource.res.linear = {memory, format, row};
    else
        resource.res.pitch2D = {memory, format, width, height, pitch};
    return resource;
}

inline cudaResourceDesc resource_of(const TextureCase &c) {
    cudaChannelFormatDesc format = {c.bits, c.channels > 1 ? c.bits : 0,
                                    c.channels > 2 ? c.bits : 0, c.channels > 2 ? c.bits : 0,
                                    c.kind};
    if (c.fetch == BUFFER || c.fetch == PITCHED) return plain_resource(c, format);
    bool cube = c.fetch == CUBE || c.fetch == CUBES;
    bool layered = c.fetch == LINES || c.fetch == PLANES || c.fetch == CUBES;
    size_t height = c.fetch == LINE || c.fetch == LINES ? 0 : cube ? c.width : c.height;
    size_t depth = layered || c.fetch == VOLUME ? c.depth : cube;
    cudaExtent extent = {(size_t)c.width, height, cube ? 6 * depth : depth};
    unsigned flags = (cube ? cudaArrayCubemap : 0) | (layered ? cudaArrayLayered : 0) |
                     (c.fetch == GATHER ? cudaArrayTextureGather : 0);
    cudaResourceDesc resource = {};
    if (c.levels == 1) {
        SUCCEED(cudaMalloc3DArray(&resource.res.array.array, &format, extent, flags));
        fill_array(c, resource.res.array.array, 0);
        return resource;
    }
    resource.resType = cudaResourceTypeMipmappedArray;
    SUCCEED(
        cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &format, extent, c.levels, flags));
    for (int level = 0; level < c.levels; level++) {
        cudaArray_t array;
        SUCCEED(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
        fill_array(c, array, level);
    }
    return resource;
}

// Reaches well outside the texture. Every fourth point lies on a grid of half texels.
inline float coordinate(const TextureCase &c, int point, int axis) {
    int size = axis == 0 ? c.width : axis == 1 ? c.height : c.depth;
    float unit = fraction(point * 4 + axis);
    if (axis == 3) return unit * (c.levels + 1) - 1;
    if (c.fetch == CUBE || c.fetch == CUBES)
        return point % 16 ? unit * 2 - 1 : (int)(unit * 4) - 1.5f;
    float texels = c.fill == ONE_HOT ? unit + 0.5f : (point % 2 ? unit * 5 - 2 : unit) * size;
    if (point % 4 == 1) texels = (int)(texels * 2) / 2.0f;
    return c.sampling.normalizedCoords ? texels / size : texels;
}

enum { POINTS = 1024 };

// Returns the points, followed by what was fetched at them.
inline const float4 *sample_case(const TextureCase &c) {
    static float4 *at = managed<float4>(2 * POINTS), *out = at + POINTS;
    cudaResourceDesc resource = resource_of(c);
    cudaTextureObject_t texture;
    SUCCEED(cudaCreateTextureObject(&texture, &resource, &c.sampling, nullptr));
    for (int i = 0; i < 4 * POINTS; i++) (&at->x)[i] = coordinate(c, i / 4, i % 4);
    sample<<<POINTS / 128, 128>>>(texture, c.fetch, c.levels > 1, at, out);
    FINISH_LAUNCHES();
    SUCCEED(cudaDestroyTextureObject(texture));
    return at;
}
