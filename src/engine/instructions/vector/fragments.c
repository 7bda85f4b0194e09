// Moves matrices between memory and registers: wmma.load and .store, ldmatrix, stmatrix, movmatrix.
#include "engine/instructions/families.h"
#include "engine/instructions/matrix.h"
#include "engine/instructions/vector/vector.h"
#include "engine/run/block.h"

enum { MAX_MATRIX_BYTES = 1024, ROW_BYTES = 16, TILE_BYTES = TILE_ROWS * ROW_BYTES };

INLINED __m128i interleave(__m128i a, __m128i b, size_t size, bool high) {
    switch (size) {
    case 1: return high ? _mm_unpackhi_epi8(a, b) : _mm_unpacklo_epi8(a, b);
    case 2: return high ? _mm_unpackhi_epi16(a, b) : _mm_unpacklo_epi16(a, b);
    case 4: return high ? _mm_unpackhi_epi32(a, b) : _mm_unpacklo_epi32(a, b);
    default: return high ? _mm_unpackhi_epi64(a, b) : _mm_unpacklo_epi64(a, b);
    }
}

// Turns 128 bytes, held as lines of eight elements, into eight rows. Each round of interleaving
// moves one bit of an element's line number from the top of its position to the bottom.
INLINED void transpose_tile(__m128i quads[TILE_ROWS], size_t size) {
    FOR_UNROLLED (round, (size_t)__builtin_ctzll(ROW_BYTES / size)) {
        __m128i mixed[TILE_ROWS];
        FOR_UNROLLED (i, TILE_ROWS)
            mixed[i] = interleave(quads[i / 2], quads[i / 2 + TILE_ROWS / 2], size, i % 2);
        FOR_UNROLLED (i, TILE_ROWS) quads[i] = mixed[i];
    }
}

// Takes 128 bytes from lines of `length` bytes that lie `stride` apart.
INLINED void load_lines(const uint8_t *first, size_t stride, size_t length,
                        __m128i quads[TILE_ROWS]) {
    FOR_UNROLLED (i, TILE_ROWS) {
        const uint8_t *at = first + i * QUAD_BYTES / length * stride + i * QUAD_BYTES % length;
        quads[i] = length < QUAD_BYTES
                       ? _mm_unpacklo_epi64(_mm_loadl_epi64((const __m128i *)at),
                                            _mm_loadl_epi64((const __m128i *)(at + stride)))
                       : load_quad(at);
    }
}

INLINED void store_tile(const __m128i quads[TILE_ROWS], void *lanes) {
    FOR_UNROLLED (part, PARTS) ((words *)lanes)[part] = join_quads(quads + part * QUADS);
}

INLINED void transpose_sized(const uint8_t *from, size_t stride, uint8_t *to, size_t rows,
                             size_t columns, size_t size) {
    for (size_t row = 0; row < rows; row += ROW_BYTES / size)
        for (size_t column = 0; column < columns; column += TILE_ROWS) {
            __m128i quads[TILE_ROWS];
            load_lines(from + row * stride + column * size, stride, TILE_ROWS * size, quads);
            transpose_tile(quads, size);
            FOR_UNROLLED (i, TILE_ROWS)
                _mm_storeu_si128((__m128i *)(to + ((column + i) * rows + row) * size), quads[i]);
        }
}

static void transpose(const void *from, size_t stride, void *to, size_t rows, size_t columns,
                      unsigned bits) {
    switch (bits) {
    case 8: transpose_sized(from, stride, to, rows, columns, 1); break;
    case 16: transpose_sized(from, stride, to, rows, columns, 2); break;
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
    FOR_UNROLLED (row, TILE_ROWS) {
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

// Where the host finds the lines; null if they must go through `transfer`.
INLINED uint8_t *unobserved_lines(const struct warp_call *call, struct lines lines) {
    return call_unobserved_range(call, call->site->form.space, lines.base,
                                 (lines.count - 1) * lines.stride + lines.bytes);
}

// A factor goes straight to the registers. `turned` is the size of its elements if memory holds it
// transposed, and otherwise zero.
INLINED void load_tiles(struct tiling tiling, const uint8_t *matrix, size_t stride, size_t turned,
                        union abi_lanes *registers) {
    for (size_t down = 0; down < tiling.down; down++)
        for (size_t across = 0; across < tiling.across; across++) {
            __m128i quads[TILE_ROWS];
            if (turned) {
                load_lines(matrix + across * ROW_BYTES / turned * stride +
                               down * TILE_ROWS * turned,
                           stride, TILE_ROWS * turned, quads);
                transpose_tile(quads, turned);
            } else {
                load_lines(matrix + down * TILE_ROWS * stride + across * ROW_BYTES, stride,
                           ROW_BYTES, quads);
            }
            store_tile(quads, &registers[tile_index(tiling, down, across)]);
        }
}

// Doubles, and accumulators whose columns take turns between two registers.
static void load_wide(const struct fragment *fragment, uint8_t *matrix, size_t stride,
                      union abi_lanes *registers) {
    _Alignas(64) uint8_t turned[MAX_MATRIX_BYTES];
    if (fragment->transposed) {
        transpose(matrix, stride, turned, fragment->columns, fragment->rows, fragment->bits);
        matrix = turned;
        stride = dense_row_bytes(fragment);
    }
    distribute(fragment, matrix, stride, registers, true);
}

static void run_wmma_load(const struct warp_call *call) {
    matrix_require_warp(call);
    const struct fragment *fragment = call->notes;
    _Alignas(64) uint8_t dense[MAX_MATRIX_BYTES];
    struct lines lines = lines_of(call, fragment, 1);
    uint8_t *matrix = unobserved_lines(call, lines);
    size_t stride = lines.stride;
    if (!matrix) {
        transfer(call, lines, dense, false);
        matrix = dense;
        stride = lines.bytes;
    }
    union abi_lanes *results = call->results;
    if (fragment->split || fragment->bits == 64)
        load_wide(fragment, matrix, stride, results);
    else if (!fragment->transposed)
        load_tiles(fragment->tiling, matrix, stride, 0, results);
    else if (fragment->bits == 16)
        load_tiles(fragment->tiling, matrix, stride, 2, results);
    else if (fragment->bits == 8)
        load_tiles(fragment->tiling, matrix, stride, 1, results);
    else
        load_tiles(fragment->tiling, matrix, stride, 4, results);
    // Fragments of halves are as long as they were on Volta, and repeat themselves.
    size_t count = register_count(fragment), wanted = call->site->result_count;
    for (size_t i = count; i < wanted; i++)
        FOR_UNROLLED (part, PARTS)
            ((words *)&results[i])[part] = ((words *)&results[i - count])[part];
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
    uint8_t *from = fragment.transposed ? turned : dense;
    struct lines lines = lines_of(call, &fragment, 1 + register_count(&fragment));
    uint8_t *matrix = unobserved_lines(call, lines);
    if (!matrix) transfer(call, lines, from, true);
    for (size_t line = 0; matrix && line < lines.count; line++)
        for (size_t at = 0; at < lines.bytes; at += QUAD_BYTES)
            memcpy(matrix + line * lines.stride + at, from + line * lines.bytes + at, QUAD_BYTES);
}

INLINED void copy_tile(const void *from, void *to, bool transposed) {
    __m128i quads[TILE_ROWS];
    load_lines(from, ROW_BYTES, ROW_BYTES, quads);
    if (transposed) transpose_tile(quads, 2);
    store_tile(quads, to);
}

// Gives the rows' offsets in the block's own shared memory. False if one lies elsewhere or out of
// line, or if an observer must see them.
INLINED bool find_rows(const struct warp_call *call, unsigned count, uint32_t *offsets) {
    const struct block *block = call->warp->block;
    const union abi_lanes *addresses = call->sources;
    bool is_generic = call->site->form.space == PTX_GENERIC, is_wide = call->site->wide_sources & 1;
    if (block->watch || block->abi.shared_bytes < ROW_BYTES || (is_generic && !is_wide))
        return false;
    uint64_t window = is_generic ? window_of(PTX_SHARED) : 0;
    uint32_t shift = cluster_relative(block, 0), last = block->abi.shared_bytes - ROW_BYTES;
    union {
        integers parts[PARTS];
        int32_t lanes[WARP_SIZE];
    } strays;
    if (is_wide)
        EACH_LANE (lane)
            offsets[lane] = (addresses->wide[lane] ^ window) >> 32 ? 1 : addresses->wide[lane];
    else
        memcpy(offsets, addresses->narrow, sizeof addresses->narrow);
    EACH_LANE (lane) {
        offsets[lane] += shift;
        strays.lanes[lane] = -(offsets[lane] > last || offsets[lane] % ROW_BYTES);
    }
    FOR_UNROLLED (part, PARTS)
        store_for_narrow_loads(((words *)offsets)[part], offsets + part * LANES);
    return !low_bits(negative_lanes(strays.parts), count);
}

// Each group of eight lanes gives the addresses of one tile's rows.
static void run_ldmatrix(const struct warp_call *call) {
    matrix_require_warp(call);
    const struct abi_site *site = call->site;
    size_t count = site->result_count;
    _Alignas(64) uint32_t offsets[WARP_SIZE];
    uint8_t read[WARP_SIZE * ROW_BYTES];
    const uint8_t *rows = (const uint8_t *)call->warp->block->abi.shared;
    if (!find_rows(call, count * TILE_ROWS, offsets)) {
        uint64_t addresses[WARP_SIZE];
        call_addresses(call, 0, addresses);
        call_read(call, site->form.space, addresses, low_bits(ALL_LANES, count * TILE_ROWS),
                  ROW_BYTES, read);
        rows = read;
        EACH_LANE (lane) offsets[lane] = lane * ROW_BYTES;
    }
    bool transposes = *(const bool *)call->notes;
    for (size_t tile = 0; tile < count; tile++) {
        __m128i quads[TILE_ROWS];
        FOR_UNROLLED (i, TILE_ROWS) quads[i] = load_quad(rows + offsets[tile * TILE_ROWS + i]);
        if (transposes) transpose_tile(quads, 2);
        store_tile(quads, &call->results[tile]);
    }
}

static void run_stmatrix(const struct warp_call *call) {
    const struct abi_site *site = call->site;
    unsigned count = site->source_count - 1;
    _Alignas(64) uint8_t tiles[4][TILE_BYTES];
    uint64_t addresses[WARP_SIZE];
    matrix_require_warp(call);
    for (unsigned i = 0; i < count; i++)
        copy_tile(call->sources[1 + i].narrow, tiles[i], *(const bool *)call->notes);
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

instruction_handler *AT_THIS_LEVEL(fragment_handler_for)(const struct abi_site *site, void *notes) {
    if (site->form.opcode == PTX_OP_WMMA) return wmma_handler_for(site, notes);
    if (site->form.types[0] != PTX_B16 || site->result_count > 4 || site->source_count > 5)
        return NULL;
    *(bool *)notes = ptx_has(&site->form, PTX_MOD_TRANS);
    if (site->form.opcode == PTX_OP_MOVMATRIX) return run_movmatrix;
    return site->form.opcode == PTX_OP_LDMATRIX ? run_ldmatrix : run_stmatrix;
}
