// Which lane wins when several store to one address. same_address.gpu holds an H200's answers.
// RUN: nvcc -arch=sm_90 %s -o %t
// RUN: env HEDDLE_FORM=general heddle run %t | diff - %S/same_address.gpu
// RUN: env HEDDLE_FORM=fast heddle run %t | diff - %S/same_address.gpu
// RUN: env HEDDLE_FORM=fast HEDDLE_CPU=x86-64-v2 heddle run %t | diff - %S/same_address.gpu
// RUN: exits 1 heddle check %t 2> /dev/null | diff - %S/same_address.gpu
#include <cstdio>

enum Space { GLOBAL, SHARED, GENERIC };
enum { PATTERNS = 5, SLOTS = 32 };

// A value whose every byte is the lane's number.
template <class T> __device__ T mark(unsigned lane) {
    unsigned word = lane * 0x01010101U;
    if constexpr (sizeof(T) == 16)
        return T{word, word, word, word};
    else
        return (T)(word * 0x100000001ULL);
}

// The compiler can see how the first four patterns depend on the lane, and the last it cannot.
template <class T> __device__ void store_patterns(T *slots, unsigned lane, unsigned scrambled) {
    slots[0] = mark<T>(lane);
    slots[SLOTS + threadIdx.y] = mark<T>(lane);
    slots[2 * SLOTS + threadIdx.x % 3] = mark<T>(lane);
    slots[3 * SLOTS + threadIdx.x] = mark<T>(lane);
    slots[4 * SLOTS + scrambled] = mark<T>(lane);
}

template <class T> __global__ void collide(T *out, Space space, unsigned mask, T *volatile *hide) {
    __shared__ T tile[PATTERNS * SLOTS];
    unsigned lane = threadIdx.y * blockDim.x + threadIdx.x;
    unsigned scrambled = lane * 2654435761U >> 29;
    for (int i = lane; i < PATTERNS * SLOTS; i += 32) tile[i] = out[i];
    if (lane == 0) *hide = tile;
    __syncthreads();
    if (mask >> lane & 1) {
        if (space == GLOBAL) store_patterns(out, lane, scrambled);
        if (space == SHARED) store_patterns(tile, lane, scrambled);
        if (space == GENERIC) store_patterns(*hide, lane, scrambled);
    }
    __syncthreads();
    for (int i = lane; space != GLOBAL && i < PATTERNS * SLOTS; i += 32) out[i] = tile[i];
}

template <class T> void print_winners(const char *name, Space space, unsigned mask) {
    static T *out, **hide;
    if (!out) cudaMallocManaged(&out, PATTERNS * SLOTS * sizeof(T));
    if (!hide) cudaMalloc(&hide, sizeof *hide);
    cudaMemset(out, 0xff, PATTERNS * SLOTS * sizeof(T));
    collide<<<1, dim3(8, 4)>>>(out, space, mask, hide);
    cudaDeviceSynchronize();
    printf("%s %zu %08x:", name, sizeof(T), mask);
    for (int i = 0; i < PATTERNS * SLOTS; i++) {
        signed char winner = *(signed char *)&out[i];
        if (winner >= 0) printf(" %d", winner);
        if (i % SLOTS == SLOTS - 1) printf(";");
    }
    printf("\n");
}

int main() {
    const char *names[] = {"global", "shared", "generic"};
    for (Space space : {GLOBAL, SHARED, GENERIC})
        for (unsigned mask : {0xffffffffU, 0x6db6db6cU, 0x0000f3e0U}) {
            print_winners<unsigned char>(names[space], space, mask);
            print_winners<unsigned>(names[space], space, mask);
            print_winners<unsigned long long>(names[space], space, mask);
            print_winners<uint4>(names[space], space, mask);
        }
}
