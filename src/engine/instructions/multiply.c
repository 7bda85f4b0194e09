// mma and wmma.mma: D = A * B + C on the tiles of matrix.h.
//
// Every factor but a double is widened to float, where its products are exact, and so are the sums
// of integer products. Results therefore do not depend on the CPU's instruction set. PTX leaves the
// order and rounding of floating-point sums open: Heddle adds the products, then C.
#include "engine/instructions/families.h"
#include "engine/instructions/half.h"
#include "engine/instructions/matrix.h"

#include <immintrin.h>
#include <math.h>
#include <string.h>

typedef float float8 __attribute__((vector_size(32)));
typedef int32_t int8 __attribute__((vector_size(32)));
typedef uint32_t word8 __attribute__((vector_size(32), may_alias));
typedef double double4 __attribute__((vector_size(32), may_alias));

enum { MAX_PLANES = 128 };

struct factor {
    unsigned first; // among the sources
    enum ptx_type type;
    struct tiling tiling;
};

struct product {
    struct factor a, b;
    unsigned c; // among the sources
    enum ptx_type c_type, d_type;
    unsigned k, bits;
    bool saturates;
};

FITS_SITE_NOTES(struct product);

// Element e of each lane of one register. In A the order is the lanes'. In B there is one vector
// for each lane of a row, which holds rows 0, 2, 4, 6, 1, 3, 5, 7, as accumulators want them.
union plane {
    float8 vectors[ROW_LANES];
    float values[WARP_SIZE];
};

static struct product product_of(const struct abi_site *site) {
    const uint8_t *types = site->form.types;
    struct matrix_shape shape = matrix_shape_of(&site->form);
    unsigned b_start = site_next_operand(site, 0);
    bool halves_implied = !types[2];
    enum ptx_type a_type = halves_implied ? PTX_F16 : types[1];
    unsigned bits = ptx_type_bits(a_type);
    struct factor a = {0, a_type, factor_tiling(shape.m, shape.k, bits, false)};
    struct factor b = {b_start, halves_implied ? PTX_F16 : types[2],
                       factor_tiling(shape.n, shape.k, bits, true)};
    bool swapped = shape.n > shape.m;
    return (struct product){swapped ? b : a,
                            swapped ? a : b,
                            site_next_operand(site, b_start),
                            types[halves_implied ? 1 : 3],
                            types[0],
                            shape.k,
                            bits,
                            ptx_has(&site->form, PTX_MOD_SATFINITE)};
}

// Takes the high 16 bits of each word as a half.
INLINED void widen_halves(const word8 *words, float8 *values) {
    word8 magnitude = (*words & 0x7fff0000) >> 3;
    word8 special = (word8)((int8)magnitude >= 0x0f800000) & 0x7f800000;
    *values = (float8)((word8)((float8)magnitude * 0x1p112F) | special | (*words & 0x80000000));
}

INLINED void widen(const word8 *words, enum ptx_type type, unsigned bits, unsigned element,
                   float8 *values) {
    word8 top = *words << (32 - bits * (element + 1)) & ~0U << (32 - bits);
    switch (type) {
    case PTX_F16:
    case PTX_E5M2: widen_halves(&top, values); break;
    case PTX_E4M3: {
        word8 magnitude = top & 0x7f000000, is_nan = (word8)(magnitude == 0x7f000000);
        word8 half = (top ^ magnitude) | magnitude >> 1 | is_nan;
        widen_halves(&half, values);
        *values *= 256;
        break;
    }
    case PTX_BF16: *values = (float8)top; break;
    case PTX_TF32: *values = (float8)(top & 0xffffe000); break;
    case PTX_S4:
    case PTX_S8: *values = __builtin_convertvector((int8)top >> (32 - bits), float8); break;
    default: *values = __builtin_convertvector((int8)(top >> (32 - bits)), float8); break;
    }
}

INLINED void transpose_words(word8 words[ROW_LANES]) {
    word8 pairs[ROW_LANES];
    for (unsigned i = 0; i < ROW_LANES; i += 2) {
        pairs[i] = __builtin_shufflevector(words[i], words[i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
        pairs[i + 1] = __builtin_shufflevector(words[i], words[i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
    }
    for (unsigned i = 0; i < 2; i++) {
        words[2 * i] = __builtin_shufflevector(pairs[i], pairs[i + 2], 0, 1, 8, 9, 4, 5, 12, 13);
        words[2 * i + 1] =
            __builtin_shufflevector(pairs[i], pairs[i + 2], 2, 3, 10, 11, 6, 7, 14, 15);
    }
}

// Leaves the planes of each row of tiles next to each other.
INLINED void unpack_as(const struct factor *factor, const union abi_lanes *sources,
                       enum ptx_type type, unsigned bits, bool is_b, union plane *planes) {
    for (unsigned down = 0; down < factor->tiling.down; down++) {
        for (unsigned across = 0; across < factor->tiling.across; across++) {
            const word8 *tile =
                (const word8 *)&sources[factor->first + tile_index(factor->tiling, down, across)];
            word8 words[ROW_LANES] = {tile[0], tile[1], tile[2], tile[3]};
            if (is_b) transpose_words(words);
            for (unsigned element = 0; element < elements_per_lane(bits); element++, planes++)
#pragma GCC unroll 4
                for (unsigned i = 0; i < ROW_LANES; i++)
                    widen(&words[i], type, bits, element, &planes->vectors[i]);
        }
    }
}

// The common types get code of their own.
INLINED void unpack(const struct factor *factor, const union abi_lanes *sources, unsigned bits,
                    bool is_b, union plane *planes) {
    switch (factor->type) {
    case PTX_F16: unpack_as(factor, sources, PTX_F16, 16, is_b, planes); break;
    case PTX_BF16: unpack_as(factor, sources, PTX_BF16, 16, is_b, planes); break;
    case PTX_TF32: unpack_as(factor, sources, PTX_TF32, 32, is_b, planes); break;
    case PTX_U8: unpack_as(factor, sources, PTX_U8, 8, is_b, planes); break;
    case PTX_S8: unpack_as(factor, sources, PTX_S8, 8, is_b, planes); break;
    default: unpack_as(factor, sources, factor->type, bits, is_b, planes); break;
    }
}

// Gives the tile's even columns and its odd ones, each in the order of the lanes.
INLINED void multiply_tile(const union plane *a, const union plane *b, unsigned depth,
                           union plane sums[2]) {
    float8 rows[TILE_ROWS];
#pragma GCC unroll 8
    for (unsigned row = 0; row < TILE_ROWS; row++) rows[row] = (float8){0};
    for (unsigned plane = 0; plane < depth; plane++)
        for (size_t i = 0; i < ROW_LANES; i++)
#pragma GCC unroll 8
            for (size_t row = 0; row < TILE_ROWS; row++)
                rows[row] += (a[plane].values + i)[row * ROW_LANES] * b[plane].vectors[i];
#pragma GCC unroll 4
    for (unsigned i = 0; i < ROW_LANES; i++) {
        sums[0].vectors[i] =
            __builtin_shufflevector(rows[2 * i], rows[2 * i + 1], 0, 1, 2, 3, 8, 9, 10, 11);
        sums[1].vectors[i] =
            __builtin_shufflevector(rows[2 * i], rows[2 * i + 1], 4, 5, 6, 7, 12, 13, 14, 15);
    }
}

INLINED void add_floats(const struct product *product, const union abi_lanes *c, unsigned tile,
                        union plane sums[2], union abi_lanes *results) {
    for (unsigned odd = 0; odd < 2; odd++) {
#pragma GCC unroll 4
        for (unsigned i = 0; i < ROW_LANES; i++) {
            float8 sum;
            if (product->c_type == PTX_F16)
                widen((const word8 *)&c[tile] + i, PTX_F16, 16, odd, &sum);
            else
                sum = (float8)((const word8 *)&c[2 * tile + odd])[i];
            sum += sums[odd].vectors[i];
            word8 is_nan = (word8)((int8)((word8)sum & GPU_NAN) > 0x7f800000);
            if (product->d_type == PTX_F16)
                sums[odd].vectors[i] = sum;
            else
                ((word8 *)&results[2 * tile + odd])[i] =
                    ((word8)sum & ~is_nan) | (is_nan & GPU_NAN);
        }
    }
    for (unsigned lane = 0; product->d_type == PTX_F16 && lane < WARP_SIZE; lane++)
        results[tile].narrow[lane] = half_of_float(sums[0].values[lane]) |
                                     (uint32_t)half_of_float(sums[1].values[lane]) << 16;
}

INLINED void add_integers(const union abi_lanes *c, const union plane *sums, bool saturates,
                          union abi_lanes *result) {
    for (unsigned i = 0; i < ROW_LANES; i++) {
        word8 old = ((const word8 *)c)[i],
              addend = (word8) __builtin_convertvector(sums->vectors[i], int8);
        word8 sum = old + addend, overflowed = (word8)((int8)((old ^ sum) & (addend ^ sum)) >> 31);
        if (saturates) sum = (sum & ~overflowed) | (overflowed & ((old >> 31) + INT32_MAX));
        ((word8 *)result)[i] = sum;
    }
}

__attribute__((target_clones("avx2", "default"))) static void
run_multiply(const struct warp_call *call) {
    matrix_require_warp(call);
    struct product product = *(const struct product *)call->notes;
    union plane a[MAX_PLANES], b[MAX_PLANES], sums[2];
    unpack(&product.a, call->sources, product.bits, false, a);
    unpack(&product.b, call->sources, product.bits, true, b);
    unsigned depth = product.k / ROW_LANES, tile = 0;
    const union abi_lanes *c = call->sources + product.c;
    for (unsigned across = 0; across < product.b.tiling.down; across++) {
        for (unsigned down = 0; down < product.a.tiling.down; down++, tile++) {
            multiply_tile(a + down * depth, b + across * depth, depth, sums);
            if (product.d_type != PTX_S32) add_floats(&product, c, tile, sums, call->results);
            for (unsigned i = 2 * tile; product.d_type == PTX_S32 && i < 2 * tile + 2; i++)
                add_integers(&c[i], &sums[i % 2], product.saturates, &call->results[i]);
        }
    }
}

static void run_count_bits(const struct warp_call *call) {
    matrix_require_warp(call);
    struct product product = *(const struct product *)call->notes;
    bool differing = ptx_has(&call->site->form, PTX_MOD_XOR);
    for (unsigned result = 0; result < call->site->result_count; result++) {
        for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
            unsigned row = lane / ROW_LANES, column = lane % ROW_LANES * 2 + result % 2;
            uint32_t sum = call->sources[product.c + result].narrow[lane];
            for (unsigned word = 0; word < product.k / 32; word++) {
                unsigned across = word / ROW_LANES, i = word % ROW_LANES;
                unsigned tile = tile_index(product.a.tiling, result / 2, across);
                uint32_t a = call->sources[product.a.first + tile].narrow[row * ROW_LANES + i];
                uint32_t b = call->sources[product.b.first + across].narrow[column * ROW_LANES + i];
                sum += __builtin_popcount(differing ? a ^ b : a & b);
            }
            call->results[result].narrow[lane] = sum;
        }
    }
}

// B's rows 0, 2, 4 and 6 or, from row 1, the odd ones: each vector has their elements at one k.
INLINED void transpose_doubles(const double4 *rows, double4 by_k[ROW_LANES]) {
#pragma GCC unroll 2
    for (unsigned i = 0; i < 2; i++) {
        double4 upper = i ? __builtin_shufflevector(rows[0], rows[2], 1, 5, 3, 7)
                          : __builtin_shufflevector(rows[0], rows[2], 0, 4, 2, 6);
        double4 lower = i ? __builtin_shufflevector(rows[4], rows[6], 1, 5, 3, 7)
                          : __builtin_shufflevector(rows[4], rows[6], 0, 4, 2, 6);
        by_k[i] = __builtin_shufflevector(upper, lower, 0, 1, 4, 5);
        by_k[i + 2] = __builtin_shufflevector(upper, lower, 2, 3, 6, 7);
    }
}

typedef void fused_step(double factor, const double4 *factors, double4 *sums);

__attribute__((target("fma"))) static inline void fuse_vector(double factor, const double4 *factors,
                                                              double4 *sums) {
    *sums = _mm256_fmadd_pd(_mm256_set1_pd(factor), *factors, *sums);
}

static inline void fuse_each(double factor, const double4 *factors, double4 *sums) {
    for (unsigned i = 0; i < ROW_LANES; i++) (*sums)[i] = fma(factor, (*factors)[i], (*sums)[i]);
}

// Adds one tile's product to the even and the odd columns of `c`, giving `d`.
INLINED void multiply_double_tile(const double *a, const double4 *b_rows, const union abi_lanes *c,
                                  union abi_lanes *d, fused_step *fuse) {
    double4 b[2][ROW_LANES];
    transpose_doubles(b_rows, b[0]);
    transpose_doubles(b_rows + 1, b[1]);
#pragma GCC unroll 8
    for (size_t row = 0; row < TILE_ROWS; row++) {
        double4 even = ((const double4 *)c)[row], odd = ((const double4 *)&c[1])[row];
#pragma GCC unroll 4
        for (size_t k = 0; k < ROW_LANES; k++) {
            double factor;
            memcpy(&factor, a + row * ROW_LANES + k, sizeof factor);
            fuse(factor, &b[0][k], &even);
            fuse(factor, &b[1][k], &odd);
        }
        ((double4 *)d)[row] = even;
        ((double4 *)&d[1])[row] = odd;
    }
}

INLINED void multiply_doubles(const struct warp_call *call, fused_step *fuse) {
    matrix_require_warp(call);
    struct product product = *(const struct product *)call->notes;
    const union abi_lanes *a = call->sources + product.a.first,
                          *b = call->sources + product.b.first;
    for (size_t down = 0; down < product.a.tiling.down; down++) {
        const union abi_lanes *c = call->sources + product.c + 2 * down;
        union abi_lanes *d = call->results + 2 * down;
        for (unsigned across = 0; across < product.a.tiling.across; across++, c = d)
            multiply_double_tile((const double *)&a[tile_index(product.a.tiling, down, across)],
                                 (const double4 *)&b[across], c, d, fuse);
    }
}

__attribute__((target("fma"))) static void run_multiply_doubles_fma(const struct warp_call *call) {
    multiply_doubles(call, fuse_vector);
}

static void run_multiply_doubles(const struct warp_call *call) {
    multiply_doubles(call, fuse_each);
}

static float half_element(const union abi_lanes *registers, unsigned lane, unsigned element) {
    return float_of_half(registers[element / 2].narrow[lane] >> element % 2 * 16);
}

// Volta's m8n8k4 makes four separate products, each on two quads of lanes that are 16 apart.
static unsigned quad_lane(unsigned quad, unsigned index) {
    return quad * 4 + index % 4 + index / 4 * 16;
}

static float quad_factor(const union abi_lanes *registers, bool along_k, unsigned quad,
                         unsigned index, unsigned k) {
    if (along_k) return half_element(registers, quad_lane(quad, index), k);
    return half_element(registers, quad_lane(quad, (index & 4) + k), index % 4);
}

static void run_multiply_quads(const struct warp_call *call) {
    matrix_require_warp(call);
    const struct ptx_form *form = &call->site->form;
    const uint8_t *layouts = form->modifiers;
    while (*layouts != PTX_MOD_ROW && *layouts != PTX_MOD_COL) layouts++;
    const union abi_lanes *a = call->sources, *b = a + 2, *c = a + 4;
    for (unsigned i = 0; i < 4 * 64; i++) {
        unsigned quad = i / 64, row = i / 8 % 8, column = i % 8;
        unsigned half_lane = quad_lane(quad, row),
                 float_lane = quad_lane(quad, (row & 5) | (column & 2));
        unsigned float_index = (column & 5) | (row & 2);
        float sum = 0;
        for (unsigned k = 0; k < 4; k++)
            sum += quad_factor(a, layouts[0] == PTX_MOD_ROW, quad, row, k) *
                   quad_factor(b, layouts[1] == PTX_MOD_COL, quad, column, k);
        sum += form->types[3] == PTX_F16 ? half_element(c, half_lane, column)
                                         : float_of_bits(c[float_index].narrow[float_lane]);
        uint32_t *pair = &call->results[column / 2].narrow[half_lane];
        if (form->types[0] == PTX_F32)
            call->results[float_index].narrow[float_lane] =
                isnan(sum) ? GPU_NAN : bits_of_float(sum);
        else
            *pair = column % 2 ? *pair | (uint32_t)half_of_float(sum) << 16 : half_of_float(sum);
    }
}

instruction_handler *multiply_handler_for(const struct abi_site *site, void *notes) {
    const struct ptx_form *form = &site->form;
    struct matrix_shape shape = matrix_shape_of(form);
    bool has_layout = false;
    for (size_t i = 0; i < COUNT_OF(form->modifiers) && form->modifiers[i]; i++) {
        switch (form->modifiers[i]) {
        case PTX_MOD_ROW:
        case PTX_MOD_COL: has_layout = true; break;
        case PTX_MOD_SATFINITE:
            if (form->types[0] != PTX_S32) return NULL;
            break;
        case PTX_MOD_SP:
        case PTX_MOD_SP_ORDERED_METADATA:
        case PTX_MOD_RZ:
        case PTX_MOD_RM:
        case PTX_MOD_RP: return NULL;
        default: break;
        }
    }
    if (!shape.m || !form->types[1] || !has_layout) return NULL;
    if (form->types[1] >= PTX_E2M3 || form->types[2] >= PTX_E2M3) return NULL;
    *(struct product *)notes = product_of(site);
    if (form->types[1] == PTX_F64)
        return __builtin_cpu_supports("fma") ? run_multiply_doubles_fma : run_multiply_doubles;
    if (form->types[1] == PTX_B1) return run_count_bits;
    return shape.m == 8 && shape.k == 4 ? run_multiply_quads : run_multiply;
}

void matrix_plan_tiles(const struct ptx_form *form, void *notes) {
    unsigned k = 8U * form->k_tiles, bits = ptx_type_bits(form->types[1]);
    struct tiling a = factor_tiling(2 * TILE_ROWS, k, bits, false),
                  b = {form->n_tiles, a.across, false};
    *(struct product *)notes = (struct product){{0, form->types[1], a},
                                                {2U * a.across, form->types[2], b},
                                                (2U + b.down) * a.across,
                                                form->types[0],
                                                form->types[0],
                                                k,
                                                bits,
                                                ptx_has(form, PTX_MOD_SATFINITE)};
}

void matrix_multiply_tiles(const struct warp_call *call) {
    if (call->site->form.types[1] == PTX_B1)
        run_count_bits(call);
    else
        run_multiply(call);
}
