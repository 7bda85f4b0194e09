// A copy of a basic block that runs two warps at once, an instruction of each in turn.
//
// It is for the stretch between two barriers that only loads and sums, as in a tiled product. One
// warp's sum is a chain too long for the processor to see past, and too narrow to keep it busy.
#include "jit/loops/loops.h"

#include <stdlib.h>

enum { SHORTEST_CHAIN = 8, LONGEST_BLOCK = 200 };

struct runner {
    LLVMValueRef warp;
    struct held_list held;
    struct tested_list tested;
};

static bool is_one_chain(const struct kernel *kernel, const struct basic_block *block) {
    uint8_t *depths = allocate_zeroed(kernel->registers.count, sizeof *depths);
    unsigned count = 0, longest = 0;
    FOR_EACH_ITEM (instruction, &block->instructions) {
        if (instruction->form.opcode == PTX_OP_LD || !ptx_type_is_float(instruction->form.types[0]))
            continue;
        unsigned depth = 1;
        for (uint32_t i = 0; i < instruction->source_count; i++)
            if (instruction->sources[i].kind == PTX_REGISTER)
                depth = (unsigned)max_u64(depth, depths[instruction->sources[i].index] + 1U);
        if (instruction->results[0].kind == PTX_REGISTER)
            depths[instruction->results[0].index] = (uint8_t)depth;
        longest = (unsigned)max_u64(longest, depth);
        count++;
    }
    free(depths);
    return longest >= SHORTEST_CHAIN && 2 * count <= 3 * longest;
}

static bool pays(const struct emitter *emitter) {
    const struct basic_block *block = emitter_block(emitter, emitter->block);
    return block_follows_barrier(emitter->kernel, emitter->block) &&
           block_ends_at_plain_barrier(block) && !ptx_has(&block->barrier.form, PTX_MOD_RED) &&
           block->instructions.count <= LONGEST_BLOCK &&
           !emitter->divergence.work[emitter->block].scattered_accesses &&
           block_only_loads_and_computes(block) && is_one_chain(emitter->kernel, block);
}

static void take_up(struct emitter *emitter, const struct runner *runner) {
    emitter->warp_state = runner->warp;
    emitter->tested = runner->tested;
    emitter->loaded_words.count = 0;
    registers_start(emitter, &runner->held);
}

static void put_down(struct emitter *emitter, struct runner *runner) {
    runner->tested = emitter->tested;
    registers_save(emitter, &runner->held);
}

void emit_duet_if_it_pays(struct emitter *emitter) {
    if (!pays(emitter)) return;
    const struct basic_block *block = emitter_block(emitter, emitter->block);
    uint32_t next = block->successors[0];
    LLVMBasicBlockRef alone = emitter->fall_back = ir_new_block(emitter);
    emitter->mask = LLVMConstAllOnes(emitter->i32);
    struct runner runners[] = {{.warp = emitter->warp_state},
                               {.warp = rounds_find_partner(emitter, true)}};
    FOR_EACH_ITEM (instruction, &block->instructions)
        for (struct runner *runner = runners; runner < runners + COUNT_OF(runners); runner++) {
            take_up(emitter, runner);
            emit_operation(emitter, instruction, operand_values(emitter, instruction));
            put_down(emitter, runner);
        }
    take_up(emitter, &runners[0]);
    registers_flush(emitter, &emitter->held, next);
    SET_WARP_WORD(emitter, resume, rounds_entry(emitter, next, true, true));
    take_up(emitter, &runners[1]);
    rounds_move_to(emitter, runners[1].warp);
    edge_stop_warp(emitter, next, ABI_STOP_BARRIER);

    ir_continue_in(emitter, alone);
    emitter->warp_state = runners[0].warp;
    emitter->held.count = 0;
}
