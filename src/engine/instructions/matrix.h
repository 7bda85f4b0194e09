// How the matrices of mma and wmma lie in a warp's registers.
//
// One register of all 32 lanes is a tile of 8 rows, four lanes to a row. A factor's rows run along
// k, so B is held transposed. An accumulator's tile is 8 by 8: one register of halves, or else one
// for the even columns and one for the odd. The shape m8n32 is held as the transposed m32n8.
#pragma once

#include "engine/instruction.h"
#include "engine/instructions/levels.h"

enum { TILE_ROWS = 8, ROW_LANES = 4, MOST_FACTOR_TILES = 32 };

struct matrix_shape {
    unsigned m, n, k; // zeros if the instruction names none
};

struct tiling {
    uint8_t down, across; // in tiles
    bool paired;          // consecutive registers hold two tiles above each other
};

struct factor {
    unsigned first; // among the sources
    enum ptx_type type;
    struct tiling tiling;
};

struct product {
    struct factor a, b;
    unsigned c; // among the sources
    enum ptx_type c_type, d_type;
    unsigned k;
    bool saturates;
};

// The handler takes the product as its notes.
typedef instruction_handler *multiplier_finder(const struct product *product);
multiplier_finder AT_EACH_LEVEL(matrix_multiplier_for);
instruction_handler AT_EACH_LEVEL(matrix_multiply_doubles);

struct matrix_shape matrix_shape_of(const struct ptx_form *form);
_Noreturn void matrix_refuse_part_of_warp(const struct warp_call *call);
// A warp's share of a wgmma, whose sources are the tiles of A, of B and of the accumulator.
void matrix_plan_tiles(const struct ptx_form *form, void *notes);
void matrix_multiply_tiles(const struct warp_call *call);
// Gives twice as many registers as it takes.
void matrix_spread_sparse(const union abi_lanes *sparse, unsigned registers, unsigned bits,
                          const union abi_lanes *metadata, unsigned selector,
                          union abi_lanes *dense);

static inline void matrix_require_warp(const struct warp_call *call) {
    if (call->mask != ALL_LANES) matrix_refuse_part_of_warp(call);
}

static inline unsigned elements_per_lane(unsigned bits) {
    return bits >= 32 ? 1 : 32U >> __builtin_ctz(bits);
}

static inline struct tiling factor_tiling(unsigned rows, unsigned k, unsigned bits, bool is_b) {
    unsigned across = k >> __builtin_ctz(ROW_LANES * elements_per_lane(bits));
    return (struct tiling){rows / TILE_ROWS, across, rows > (is_b ? 16U : 8U)};
}

static inline struct tiling accumulator_tiling(unsigned rows, unsigned columns) {
    return (struct tiling){rows / TILE_ROWS, columns / TILE_ROWS, rows > TILE_ROWS};
}

static inline unsigned tile_index(struct tiling tiling, unsigned down, unsigned across) {
    if (!tiling.paired) return down * tiling.across + across;
    return (down / 2 * tiling.across + across) * 2 + down % 2;
}
