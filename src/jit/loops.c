// Plans the fast form's innermost loops: which registers stay out of memory around each, and in
// which the warps take turns.
#include "jit/emitter.h"

// Beyond these, LLVM would only spill them, and every exit would have to store them again.
enum { MOST_SCALARS = 12, MOST_PARTS = 24 };

static bool is_innermost(const struct emitter *emitter, uint32_t header) {
    for (uint32_t b = header; b <= emitter_block(emitter, header)->loop_end; b++)
        if (emitter_block(emitter, b)->loop != header ||
            emitter_block(emitter, b)->ending == END_BARRIER)
            return false;
    return true;
}

struct budget {
    unsigned scalars, parts;
};

static void keep_register(struct emitter *emitter, uint32_t header,
                          const struct ptx_instruction *writer, uint32_t reg,
                          struct budget *budget) {
    const struct kernel_register *described = &emitter->kernel->registers.items[reg];
    if (described->home == NO_REGISTER ||
        bitset_has(emitter->loop_registers[header], described->home))
        return;
    unsigned scalars =
        described->bits == 1 ? 1 : shape_base_count(emitter, home_shape(emitter, reg, true));
    unsigned parts = scalars ? 0 : emitter->part_count << (described->bits == 64);
    if (scalars > budget->scalars || parts > budget->parts) return;
    budget->scalars -= scalars;
    budget->parts -= parts;
    if (writer->form.types[0] == (described->bits == 64 ? PTX_F64 : PTX_F32) &&
        described->bits >= 32)
        bitset_add(emitter->float_registers, described->home);
    bitset_add(emitter->loop_registers[header], described->home);
}

static bool is_needed_at_a_join(const struct emitter *emitter, uint32_t header, uint32_t reg) {
    for (uint32_t b = header; b <= emitter_block(emitter, header)->loop_end; b++)
        if (emitter_block(emitter, b)->predecessors.count > 1 &&
            block_needs(emitter->kernel, b, reg))
            return true;
    return false;
}

// Those that go round the loop come first.
static void choose_registers(struct emitter *emitter, uint32_t header) {
    struct budget budget = {MOST_SCALARS, MOST_PARTS};
    emitter->loop_registers[header] = bitset_create(&emitter->arena, emitter->kernel->homed.count);
    for (int round = 0; round < 2; round++)
        for (uint32_t b = header; b <= emitter_block(emitter, header)->loop_end; b++)
            FOR_EACH_ITEM (instruction, &emitter_block(emitter, b)->instructions)
                for (uint32_t i = 0; i < instruction->result_count; i++) {
                    uint32_t reg = instruction->results[i].index;
                    if (instruction->results[i].kind == PTX_REGISTER &&
                        (round ? is_needed_at_a_join(emitter, header, reg)
                               : block_needs(emitter->kernel, header, reg)))
                        keep_register(emitter, header, instruction, reg, &budget);
                }
}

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
// which no prefetcher follows. If all take one turn each, memory is read in order.
static void plan_turns(struct emitter *emitter, uint32_t header, const enum spread *spreads) {
    enum spread widest = BY_NOTHING;
    bool touches_global = false;
    for (uint32_t b = header; b <= emitter_block(emitter, header)->loop_end; b++)
        FOR_EACH_ITEM (instruction, &emitter_block(emitter, b)->instructions) {
            const struct ptx_form *form = &instruction->form;
            touches_global |= ptx_class_of(form) == PTX_CLASS_MEMORY && !window_of(form->space);
            for (uint32_t i = 0;
                 (form->opcode == PTX_OP_ADD || form->opcode == PTX_OP_MAD) && i < 2; i++)
                if (instruction->results[0].kind == PTX_REGISTER &&
                    block_needs(emitter->kernel, header, instruction->results[0].index))
                    widest = max_u64(widest, spread_of(spreads, &instruction->sources[i]));
        }
    if (!touches_global || widest == BY_NOTHING || emitter_block(emitter, header)->polls) return;
    emitter->takes_turns[header] = true;
    emitter->strides_by_grid |= widest == BY_GRID;
}

void loops_plan(struct emitter *emitter) {
    size_t count = emitter->kernel->blocks.count;
    emitter->loop_registers = ARENA_NEW(&emitter->arena, struct bitset, count);
    emitter->takes_turns = ARENA_NEW(&emitter->arena, bool, count);
    if (!emitter_is_fast(emitter)) return;
    emitter->float_registers = bitset_create(&emitter->arena, emitter->kernel->homed.count);
    const enum spread *spreads = find_spreads(emitter);
    for (uint32_t b = 0; b < count; b++) {
        if (emitter_block(emitter, b)->loop_end == NO_BLOCK || !is_innermost(emitter, b)) continue;
        choose_registers(emitter, b);
        plan_turns(emitter, b, spreads);
    }
}
