// A loop's copy whose addresses are tested many turns ahead, for one warp or two side by side.
//
// The loop only loads and computes. Its steady loads (analysis/induction.h) are tested where the
// sprint starts, by working out their addresses at its first two turns and its last. Two warps keep
// twice as many sums going, and often share their loads. If anything is amiss, the turn is dropped,
// and the usual copy of the loop makes it again.
#include "jit/loops/loops.h"

enum { MOST_WARPS = 2, USUAL_CHUNKS = 8 };

struct steady_load {
    const struct value *base; // its register's value at the first turn, if it has one
    const struct value *addresses[SPRINT_SAMPLES];
    const struct scatter *scatter;
    int64_t offset; // from the scatter's own load
};

struct runner {
    LLVMValueRef warp;
    struct held_list at_turns[2];         // the counters at the first turn and the second
    struct steady_load *loads;            // by instruction
    struct held_list phis, before, after; // what goes round; its values before a turn and after
    LLVMValueRef goes_on;
};

struct copy {
    struct emitter *emitter;
    const struct basic_block *block;
    const struct sprint *plan;
    uint32_t header, exit;
    LLVMValueRef shift, turn;
    struct runner runners[MOST_WARPS];
};

// Makes it the current warp. Null past the last.
static struct runner *take_runner(struct copy *copy, struct runner *runner) {
    if (runner == copy->runners + copy->plan->warps) return NULL;
    copy->emitter->warp_state = runner->warp;
    return runner;
}

#define FOR_EACH_RUNNER(name, copy)                                                                \
    for (struct runner * (name) = take_runner(copy, (copy)->runners); name;                        \
         (name) = take_runner(copy, (name) + 1))

static void add(struct emitter *emitter, struct held_list *list, uint32_t reg,
                const struct value *value) {
    LIST_PUSH(&emitter->arena, list, (struct held_register){reg, value, true});
}

static LLVMValueRef along(const struct emitter *emitter, LLVMValueRef first, LLVMValueRef second,
                          LLVMValueRef turn) {
    LLVMBuilderRef builder = emitter->builder;
    return LLVMBuildAdd(builder, first,
                        LLVMBuildMul(builder, LLVMBuildSub(builder, second, first, ""), turn, ""),
                        "");
}

// Holds each counter as of the start of a turn; with `only_varying`, those that have no phis.
static void hold_counters(const struct copy *copy, const struct runner *runner, LLVMValueRef turn,
                          bool only_varying) {
    struct emitter *emitter = copy->emitter;
    for (size_t i = 0; i < runner->at_turns[0].count; i++) {
        const struct value *first = runner->at_turns[0].items[i].value,
                           *second = runner->at_turns[1].items[i].value;
        if (only_varying && first->shape.kind != SHAPE_VARYING) continue;
        struct value *value = value_create(emitter, first->shape, first->bits);
        LLVMValueRef turns = ir_resize(emitter, turn, first->bits, false);
        for (unsigned row = 0; row < shape_base_count(emitter, first->shape); row++)
            value->bases[row] = along(emitter, first->bases[row], second->bases[row], turns);
        for (unsigned p = 0; first->parts[0] && p < emitter->part_count; p++)
            value->parts[p] = along(emitter, first->parts[p], second->parts[p],
                                    ir_splat(emitter, turns, emitter->vectors.width));
        struct ptx_operand counter = {.kind = PTX_REGISTER,
                                      .index = runner->at_turns[0].items[i].reg};
        register_write(emitter, &counter, value);
    }
}

static void note_counters(const struct copy *copy, struct held_list *list) {
    struct emitter *emitter = copy->emitter;
    FOR_EACH_BIT (slot, copy->plan->inductions.counters) {
        uint32_t reg = emitter->kernel->slotted.items[slot];
        add(emitter, list, reg,
            value_widened(emitter, register_read(emitter, reg), slot_shape(emitter, reg, true)));
    }
}

static void foresee_turn(const struct copy *copy, struct runner *runner, unsigned sample) {
    struct emitter *emitter = copy->emitter;
    for (size_t i = 0; i < copy->block->instructions.count; i++) {
        const struct ptx_instruction *instruction = &copy->block->instructions.items[i];
        struct induction induction = copy->plan->inductions.instructions[i];
        if (induction.is_foreseen)
            emit_operation(emitter, instruction, operand_values(emitter, instruction));
        if (!induction.is_steady) continue;
        runner->loads[i].addresses[sample] = operand_value(emitter, instruction->sources);
        if (!sample && instruction->sources[0].kind == PTX_REGISTER)
            runner->loads[i].base = operand_base(emitter, instruction->sources);
    }
}

// As in memory/ranges.c, one test serves nearby offsets from the same base.
static bool share_test(const struct copy *copy, struct steady_load *loads, size_t index) {
    const struct ptx_instruction *instructions = copy->block->instructions.items,
                                 *own = &instructions[index];
    int64_t size = ptx_type_bits(own->form.types[0]) / 8 * own->form.vector;
    for (size_t i = 0; loads[index].base && i < index; i++) {
        const struct ptx_instruction *other = &instructions[i];
        int64_t distance =
            (int64_t)((uint64_t)own->sources[0].value - (uint64_t)other->sources[0].value);
        if (loads[i].base != loads[index].base) continue;
        if (other->form.types[0] != own->form.types[0] || other->form.vector != own->form.vector ||
            !offsets_are_near(distance, 0) || distance % size)
            return false;
        loads[index].scatter = loads[i].scatter;
        loads[index].offset = distance;
        return true;
    }
    return false;
}

static void test_ahead(struct copy *copy, struct runner *runner) {
    struct emitter *emitter = copy->emitter;
    size_t count = copy->block->instructions.count;
    runner->loads = ARENA_NEW(&emitter->arena, struct steady_load, count);
    emitter->held.count = 0;
    note_counters(copy, &runner->at_turns[0]);
    foresee_turn(copy, runner, 0);
    note_counters(copy, &runner->at_turns[1]);
    registers_start(emitter, &runner->at_turns[1]);
    foresee_turn(copy, runner, 1);
    emitter->held.count = 0;
    hold_counters(copy, runner, ir_constant(emitter, 64, SPRINT_TURNS - 1), false);
    foresee_turn(copy, runner, 2);
    for (size_t i = 0; i < count; i++)
        if (copy->plan->inductions.instructions[i].is_steady && !share_test(copy, runner->loads, i))
            runner->loads[i].scatter =
                sprint_test_load(emitter, &copy->block->instructions.items[i],
                                 runner->loads[i].addresses, &copy->shift);
}

// A varying counter is worked out only where it is needed, which is seldom in the loop.
static void open_phis(struct copy *copy, LLVMBasicBlockRef loop) {
    struct emitter *emitter = copy->emitter;
    LLVMBasicBlockRef here = LLVMGetInsertBlock(emitter->builder);
    FOR_EACH_RUNNER (runner, copy)
        FOR_EACH_BIT (slot, copy->block->live_in) {
            uint32_t reg = emitter->kernel->slotted.items[slot];
            bool varies = slot_shape(emitter, reg, true).kind == SHAPE_VARYING,
                 changes = block_writes(copy->block, reg);
            if (!varies && !changes)
                LIST_PUSH(&emitter->arena, &runner->before,
                          (struct held_register){reg, slot_load(emitter, reg, true), false});
            if (!changes || (varies && bitset_has(copy->plan->inductions.counters, slot))) continue;
            ir_continue_in(emitter, loop);
            const struct value *phis = phis_create(emitter, reg, true);
            add(emitter, &runner->phis, reg, phis);
            ir_continue_in(emitter, here);
            phis_feed(emitter, phis, slot_load(emitter, reg, true));
        }
    LLVMBuildBr(emitter->builder, loop);
    ir_continue_in(emitter, loop);
    copy->turn = LLVMBuildPhi(emitter->builder, emitter->i64, "turn");
    LLVMAddIncoming(copy->turn, (LLVMValueRef[]){LLVMConstNull(emitter->i64)}, &here, 1);
    FOR_EACH_RUNNER (runner, copy)
        FOR_EACH_ITEM (carried, &runner->phis)
            add(emitter, &runner->before, carried->reg, phis_read(emitter, carried->value));
}

static void emit_turn(const struct copy *copy, struct runner *runner) {
    struct emitter *emitter = copy->emitter;
    registers_start(emitter, &runner->before);
    emitter->tested.count = emitter->loaded_words.count = 0;
    hold_counters(copy, runner, copy->turn, true);
    for (size_t i = 0; i < copy->block->instructions.count; i++) {
        const struct ptx_instruction *instruction = &copy->block->instructions.items[i];
        struct induction induction = copy->plan->inductions.instructions[i];
        const struct steady_load *load = &runner->loads[i];
        bundle_prepare(emitter, instruction);
        emitter->trusted_shift =
            induction.is_steady || induction.feeds_steady_load ? copy->shift : NULL;
        if (load->scatter)
            sprint_load_scattered(emitter, instruction, load->scatter, load->offset, copy->turn);
        else
            emit_operation(emitter, instruction, operand_values(emitter, instruction));
    }
    emitter->trusted_shift = NULL;
    bundle_close(emitter);
    LLVMValueRef taken = operand_value(emitter, &copy->block->condition)->bases[0];
    runner->goes_on = copy->block->successors[0] == copy->header
                          ? taken
                          : LLVMBuildNot(emitter->builder, taken, "");
    registers_save(emitter, &runner->after);
}

// Stores what the warps need to go on from the start of this turn, or from its end.
static void go_to_slot(struct copy *copy, bool after) {
    struct emitter *emitter = copy->emitter;
    FOR_EACH_RUNNER (runner, copy) {
        registers_start(emitter, after ? &runner->after : &runner->before);
        hold_counters(copy, runner, ir_binary(emitter, LLVMAdd, copy->turn, after), true);
        FOR_EACH_ITEM (held, &emitter->held)
            if (held->dirty && (block_needs(emitter->kernel, copy->header, held->reg) ||
                                (after && block_needs(emitter->kernel, copy->exit, held->reg))))
                slot_store(emitter, held->reg, held->value, true);
    }
    emitter->held.count = 0;
}

static void end_turn(struct copy *copy, LLVMBasicBlockRef loop, LLVMBasicBlockRef usual) {
    struct emitter *emitter = copy->emitter;
    const struct runner *first = copy->runners, *last = first + copy->plan->warps - 1;
    LLVMValueRef next = ir_binary(emitter, LLVMAdd, copy->turn, 1);
    LLVMValueRef all_go_on = LLVMBuildAnd(emitter->builder, first->goes_on, last->goes_on, "");
    LLVMValueRef again = LLVMBuildAnd(emitter->builder, all_go_on,
                                      ir_compare(emitter, LLVMIntNE, next, SPRINT_TURNS), "");
    LLVMBasicBlockRef leave = ir_if(emitter, again, LIKELY);
    ir_add_incoming(emitter, copy->turn, next);
    FOR_EACH_RUNNER (runner, copy) {
        registers_start(emitter, &runner->after);
        FOR_EACH_ITEM (carried, &runner->phis)
            phis_feed(emitter, carried->value, register_read(emitter, carried->reg));
    }
    LLVMBuildBr(emitter->builder, loop);

    ir_continue_in(emitter, leave);
    go_to_slot(copy, true);
    rounds_add_entry(emitter, copy->exit, true, false);
    FOR_EACH_RUNNER (runner, copy)
        SET_WARP_WORD(emitter, resume,
                      LLVMBuildSelect(emitter->builder, runner->goes_on,
                                      rounds_entry(emitter, copy->header, true, false),
                                      rounds_entry(emitter, copy->exit, true, false), ""));
    LLVMBasicBlockRef some_end = ir_if(emitter, all_go_on, USUALLY);
    rounds_move_to(emitter, last->warp);
    rounds_stop_warp(emitter, copy->header, ABI_STOP_TURN);
    ir_continue_in(emitter, some_end);
    ir_branch(emitter, first->goes_on, usual, edge_entry(emitter, copy->exit, true), SELDOM);
}

void emit_sprint(struct emitter *emitter) {
    const struct basic_block *block = emitter_block(emitter, emitter->block);
    struct copy copy = {emitter,
                        block,
                        &emitter->sprints[emitter->block],
                        .header = emitter->block,
                        .exit = block->successors[block->successors[0] == emitter->block],
                        .runners = {{.warp = emitter->warp_state}}};
    LLVMBasicBlockRef usual = ir_new_block(emitter), loop = ir_new_block(emitter),
                      drop_turn = ir_new_block(emitter);
    emitter->mask = LLVMConstAllOnes(emitter->i32);
    emitter->fall_back = usual;
    if (copy.plan->warps > 1) copy.runners[1].warp = rounds_find_partner(emitter, false);
    FOR_EACH_RUNNER (runner, &copy) test_ahead(&copy, runner);
    copy.shift = LLVMBuildIntToPtr(emitter->builder, copy.shift, emitter->pointer, "");

    open_phis(&copy, loop);
    emitter->fall_back = drop_turn;
    FOR_EACH_RUNNER (runner, &copy) emit_turn(&copy, runner);
    end_turn(&copy, loop, usual);

    ir_continue_in(emitter, drop_turn);
    go_to_slot(&copy, false);
    LLVMBuildBr(emitter->builder, usual);
    ir_continue_in(emitter, usual);
    emitter->warp_state = copy.runners[0].warp;
    ir_store(emitter, ir_constant(emitter, 32, USUAL_CHUNKS * TIME_SLICE),
             emitter->rounds.time_slice, 4);
}
