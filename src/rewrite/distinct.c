// What follows from pointers that lie in different allocations.
#include "analysis/registers.h"
#include "ir/effects.h"
#include "passes/passes.h"
#include "rewrite/parts.h"

// The arrays that share an allocation with one that the address may point into. Zero if unknown.
static uint64_t aliases_of(const struct rewriter *rewriter, const struct ptx_operand *address) {
    const uint64_t *allocations = rewriter->subject->allocations;
    uint64_t arrays = roots_reached(registers_read(rewriter->facts.registers, address)),
             aliases = 0;
    for (size_t i = 0; i < rewriter->facts.arrays.count; i++)
        for (size_t j = 0; arrays >> i & 1 && allocations[i] && j < rewriter->facts.arrays.count;
             j++)
            aliases |= (uint64_t)(allocations[i] == allocations[j]) << j;
    return aliases;
}

static bool is_plain_access(const struct ptx_instruction *access, enum ptx_opcode opcode) {
    return access->form.opcode == opcode && space_may_be_global(access->form.space) &&
           !access->form.modifiers[0];
}

static bool mark_read_only(struct rewriter *rewriter) {
    uint64_t written = 0;
    for (size_t i = 0; i < rewriter->facts.arrays.count; i++)
        written |= (uint64_t)(rewriter->facts.arrays.items[i].written_bytes > 0) << i;
    bool changed = false;
    FOR_EACH_ITEM (block, &rewriter->kernel->blocks)
        FOR_EACH_ITEM (load, &(*block)->instructions) {
            uint64_t aliases =
                is_plain_access(load, PTX_OP_LD) ? aliases_of(rewriter, load->sources) : 0;
            if (!aliases || aliases & written) continue;
            load->form.space = PTX_GLOBAL;
            load->form.modifiers[0] = PTX_MOD_NC;
            changed = true;
        }
    return changed;
}

static bool is_alike(const struct ptx_instruction *store, const struct ptx_instruction *other) {
    const struct ptx_operand *a = store->sources, *b = other->sources;
    return is_plain_access(other, PTX_OP_ST) && other->source_count == 2 &&
           access_bytes(&store->form) == access_bytes(&other->form) && a->kind == b->kind &&
           a->index == b->index && a->value == b->value;
}

// True if a thread writes this one place alone in its array, and reads the array only before that.
static bool can_wait_for_exit(const struct rewriter *rewriter,
                              const struct ptx_instruction *store) {
    const struct ptx_operand *address = store->sources;
    uint64_t aliases = aliases_of(rewriter, address);
    bool stored = false;
    unsigned definitions = 0;
    FOR_EACH_ITEM (block, &rewriter->kernel->blocks)
        FOR_EACH_ITEM (other, &(*block)->instructions) {
            bool in_loop = (*block)->loop != NO_BLOCK;
            if (address->kind == PTX_REGISTER &&
                operands_name(other->results, other->result_count, address->index))
                definitions += in_loop ? 2 : 1;
            if (!instruction_has_address(other) || !space_may_be_global(other->form.space))
                continue;
            uint64_t others = aliases_of(rewriter, other->sources);
            if (others && !(others & aliases)) continue;
            if (is_alike(store, other))
                stored = true;
            else if (stored || in_loop || other->form.opcode != PTX_OP_LD)
                return false;
        }
    return aliases && definitions <= 1;
}

static void sink_store(struct kernel *kernel, struct ptx_instruction store) {
    struct ptx_operand value = kernel_add_register(kernel, store.sources[1].bits);
    struct ptx_operand pending = kernel_add_register(kernel, 1);
    uint32_t count = (uint32_t)kernel->blocks.count, test = kernel_add_block(kernel),
             last = kernel_add_block(kernel), end = kernel_add_block(kernel);
    for (uint32_t b = 0; b < count; b++) {
        struct basic_block *block = kernel->blocks.items[b];
        struct instruction_list old = block->instructions;
        struct builder builder = {kernel, &block->instructions, store.position};
        block->instructions = (struct instruction_list){0};
        if (b == 0) build_move(&builder, pending, immediate_operand(1, 0), false);
        FOR_EACH_ITEM (instruction, &old) {
            if (!is_alike(&store, instruction)) {
                LIST_PUSH(&kernel->arena, builder.list, *instruction);
                continue;
            }
            build_move(&builder, value, instruction->sources[1], false);
            build_move(&builder, pending, immediate_operand(1, 1), false);
        }
        if (block->terminator == END_EXIT) block_jump(block, test);
    }
    block_branch(kernel->blocks.items[test], pending, last, end);
    build_instruction(
        &(struct builder){kernel, &kernel->blocks.items[last]->instructions, store.position},
        store.form, NULL, 0, (struct ptx_operand[]){store.sources[0], value}, 2);
    block_jump(kernel->blocks.items[last], end);
    kernel_order(kernel);
}

// A sum that the source keeps in memory is stored once, when the thread ends.
static bool sink_one_store(struct rewriter *rewriter) {
    FOR_EACH_ITEM (block, &rewriter->kernel->blocks)
        FOR_EACH_ITEM (store, &(*block)->instructions)
            if ((*block)->loop != NO_BLOCK && is_plain_access(store, PTX_OP_ST) &&
                store->source_count == 2 && can_wait_for_exit(rewriter, store)) {
                sink_store(rewriter->kernel, *store);
                return true;
            }
    return false;
}

bool use_distinct_pointers(struct rewriter *rewriter) {
    if (rewriter->facts.writes_elsewhere) return false;
    bool changed = mark_read_only(rewriter);
    // Threads that meet may read each other's stores.
    while (!rewriter->facts.tie.text && sink_one_store(rewriter)) changed = true;
    return changed;
}
