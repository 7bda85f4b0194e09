// Plans the innermost loops in which a block's warps take turns.
#include "jit/loops/loops.h"

enum spread { BY_NOTHING, BY_BLOCK, BY_GRID };

static enum spread spread_of(const enum spread *spreads, const struct ptx_operand *operand) {
    if (operand->kind == PTX_REGISTER) return spreads[operand->index];
    if (operand->kind != PTX_SPECIAL) return BY_NOTHING;
    return operand->index == PTX_SPECIAL_NCTAID_X ? BY_GRID
           : operand->index == PTX_SPECIAL_NTID_X ? BY_BLOCK
                                                  : BY_NOTHING;
}

// Which registers are multiples of the block's or the grid's width.
static enum spread *find_spreads(struct emitter *emitter) {
    enum spread *spreads =
        ARENA_NEW(&emitter->arena, enum spread, emitter->kernel->registers.count);
    FOR_EACH_ITEM (block, &emitter->kernel->blocks)
        FOR_EACH_ITEM (instruction, &(*block)->instructions) {
            enum ptx_opcode opcode = instruction->form.opcode;
            if ((opcode != PTX_OP_MUL && opcode != PTX_OP_SHL && opcode != PTX_OP_CVT &&
                 opcode != PTX_OP_MOV) ||
                instruction->results[0].kind != PTX_REGISTER)
                continue;
            for (uint32_t i = 0; i < instruction->source_count; i++)
                spreads[instruction->results[0].index] =
                    max_u64(spreads[instruction->results[0].index],
                            spread_of(spreads, &instruction->sources[i]));
        }
    return spreads;
}

// A warp that runs alone through a grid-stride loop touches two cache lines and jumps far ahead,
// which no prefetcher follows. If all take one turn each, memory is read in order. In other loops a
// block's warps often read the same lines, which stay in the cache if no warp gets far ahead.
static void plan_turns(struct emitter *emitter, uint32_t header, const enum spread *spreads) {
    enum spread widest = BY_NOTHING;
    bool touches_global = false;
    uint32_t length = 0;
    for (uint32_t b = header; b <= emitter_block(emitter, header)->loop_end; b++)
        FOR_EACH_ITEM (instruction, &emitter_block(emitter, b)->instructions) {
            const struct ptx_form *form = &instruction->form;
            length++;
            touches_global |= ptx_class_of(form) == PTX_CLASS_MEMORY && !window_of(form->space);
            for (uint32_t i = 0;
                 (form->opcode == PTX_OP_ADD || form->opcode == PTX_OP_MAD) && i < 2; i++)
                if (instruction->results[0].kind == PTX_REGISTER &&
                    block_needs(emitter->kernel, header, instruction->results[0].index))
                    widest = max_u64(widest, spread_of(spreads, &instruction->sources[i]));
        }
    if (!touches_global || emitter_block(emitter, header)->polls) return;
    emitter->turn_costs[header] = widest == BY_NOTHING ? length : TIME_SLICE;
    emitter->takes_turns = true;
    emitter->strides_by_grid |= widest == BY_GRID;
}

void turns_plan(struct emitter *emitter) {
    size_t count = emitter->kernel->blocks.count;
    emitter->turn_costs = ARENA_NEW(&emitter->arena, uint32_t, count);
    if (!emitter_is_fast(emitter)) return;
    const enum spread *spreads = find_spreads(emitter);
    for (uint32_t b = 0; b < count; b++)
        if (block_heads_plain_loop(emitter->kernel, b)) plan_turns(emitter, b, spreads);
}
