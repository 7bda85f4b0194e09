#include "passes/idioms.h"
#include "ir/effects.h"

#include <stdlib.h>

// Whether the block's branch repeats a loop, leaves one, or skips one that polls.
static bool branch_steers_loop(const struct kernel *kernel, uint32_t index) {
    const struct basic_block *block = kernel->blocks.items[index];
    if (block->terminator != END_BRANCH || block->condition.kind != PTX_REGISTER) return false;
    for (unsigned i = 0; i < 2; i++) {
        uint32_t next = block->successors[i];
        const struct basic_block *target = kernel->blocks.items[next];
        if (next <= index || (target->loop_end != NO_BLOCK && target->polls)) return true;
        if (block->loop != NO_BLOCK && next > kernel->blocks.items[block->loop]->loop_end)
            return true;
    }
    return false;
}

static void mark_waiting_loads(struct basic_block *block, struct bitset deciding) {
    bitset_clear(deciding);
    bitset_add(deciding, block->condition.index);
    for (size_t i = block->instructions.count; i-- > 0;) {
        struct ptx_instruction *instruction = &block->instructions.items[i];
        bool decides = false;
        for (uint32_t r = 0; r < instruction->result_count; r++) {
            const struct ptx_operand *result = &instruction->results[r];
            decides |= result->kind == PTX_REGISTER && bitset_has(deciding, result->index);
        }
        if (!decides) continue;
        bool loads = instruction->form.opcode == PTX_OP_LD;
        for (size_t m = 0; loads && m < COUNT_OF(instruction->form.modifiers); m++)
            if (instruction->form.modifiers[m] == PTX_MOD_VOLATILE)
                instruction->form.modifiers[m] = PTX_MOD_RELAXED;
        for (uint32_t s = 0; !loads && s < instruction->source_count; s++)
            if (instruction->sources[s].kind == PTX_REGISTER)
                bitset_add(deciding, instruction->sources[s].index);
    }
}

// Atomics whose outcome is the same whatever stale value was read before them, or that tell the
// thread the true one.
static bool tolerates_stale_reads(const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    return (form->opcode == PTX_OP_ATOM || form->opcode == PTX_OP_RED) &&
           (ptx_has(form, PTX_MOD_CAS) || ptx_has(form, PTX_MOD_MIN) ||
            ptx_has(form, PTX_MOD_MAX) || ptx_has(form, PTX_MOD_OR) || ptx_has(form, PTX_MOD_AND) ||
            ptx_has(form, PTX_MOD_EXCH) || instruction_result_is_used(instruction));
}

// By register: the one instruction that writes it, or null.
static const struct ptx_instruction **find_definitions(struct kernel *kernel) {
    size_t count = kernel->registers.count;
    const struct ptx_instruction **definitions =
        ARENA_NEW(&kernel->arena, const struct ptx_instruction *, count);
    struct bitset written = bitset_create(&kernel->arena, count);
    FOR_EACH_ITEM (block, &kernel->blocks) {
        FOR_EACH_ITEM (instruction, &(*block)->instructions) {
            for (uint32_t i = 0; i < instruction->result_count; i++) {
                uint32_t reg = instruction->results[i].index;
                if (instruction->results[i].kind != PTX_REGISTER) continue;
                definitions[reg] = bitset_has(written, reg) ? NULL : instruction;
                bitset_add(written, reg);
            }
        }
    }
    return definitions;
}

// The access's address, looking through moves and added constants.
static struct ptx_operand address_of(const struct ptx_instruction *access,
                                     const struct ptx_instruction *const *definitions) {
    enum { MOST_STEPS = 8 };
    struct ptx_operand address = access->sources[0];
    for (int step = 0; step < MOST_STEPS && address.kind == PTX_REGISTER; step++) {
        const struct ptx_instruction *made = definitions[address.index];
        bool adds =
            made && made->form.opcode == PTX_OP_ADD && made->sources[1].kind == PTX_IMMEDIATE;
        bool moves =
            made && made->form.opcode == PTX_OP_MOV && made->source_count + made->result_count == 2;
        if (!adds && !moves) break;
        uint64_t offset = (uint64_t)address.value + (adds ? (uint64_t)made->sources[1].value : 0);
        address = made->sources[0];
        address.value = (int64_t)((uint64_t)address.value + offset);
    }
    return address;
}

static bool same_address(struct ptx_operand a, struct ptx_operand b) {
    return a.kind == b.kind && a.index == b.index && a.value == b.value;
}

static void mark_seeding_loads(struct kernel *kernel) {
    const struct ptx_instruction **definitions = find_definitions(kernel);
    LIST_OF(struct ptx_operand) later = {0}; // addresses of such atomics, up to the next barrier
    for (size_t b = kernel->blocks.count; b-- > 0;) {
        struct basic_block *block = kernel->blocks.items[b];
        if (block->terminator == END_BARRIER) later.count = 0;
        for (size_t i = block->instructions.count; i-- > 0;) {
            struct ptx_instruction *instruction = &block->instructions.items[i];
            struct ptx_form *form = &instruction->form;
            if (tolerates_stale_reads(instruction))
                LIST_PUSH(NULL, &later, address_of(instruction, definitions));
            FOR_EACH_ITEM (address, &later)
                if (form->opcode == PTX_OP_LD && !form_is_strong(form) &&
                    same_address(*address, address_of(instruction, definitions)))
                    form_add_modifier(form, PTX_MOD_RELAXED);
        }
    }
    free(later.items);
}

void analysis_mark_idioms(struct kernel *kernel) {
    struct bitset deciding = bitset_create(&kernel->arena, kernel->registers.count);
    for (uint32_t b = 0; b < kernel->blocks.count; b++)
        if (branch_steers_loop(kernel, b)) mark_waiting_loads(kernel->blocks.items[b], deciding);
    mark_seeding_loads(kernel);
}
