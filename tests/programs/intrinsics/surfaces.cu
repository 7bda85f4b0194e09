// Surface loads and stores, texture queries, offsets and odd coordinates equal an H200's.
// RUN: same-everywhere %s 2> %t.errors | diff - %S/surfaces.gpu
// RUN: FileCheck %s < %t.errors
// CHECK: outside
#include "texture-cases.cuh"

static const int THREADS = 96;

// The first pass writes where the surface is; the second reads from there and from around it.
template <typename T, cudaSurfaceBoundaryMode mode>
__global__ void visit(cudaSurfaceObject_t surface, Fetch shape, bool write, T *items) {
    int i = threadIdx.x, x = (i % 8 - 2) * sizeof(T), y = i / 8 % 4 - 1, z = i / 32;
    if (write) {
        if (shape == LINE && i < 8) surf1Dwrite(items[i], surface, x, cudaBoundaryModeZero);
        if (shape == PLANE && i < 32) surf2Dwrite(items[i], surface, x, y, cudaBoundaryModeZero);
        if (shape == VOLUME) surf3Dwrite(items[i], surface, x, y, z, cudaBoundaryModeZero);
        if (shape == LINES && !y) surf1DLayeredwrite(items[i], surface, x, z, cudaBoundaryModeZero);
        if (shape == PLANES) surf2DLayeredwrite(items[i], surface, x, y, z, cudaBoundaryModeZero);
        return;
    }
    if (shape == LINE) items[i] = surf1Dread<T>(surface, x, mode);
    if (shape == PLANE) items[i] = surf2Dread<T>(surface, x, y, mode);
    if (shape == VOLUME) items[i] = surf3Dread<T>(surface, x, y, z, mode);
    if (shape == LINES) items[i] = surf1DLayeredread<T>(surface, x, z, mode);
    if (shape == PLANES) items[i] = surf2DLayeredread<T>(surface, x, y, z, mode);
}

static cudaSurfaceObject_t make_surface(Fetch shape, int bits, int channels) {
    TextureCase c = {shape, cudaChannelFormatKindUnsigned, bits, channels, 4, 2, 2};
    cudaResourceDesc resource = resource_of(c);
    cudaSurfaceObject_t surface;
    SUCCEED(cudaCreateSurfaceObject(&surface, &resource));
    return surface;
}

template <typename T, cudaSurfaceBoundaryMode mode> static void round_trip(int bits) {
    for (int shape = LINE; shape <= PLANES; shape++) {
        cudaSurfaceObject_t surface = make_surface((Fetch)shape, bits, sizeof(T) * 8 / bits);
        T *items = managed<T>(THREADS);
        for (size_t i = 0; i < THREADS * sizeof(T); i++) ((uint8_t *)items)[i] = scramble(i);
        for (bool write : {true, false})
            visit<T, mode><<<1, THREADS>>>(surface, (Fetch)shape, write, items);
        FINISH_LAUNCHES();
        char name[64];
        snprintf(name, sizeof name, "surface.shape%d.bytes%zu.mode%d", shape, sizeof(T), mode);
        print_digest(name, items, THREADS * sizeof(T));
    }
}

__global__ void query(cudaTextureObject_t texture, uint32_t *out) {
    asm("txq.width.b32 %0, [%1];" : "=r"(out[0]) : "l"(texture));
    asm("txq.height.b32 %0, [%1];" : "=r"(out[1]) : "l"(texture));
    asm("txq.depth.b32 %0, [%1];" : "=r"(out[2]) : "l"(texture));
    asm("txq.level.width.b32 %0, [%1], 2;" : "=r"(out[3]) : "l"(texture));
}

__global__ void unusual_fetches(cudaTextureObject_t texture, float4 *out) {
    const float odd[] = {NAN, INFINITY, -INFINITY, 1e30f, -1e30f, 1e-42f, -1e-42f, -0.0f};
    int i = threadIdx.x;
    float4 *to = out + i;
    *to = tex2D<float4>(texture, odd[i % 8], 0.3f);
    to += 32;
    asm("tex.2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6}], {2, -1};"
        : "=f"(to->x), "=f"(to->y), "=f"(to->z), "=f"(to->w)
        : "l"(texture), "f"(i / 32.0f), "f"(0.4f));
    to += 32;
    asm("tex.2d.v4.f32.s32 {%0, %1, %2, %3}, [%4, {%5, %6}];"
        : "=f"(to->x), "=f"(to->y), "=f"(to->z), "=f"(to->w)
        : "l"(texture), "r"(i - 4), "r"(2));
}

__global__ void read_outside(cudaSurfaceObject_t surface, int *out) {
    *out = surf2Dread<int>(surface, 16, 0);
}

int main() {
    round_trip<unsigned char, cudaBoundaryModeClamp>(8);
    round_trip<ushort2, cudaBoundaryModeZero>(16);
    round_trip<uint2, cudaBoundaryModeClamp>(32);
    round_trip<uint4, cudaBoundaryModeZero>(32);

    TextureCase c = {VOLUME, cudaChannelFormatKindFloat, 32, 4, 32, 16, 8, 3};
    cudaResourceDesc resource = resource_of(c);
    cudaTextureObject_t texture;
    c.sampling.normalizedCoords = 1;
    SUCCEED(cudaCreateTextureObject(&texture, &resource, &c.sampling, nullptr));
    uint32_t *answers = managed<uint32_t>(4);
    cudaSurfaceObject_t surface = make_surface(PLANE, 32, 1);
    query<<<1, 1>>>(texture, answers);
    FINISH_LAUNCHES();
    for (int i = 0; i < 4; i++) printf("query %d: %u\n", i, answers[i]);

    float4 *out = managed<float4>(96);
    resource = resource_of({PLANE});
    for (int mode = 0; mode < 4; mode++) {
        c.sampling.addressMode[0] = c.sampling.addressMode[1] = (cudaTextureAddressMode)mode;
        SUCCEED(cudaCreateTextureObject(&texture, &resource, &c.sampling, nullptr));
        unusual_fetches<<<1, 32>>>(texture, out);
        FINISH_LAUNCHES();
        print_digest("odd-coordinates", out, 32 * sizeof *out);
        print_digest("offsets", out + 32, 32 * sizeof *out);
        print_digest("integer-coordinates", out + 64, 32 * sizeof *out);
    }
    read_outside<<<1, 1>>>(surface, (int *)answers);
    printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
