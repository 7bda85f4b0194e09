// Arrays and textures.
#pragma once

#include "probe.cuh"

__global__ void fetch1(cudaTextureObject_t t, float *r, int i) {
    *r = tex1Dfetch<float>(t, i);
}

__global__ void look2(cudaTextureObject_t t, float *r, float x) {
    *r = tex2D<float>(t, x, 0.5f);
}

static cudaArray_t ramp() {
    float v[64];
    for (int i = 0; i < 64; i++) v[i] = i + 1;
    auto a = new_array();
    cudaMemcpy2DToArray(a, 0, 0, v, 32, 32, 8, H2D);
    return a;
}

static void sample(cudaTextureObject_t t, bool linear, std::initializer_list<float> at) {
    if (!t) return;
    float *r = pinned<float>();
    for (float x : at) {
        if (linear)
            fetch1<<<1, 1>>>(t, r, (int)x);
        else
            look2<<<1, 1>>>(t, r, x);
        cudaDeviceSynchronize();
        note("%g", *r);
    }
}

static float *line4() {
    float v[] = {1, 2, 3, 4}, *d = on_device<float>();
    cudaMemcpy(d, v, 16, H2D);
    return d;
}

PROBE(tex, linear_filter_on_buffer) {
    cudaTextureDesc d = {};
    d.filterMode = cudaFilterModeLinear;
    d.normalizedCoords = 1;
    d.addressMode[0] = cudaAddressModeClamp;
    sample(new_texture(linear_resource(line4(), 16), d), true, {-1, 1, 4});
}

PROBE(tex, integer_buffer_linear_filter) {
    cudaTextureDesc d = {};
    d.filterMode = cudaFilterModeLinear;
    new_texture(linear_resource(on_device(), 16, cudaCreateChannelDesc<int>()), d);
}

PROBE(tex, buffer_offsets) {
    for (int n : {4, 32, 256}) new_texture(linear_resource(on_device() + n, 64));
}

PROBE(tex, buffer_host_kinds) {
    new_texture(linear_resource(pinned(), 64));
    new_texture(linear_resource(managed(), 64));
    new_texture(linear_resource(pageable(), 64));
}

PROBE(tex, normalized_float_of_float) {
    cudaTextureDesc d = {};
    d.readMode = cudaReadModeNormalizedFloat;
    new_texture(array_resource(new_array()), d);
    new_texture(array_resource(new_array(8, 8, cudaCreateChannelDescHalf())), d);
    new_texture(array_resource(new_array(8, 8, cudaCreateChannelDesc<int>())), d);
}

PROBE(tex, wrap_unnormalized) {
    for (int m = 0; m < 4; m++) {
        cudaTextureDesc d = {};
        d.addressMode[0] = d.addressMode[1] = (cudaTextureAddressMode)m;
        sample(new_texture(array_resource(ramp()), d), false, {-1.5f, 9.5f});
    }
}

PROBE(tex, bad_modes) {
    cudaTextureDesc d = {};
    d.addressMode[0] = (cudaTextureAddressMode)7;
    new_texture(array_resource(new_array()), d);
    d = {};
    d.filterMode = (cudaTextureFilterMode)7;
    new_texture(array_resource(new_array()), d);
}

PROBE(tex, view_on_buffer) {
    cudaResourceViewDesc v = {};
    v.format = cudaResViewFormatFloat1;
    v.width = 16;
    new_texture(linear_resource(on_device(), 64), {}, &v);
}

PROBE(tex, view_wrong_size) {
    cudaResourceViewDesc v = {};
    v.format = cudaResViewFormatFloat1;
    v.width = 4;
    v.height = 4;
    new_texture(array_resource(new_array()), {}, &v);
}

PROBE(tex, no_view_read_back) {
    cudaResourceViewDesc v;
    status(cudaGetTextureObjectResourceViewDesc(&v, new_texture(array_resource(new_array()))));
}

PROBE(tex, destroy_twice) {
    auto t = new_texture(array_resource(new_array()));
    status(cudaDestroyTextureObject(t));
    status(cudaDestroyTextureObject(t));
}

PROBE(tex, array_flags) {
    cudaArray_t a;
    auto f = cudaCreateChannelDesc<float>();
    status(cudaMallocArray(&a, &f, 8, 8, 0x1000));
    status(cudaMallocArray(&a, &f, 8, 0, cudaArrayTextureGather));
    status(cudaMalloc3DArray(&a, &f, {8, 8, 8}, cudaArrayTextureGather));
    status(cudaMallocArray(&a, &f, 8, 8, cudaArrayLayered));
}

PROBE(tex, array_empty) {
    cudaArray_t a;
    auto f = cudaCreateChannelDesc<float>();
    status(cudaMalloc3DArray(&a, &f, {0, 0, 0}));
    status(cudaMallocArray(&a, &f, 0, 0));
}

PROBE(tex, array_info_1d) {
    cudaExtent e;
    unsigned fl;
    cudaArrayGetInfo(0, &e, &fl,
                     new_array(8, 0, cudaCreateChannelDesc<float>(), cudaArraySurfaceLoadStore));
    note("%zu %zu %zu %u", e.width, e.height, e.depth, fl);
}

PROBE(tex2, bad_fields) {
    cudaTextureDesc d = {};
    d.readMode = (cudaTextureReadMode)7;
    new_texture(array_resource(new_array()), d);
    d = {};
    d.mipmapFilterMode = (cudaTextureFilterMode)7;
    new_texture(array_resource(new_array()), d);
    new_texture(linear_resource(on_device(), 0));
    new_texture(linear_resource(0, 64));
    new_texture(linear_resource(on_device(64), 1 << 20));
    new_texture(array_resource(0));
}

PROBE(tex2, surface_without_flag) {
    auto r = array_resource(new_array());
    cudaSurfaceObject_t s;
    status(cudaCreateSurfaceObject(&s, &r));
    status(cudaDestroySurfaceObject(s));
    status(cudaDestroyTextureObject(12345));
}

PROBE(tex2, mipmap_levels) {
    auto f = cudaCreateChannelDesc<float>();
    cudaMipmappedArray_t m;
    cudaArray_t a;
    status(cudaMallocMipmappedArray(&m, &f, {8, 8, 0}, 0));
    status(cudaMallocMipmappedArray(&m, &f, {8, 8, 0}, 9));
    status(cudaGetMipmappedArrayLevel(&a, m, 3));
    status(cudaGetMipmappedArrayLevel(&a, m, 4));
}
