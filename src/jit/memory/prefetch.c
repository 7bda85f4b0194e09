// Fetches the rows of global memory that will be wanted next, where no processor foresees them.
#include "jit/memory/memory.h"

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
void prefetch_rows(const struct emitter *emitter, const struct operation *access,
                   const LLVMValueRef *hosts) {
    const struct warp_layout *layout = &emitter->layout;
    struct shape shape = access->sources[0]->shape;
    bool one_row = layout->merged || layout->block[1] * layout->block[2] == 1;
    if (!emitter->converged || shape.stride <= 0 ||
        emitter_block(emitter, emitter->block)->loop != NO_BLOCK ||
        (one_row && array_has_other_rows(emitter, access->instruction->sources)))
        return;
    int64_t ahead = one_row ? ROW_BYTES_AHEAD
                            : (int64_t)max_u64(SHORT_ROW_BYTES_AHEAD,
                                               (uint64_t)shape.stride * layout->block[0]);
    for (unsigned row = 0; row < shape_base_count(emitter, shape); row++)
        for (int64_t done = 0; done < shape.stride * layout->row_lanes; done += HOST_LINE_BYTES)
            ir_prefetch(emitter, ir_at(emitter, hosts[row], ahead + done));
}
