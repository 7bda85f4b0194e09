// Grids and blocks of every shape: each thread runs once and knows where it is.
// RUN: HEDDLE_FORM=general heddle run %s
// RUN: run-fast %s
// RUN: %if avx512 %{ HEDDLE_CPU=x86-64-v3 run-fast %s %}
#include "testing.cuh"

struct Place {
    uint3 thread, block;
    unsigned lane, present, visits, mirrored;
};

__device__ unsigned linear(uint3 at, dim3 size) {
    return (at.z * size.y + at.y) * size.x + at.x;
}

__global__ void locate(Place *places) {
    extern __shared__ unsigned slots[];
    unsigned count = blockDim.x * blockDim.y * blockDim.z, rank = linear(threadIdx, blockDim);
    Place &place = places[linear(blockIdx, gridDim) * count + rank];
    place.thread = threadIdx;
    place.block = blockIdx;
    asm("mov.u32 %0, %%laneid;" : "=r"(place.lane));
    place.present = __ballot_sync(~0u, true);
    place.visits++;
    slots[rank] = &place - places;
    __syncthreads();
    place.mirrored = slots[count - 1 - rank];
}

static void test_shape(dim3 grid, dim3 block) {
    unsigned count = block.x * block.y * block.z, total = count * grid.x * grid.y * grid.z;
    Place *places = managed<Place>(total + 64);
    locate<<<grid, block, count * sizeof(unsigned)>>>(places);
    FINISH_LAUNCHES();
    for (unsigned i = 0; i < total; i++) {
        unsigned rank = i % count, index = i / count, lanes = count - rank / 32 * 32;
        EXPECT_EQUAL(places[i].thread.x, rank % block.x, i);
        EXPECT_EQUAL(places[i].thread.y, rank / block.x % block.y, i);
        EXPECT_EQUAL(places[i].thread.z, rank / block.x / block.y, i);
        EXPECT_EQUAL(places[i].block.x, index % grid.x, i);
        EXPECT_EQUAL(places[i].block.y, index / grid.x % grid.y, i);
        EXPECT_EQUAL(places[i].block.z, index / grid.x / grid.y, i);
        EXPECT_EQUAL(places[i].lane, rank % 32, i);
        EXPECT_EQUAL(places[i].present, lanes >= 32 ? ~0u : (1u << lanes) - 1, i);
        EXPECT_EQUAL(places[i].mirrored, index * count + count - 1 - rank, i);
    }
    EXPECT_EACH(i, total + 64, places[i].visits, i < (int)total);
}

// Rows, columns, reversals, broadcasts and narrow elements, with edges that cut through warps.
__host__ __device__ int blend(const int *in, const uint8_t *bytes, int x, int y, int width,
                              int height) {
    int sum = in[y * width + x] + 3 * in[x * height + y] + 5 * in[width * height - 1 - x] + in[y];
    if (x > 0) sum += 7 * in[y * width + x - 1];
    return sum + bytes[y * width + x] + ((const int16_t *)bytes)[x / 2 + y];
}

__global__ void blend_image(const int *in, int *out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) out[y * width + x] = blend(in, (uint8_t *)in, x, y, width, height);
}

static void test_image(dim3 block) {
    const int width = 75, height = 41, size = width * height;
    int *in = managed<int>(size), *out = managed<int>(size + 64);
    for (int i = 0; i < size; i++) in[i] = scramble(i) % 1000000;
    dim3 grid((width + block.x - 1) / block.x, (height + block.y - 1) / block.y);
    blend_image<<<grid, block>>>(in, out, width, height);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, size + 64, out[i],
                i < size ? blend(in, (uint8_t *)in, i % width, i / width, width, height) : 0);
}

// Indices that wrap in the middle of a warp, in 8, 16 and 32 bits.
__host__ __device__ int wrapped(const int *in, unsigned i, unsigned start, long long back) {
    return in[(uint8_t)(i + start)] + 3 * in[(int16_t)(i + start) + 256] +
           5 * in[(size_t)(i + start) % 509] + 7 * in[((long long)(int)(i + back) - back) & 511];
}

__global__ void wrap_indices(const int *in, int *out, unsigned start, long long back, int count) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        out[i] = wrapped(in, i, start, back);
}

static void test_wrapping() {
    int *in = managed<int>(512), *out = managed<int>(256);
    for (int i = 0; i < 512; i++) in[i] = scramble(i) % 1000;
    wrap_indices<<<2, 32>>>(in, out, -13u, INT32_MAX - 9, 201);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 256, out[i], i < 201 ? wrapped(in, i, -13u, INT32_MAX - 9) : 0);
}

__global__ void mirror(int *out) {
    extern __shared__ int words[];
    words[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = words[31 - threadIdx.x];
}

// The launch asks for too little, but shared memory comes in units of 128 bytes.
static void test_shared_padding() {
    int *out = managed<int>(32);
    mirror<<<1, 32, 100>>>(out);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 32, out[i], 31 - i);
}

int main() {
    for (dim3 block : {dim3(1), dim3(33), dim3(1024), dim3(16, 16), dim3(7, 5, 3), dim3(1, 40),
                       dim3(2, 1, 64), dim3(48, 3), dim3(8, 2, 5)})
        test_shape(dim3(3, 2, 2), block);
    test_shape(dim3(1, 700), dim3(1));
    for (dim3 block : {dim3(16, 16), dim3(32, 4), dim3(8, 3), dim3(12, 12), dim3(1, 64)})
        test_image(block);
    test_wrapping();
    test_shared_padding();
    return verdict();
}
