// wmma's fragments lie in the same registers as on an H200, and its products are the host's.
// RUN: same-everywhere %s | diff - %S/wmma.gpu
#include "../threads/testing.cuh"

#include <cuda_bf16.h>
#include <mma.h>
#include <type_traits>

using namespace nvcuda::wmma;
namespace narrow = nvcuda::wmma::experimental::precision;

// Every matrix lies in a square of this side, so strides exceed widths.
static const int SIDE = 32, WORDS = 8;

template <typename Fragment> __device__ void show(const Fragment &fragment, uint32_t *out) {
    memcpy(out + threadIdx.x * WORDS, fragment.x, min(sizeof fragment.x, 4ul * WORDS));
}

template <int M, int N, int K, typename Type, typename Stored, typename Sum, typename LayoutA,
          typename LayoutB>
__global__ void multiply(const Stored *a, const Stored *b, const Sum *c, Sum *d, layout_t layout,
                         int stride, uint32_t *shown) {
    fragment<matrix_a, M, N, K, Type, LayoutA> left;
    fragment<matrix_b, M, N, K, Type, LayoutB> right;
    fragment<accumulator, M, N, K, Sum> sum;
    load_matrix_sync(left, a, stride);
    load_matrix_sync(right, b, stride);
    load_matrix_sync(sum, c, SIDE, layout);
    show(left, shown);
    show(right, shown + 32 * WORDS);
    show(sum, shown + 64 * WORDS);
    if constexpr (std::is_same_v<Type, narrow::b1>)
        bmma_sync(sum, left, right, sum);
    else
        mma_sync(sum, left, right, sum);
    store_matrix_sync(d, sum, SIDE, layout);
}

template <typename T> static T *seeded(int seed, int range) {
    T *items = managed<T>(SIDE * SIDE);
    for (int i = 0; i < SIDE * SIDE; i++)
        items[i] = (T)((int)(scramble(seed + i) % range) - range / 2);
    return items;
}

static int place(bool by_row, int row, int column) {
    return by_row ? row * SIDE + column : column * SIDE + row;
}

template <int M, int N, int K, typename Type, typename Stored, typename Sum, typename LayoutA,
          typename LayoutB>
static void test_layouts(const char *type, layout_t layout) {
    bool packed = std::is_same_v<Stored, int>, row_a = std::is_same_v<LayoutA, row_major>,
         row_b = std::is_same_v<LayoutB, row_major>, row_c = layout == mem_row_major;
    int range = packed ? 1 << 30 : sizeof(Sum) == 2 ? 15 : 255;
    Stored *a = seeded<Stored>(0, range), *b = seeded<Stored>(5000, range);
    Sum *c = seeded<Sum>(10000, 2000), *d = managed<Sum>(SIDE * SIDE);
    uint32_t *shown = managed<uint32_t>(96 * WORDS);
    multiply<M, N, K, Type, Stored, Sum, LayoutA, LayoutB>
        <<<1, 32>>>(a, b, c, d, layout, packed ? 256 : SIDE, shown);
    FINISH_LAUNCHES();
    for (int i = 0; i < M * N && !packed; i++) {
        int at = place(row_c, i / N, i % N);
        double sum = (double)c[at];
        for (int k = 0; k < K; k++)
            sum += (double)a[place(row_a, i / N, k)] * (double)b[place(row_b, k, i % N)];
        EXPECT_EQUAL((double)d[at], sum, i);
    }
    char name[64];
    snprintf(name, sizeof name, "m%dn%dk%d.%s.%d%d%d", M, N, K, type, row_a, row_b, row_c);
    print_digest(name, shown, 96 * WORDS * 4);
    print_digest("  product", d, SIDE * SIDE * sizeof *d);
}

template <int M, int N, int K, typename Type, typename Stored, typename Sum>
static void test(const char *type) {
    test_layouts<M, N, K, Type, Stored, Sum, row_major, col_major>(type, mem_row_major);
    if constexpr (!std::is_same_v<Stored, int>)
        test_layouts<M, N, K, Type, Stored, Sum, col_major, row_major>(type, mem_col_major);
}

template <typename Type, typename Sum> static void test_shapes(const char *type) {
    test<16, 16, 16, Type, Type, Sum>(type);
    test<32, 8, 16, Type, Type, Sum>(type);
    test<8, 32, 16, Type, Type, Sum>(type);
}

int main() {
    test_shapes<half, float>("f16.f32");
    test_shapes<half, half>("f16.f16");
    test_shapes<__nv_bfloat16, float>("bf16");
    test_shapes<signed char, int>("s8");
    test<16, 16, 16, unsigned char, unsigned char, int>("u8");
    test<16, 16, 8, precision::tf32, float, float>("tf32");
    test<8, 8, 4, double, double, double>("f64");
    test<8, 8, 32, narrow::s4, int, int>("s4");
    test<8, 8, 32, narrow::u4, int, int>("u4");
    test<8, 8, 128, narrow::b1, int, int>("b1");
    return verdict();
}
