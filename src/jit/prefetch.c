// Fetches the rows of global memory that will be wanted next, where no processor foresees them.
#include "jit/emitter.h"

enum { ROW_BYTES_AHEAD = 1024, SHORT_ROW_BYTES_AHEAD = 256 };

// As in a stencil, most of whose rows are in the cache already.
static bool array_has_other_rows(const struct emitter *emitter, const struct ptx_operand *address) {
    enum { FURTHEST = 200 };
    const struct instruction_list *list = &emitter_block(emitter, emitter->block)->instructions;
    struct origin array = origin_of(emitter->origins, address);
    for (size_t i = 0; array.kind == ORIGIN_ARGUMENT && i < min_u64(list->count, FURTHEST); i++) {
        const struct ptx_instruction *other = &list->items[i];
        if (other->form.opcode != PTX_OP_LD || other->sources[0].index == address->index) continue;
        struct origin origin = origin_of(emitter->origins, other->sources);
        if (origin.kind == array.kind && origin.index == array.index) return true;
    }
    return false;
}

// The warps and blocks that run next will usually want what lies just beyond each row. There are
// too many short rows to follow, and a long one crosses the ends of pages.
static LLVMValueRef way_to_later_warps(const struct emitter *emitter,
                                       const struct ptx_operand *address, int64_t stride) {
    const struct warp_layout *layout = &emitter->layout;
    bool one_row = layout->merged || layout->block[1] * layout->block[2] == 1;
    if (one_row && array_has_other_rows(emitter, address)) return NULL;
    return ir_constant(emitter, 64,
                       one_row
                           ? ROW_BYTES_AHEAD
                           : max_u64(SHORT_ROW_BYTES_AHEAD, (uint64_t)stride * layout->block[0]));
}

// In a loop over tiles, what a later block of the loop adds to the address. Null if not known here.
static LLVMValueRef way_to_next_tile(struct emitter *emitter, const struct ptx_operand *address,
                                     uint32_t header) {
    const struct basic_block *loop = emitter_block(emitter, header);
    if (!loop->synchronises || address->kind != PTX_REGISTER) return NULL;
    for (uint32_t b = emitter->block; b <= loop->loop_end; b++)
        FOR_EACH_ITEM (instruction, &emitter_block(emitter, b)->instructions) {
            if (!operands_name(instruction->results, instruction->result_count, address->index))
                continue;
            if (instruction->form.opcode != PTX_OP_ADD ||
                !operands_name(instruction->sources, 1, address->index))
                return NULL;
            const struct ptx_operand *step = &instruction->sources[1];
            if (step->kind == PTX_REGISTER &&
                !block_needs(emitter->kernel, emitter->block, step->index))
                return NULL;
            const struct value *value = operand_value(emitter, step);
            return shape_is_uniform(value->shape) ? value->bases[0] : NULL;
        }
    return NULL;
}

void prefetch_rows(struct emitter *emitter, const struct operation *access,
                   const LLVMValueRef *hosts) {
    struct shape shape = access->sources[0]->shape;
    uint32_t loop = emitter_block(emitter, emitter->block)->loop;
    if (!emitter->converged || shape.stride <= 0) return;
    LLVMValueRef way = loop == NO_BLOCK
                           ? way_to_later_warps(emitter, access->instruction->sources, shape.stride)
                           : way_to_next_tile(emitter, access->instruction->sources, loop);
    for (unsigned row = 0; way && row < shape_base_count(emitter, shape); row++)
        for (int64_t done = 0; done < shape.stride * emitter->layout.row_lanes;
             done += CACHE_LINE_BYTES)
            ir_prefetch(emitter, ir_at(emitter, ir_index(emitter, hosts[row], way), done));
}
