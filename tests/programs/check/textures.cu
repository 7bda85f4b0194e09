// Mistakes with textures and surfaces, beside correct uses that resemble them; and their profile.
// RUN: exits 1 heddle check --json %t.json %s 2> %t.log
// RUN: expect-findings %s %t.json
// RUN: FileCheck %s < %t.log
// RUN: heddle profile --kernel blend --kernel invert --json %t.profile.json %s -- correct
// RUN: jq -e '.launches[0].texture_fetch == {requests: 1, lanes: 32, bytes: (32 * 4 * 4)}' %t.profile.json
// RUN: jq -e '.launches[1] | .surface_load == {requests: 1, lanes: 32, bytes: 128} \
// RUN:   and .surface_store == .surface_load and .roofline.bytes == 256' %t.profile.json
#include "Inputs/arrays.cuh"

template <class T>
struct Image {
    cudaArray_t array;
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;
    Image(int width, int height, int filled_rows, cudaTextureFilterMode filter = cudaFilterModePoint) {
        cudaChannelFormatDesc format = cudaCreateChannelDesc<T>();
        cudaMallocArray(&array, &format, width, height, cudaArraySurfaceLoadStore | cudaArrayTextureGather);
        std::vector<T> zeros(width * height);
        size_t row = width * sizeof(T);
        cudaMemcpy2DToArray(array, 0, 0, zeros.data(), row, row, filled_rows, cudaMemcpyHostToDevice);
        cudaResourceDesc resource = {cudaResourceTypeArray, {array}};
        cudaTextureDesc sampling = {};
        sampling.filterMode = filter;
        cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
        cudaCreateSurfaceObject(&surface, &resource);
    }
    ~Image() {
        cudaFreeArray(array);
    }
};

template <class T>
static cudaTextureObject_t texture_over(T *data, size_t count) {
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {data, cudaCreateChannelDesc<T>(), count * sizeof(T)};
    cudaTextureDesc sampling = {};
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
    return texture;
}

#define X threadIdx.x
#define Y threadIdx.y

__global__ void blend(cudaTextureObject_t image, float *out) {
    out[X] = tex2D<float>(image, X + 1, 1);
}

__global__ void invert(cudaSurfaceObject_t image) {
    surf2Dwrite(1 - surf2Dread<float>(image, X * 4, 0), image, X * 4, 0);
}

// The unwritten row has no weight, and the clamped coordinates are far outside.
__global__ void besideUnwritten(cudaTextureObject_t image, float *out) {
    out[X] = tex2D<float>(image, X * 9.0f - 50, 0.5f) + 1;
}

__global__ void fillTwoChannels(float4 *texels) {
    texels[X].x = texels[X].y = 1;
}

// Unwritten channels are dropped, and a fetch past the texture's end is defined to give zero.
__global__ void useTwoChannels(cudaTextureObject_t buffer, float *out) {
    float4 texel = tex1Dfetch<float4>(buffer, X + 1);
    out[X] = texel.x + texel.y;
}

// Rows of 6 bytes, and boundary modes that allow any position.
__global__ void oddRows(cudaSurfaceObject_t image, int *out) {
    surf2Dwrite(1, image, 0, X, cudaBoundaryModeZero);
    __syncthreads();
    out[X] = surf2Dread<int>(image, 8, X, cudaBoundaryModeClamp) + 1;
}

__global__ void count(cudaSurfaceObject_t image) {
    asm volatile("sured.b.add.2d.u32.trap [%0, {0, 0}], 1;" ::"l"(image));
}

static void correct_uses() {
    Zeros<float> out(32);
    blend<<<1, 32>>>(Image<float>(40, 2, 2, cudaFilterModeLinear).texture, out);
    invert<<<1, 32>>>(Image<float>(32, 1, 1).surface);
    besideUnwritten<<<1, 32>>>(Image<float>(32, 2, 1, cudaFilterModeLinear).texture, out);
    Unwritten<float4> texels(32);
    fillTwoChannels<<<1, 32>>>(texels);
    useTwoChannels<<<1, 32>>>(texture_over(texels.data, 32), out);
    oddRows<<<1, 32>>>(Image<char>(6, 4, 0).surface, Zeros<int>(32));
    count<<<2, 64>>>(Image<unsigned>(1, 1, 1).surface);
}

// CHECK: fetches from a CUDA array after it was freed
__global__ void fromFreedArray(cudaTextureObject_t image, float *out) {
    out[X] = tex2D<float>(image, X, 0); // error: use-after-free
}

__global__ void fromFreedBuffer(cudaTextureObject_t buffer, float *out) {
    out[X] = tex1Dfetch<float>(buffer, X); // error: use-after-free
}

__global__ void toFreedArray(cudaSurfaceObject_t image) {
    surf2Dwrite(1.0f, image, X * 4, 0); // error: use-after-free
}

// CHECK: help: the texture is larger than its memory
__global__ void pastAllocation(cudaTextureObject_t buffer, float *out) {
    out[X] = tex1Dfetch<float>(buffer, X); // error: out-of-bounds
}

// CHECK: uses element 32 of a CUDA array, which was never written
// CHECK: help: cudaMallocArray does not clear the array
__global__ void blendsUnwritten(cudaTextureObject_t image, float *out) {
    out[X] = tex2D<float>(image, X + 0.5f, 1); // error: uninitialized-read
}

__global__ void useThirdChannel(cudaTextureObject_t buffer, float *out) {
    out[X] = tex1Dfetch<float4>(buffer, X).z + 1; // error: uninitialized-read
}

__global__ void gathersUnwritten(cudaTextureObject_t image, float *out) {
    out[X] = tex2Dgather<float4>(image, X, 1).x + 1; // error: uninitialized-read
}

__global__ void copyToSurface(const float *in, cudaSurfaceObject_t image) {
    surf2Dwrite(in[X], image, X * 4, 0);
}

__global__ void readsUnwritten(cudaSurfaceObject_t image, float *out) {
    out[X] = surf2Dread<float>(image, X * 4, 0) + 1; // error: uninitialized-read
}

// CHECK: writes 4 bytes at x = 120, y = 0, outside a surface of 120 bytes by 2
__global__ void pastSurface(cudaSurfaceObject_t image) {
    surf2Dwrite(1.0f, image, X * 4, Y); // error: out-of-bounds
}

__global__ void shiftsInPlace(cudaSurfaceObject_t image) {
    float right = surf2Dread<float>(image, X * 4 + 4, 0, cudaBoundaryModeClamp);
    surf2Dwrite(right + 1, image, X * 4, 0); // error: global-race
}

// CHECK: help: a texture fetch need not see what its own launch writes
__global__ void fetchesOwnWrite(float *data, cudaTextureObject_t buffer, float *out) {
    data[X] = 1; // error: global-race
    __syncthreads();
    out[X] = tex1Dfetch<float>(buffer, X);
}

int main(int count, char **) {
    correct_uses();
    if (count > 1) return 0;
    Zeros<float> out(32);
    cudaTextureObject_t texture = Image<float>(32, 1, 1).texture;
    fromFreedArray<<<1, 32>>>(texture, out);
    texture = texture_over(Zeros<float>(32).data, 32);
    fromFreedBuffer<<<1, 32>>>(texture, out);
    cudaSurfaceObject_t surface = Image<float>(32, 1, 1).surface;
    toFreedArray<<<1, 32>>>(surface);
    pastAllocation<<<1, 32>>>(texture_over(Zeros<float>(30).data, 32), out);
    blendsUnwritten<<<1, 32>>>(Image<float>(32, 2, 1, cudaFilterModeLinear).texture, out);
    Unwritten<float4> texels(32);
    fillTwoChannels<<<1, 32>>>(texels);
    useThirdChannel<<<1, 32>>>(texture_over(texels.data, 32), out);
    gathersUnwritten<<<1, 32>>>(Image<float>(32, 2, 1).texture, out);
    Image<float> image(32, 1, 1);
    copyToSurface<<<1, 32>>>(Unwritten<float>(32), image.surface);
    readsUnwritten<<<1, 32>>>(image.surface, out);
    pastSurface<<<1, dim3(32, 2)>>>(Image<float>(30, 2, 2).surface);
    shiftsInPlace<<<1, 64>>>(Image<float>(64, 1, 1).surface);
    Zeros<float> data(32);
    fetchesOwnWrite<<<1, 32>>>(data, texture_over(data.data, 32), out);

    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams) cudaStreamCreate(&stream);
    Image<float> shared(40, 2, 2);
    invert<<<1, 32, 0, streams[0]>>>(shared.surface); // error: global-race
    besideUnwritten<<<1, 32, 0, streams[1]>>>(shared.texture, out);
}
