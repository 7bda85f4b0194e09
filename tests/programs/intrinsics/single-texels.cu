// The fast form fetches single texels by itself, and gets what the engine does.
// RUN: same-everywhere %s | FileCheck %s
// CHECK: all passed
// RUN: HEDDLE_FORM=fast heddle run --explain --json %t.json %s
// RUN: jq -e '[.kernels[] | select(.engine_instructions > 0).kernel | sub("<.*"; "")] | unique \
// RUN:     == ["by_engine", "needs_engine"]' %t.json
// RUN: HEDDLE_FORM=fast heddle run %s -- destroyed 2>&1 | FileCheck %s --check-prefix=DESTROYED
// DESTROYED: as a texture object, which was destroyed or never created
#include "texture-cases.cuh"

static const int COUNT = 1000, WIDTH = 203;
__managed__ bool at_centres;

// Warps take turns: along rows, some of which pass an end; scattered; and odd numbers.
__device__ float3 point_of(int i) {
    static const float odd[] = {NAN, -NAN, INFINITY, -INFINITY, 3e9f, -0.0f, -1e-42f, WIDTH};
    int warp = i / 32;
    float x = warp % 3 ? warp * 8 - 20.25f + i % 32 : scramble(i) % 1000 * 0.25f - 20;
    if (at_centres) x = floorf(x) + 0.5f;
    float y = (warp % 3 ? warp : scramble(i + 1)) % 9 - 0.5f;
    return {warp % 9 ? x : odd[i % 8], y, warp % 7 - 0.5f};
}

// A level of detail keeps a fetch from any shortcut.
template <Fetch fetch, bool has_level>
__device__ int2 texel_at(cudaTextureObject_t texture, int i) {
    float3 at = point_of(i);
    if (fetch == BUFFER) {
        int4 all = tex1Dfetch<int4>(texture, (int)at.x);
        return {has_level && all.z == 1234567 && all.w == 7654321 ? 0 : all.x, all.y};
    }
    if (fetch == LINE)
        return has_level ? tex1DLod<int2>(texture, at.x, 0) : tex1D<int2>(texture, at.x);
    if (fetch == VOLUME)
        return has_level ? tex3DLod<int2>(texture, at.x, at.y, at.z, 0)
                         : tex3D<int2>(texture, at.x, at.y, at.z);
    return has_level ? tex2DLod<int2>(texture, at.x, at.y, 0) : tex2D<int2>(texture, at.x, at.y);
}

#define FETCHING_KERNEL(name, has_level)                                                           \
    template <Fetch fetch> __global__ void name(cudaTextureObject_t texture, int2 *out) {          \
        int i = blockIdx.x * blockDim.x + threadIdx.x;                                             \
        if (i < COUNT && (i < COUNT / 2 || i % 5))                                                 \
            out[i] = texel_at<fetch, has_level>(texture, i);                                       \
    }
FETCHING_KERNEL(by_itself, false)
FETCHING_KERNEL(needs_engine, false)
FETCHING_KERNEL(by_engine, true)

static cudaTextureObject_t texture_of(const TextureCase &c) {
    cudaResourceDesc resource = resource_of(c);
    cudaTextureObject_t texture;
    SUCCEED(cudaCreateTextureObject(&texture, &resource, &c.sampling, nullptr));
    return texture;
}

template <Fetch fetch> static void compare(cudaTextureObject_t texture, bool is_plain) {
    static int2 *fetched = managed<int2>(COUNT), *expected = managed<int2>(COUNT);
    (is_plain ? by_itself<fetch> : needs_engine<fetch>)<<<8, 128>>>(texture, fetched);
    by_engine<fetch><<<8, 128>>>(texture, expected);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 2 * COUNT, (&fetched->x)[i], (&expected->x)[i]);
    print_digest("texels", fetched, COUNT * sizeof *fetched);
}

template <Fetch fetch> static void test() {
    for (int kind = 0; kind < 3; kind++)
        for (int bits = kind == cudaChannelFormatKindFloat ? 16 : 8; bits <= 32; bits *= 2)
            for (int channels = 1; channels <= 4; channels *= 2)
                compare<fetch>(
                    texture_of({fetch, (cudaChannelFormatKind)kind, bits, channels, WIDTH}),
                    kind != cudaChannelFormatKindFloat || bits == 32);
    for (int variant = 0; variant < (fetch == BUFFER ? 1 : 4); variant++) {
        TextureCase c = {fetch, cudaChannelFormatKindFloat, 32, 1, WIDTH};
        if (variant == 0) c.kind = cudaChannelFormatKindUnsigned, c.bits = 8;
        c.sampling.readMode = (cudaTextureReadMode)(variant == 0);
        c.sampling.filterMode = (cudaTextureFilterMode)(variant == 1);
        c.sampling.normalizedCoords = variant == 2;
        c.sampling.addressMode[0] = variant == 3 ? cudaAddressModeBorder : cudaAddressModeClamp;
        compare<fetch>(texture_of(c), false);
    }
}

// The texels are of every class of float.
static void test_filter_at_centres() {
    TextureCase c = {PITCHED, cudaChannelFormatKindFloat, 32, 2, WIDTH};
    c.sampling.filterMode = cudaFilterModeLinear;
    cudaResourceDesc resource = resource_of(c);
    std::vector<uint32_t> words(resource.res.pitch2D.pitchInBytes / 4 * c.height);
    for (size_t i = 0; i < words.size(); i++) {
        static const uint32_t exponents[] = {0, 1 << 23, 127 << 23, 255 << 23};
        words[i] = (scramble(i) & (i % 3 ? 0x807fffff : 0x80000000)) | exponents[scramble(~i) % 4];
    }
    SUCCEED(
        cudaMemcpy(resource.res.pitch2D.devPtr, words.data(), 4 * words.size(), cudaMemcpyDefault));
    cudaTextureObject_t texture;
    SUCCEED(cudaCreateTextureObject(&texture, &resource, &c.sampling, nullptr));
    at_centres = true;
    compare<PITCHED>(texture, true);
}

int main(int count, char **) {
    if (count > 1) {
        cudaTextureObject_t texture = texture_of({PLANE});
        SUCCEED(cudaDestroyTextureObject(texture));
        by_itself<PLANE><<<8, 128>>>(texture, managed<int2>(COUNT));
        return cudaDeviceSynchronize() != cudaErrorIllegalAddress;
    }
    test<BUFFER>();
    test<LINE>();
    test<PLANE>();
    test<PITCHED>();
    test<VOLUME>();
    test_filter_at_centres();
    return verdict();
}
