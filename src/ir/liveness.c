// Finds the registers that live from one block into another, and where.
#include "ir/build.h"

struct scan {
    struct kernel *kernel;
    uint32_t *written_in; // by register: one more than the last block that was seen to write it
    LIST_OF(uint32_t) * reads; // by block: slots read before they are written
};

static void note_reads(struct scan *scan, struct arena *scratch, uint32_t block,
                       const struct ptx_operand *operands, uint32_t count) {
    struct kernel *kernel = scan->kernel;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t reg = operands[i].index;
        if (operands[i].kind != PTX_REGISTER || scan->written_in[reg] == block + 1) continue;
        struct kernel_register *described = &kernel->registers.items[reg];
        if (described->slot == NO_REGISTER) {
            described->slot = (uint32_t)kernel->slotted.count;
            LIST_PUSH(&kernel->arena, &kernel->slotted, reg);
        }
        LIST_PUSH(scratch, &scan->reads[block], described->slot);
    }
}

static void scan_block(struct scan *scan, struct arena *scratch, uint32_t b) {
    struct basic_block *block = scan->kernel->blocks.items[b];
    FOR_EACH_ITEM (instruction, &block->instructions) {
        note_reads(scan, scratch, b, instruction->sources, instruction->source_count);
        bool guarded = instruction->guard.kind != PTX_SINK;
        note_reads(scan, scratch, b, &instruction->guard, guarded);
        if (guarded) note_reads(scan, scratch, b, instruction->results, instruction->result_count);
        for (uint32_t i = 0; i < instruction->result_count; i++)
            if (instruction->results[i].kind == PTX_REGISTER)
                scan->written_in[instruction->results[i].index] = b + 1;
    }
    uint32_t count;
    const struct ptx_operand *sources = block_terminator_sources(block, &count);
    note_reads(scan, scratch, b, sources, count);
}

static bool update_block(const struct scan *scan, uint32_t b, struct bitset live) {
    const struct kernel *kernel = scan->kernel;
    const struct basic_block *block = kernel->blocks.items[b];
    bitset_clear(live);
    for (unsigned i = 0; i < block_successor_count(block); i++)
        bitset_merge(live, kernel->blocks.items[block->successors[i]]->live_in);
    FOR_EACH_ITEM (instruction, &block->instructions)
        for (uint32_t i = 0; i < instruction->result_count; i++) {
            if (instruction->results[i].kind != PTX_REGISTER) continue;
            uint32_t slot = kernel->registers.items[instruction->results[i].index].slot;
            if (slot != NO_REGISTER) bitset_remove(live, slot);
        }
    FOR_EACH_ITEM (slot, &scan->reads[b]) bitset_add(live, *slot);
    return bitset_merge(block->live_in, live);
}

void kernel_find_liveness(struct kernel *kernel) {
    struct arena scratch = {0};
    struct scan scan = {kernel, ARENA_NEW(&scratch, uint32_t, kernel->registers.count),
                        arena_allocate(&scratch, kernel->blocks.count, sizeof *scan.reads)};
    kernel->slotted.count = 0;
    FOR_EACH_ITEM (described, &kernel->registers) described->slot = NO_REGISTER;
    for (uint32_t b = 0; b < kernel->blocks.count; b++) scan_block(&scan, &scratch, b);

    FOR_EACH_ITEM (block, &kernel->blocks)
        (*block)->live_in = bitset_create(&kernel->arena, kernel->slotted.count);
    struct bitset live = bitset_create(&scratch, kernel->slotted.count);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t b = (uint32_t)kernel->blocks.count; b-- > 0;)
            changed |= update_block(&scan, b, live);
    }
    arena_release(&scratch);
}

void kernel_define_registers(struct kernel *kernel) {
    struct basic_block *entry = kernel->blocks.items[0];
    struct instruction_list old = entry->instructions;
    entry->instructions = (struct instruction_list){0};
    struct builder builder = {kernel, &entry->instructions, entry->position};
    FOR_EACH_BIT (slot, entry->live_in) {
        struct ptx_operand reg = register_operand(kernel, kernel->slotted.items[slot]);
        build_move(&builder, reg, immediate_operand(reg.bits, 0), false);
    }
    FOR_EACH_ITEM (instruction, &old) LIST_PUSH(&kernel->arena, builder.list, *instruction);
    bitset_clear(entry->live_in);
}

// A predicate is a word with a bit for each lane.
void kernel_place_slots(struct kernel *kernel) {
    enum { LANES = 32, VECTOR_ALIGNMENT = 64 };
    for (int vectors = 0; vectors < 2; vectors++)
        FOR_EACH_ITEM (reg, &kernel->slotted) {
            struct kernel_register *described = &kernel->registers.items[*reg];
            if ((described->bits > 1) != vectors) continue;
            described->offset =
                (uint32_t)round_up(kernel->slot_bytes, vectors ? VECTOR_ALIGNMENT : 1);
            kernel->slot_bytes = described->offset + described->bits * LANES / 8;
        }
}
