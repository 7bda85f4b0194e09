// Chooses the registers that the fast tier carries into each join, rather than leave in its slot.
#include "jit/emitter.h"

// Beyond these, LLVM would only spill them, and every exit would have to store them again.
enum { MOST_SCALARS = 12, MOST_PARTS = 24 };

struct budget {
    unsigned scalars, parts;
};

static void keep_register(struct emitter *emitter, uint32_t join,
                          const struct ptx_instruction *writer, uint32_t reg,
                          struct budget *budget) {
    const struct kernel_register *described = &emitter->kernel->registers.items[reg];
    if (described->slot == NO_REGISTER || bitset_has(emitter->carried[join], described->slot))
        return;
    unsigned scalars =
        described->bits == 1 ? 1 : shape_base_count(emitter, slot_shape(emitter, reg, true));
    unsigned parts = scalars ? 0 : emitter->part_count << (described->bits == 64);
    if (scalars > budget->scalars || parts > budget->parts) return;
    budget->scalars -= scalars;
    budget->parts -= parts;
    if (writer->form.types[0] == (described->bits == 64 ? PTX_F64 : PTX_F32) &&
        described->bits >= 32)
        bitset_add(emitter->float_registers, described->slot);
    bitset_add(emitter->carried[join], described->slot);
}

// What the loop writes and one of its blocks needs. Those that go round the loop come first.
static void choose_in_loop(struct emitter *emitter, uint32_t header, uint32_t block) {
    const struct kernel *kernel = emitter->kernel;
    struct budget budget = {MOST_SCALARS, MOST_PARTS};
    emitter->carried[block] = bitset_create(&emitter->arena, kernel->slotted.count);
    for (int round = 0; round < 2; round++)
        for (uint32_t b = header; b <= emitter_block(emitter, header)->loop_end; b++)
            FOR_EACH_ITEM (instruction, &emitter_block(emitter, b)->instructions)
                for (uint32_t i = 0; i < instruction->result_count; i++) {
                    uint32_t reg = instruction->results[i].index;
                    if (instruction->results[i].kind == PTX_REGISTER &&
                        block_needs(kernel, block, reg) &&
                        (round || block_needs(kernel, header, reg)))
                        keep_register(emitter, block, instruction, reg, &budget);
                }
}

static bool is_read_in(struct basic_block *block, uint32_t reg) {
    uint32_t count;
    const struct ptx_operand *sources = block_terminator_sources(block, &count);
    bool read = operands_name(sources, count, reg);
    FOR_EACH_ITEM (instruction, &block->instructions)
        read |= operands_name(instruction->sources, instruction->source_count, reg);
    return read;
}

// What the ways in have just written, and the block goes on to read.
static void choose_for_join(struct emitter *emitter, uint32_t join) {
    struct budget budget = {MOST_SCALARS / 2, MOST_PARTS / 3};
    struct basic_block *block = emitter->kernel->blocks.items[join];
    emitter->carried[join] = bitset_create(&emitter->arena, emitter->kernel->slotted.count);
    FOR_EACH_ITEM (before, &block->predecessors)
        FOR_EACH_ITEM (instruction, &emitter_block(emitter, *before)->instructions)
            for (uint32_t i = 0; i < instruction->result_count; i++) {
                uint32_t reg = instruction->results[i].index;
                if (instruction->results[i].kind == PTX_REGISTER && budget.scalars + budget.parts &&
                    block_needs(emitter->kernel, join, reg) && is_read_in(block, reg))
                    keep_register(emitter, join, instruction, reg, &budget);
            }
}

void carrying_plan(struct emitter *emitter) {
    const struct kernel *kernel = emitter->kernel;
    emitter->carried = ARENA_NEW(&emitter->arena, struct bitset, kernel->blocks.count);
    if (!emitter_is_fast(emitter)) return;
    emitter->float_registers = bitset_create(&emitter->arena, kernel->slotted.count);
    for (uint32_t b = 0; b < kernel->blocks.count; b++) {
        const struct basic_block *block = emitter_block(emitter, b);
        if (block_heads_plain_loop(kernel, b)) {
            for (uint32_t member = b; member <= block->loop_end; member++)
                choose_in_loop(emitter, b, member);
            b = block->loop_end;
        } else if (block->predecessors.count > 1 && !block_follows_barrier(kernel, b)) {
            choose_for_join(emitter, b);
        }
    }
}

// LLVM copies a float around a loop needlessly if its phi is an integer.
LLVMTypeRef carried_type(const struct emitter *emitter, uint32_t reg) {
    struct kernel_register described = emitter->kernel->registers.items[reg];
    bool is_float = bitset_has(emitter->float_registers, described.slot);
    return (is_float ? ir_float : ir_integer)(emitter, described.bits);
}
