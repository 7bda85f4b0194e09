// mma and wmma.mma on doubles: each product is fused into C, in the order of k.
#include "engine/instructions/matrix.h"
#include "engine/instructions/vector/vector.h"

#include <math.h>

// One row of a tile of doubles, or two where vectors are that long.
typedef double doubles __attribute__((vector_size(LANES == 16 ? 64 : 32), may_alias));
#if LANES == 16
#define SHUFFLE_ROWS(a, b, i, j, k, l)                                                             \
    __builtin_shufflevector(a, b, i, j, k, l, 4 + (i), 4 + (j), 4 + (k), 4 + (l))
#define SECOND 8 // the number of `b`'s first element
#else
#define SHUFFLE_ROWS __builtin_shufflevector
#define SECOND 4
#endif

// Gives the four elements at each k of rows that lie `step` vectors apart.
INLINED void transpose_doubles(const doubles *rows, size_t step, doubles by_k[ROW_LANES]) {
    doubles pairs[ROW_LANES];
    FOR_UNROLLED (i, 2) {
        const doubles *pair = rows + 2 * i * step;
        pairs[2 * i] = SHUFFLE_ROWS(pair[0], pair[step], 0, SECOND, 2, SECOND + 2);
        pairs[2 * i + 1] = SHUFFLE_ROWS(pair[0], pair[step], 1, SECOND + 1, 3, SECOND + 3);
    }
    FOR_UNROLLED (i, 2) {
        by_k[i] = SHUFFLE_ROWS(pairs[i], pairs[i + 2], 0, 1, SECOND, SECOND + 1);
        by_k[i + 2] = SHUFFLE_ROWS(pairs[i], pairs[i + 2], 2, 3, SECOND + 2, SECOND + 3);
    }
}

// By k, the elements of B's even rows and of its odd ones, once for each row of a vector.
INLINED void order_doubles(const doubles *rows, doubles b[2][ROW_LANES]) {
#if LANES == 16
    doubles both[ROW_LANES];
    transpose_doubles(rows, 1, both);
    FOR_UNROLLED (k, ROW_LANES) {
        b[0][k] = __builtin_shufflevector(both[k], both[k], 0, 1, 2, 3, 0, 1, 2, 3);
        b[1][k] = __builtin_shufflevector(both[k], both[k], 4, 5, 6, 7, 4, 5, 6, 7);
    }
#else
    FOR_UNROLLED (odd, 2) transpose_doubles(rows + odd, 2, b[odd]);
#endif
}

#if LANES == 16
#define SPREAD_IN_ROWS(rows, k) SHUFFLE_ROWS(rows, rows, k, k, k, k)
#else
#define SPREAD_IN_ROWS(rows, k)                                                                    \
    { (rows)[k], (rows)[k], (rows)[k], (rows)[k] }
#endif

INLINED void add_double_product(const doubles *a, const doubles *b, doubles *sum) {
#if LANES == 16
    *sum = _mm512_fmadd_pd(*a, *b, *sum);
#elif LANES == 8
    *sum = _mm256_fmadd_pd(*a, *b, *sum);
#else
    for (unsigned i = 0; i < ROW_LANES; i++) (*sum)[i] = fma((*a)[i], (*b)[i], (*sum)[i]);
#endif
}

// Adds one tile's product to the even and the odd columns of `c`, giving `d`.
INLINED void multiply_double_tile(const doubles *a, const doubles *b_rows, const union abi_lanes *c,
                                  union abi_lanes *d) {
    doubles b[2][ROW_LANES];
    order_doubles(b_rows, b);
    FOR_UNROLLED (row, sizeof *c / sizeof *a) {
        doubles left[ROW_LANES] = {SPREAD_IN_ROWS(a[row], 0), SPREAD_IN_ROWS(a[row], 1),
                                   SPREAD_IN_ROWS(a[row], 2), SPREAD_IN_ROWS(a[row], 3)};
        FOR_UNROLLED (odd, 2) {
            doubles sum = ((const doubles *)&c[odd])[row];
            FOR_UNROLLED (k, ROW_LANES) add_double_product(&left[k], &b[odd][k], &sum);
            ((doubles *)&d[odd])[row] = sum;
        }
    }
}

void AT_THIS_LEVEL(matrix_multiply_doubles)(const struct warp_call *call) {
    matrix_require_warp(call);
    struct product product = *(const struct product *)call->notes;
    const union abi_lanes *a = call->sources + product.a.first,
                          *b = call->sources + product.b.first;
    for (size_t down = 0; down < product.a.tiling.down; down++) {
        const union abi_lanes *c = call->sources + product.c + 2 * down;
        union abi_lanes *d = call->results + 2 * down;
        for (unsigned across = 0; across < product.a.tiling.across; across++, c = d)
            multiply_double_tile((const doubles *)&a[tile_index(product.a.tiling, down, across)],
                                 (const doubles *)&b[across], c, d);
    }
}
