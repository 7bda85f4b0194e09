// wgmma. Each warp makes its own 16 rows at once: it loads the factors into tiles as mma holds
// them, and multiplies those. See passes/warpgroup.c for the sources.
#include "engine/instructions/families.h"
#include "engine/instructions/matrix.h"
#include "engine/instructions/tensor_map.h"

#include <string.h>

enum { UNIT_BYTES = 16, A_TILES = 4, MOST_B_TILES = 32, MOST_ACCUMULATORS = 16 };

struct descriptor {
    uint32_t start, leading, stride, first_row;
    uint32_t span; // of its swizzle; UNIT_BYTES without one
    bool transposed;
};

static struct descriptor descriptor_of(uint64_t bits, bool transposed) {
    static const uint8_t spans[] = {UNIT_BYTES, 128, 64, 32};
    return (struct descriptor){(bits & 0x3fff) * 16,       (bits >> 16 & 0x3fff) * 16,
                               (bits >> 32 & 0x3fff) * 16, bits >> 49 & 7,
                               spans[bits >> 62],          transposed};
}

// Of one of a tile's eight units, which are its rows or, if it is transposed, its columns.
static uint32_t unit_address(const struct descriptor *matrix, unsigned down, unsigned across,
                             unsigned unit) {
    unsigned units = matrix->span / UNIT_BYTES, along = across, between = down;
    if (matrix->transposed && units > 1) along = down, between = across;
    uint32_t offset =
        between * matrix->stride + along / units * matrix->leading + along % units * UNIT_BYTES;
    return swizzled(matrix->start + offset + unit * matrix->span, matrix->span, matrix->first_row);
}

static void transpose_halves(union abi_lanes *tile) {
    uint16_t from[TILE_ROWS][TILE_ROWS], to[TILE_ROWS][TILE_ROWS];
    memcpy(from, tile, sizeof from);
    for (unsigned i = 0; i < TILE_ROWS * TILE_ROWS; i++) to[i / 8][i % 8] = from[i % 8][i / 8];
    memcpy(tile, to, sizeof to);
}

static void load_tiles(const struct warp_call *call, struct descriptor matrix, unsigned first_down,
                       struct tiling tiling, union abi_lanes *tiles) {
    uint64_t addresses[WARP_SIZE] = {0}, base = call_own_shared(call);
    uint8_t units[WARP_SIZE][UNIT_BYTES];
    unsigned count = tiling.down * tiling.across;
    for (unsigned first = 0; first < count; first += ROW_LANES) {
        unsigned batch = min_u64(count - first, ROW_LANES);
        for (unsigned lane = 0; lane < batch * TILE_ROWS; lane++) {
            unsigned tile = first + lane / TILE_ROWS;
            addresses[lane] = base + unit_address(&matrix, first_down + tile / tiling.across,
                                                  tile % tiling.across, lane % TILE_ROWS);
        }
        call_read(call, PTX_SHARED, addresses, low_bits(ALL_LANES, batch * TILE_ROWS), UNIT_BYTES,
                  units);
        for (unsigned tile = first; tile < first + batch; tile++) {
            union abi_lanes *place =
                &tiles[tile_index(tiling, tile / tiling.across, tile % tiling.across)];
            memcpy(place, units[(tile - first) * TILE_ROWS], sizeof place->narrow);
            if (matrix.transposed) transpose_halves(place);
        }
    }
}

static void negate(union abi_lanes *tiles, unsigned count, unsigned bits) {
    uint32_t signs = bits == 32 ? 0x80000000 : bits == 16 ? 0x80008000 : 0x80808080;
    for (unsigned i = 0; i < count * WARP_SIZE; i++)
        tiles[i / WARP_SIZE].narrow[i % WARP_SIZE] ^= signs;
}

static bool is_sparse(const struct ptx_form *form) {
    return ptx_has(form, PTX_MOD_SP);
}

static void run_product(const struct warp_call *call) {
    matrix_require_warp(call);
    const struct abi_site *site = call->site;
    unsigned bits = ptx_type_bits(site->form.types[1]), sparse = is_sparse(&site->form);
    unsigned a = site->result_count, b = site_next_operand(site, a), adds = b + 1 + 2 * sparse;
    unsigned last = site->source_count - 1, options = last - adds - 1;
    bool in_registers = b - a > 1, transposes = options > 2;
    struct tiling b_tiling = {site->form.n_tiles, 2 << sparse, false};
    union abi_lanes tiles[2 * A_TILES + MOST_B_TILES + MOST_ACCUMULATORS], held[A_TILES];
    union abi_lanes *b_tiles = tiles + (A_TILES << sparse),
                    *sums = b_tiles + b_tiling.down * b_tiling.across;

    union abi_lanes *a_tiles = sparse ? held : tiles;
    if (in_registers)
        memcpy(a_tiles, call->sources + a, sizeof held);
    else
        load_tiles(
            call,
            descriptor_of(call_source(call, a, 0), transposes && call_source(call, last - 2, 0)),
            2 * (call_warp_index(call) % 4), (struct tiling){2, 2, true}, a_tiles);
    if (options &&
        (int32_t)call_source(call, adds + 1, 0) != (int32_t)call_source(call, adds + 2, 0))
        negate(a_tiles, A_TILES, bits);
    if (sparse)
        matrix_spread_sparse(held, A_TILES, bits, &call->sources[b + 1],
                             call_source(call, b + 2, 0), tiles);
    load_tiles(call,
               descriptor_of(call_source(call, b, 0), transposes && call_source(call, last - 1, 0)),
               call_source(call, last, 0) / TILE_ROWS, b_tiling, b_tiles);
    if (call_source(call, adds, 0))
        memcpy(sums, call->sources, a * sizeof *sums);
    else
        memset(sums, 0, a * sizeof *sums);
    struct warp_call product = *call;
    product.sources = tiles;
    matrix_multiply_tiles(&product);
}

instruction_handler *warpgroup_handler_for(const struct abi_site *site, void *notes) {
    const struct ptx_form *form = &site->form;
    if (!form->n_tiles) return run_nothing;
    unsigned a = site->result_count, b = site_next_operand(site, a), sparse = is_sparse(form);
    unsigned options = site->source_count - (b + 3 + 2 * sparse);
    if (!form->types[2] || form->k_tiles * ptx_type_bits(form->types[1]) != 32U << sparse ||
        (b - a != 1 && b - a != A_TILES) || options == 1 || options > 4)
        return NULL;
    matrix_plan_tiles(form, notes);
    return run_product;
}
