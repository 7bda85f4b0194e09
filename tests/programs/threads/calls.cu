// Recursive, indirect and virtual calls, with barriers and shuffles inside them, and the heap.
// RUN: HEDDLE_FORM=general heddle run %s
// RUN: run-fast %s
// RUN: %if avx512 %{ HEDDLE_CPU=x86-64-v3 run-fast %s %}
// RUN: heddle run --nvcc-flag -G %s
#include "testing.cuh"

#define CALLED __host__ __device__ __noinline__

static const int THREADS = 70;

CALLED int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

struct Parcel {
    char tag;
    double weight;
    short sizes[5];
};

CALLED Parcel unwrap(Parcel parcel, int depth);

CALLED Parcel wrap(Parcel parcel, int depth) {
    parcel.sizes[depth % 5] += parcel.tag++;
    return depth ? unwrap(parcel, depth - 1) : parcel;
}

CALLED Parcel unwrap(Parcel parcel, int depth) {
    Parcel inner = wrap(parcel, depth);
    inner.weight += parcel.sizes[(depth + 1) % 5];
    return inner;
}

// Callees write to their callers' frames.
CALLED void fill(int *above, int depth) {
    int mine[3] = {depth, 2 * depth, above[depth % 3]};
    if (depth) fill(mine, depth - 1);
    above[(depth + 1) % 3] += mine[0] + mine[1] * mine[2];
}

CALLED unsigned recurse(int thread) {
    int top[3] = {thread, 1, 2};
    fill(top, thread % 5);
    Parcel parcel = wrap({(char)thread, 0.5, {1, 2, 3, 4, 5}}, thread % 7);
    return fibonacci(thread % 11) + top[0] + 3 * top[1] + 5 * top[2] + parcel.tag +
           (int)(parcel.weight * 2) + parcel.sizes[thread % 5];
}

__global__ void recursion(int *out) {
    out[blockIdx.x * blockDim.x + threadIdx.x] = recurse(blockIdx.x * blockDim.x + threadIdx.x);
}

__device__ __noinline__ int tree_sum(int *slots, int count) {
    if (count == 1) return slots[0];
    int half = (count + 1) / 2;
    if (threadIdx.x + half < count) slots[threadIdx.x] += slots[threadIdx.x + half];
    __syncthreads();
    int sum = tree_sum(slots, half);
    __syncthreads();
    return sum + 1000000;
}

__device__ __noinline__ int warp_sum(int value, int distance) {
    if (!distance) return value;
    int below = warp_sum(value, distance / 2);
    return below + __shfl_xor_sync(~0u, below, distance);
}

__global__ void meet_in_recursion(int *out) {
    __shared__ int slots[THREADS];
    slots[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] =
        tree_sum(slots, THREADS) + (threadIdx.x < 64 ? warp_sum(threadIdx.x, 16) : 0);
}

__device__ int doubled(int x) {
    return 2 * x;
}

__device__ int negated(int x) {
    return -x;
}

__device__ int chained(int x);
__device__ int (*operations[])(int) = {doubled, negated, chained};

__device__ int chained(int x) {
    return 1 + operations[x / 3 % 3](x / 3);
}

static int operate(int x) {
    return x % 3 == 0 ? 2 * x : x % 3 == 1 ? -x : 1 + operate(x / 3);
}

__global__ void indirect(int *out, int (*from_host)(int)) {
    out[threadIdx.x] = from_host(operations[threadIdx.x % 3](threadIdx.x));
}

struct Shape {
    __device__ virtual ~Shape() {}
    __device__ virtual int area() const = 0;
    __device__ virtual int count_in_block(bool counted) const {
        return __syncthreads_count(counted);
    }
};

struct Square : Shape {
    int side;
    __device__ Square(int side) : side(side) {}
    __device__ int area() const override {
        return side * side;
    }
};

struct Strip : Shape {
    int *length;
    __device__ Strip(int length) : length(new int(length)) {}
    __device__ ~Strip() {
        delete length;
    }
    __device__ int area() const override {
        return *length;
    }
};

__global__ void make_shapes(Shape **shapes) {
    int i = threadIdx.x;
    shapes[i] = i % 3 ? (Shape *)new Square(i) : new Strip(i);
}

__global__ void use_shapes(Shape **shapes, int *out) {
    Shape *shape = shapes[THREADS - 1 - threadIdx.x];
    out[THREADS - 1 - threadIdx.x] = shape->area() + shapes[1]->count_in_block(threadIdx.x < 9);
    __syncthreads();
    delete shape;
}

__device__ __noinline__ bool is_argument(const void *pointer) {
    return __isGridConstant(pointer);
}

__global__ void find_space(const __grid_constant__ int argument, int *out) {
    out[threadIdx.x] = is_argument(threadIdx.x % 2 ? &argument : out);
}

struct alignas(256) Page {
    int owner;
};

__global__ void allocate_aligned(int *out) {
    Page *pages = new Page[2];
    pages[1].owner = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = ((volatile Page *)pages)[1].owner + (uintptr_t)pages % 256;
    delete[] pages;
}

// The heap runs out, and is whole again after everything is freed.
__global__ void exhaust_heap(int *out) {
    for (int round = 0; round < 2; round++) {
        void **newest = nullptr;
        for (void **block; (block = (void **)malloc(round ? 3 << 20 : 100000)); newest = block) {
            *block = newest;
            out[round] += (uintptr_t)block % 16 == 0;
        }
        for (void **older; newest; newest = older) {
            older = (void **)*newest;
            free(newest);
        }
    }
}

int main() {
    SUCCEED(cudaDeviceSetLimit(cudaLimitStackSize, 8192));
    int *out = managed<int>(2 * THREADS);
    recursion<<<2, THREADS>>>(out);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 2 * THREADS, (unsigned)out[i], recurse(i));

    meet_in_recursion<<<1, THREADS>>>(out);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, THREADS, out[i], 7002415 + (i < 64 ? 496 + i / 32 * 1024 : 0));

    int (*negate)(int);
    SUCCEED(cudaMemcpyFromSymbol(&negate, operations, sizeof negate, sizeof negate));
    indirect<<<1, THREADS>>>(out, negate);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, THREADS, out[i], -operate(i));

    Shape **shapes = managed<Shape *>(THREADS);
    make_shapes<<<1, THREADS>>>(shapes);
    use_shapes<<<1, THREADS>>>(shapes, out);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, THREADS, out[i], (i % 3 ? i * i : i) + 9);

    find_space<<<1, THREADS>>>(0, out);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, THREADS, out[i], i % 2);

    allocate_aligned<<<1, THREADS>>>(out);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, THREADS, out[i], i);

    out[0] = out[1] = 0;
    exhaust_heap<<<1, 1>>>(out);
    FINISH_LAUNCHES();
    EXPECT_EQUAL(out[0] > 60 && out[0] < 84, true, out[0]);
    EXPECT_EQUAL(out[1], 2, 1);
    return verdict();
}
