// Many loops that poll, such as a counted one with an atomic in it, end whatever they see.
#include "ir/effects.h"
#include "passes/structure/structure.h"

struct taint {
    struct bitset polled; // by register: may depend on what the loop polled
    bool fences;          // so that plain loads poll too
    bool steers, ends;    // a branch depends on it; one that leaves the loop does
    bool grew;
};

static bool any_polled(const struct taint *taint, const struct ptx_operand *operands,
                       uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (operands[i].kind == PTX_REGISTER && bitset_has(taint->polled, operands[i].index))
            return true;
    return false;
}

static void set(struct taint *taint, bool *fact, bool holds) {
    taint->grew |= holds && !*fact;
    *fact |= holds;
}

static void follow(struct taint *taint, const struct ptx_instruction *instruction,
                   bool is_steered) {
    bool polls = instruction_polls(instruction);
    set(taint, &taint->fences, polls && !instruction->result_count);
    // Shuffles, votes and stores to memory carry what one thread saw to others.
    bool is_pure = ptx_class_of(&instruction->form) == PTX_CLASS_PURE;
    bool may_carry = instruction->form.opcode != PTX_OP_LD || instruction->form.space != PTX_GLOBAL;
    if (!polls && !is_steered && (is_pure || !(taint->fences || may_carry)) &&
        !any_polled(taint, instruction->sources, instruction->source_count))
        return;
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        const struct ptx_operand *result = &instruction->results[i];
        if (result->kind != PTX_REGISTER || any_polled(taint, result, 1)) continue;
        bitset_add(taint->polled, result->index);
        taint->grew = true;
    }
}

bool loop_waits(const struct kernel *kernel, uint32_t header) {
    struct arena scratch = {0};
    struct taint taint = {bitset_create(&scratch, kernel->registers.count), .grew = true};
    uint32_t end = kernel->blocks.items[header]->loop_end;
    bool has_exit = false, has_poll = false;
    while (taint.grew && !taint.ends) {
        taint.grew = false;
        for (uint32_t b = header, furthest = header; b <= end; b++) {
            const struct basic_block *block = kernel->blocks.items[b];
            bool is_steered = taint.steers && (furthest > b || block->loop != header);
            FOR_EACH_ITEM (instruction, &block->instructions) {
                has_poll |= instruction_polls(instruction);
                follow(&taint, instruction, is_steered);
            }
            bool steers =
                block->terminator == END_BRANCH && any_polled(&taint, &block->condition, 1);
            set(&taint, &taint.steers, steers);
            for (unsigned i = 0; i < block_successor_count(block); i++) {
                uint32_t next = block->successors[i];
                has_exit |= next > end;
                taint.ends |= next > end && (steers || is_steered);
                if (next <= end && next > furthest) furthest = next;
            }
        }
    }
    arena_release(&scratch);
    return taint.ends || !has_exit || !has_poll;
}
