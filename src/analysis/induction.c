#include "analysis/induction.h"

#include "analysis/shape.h"
#include "ir/effects.h"
#include "ir/windows.h"

#include <stdlib.h>

// A widened value may be scaled only once, so that a wrap always shows.
enum kind { FIXED, AFFINE, WIDENED, SCALED, UNKNOWN };

struct fact {
    enum kind kind;
    uint32_t
        counter; // the register whose value at the turn's start this differs from by a fixed amount
};

static struct fact fact_of(const struct fact *facts, const struct ptx_operand *operand) {
    return operand->kind == PTX_REGISTER ? facts[operand->index]
                                         : (struct fact){FIXED, NO_REGISTER};
}

static enum kind sum(enum kind a, enum kind b) {
    return a >= WIDENED && b >= WIDENED ? UNKNOWN : a > b ? a : b;
}

static enum kind scaled(enum kind kind, enum kind by, bool by_little) {
    if (by != FIXED || kind >= SCALED) return UNKNOWN;
    return kind != WIDENED ? kind : by_little ? SCALED : UNKNOWN;
}

static bool is_immediate_below(const struct ptx_operand *operand, int64_t limit) {
    return operand->kind == PTX_IMMEDIATE && operand->value > 0 && operand->value < limit;
}

static enum kind product(const struct ptx_instruction *instruction, const enum kind *kinds) {
    bool swapped = kinds[0] == FIXED;
    enum kind kind = kinds[swapped];
    if (ptx_has(&instruction->form, PTX_MOD_WIDE))
        kind = kind == FIXED                                          ? FIXED
               : kind == AFFINE && instruction->results[0].bits == 64 ? WIDENED
                                                                      : UNKNOWN;
    else if (!ptx_has(&instruction->form, PTX_MOD_LO))
        return UNKNOWN;
    return scaled(kind, kinds[!swapped],
                  is_immediate_below(&instruction->sources[!swapped], INT32_MAX));
}

static enum kind kind_of_result(const struct ptx_instruction *instruction,
                                const struct fact *facts) {
    if (ptx_class_of(&instruction->form) != PTX_CLASS_PURE) return UNKNOWN;
    enum kind kinds[3] = {FIXED}, most = FIXED;
    for (uint32_t i = 0; i < instruction->source_count; i++) {
        enum kind kind = fact_of(facts, &instruction->sources[i]).kind;
        if (i < COUNT_OF(kinds)) kinds[i] = kind;
        if (kind > most) most = kind;
    }
    if (most == FIXED) return FIXED;
    if (!instruction_is_plain_integer(instruction)) return UNKNOWN;
    bool keeps_width = instruction->sources[0].bits == instruction->results[0].bits;
    switch (instruction->form.opcode) {
    case PTX_OP_MOV: return keeps_width && instruction->source_count == 1 ? most : UNKNOWN;
    case PTX_OP_ADD:
    case PTX_OP_SUB: return sum(kinds[0], kinds[1]);
    case PTX_OP_SHL:
        return scaled(kinds[0], kinds[1], is_immediate_below(&instruction->sources[1], 31));
    case PTX_OP_MUL: return product(instruction, kinds);
    case PTX_OP_MAD: return sum(product(instruction, kinds), kinds[2]);
    case PTX_OP_CVT:
        return most == AFFINE && ptx_type_bits(instruction->form.types[1]) == 32 &&
                       instruction->results[0].bits == 64
                   ? WIDENED
                   : UNKNOWN;
    default: return UNKNOWN;
    }
}

static uint32_t counter_of_result(const struct ptx_instruction *instruction,
                                  const struct fact *facts) {
    enum ptx_opcode opcode = instruction->form.opcode;
    if (opcode == PTX_OP_MOV) return fact_of(facts, &instruction->sources[0]).counter;
    if (opcode != PTX_OP_ADD && opcode != PTX_OP_SUB) return NO_REGISTER;
    struct fact a = fact_of(facts, &instruction->sources[0]),
                b = fact_of(facts, &instruction->sources[1]);
    return b.kind == FIXED                           ? a.counter
           : a.kind == FIXED && opcode == PTX_OP_ADD ? b.counter
                                                     : NO_REGISTER;
}

static bool loads_global(const struct kernel *kernel, const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    return form->opcode == PTX_OP_LD && !form_is_strong(form) && !window_of(form->space) &&
           (form->space != PTX_GENERIC || !kernel->has_windows) &&
           instruction->sources[0].bits == 64;
}

static void follow_turn(const struct kernel *kernel, const struct basic_block *block,
                        struct fact *facts, struct induction *inductions) {
    FOR_EACH_ITEM (instruction, &block->instructions) {
        struct fact fact = {kind_of_result(instruction, facts), NO_REGISTER};
        if (fact.kind == AFFINE) fact.counter = counter_of_result(instruction, facts);
        *inductions++ = (struct induction){
            .is_foreseen = fact.kind != UNKNOWN,
            .is_steady = loads_global(kernel, instruction) &&
                         fact_of(facts, &instruction->sources[0]).kind != UNKNOWN};
        for (uint32_t i = 0; i < instruction->result_count; i++)
            if (instruction->results[i].kind == PTX_REGISTER)
                facts[instruction->results[i].index] = fact;
    }
}

// With null `counters`, supposes that every register that the loop writes is one.
static void start_turn(const struct kernel *kernel, const struct basic_block *block,
                       struct fact *facts, const struct bitset *counters) {
    FOR_EACH_ITEM (instruction, &block->instructions)
        for (uint32_t i = 0; i < instruction->result_count; i++) {
            if (instruction->results[i].kind != PTX_REGISTER) continue;
            uint32_t reg = instruction->results[i].index, slot = kernel->registers.items[reg].slot;
            bool counts = slot != NO_REGISTER && (!counters || bitset_has(*counters, slot));
            facts[reg] = (struct fact){counts ? AFFINE : UNKNOWN, reg};
        }
}

static void mark_feeders(struct kernel *kernel, const struct basic_block *block,
                         struct loop_inductions *loop) {
    struct bitset wanted = bitset_create(&kernel->arena, kernel->registers.count);
    for (size_t i = block->instructions.count; i-- > 0;) {
        const struct ptx_instruction *instruction = &block->instructions.items[i];
        struct induction *induction = &loop->instructions[i];
        for (uint32_t r = 0; r < instruction->result_count; r++) {
            if (instruction->results[r].kind != PTX_REGISTER) continue;
            induction->feeds_steady_load |= bitset_has(wanted, instruction->results[r].index);
            bitset_remove(wanted, instruction->results[r].index);
        }
        loop->steady_loads += induction->is_steady;
        for (uint32_t s = 0; s < instruction->source_count; s++)
            if (instruction->sources[s].kind == PTX_REGISTER &&
                (induction->is_steady || induction->feeds_steady_load))
                bitset_add(wanted, instruction->sources[s].index);
    }
}

struct loop_inductions inductions_find(struct kernel *kernel, uint32_t header) {
    const struct basic_block *block = kernel->blocks.items[header];
    struct loop_inductions loop = {
        bitset_create(&kernel->arena, kernel->slotted.count),
        ARENA_NEW(&kernel->arena, struct induction, block->instructions.count), 0};
    struct fact *facts = allocate_zeroed(kernel->registers.count, sizeof *facts);
    start_turn(kernel, block, facts, NULL);
    follow_turn(kernel, block, facts, loop.instructions);
    FOR_EACH_BIT (slot, block->live_in) {
        struct fact fact = facts[kernel->slotted.items[slot]];
        if (fact.kind == AFFINE && fact.counter == kernel->slotted.items[slot])
            bitset_add(loop.counters, slot);
    }
    start_turn(kernel, block, facts, &loop.counters);
    follow_turn(kernel, block, facts, loop.instructions);
    free(facts);
    mark_feeders(kernel, block, &loop);
    return loop;
}
