// mma.sp: spreads A's elements out as the metadata says, and runs the dense instruction.
//
// A holds half of each chunk of a row. A chunk is four parts: halves of words for factors of 16 or
// 32 bits, and bytes for narrower ones. Four bits of metadata name the two parts that are there.
#include "engine/instructions/families.h"
#include "engine/instructions/matrix.h"

#include <string.h>

enum { ROWS = 2 * TILE_ROWS, MOST_SPARSE_REGISTERS = 4, MOST_OTHER_REGISTERS = 8 };

struct sparsity {
    const union abi_lanes *metadata;
    unsigned selector, part_bytes, chunks; // in a row
};

// Of the lanes that hold a row, the selector picks those whose metadata counts.
static unsigned chunk_metadata(struct sparsity sparsity, unsigned row, unsigned chunk) {
    unsigned first = row % TILE_ROWS * ROW_LANES + sparsity.selector * sparsity.chunks / 4;
    unsigned lower = row / TILE_ROWS;
    unsigned lane = first + (sparsity.part_bytes == 2 ? chunk / 4 : chunk / 8 * 2 + lower);
    unsigned digit = sparsity.part_bytes == 2 ? lower * 4 + chunk % 4 : chunk % 8;
    return sparsity.metadata->narrow[lane % WARP_SIZE] >> 4 * digit & 15;
}

static size_t offset_in_registers(unsigned row, unsigned byte) {
    unsigned row_bytes = ROW_LANES * sizeof(uint32_t);
    return (byte / row_bytes * 2 + row / TILE_ROWS) * sizeof(union abi_lanes) +
           row % TILE_ROWS * row_bytes + byte % row_bytes;
}

void matrix_spread_sparse(const union abi_lanes *sparse, unsigned registers, unsigned bits,
                          const union abi_lanes *metadata, unsigned selector,
                          union abi_lanes *dense) {
    unsigned bytes = bits >= 16 ? 2 : 1;
    struct sparsity sparsity = {metadata, selector, bytes, 4 * registers / bytes};
    memset(dense, 0, 2 * registers * sizeof *dense);
    for (unsigned row = 0; row < ROWS; row++)
        for (unsigned chunk = 0; chunk < sparsity.chunks; chunk++) {
            unsigned places = chunk_metadata(sparsity, row, chunk);
            for (unsigned part = 0; part < 2; part++, places >>= 2)
                memcpy((char *)dense + offset_in_registers(row, (4 * chunk + places % 4) * bytes),
                       (const char *)sparse + offset_in_registers(row, (2 * chunk + part) * bytes),
                       bytes);
        }
}

// A has twice the registers, and the metadata and selector are gone.
static struct abi_site dense_site_of(const struct abi_site *site) {
    unsigned registers = site_next_operand(site, 0);
    struct abi_site dense = *site;
    ptx_remove(&dense.form, PTX_MOD_SP);
    ptx_remove(&dense.form, PTX_MOD_SP_ORDERED_METADATA);
    dense.source_count += registers - 2;
    dense.group_starts = low_bits((site->group_starts & ~1U) << registers | 1, dense.source_count);
    return dense;
}

static void run_sparse_multiply(const struct warp_call *call) {
    matrix_require_warp(call);
    const struct abi_site *site = call->site;
    unsigned registers = site_next_operand(site, 0), metadata = site->source_count - 2;
    union abi_lanes sources[2 * MOST_SPARSE_REGISTERS + MOST_OTHER_REGISTERS];
    matrix_spread_sparse(call->sources, registers, ptx_type_bits(site->form.types[1]),
                         &call->sources[metadata], call_source(call, metadata + 1, 0), sources);
    memcpy(sources + 2 * registers, call->sources + registers,
           (metadata - registers) * sizeof *sources);
    struct abi_site dense = dense_site_of(site);
    struct site_plan plan;
    plan.handler = multiply_handler_for(&dense, plan.notes);
    plan.handler(
        &(struct warp_call){call->warp, &dense, call->mask, sources, call->results, plan.notes});
}

instruction_handler *sparse_handler_for(const struct abi_site *site) {
    unsigned registers = site_next_operand(site, 0);
    if (registers > MOST_SPARSE_REGISTERS ||
        site->source_count - registers - 2 > MOST_OTHER_REGISTERS)
        return NULL;
    struct abi_site dense = dense_site_of(site);
    struct site_plan plan;
    return multiply_handler_for(&dense, plan.notes) ? run_sparse_multiply : NULL;
}
