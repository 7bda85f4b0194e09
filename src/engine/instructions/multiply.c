// mma and wmma.mma: reads their forms, and runs the two kinds that vector/products.c does not.
#include "engine/instructions/families.h"
#include "engine/instructions/half.h"
#include "engine/instructions/matrix.h"

#include <math.h>

FITS_SITE_NOTES(struct product);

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
                            ptx_has(&site->form, PTX_MOD_SATFINITE)};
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

static bool suits_sums(struct factor factor, enum ptx_type sums) {
    if (factor.tiling.down * factor.tiling.across > MOST_FACTOR_TILES) return false;
    switch (factor.type) {
    case PTX_F64: return sums == PTX_F64;
    case PTX_F16:
    case PTX_BF16:
    case PTX_TF32:
    case PTX_E4M3:
    case PTX_E5M2: return sums == PTX_F32 || sums == PTX_F16;
    default: return sums == PTX_S32 && ptx_type_bits(factor.type) <= 8;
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
    struct product product = *(struct product *)notes = product_of(site);
    if (!suits_sums(product.a, product.d_type) || !suits_sums(product.b, product.d_type))
        return NULL;
    if (form->types[1] == PTX_B1) return run_count_bits;
    if (shape.m == 8 && shape.k == 4 && form->types[1] != PTX_F64) return run_multiply_quads;
    return FOR_THIS_CPU(matrix_multiplier_for)(notes);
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
                                                ptx_has(form, PTX_MOD_SATFINITE)};
}

void matrix_multiply_tiles(const struct warp_call *call) {
    if (call->site->form.types[1] == PTX_B1)
        run_count_bits(call);
    else
        FOR_THIS_CPU(matrix_multiplier_for)(call->notes)(call);
}
