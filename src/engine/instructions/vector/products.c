// The arithmetic of mma, wmma.mma and wgmma: D = A * B + C on the tiles of matrix.h.
//
// PTX leaves the order and rounding of floating-point sums open. Heddle adds the exact products in
// float, in one fixed order, and then C. Sums stay in their own lanes: each quad of A spreads one
// word over its four lanes, and meets the four columns of B that those lanes hold.
#include "engine/instructions/matrix.h"
#include "engine/instructions/vector/vector.h"

enum {
    MOST_PLANES = 4 * MOST_FACTOR_TILES,
    MOST_ROW_VECTORS = 4,
    MOST_COLUMN_TILES = LANES == 16 ? 2 : 1
};

// One element of each lane of a tile, as a float; or two, as 16-bit integers. In A the order is the
// lanes'. In B, quad 2 * i + odd holds word i of the even rows, or of the odd ones.
struct plane {
    words parts[PARTS];
};

INLINED unsigned planes_in_tile(enum ptx_type type, unsigned bits) {
    bool is_integer = type == PTX_S8 || type == PTX_U8 || bits == 4;
    return elements_per_lane(bits) >> is_integer;
}

INLINED words widen(words packed, enum ptx_type type, unsigned bits, unsigned plane) {
    typedef int16_t shorts __attribute__((vector_size(sizeof(words))));
    unsigned shift = bits * plane;
    switch (type) {
    case PTX_F16: return (words)widen_halves(packed, plane);
    case PTX_BF16: return packed >> shift << 16;
    case PTX_TF32: return packed & 0xffffe000;
    case PTX_E5M2: return (words)widen_halves(packed >> shift << 8, false);
    case PTX_E4M3: {
        words magnitude = packed >> shift & 0x7f, is_nan = (words)(magnitude == 0x7f);
        words halves = (packed >> shift & 0x80) << 8 | magnitude << 7 | is_nan;
        return (words)(widen_halves(halves, false) * 256);
    }
    case PTX_S4:
    case PTX_S8: return (words)((shorts)(packed << (16 - bits - shift)) >> (int16_t)(16 - bits));
    default: return packed >> shift & ((1U << bits) - 1) * 0x10001;
    }
}

// From rows to the order of a plane of B.
INLINED void order_by_words(words *tile) {
#if LANES == 16
#define WORDS_OF(first, half) (2 * (half) + (first) / 8 + (first) % 8)
#define ROWS_OF(...)                                                                               \
    WORDS_OF(__VA_ARGS__), WORDS_OF(__VA_ARGS__) + 8, WORDS_OF(__VA_ARGS__) + 16,                  \
        WORDS_OF(__VA_ARGS__) + 24
    words first = __builtin_shufflevector(tile[0], tile[1], EACH_QUAD(ROWS_OF, 0));
    tile[1] = __builtin_shufflevector(tile[0], tile[1], EACH_QUAD(ROWS_OF, 1));
    tile[0] = first;
#else
    FOR_UNROLLED (i, PARTS / 4) transpose_quads(tile + i, PARTS / 4);
#endif
}

// Leaves the planes of each row of tiles next to each other.
INLINED void unpack_as(const struct factor *factor, const union abi_lanes *sources,
                       enum ptx_type type, unsigned bits, bool is_b, struct plane *planes) {
    for (unsigned down = 0; down < factor->tiling.down; down++)
        for (unsigned across = 0; across < factor->tiling.across; across++) {
            const words *source =
                (const words *)&sources[factor->first + tile_index(factor->tiling, down, across)];
            words tile[PARTS];
            FOR_UNROLLED (part, PARTS) tile[part] = source[part];
            if (is_b) order_by_words(tile);
            for (unsigned i = 0; i < planes_in_tile(type, bits); i++, planes++)
                FOR_UNROLLED (part, PARTS)
                    if (is_b)
                        store_for_narrow_loads(widen(tile[part], type, bits, i),
                                               &planes->parts[part]);
                    else
                        planes->parts[part] = widen(tile[part], type, bits, i);
        }
}

INLINED void unpack(const struct factor *factor, const union abi_lanes *sources, bool is_b,
                    struct plane *planes) {
    switch (factor->type) {
    case PTX_F16: unpack_as(factor, sources, PTX_F16, 16, is_b, planes); break;
    case PTX_BF16: unpack_as(factor, sources, PTX_BF16, 16, is_b, planes); break;
    case PTX_TF32: unpack_as(factor, sources, PTX_TF32, 32, is_b, planes); break;
    case PTX_E4M3: unpack_as(factor, sources, PTX_E4M3, 8, is_b, planes); break;
    case PTX_E5M2: unpack_as(factor, sources, PTX_E5M2, 8, is_b, planes); break;
    case PTX_U8: unpack_as(factor, sources, PTX_U8, 8, is_b, planes); break;
    case PTX_S8: unpack_as(factor, sources, PTX_S8, 8, is_b, planes); break;
    case PTX_U4: unpack_as(factor, sources, PTX_U4, 4, is_b, planes); break;
    default: unpack_as(factor, sources, PTX_S4, 4, is_b, planes); break;
    }
}

// The sums that stay in registers while all of k goes by: vectors of rows, by tiles of columns.
struct patch {
    unsigned rows, columns;
    unsigned down, across, part; // where it starts
    // Of even columns, and of odd ones. A product uses one of the two kinds.
    floats reals[MOST_COLUMN_TILES][MOST_ROW_VECTORS][2];
    words integers[MOST_COLUMN_TILES][MOST_ROW_VECTORS][2];
};

INLINED void sum_products(const struct plane *a, const struct plane *b, size_t depth,
                          bool is_integer, struct patch *patch) {
    a += patch->down * depth;
    b += patch->across * depth;
    for (const struct plane *end = a + depth; a < end; a++, b++)
        FOR_UNROLLED (i, ROW_LANES)
            FOR_UNROLLED (column, patch->columns)
                FOR_UNROLLED (row, patch->rows)
                    FOR_UNROLLED (odd, 2) {
                        floats *sum = &patch->reals[column][row][odd];
                        words left = spread_in_quads(
                            a[row / PARTS * depth].parts[patch->part + row % PARTS], i);
                        words right = repeat_quad((const char *)&b[column * depth] +
                                                  (2 * i + odd) * QUAD_BYTES);
                        if (is_integer)
                            patch->integers[column][row][odd] += dot_shorts(left, right);
                        else
                            *sum = add_product((floats)left, (floats)right, *sum);
                    }
}

INLINED words add_integers(words old, words addend, bool saturates) {
    words sum = old + addend, overflowed = (words)((integers)((old ^ sum) & (addend ^ sum)) >> 31);
    if (!saturates) return sum;
    return (sum & ~overflowed) | (overflowed & ((old >> 31) + INT32_MAX));
}

INLINED void add_to_c(const struct warp_call *call, const struct product *product,
                      const struct patch *patch, enum ptx_type c_type, enum ptx_type d_type,
                      bool saturates) {
    const union abi_lanes *c = call->sources + product->c;
    union abi_lanes *d = call->results;
    size_t down = product->a.tiling.down;
    FOR_UNROLLED (column, patch->columns)
        FOR_UNROLLED (row, patch->rows) {
            size_t tile = (patch->across + column) * down + patch->down + row / PARTS,
                   part = patch->part + row % PARTS;
            words totals[2];
            FOR_UNROLLED (odd, 2) {
                words old = c_type == PTX_F16
                                ? widen(((const words *)&c[tile])[part], PTX_F16, 16, odd)
                                : ((const words *)&c[2 * tile + odd])[part];
                totals[odd] = d_type == PTX_S32
                                  ? add_integers(old, patch->integers[column][row][odd], saturates)
                                  : with_gpu_nans((floats)old + patch->reals[column][row][odd]);
                if (d_type != PTX_F16) ((words *)&d[2 * tile + odd])[part] = totals[odd];
            }
            if (d_type == PTX_F16)
                ((words *)&d[tile])[part] =
                    narrow_to_halves((floats)totals[0]) | narrow_to_halves((floats)totals[1]) << 16;
        }
}

INLINED void multiply_by_patches(const struct warp_call *call, const struct product *product,
                                 const struct plane *a, const struct plane *b, bool is_integer,
                                 unsigned rows, unsigned columns) {
    size_t depth = product->k / ROW_LANES >> is_integer;
    for (unsigned across = 0; across < product->b.tiling.down; across += columns)
        for (unsigned row = 0; row < product->a.tiling.down * PARTS; row += rows) {
            struct patch patch = {rows, columns, row / PARTS, across,
                                  .part = rows < PARTS ? row % PARTS : 0};
            sum_products(a, b, depth, is_integer, &patch);
            if (is_integer && product->saturates)
                add_to_c(call, product, &patch, PTX_S32, PTX_S32, true);
            else if (is_integer)
                add_to_c(call, product, &patch, PTX_S32, PTX_S32, false);
            else if (product->c_type == PTX_F32 && product->d_type == PTX_F32)
                add_to_c(call, product, &patch, PTX_F32, PTX_F32, false);
            else
                add_to_c(call, product, &patch, product->c_type,
                         product->d_type == PTX_F16 ? PTX_F16 : PTX_F32, false);
        }
}

INLINED void multiply_planes(const struct warp_call *call, const struct product *product,
                             const struct plane *a, const struct plane *b, bool is_integer) {
    if (MOST_ROW_VECTORS / PARTS > 1 && product->a.tiling.down % 2)
        multiply_by_patches(call, product, a, b, is_integer, min_u64(PARTS, MOST_ROW_VECTORS), 1);
    else if (product->b.tiling.down % MOST_COLUMN_TILES)
        multiply_by_patches(call, product, a, b, is_integer, MOST_ROW_VECTORS, 1);
    else
        multiply_by_patches(call, product, a, b, is_integer, MOST_ROW_VECTORS, MOST_COLUMN_TILES);
}

INLINED void multiply(const struct warp_call *call, const struct product *product) {
    matrix_require_warp(call);
    struct plane a[MOST_PLANES], b[MOST_PLANES];
    unpack(&product->b, call->sources, true, b);
    unpack(&product->a, call->sources, false, a);
    if (product->d_type == PTX_S32)
        multiply_planes(call, product, a, b, true);
    else
        multiply_planes(call, product, a, b, false);
}

static void run_any(const struct warp_call *call) {
    multiply(call, call->notes);
}

// The forms that most programs use, which get code with no choices left in it: the factors' type,
// the sums' type, n and k. Their m is 16.
// clang-format off
#define COMMON_FORMS(form)                                                                         \
    form(F16, F32, 8, 16) form(F16, F32, 16, 16) form(BF16, F32, 8, 16) form(BF16, F32, 16, 16)    \
    form(TF32, F32, 8, 8) form(TF32, F32, 16, 8) form(S8, S32, 8, 32) form(S8, S32, 16, 16)
// clang-format on

INLINED struct product common_product(const struct product *given, enum ptx_type type,
                                      enum ptx_type sum_type, unsigned n, unsigned k) {
    unsigned bits = type == PTX_TF32 ? 32 : type == PTX_S8 ? 8 : 16;
    return (struct product){{0, type, factor_tiling(16, k, bits, false)},
                            {given->b.first, type, factor_tiling(n, k, bits, true)},
                            given->c,
                            sum_type,
                            sum_type,
                            k,
                            false};
}

#define DEFINE_RUN(type, sum_type, n, k)                                                           \
    static void run_##type##_n##n(const struct warp_call *call) {                                  \
        struct product product = common_product(call->notes, PTX_##type, PTX_##sum_type, n, k);    \
        multiply(call, &product);                                                                  \
    }
COMMON_FORMS(DEFINE_RUN)

static bool are_same_factor(struct factor a, struct factor b) {
    return a.first == b.first && a.type == b.type && a.tiling.down == b.tiling.down &&
           a.tiling.across == b.tiling.across && a.tiling.paired == b.tiling.paired;
}

static bool are_same_product(const struct product *a, struct product b) {
    return are_same_factor(a->a, b.a) && are_same_factor(a->b, b.b) && a->c_type == b.c_type &&
           a->d_type == b.d_type && a->saturates == b.saturates;
}

instruction_handler *AT_THIS_LEVEL(matrix_multiplier_for)(const struct product *product) {
#define TRY_RUN(type, sum_type, n, k)                                                              \
    if (are_same_product(product, common_product(product, PTX_##type, PTX_##sum_type, n, k)))      \
        return run_##type##_n##n;
    COMMON_FORMS(TRY_RUN)
    return product->d_type == PTX_F64 ? AT_THIS_LEVEL(matrix_multiply_doubles) : run_any;
}
