// Cuts a wgmma into slices of columns, each with few enough operands for the engine.
//
// A slice's sources are its accumulators, the written sources, and the number of its first column.
#include "passes/flatten/flatten.h"

#include <string.h>

bool flatten_warpgroup_product(struct flattener *flattener, const struct ptx_instruction *product) {
    struct ptx_form form = product->form;
    uint32_t per_tile = form.types[0] == PTX_F16 ? 2 : 4, tiles = form.n_tiles;
    uint32_t step = form.types[1] == PTX_B1 ? 1 : 16 / per_tile;
    struct ptx_operand sources[32];
    if (product->result_count != tiles * per_tile || product->source_count >= 16)
        return error_set(flattener->error, "%s has the wrong number of operands",
                         ptx_form_name(&form).text);
    for (uint32_t first = 0; first < tiles; first += step) {
        form.n_tiles = (uint8_t)min_u64(step, tiles - first);
        const struct ptx_operand *accumulators = product->results + first * per_tile;
        uint32_t count = form.n_tiles * per_tile, column = count + product->source_count;
        memcpy(sources, accumulators, count * sizeof *sources);
        memcpy(sources + count, product->sources, product->source_count * sizeof *sources);
        sources[column] = immediate_operand(32, 8 * first);
        struct ptx_instruction *slice =
            build_instruction(&flattener->builder, form, accumulators, count, sources, column + 1);
        for (uint32_t i = 0; i <= column; i++) slice->sources[i].group = sources[i].group;
    }
    return true;
}
