// Moves matrices between memory and registers: wmma.load and .store, ldmatrix, stmatrix, movmatrix.
#include "engine/instructions/families.h"
#include "engine/instructions/half.h"
#include "engine/instructions/matrix.h"

#include <emmintrin.h>
#include <string.h>

enum { MAX_MATRIX_BYTES = 1024, ROW_BYTES = 16, TILE_BYTES = TILE_ROWS * ROW_BYTES };

struct matrix_shape matrix_shape_of(const struct ptx_form *form) {
    static const struct matrix_shape shapes[PTX_MODIFIER_COUNT] = {
#define SHAPE(m, n, k) [PTX_MOD_M##m##N##n##K##k] = {m, n, k}
        SHAPE(8, 8, 4),    SHAPE(8, 8, 16),   SHAPE(8, 8, 32),  SHAPE(8, 8, 128),  SHAPE(8, 32, 16),
        SHAPE(16, 8, 4),   SHAPE(16, 8, 8),   SHAPE(16, 8, 16), SHAPE(16, 8, 32),  SHAPE(16, 8, 64),
        SHAPE(16, 8, 128), SHAPE(16, 8, 256), SHAPE(16, 16, 8), SHAPE(16, 16, 16), SHAPE(32, 8, 16),
#undef SHAPE
    };
    for (size_t i = 0; i < COUNT_OF(form->modifiers); i++)
        if (shapes[form->modifiers[i]].m) return shapes[form->modifiers[i]];
    return shapes[PTX_MOD_NONE];
}

void matrix_refuse_part_of_warp(const struct warp_call *call) {
    call_fault(call, __builtin_ctz(call->mask), LAUNCH_ILLEGAL_INSTRUCTION,
               "runs %s with lanes 0x%08x, but it needs all 32 threads of the warp",
               ptx_form_name(&call->site->form).text, call->mask);
}

INLINED void transpose_sized(const uint8_t *from, size_t stride, uint8_t *to, size_t rows,
                             size_t columns, size_t size) {
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++)
            memcpy(to + (column * rows + row) * size, from + row * stride + column * size, size);
}

// Three rounds of interleaving turn eight rows of eight 16-bit elements.
INLINED void transpose_tile(const uint8_t *from, size_t from_stride, uint8_t *to,
                            size_t to_stride) {
    __m128i rows[TILE_ROWS], mixed[TILE_ROWS];
#pragma GCC unroll 8
    for (size_t i = 0; i < TILE_ROWS; i++)
        rows[i] = _mm_loadu_si128((const __m128i *)(from + i * from_stride));
#pragma GCC unroll 3
    for (unsigned round = 0; round < 3; round++) {
#pragma GCC unroll 4
        for (size_t i = 0; i < TILE_ROWS / 2; i++) {
            mixed[2 * i] = _mm_unpacklo_epi16(rows[i], rows[i + TILE_ROWS / 2]);
            mixed[2 * i + 1] = _mm_unpackhi_epi16(rows[i], rows[i + TILE_ROWS / 2]);
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < TILE_ROWS; i++) rows[i] = mixed[i];
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < TILE_ROWS; i++)
        _mm_storeu_si128((__m128i *)(to + i * to_stride), rows[i]);
}

static void transpose_halves(const uint8_t *from, size_t stride, uint8_t *to, size_t rows,
                             size_t columns) {
    for (size_t row = 0; row < rows; row += TILE_ROWS)
        for (size_t column = 0; column < columns; column += TILE_ROWS)
            transpose_tile(from + row * stride + column * 2, stride, to + (column * rows + row) * 2,
                           rows * 2);
}

static void transpose(const void *from, size_t stride, void *to, size_t rows, size_t columns,
                      unsigned bits) {
    switch (bits) {
    case 8: transpose_sized(from, stride, to, rows, columns, 1); break;
    case 16: transpose_halves(from, stride, to, rows, columns); break;
    case 32: transpose_sized(from, stride, to, rows, columns, 4); break;
    default: transpose_sized(from, stride, to, rows, columns, 8); break;
    }
}

// A wmma matrix, with rows and columns as the registers hold them.
struct fragment {
    unsigned rows, columns, bits;
    struct tiling tiling;
    bool split;      // even and odd columns lie in different registers
    bool transposed; // memory holds it column by column
};

FITS_SITE_NOTES(struct fragment);

static struct fragment fragment_of(const struct ptx_form *form) {
    struct matrix_shape shape = matrix_shape_of(form);
    unsigned bits = ptx_type_bits(form->types[0]);
    bool by_column = ptx_has(form, PTX_MOD_COL), is_b = ptx_has(form, PTX_MOD_B);
    if (is_b || ptx_has(form, PTX_MOD_A)) {
        unsigned rows = is_b ? shape.n : shape.m;
        return (struct fragment){rows,  shape.k,
                                 bits,  factor_tiling(rows, shape.k, bits, is_b),
                                 false, by_column != is_b};
    }
    bool swapped = shape.n > shape.m;
    unsigned rows = swapped ? shape.n : shape.m, columns = swapped ? shape.m : shape.n;
    return (struct fragment){
        rows, columns, bits, accumulator_tiling(rows, columns), bits > 16, by_column != swapped};
}

static unsigned register_count(const struct fragment *fragment) {
    return fragment->tiling.down * fragment->tiling.across * (fragment->split ? 2 : 1);
}

// The matrix as it lies in memory: rows or columns, `stride` bytes apart.
struct lines {
    uint64_t base, stride, bytes;
    unsigned count;
};

INLINED struct lines lines_of(const struct warp_call *call, const struct fragment *fragment,
                              unsigned stride_source) {
    unsigned length = fragment->transposed ? fragment->rows : fragment->columns;
    uint64_t stride =
        stride_source < call->site->source_count ? call->sources[stride_source].narrow[0] : length;
    struct lines lines = {call_source(call, 0, 0), stride * fragment->bits / 8,
                          length * fragment->bits / 8,
                          fragment->transposed ? fragment->columns : fragment->rows};
    if (lines.base % ROW_BYTES)
        call_require_alignment(call, 0, lines.base, divide_up(fragment->bits, 8));
    return lines;
}

// Moves the matrix between memory and `dense`, which has memory's order but no padding. A GPU loads
// eight rows of 16 bytes at a time, which decides what conflicts.
static void transfer(const struct warp_call *call, struct lines lines, uint8_t *dense,
                     bool stores) {
    unsigned size = 1U << __builtin_ctzll(lines.base | lines.stride | lines.bytes | ROW_BYTES);
    unsigned across = (unsigned)lines.bytes / size, pieces = (unsigned)lines.count * across;
    unsigned down = stores || lines.count % TILE_ROWS ? 1 : TILE_ROWS;
    for (unsigned first = 0; first < pieces; first += WARP_SIZE) {
        uint64_t addresses[WARP_SIZE] = {0};
        uint8_t *places[WARP_SIZE], data[WARP_SIZE * ROW_BYTES];
        uint32_t mask = low_bits(ALL_LANES, pieces - first);
        FOR_EACH_LANE (lane, mask) {
            unsigned piece = first + lane, offset = piece / down % across * size;
            unsigned row = piece / (down * across) * down + piece % down;
            addresses[lane] = lines.base + row * lines.stride + offset;
            places[lane] = dense + row * lines.bytes + offset;
            if (stores) memcpy(data + lane * size, places[lane], size);
        }
        if (stores) {
            call_write(call, call->site->form.space, addresses, mask, size, data);
            continue;
        }
        call_read(call, call->site->form.space, addresses, mask, size, data);
        FOR_EACH_LANE (lane, mask) memcpy(places[lane], data + lane * size, size);
    }
}

static inline void move_bytes(void *in_register, void *in_matrix, size_t size, bool loads) {
    memcpy(loads ? in_register : in_matrix, loads ? in_matrix : in_register, size);
}

// Moves one tile whose lanes hold `size` bytes each.
INLINED void move_tile(union abi_lanes *registers, uint8_t *corner, size_t row_bytes, size_t size,
                       bool split, bool loads) {
#pragma GCC unroll 8
    for (size_t row = 0; row < TILE_ROWS; row++) {
        size_t at = row * ROW_LANES * size;
        uint8_t *line = corner + row * row_bytes;
        if (!split) move_bytes((uint8_t *)registers + at, line, ROW_LANES * size, loads);
        for (size_t column = 0; split && column < TILE_ROWS; column++)
            move_bytes((uint8_t *)&registers[column % 2] + at + column / 2 * size,
                       line + column * size, size, loads);
    }
}

INLINED size_t dense_row_bytes(const struct fragment *fragment) {
    return fragment->columns * fragment->bits / 8;
}

// Moves a matrix to or from the registers.
INLINED void distribute(const struct fragment *fragment, uint8_t *matrix, size_t row_bytes,
                        union abi_lanes *registers, bool loads) {
    size_t width = fragment->split ? 2 : 1;
    size_t tile_row_bytes = (fragment->bits == 64 ? 2 * ROW_BYTES : ROW_BYTES) * width;
    for (unsigned down = 0; down < fragment->tiling.down; down++) {
        for (unsigned across = 0; across < fragment->tiling.across; across++) {
            union abi_lanes *tile = registers + tile_index(fragment->tiling, down, across) * width;
            uint8_t *corner = matrix + down * TILE_ROWS * row_bytes + across * tile_row_bytes;
            if (fragment->bits == 64)
                move_tile(tile, corner, row_bytes, 8, fragment->split, loads);
            else
                move_tile(tile, corner, row_bytes, 4, fragment->split, loads);
        }
    }
}

static void run_wmma_load(const struct warp_call *call) {
    matrix_require_warp(call);
    struct fragment fragment = *(const struct fragment *)call->notes;
    _Alignas(64) uint8_t dense[MAX_MATRIX_BYTES], turned[MAX_MATRIX_BYTES];
    struct lines lines = lines_of(call, &fragment, 1);
    uint8_t *matrix = call_unobserved_range(call, call->site->form.space, lines.base,
                                            (lines.count - 1) * lines.stride + lines.bytes);
    size_t row_bytes = lines.stride;
    if (!matrix) {
        transfer(call, lines, dense, false);
        matrix = dense;
        row_bytes = lines.bytes;
    }
    if (fragment.transposed) {
        transpose(matrix, row_bytes, turned, fragment.columns, fragment.rows, fragment.bits);
        matrix = turned;
        row_bytes = dense_row_bytes(&fragment);
    }
    distribute(&fragment, matrix, row_bytes, call->results, true);
    // Fragments of halves are as long as they were on Volta, and repeat themselves.
    unsigned count = register_count(&fragment);
    for (unsigned i = count; i < call->site->result_count; i++)
        memcpy(call->results[i].narrow, call->results[i - count].narrow, TILE_BYTES);
}

static void run_wmma_store(const struct warp_call *call) {
    matrix_require_warp(call);
    struct fragment fragment = *(const struct fragment *)call->notes;
    _Alignas(64) uint8_t dense[MAX_MATRIX_BYTES], turned[MAX_MATRIX_BYTES];
    distribute(&fragment, dense, dense_row_bytes(&fragment), (union abi_lanes *)call->sources + 1,
               false);
    if (fragment.transposed)
        transpose(dense, dense_row_bytes(&fragment), turned, fragment.rows, fragment.columns,
                  fragment.bits);
    transfer(call, lines_of(call, &fragment, 1 + register_count(&fragment)),
             fragment.transposed ? turned : dense, true);
}

static void copy_tile(const void *from, void *to, bool transposed) {
    if (transposed)
        transpose_tile(from, ROW_BYTES, to, ROW_BYTES);
    else
        memcpy(to, from, TILE_BYTES);
}

// Each group of eight lanes gives the addresses of one tile's rows.
static void run_ldmatrix(const struct warp_call *call) {
    const struct abi_site *site = call->site;
    uint8_t tiles[4][TILE_BYTES];
    uint64_t addresses[WARP_SIZE];
    matrix_require_warp(call);
    call_addresses(call, 0, addresses);
    call_read(call, site->form.space, addresses,
              low_bits(ALL_LANES, site->result_count * TILE_ROWS), ROW_BYTES, tiles);
    for (unsigned i = 0; i < site->result_count; i++)
        copy_tile(tiles[i], call->results[i].narrow, ptx_has(&site->form, PTX_MOD_TRANS));
}

static void run_stmatrix(const struct warp_call *call) {
    const struct abi_site *site = call->site;
    unsigned count = site->source_count - 1;
    uint8_t tiles[4][TILE_BYTES];
    uint64_t addresses[WARP_SIZE];
    matrix_require_warp(call);
    for (unsigned i = 0; i < count; i++)
        copy_tile(call->sources[1 + i].narrow, tiles[i], ptx_has(&site->form, PTX_MOD_TRANS));
    call_addresses(call, 0, addresses);
    call_write(call, site->form.space, addresses, low_bits(ALL_LANES, count * TILE_ROWS), ROW_BYTES,
               tiles);
}

static void run_movmatrix(const struct warp_call *call) {
    matrix_require_warp(call);
    copy_tile(call->sources[0].narrow, call->results[0].narrow, true);
}

static instruction_handler *wmma_handler_for(const struct abi_site *site, struct fragment *notes) {
    if (!matrix_shape_of(&site->form).m || !site->form.types[0]) return NULL;
    struct fragment fragment = *notes = fragment_of(&site->form);
    unsigned count = register_count(&fragment);
    if (!count || fragment.rows * fragment.columns * fragment.bits > MAX_MATRIX_BYTES * 8 ||
        (fragment.transposed && fragment.bits < 8))
        return NULL;
    if (ptx_has(&site->form, PTX_MOD_LOAD))
        return site->result_count >= count ? run_wmma_load : NULL;
    return site->source_count > count ? run_wmma_store : NULL;
}

instruction_handler *fragment_handler_for(const struct abi_site *site, void *notes) {
    if (site->form.opcode == PTX_OP_WMMA) return wmma_handler_for(site, notes);
    if (site->form.types[0] != PTX_B16 || site->result_count > 4 || site->source_count > 5)
        return NULL;
    if (site->form.opcode == PTX_OP_MOVMATRIX) return run_movmatrix;
    return site->form.opcode == PTX_OP_LDMATRIX ? run_ldmatrix : run_stmatrix;
}
