// A loop's copy for one lane at a time.
//
// A warp goes round until its last lane leaves, and pays for whole gathers however few are on. So
// once few are, each takes its turn in scalar code. They still take one turn each, from and to
// their slots: the processor can then overlap their loads, and has no lane's last turn to predict.
// Registers are held as uniform values within a basic block, and in stack slots between blocks.
//
// The general tier cannot take over in the middle of such a turn. So a lane whose address fails its
// test starts the block again in a careful copy, which asks the engine for each address.
#include "jit/loops/loops.h"

#include "ir/effects.h"

struct exit {
    uint32_t target;
    LLVMValueRef lanes; // on the stack
};

struct copy {
    struct emitter *emitter;
    uint32_t header, end;
    LLVMValueRef lane;
    LLVMValueRef *slots; // by slot; null for those that the loop does not name
    struct bitset written;
    LLVMBasicBlockRef *heads; // by block, from the header
    LLVMBasicBlockRef next_lane;
    LLVMValueRef going_round; // on the stack: the lanes that will have another turn
    LIST_OF(struct exit) exits;
};

void solo_enter_if_few(struct emitter *emitter, uint32_t header) {
    struct solo *solo = &emitter->solos[header];
    if (!solo->most_lanes) return;
    if (!solo->entry) solo->entry = ir_new_block(emitter);
    LLVMValueRef count = ir_intrinsic(emitter, "llvm.ctpop", &emitter->i32, 1, &emitter->mask, 1);
    LLVMBasicBlockRef many =
        ir_if(emitter, ir_compare(emitter, LLVMIntULE, count, solo->most_lanes), EITHER_WAY);
    registers_flush(emitter, &emitter->held, header);
    SET_WARP_WORD(emitter, mask, emitter->mask);
    LLVMBuildBr(emitter->builder, solo->entry);
    ir_continue_in(emitter, many);
}

static LLVMTypeRef type_of(const struct copy *copy, uint32_t slot) {
    return carried_type(copy->emitter, copy->emitter->kernel->slotted.items[slot]);
}

static void store_slot(const struct copy *copy, uint32_t slot, LLVMValueRef scalar) {
    ir_store(copy->emitter,
             LLVMBuildBitCast(copy->emitter->builder, scalar, type_of(copy, slot), ""),
             copy->slots[slot], 1);
}

static LLVMValueRef load_slot(const struct copy *copy, uint32_t slot) {
    const struct emitter *emitter = copy->emitter;
    unsigned bits = emitter->kernel->registers.items[emitter->kernel->slotted.items[slot]].bits;
    return LLVMBuildBitCast(emitter->builder,
                            ir_load(emitter, type_of(copy, slot), copy->slots[slot], 1),
                            ir_integer(emitter, bits), "");
}

static void add_slots(struct copy *copy, const struct ptx_operand *operands, uint32_t count,
                      bool written) {
    for (uint32_t i = 0; i < count; i++) {
        if (operands[i].kind != PTX_REGISTER) continue;
        uint32_t slot = copy->emitter->kernel->registers.items[operands[i].index].slot;
        if (slot == NO_REGISTER) continue;
        if (written) bitset_add(copy->written, slot);
        if (!copy->slots[slot])
            copy->slots[slot] = LLVMBuildAlloca(copy->emitter->prologue, type_of(copy, slot), "");
    }
}

static void lay_out(struct copy *copy) {
    struct emitter *emitter = copy->emitter;
    size_t slots = emitter->kernel->slotted.count;
    copy->slots = ARENA_NEW(&emitter->arena, LLVMValueRef, slots);
    copy->written = bitset_create(&emitter->arena, slots);
    copy->heads = ARENA_NEW(&emitter->arena, LLVMBasicBlockRef, copy->end - copy->header + 1);
    for (uint32_t b = copy->header; b <= copy->end; b++) {
        struct basic_block *block = emitter->kernel->blocks.items[b];
        copy->heads[b - copy->header] = ir_new_block(emitter);
        FOR_EACH_ITEM (instruction, &block->instructions) {
            add_slots(copy, instruction->sources, instruction->source_count, false);
            add_slots(copy, instruction->results, instruction->result_count, true);
        }
        add_slots(copy, &block->condition, block->terminator == END_BRANCH, false);
    }
}

static LLVMValueRef lanes_bound_for(struct copy *copy, uint32_t target) {
    struct emitter *emitter = copy->emitter;
    if (target == copy->header) return copy->going_round;
    FOR_EACH_ITEM (exit, &copy->exits)
        if (exit->target == target) return exit->lanes;
    struct exit exit = {target, LLVMBuildAlloca(emitter->prologue, emitter->i32, "")};
    LIST_PUSH(&emitter->arena, &copy->exits, exit);
    return exit.lanes;
}

static bool ends_turn(const struct copy *copy, uint32_t target) {
    return target == copy->header || target > copy->end;
}

static void store_results(const struct copy *copy, uint32_t target, uint32_t other_target) {
    struct emitter *emitter = copy->emitter;
    FOR_EACH_BIT (slot, copy->written)
        if (bitset_has(emitter_block(emitter, target)->live_in, slot) ||
            bitset_has(emitter_block(emitter, other_target)->live_in, slot))
            slot_store_lane(emitter, emitter->kernel->slotted.items[slot], copy->lane,
                            load_slot(copy, slot));
}

static void send_lane(struct copy *copy, uint32_t target, LLVMValueRef condition) {
    struct emitter *emitter = copy->emitter;
    LLVMValueRef place = lanes_bound_for(copy, target);
    LLVMValueRef bit =
        LLVMBuildShl(emitter->builder, ir_resize(emitter, condition, 32, false), copy->lane, "");
    ir_store(emitter,
             LLVMBuildOr(emitter->builder, ir_load(emitter, emitter->i32, place, 4), bit, ""),
             place, 4);
}

static void go_to(struct copy *copy, uint32_t target) {
    if (!ends_turn(copy, target)) {
        LLVMBuildBr(copy->emitter->builder, copy->heads[target - copy->header]);
        return;
    }
    store_results(copy, target, target);
    send_lane(copy, target, LLVMConstAllOnes(copy->emitter->i1));
    LLVMBuildBr(copy->emitter->builder, copy->next_lane);
}

static void branch_to(struct copy *copy, LLVMValueRef condition, const uint32_t *targets) {
    struct emitter *emitter = copy->emitter;
    if (targets[0] == copy->header || targets[1] == copy->header) {
        // The last block's other way is out, and needs no branch. Those lanes are whoever is left.
        store_results(copy, targets[0], targets[1]);
        send_lane(copy, copy->header,
                  targets[0] == copy->header ? condition
                                             : LLVMBuildNot(emitter->builder, condition, ""));
        LLVMBuildBr(emitter->builder, copy->next_lane);
        return;
    }
    LLVMBasicBlockRef otherwise = ir_if(emitter, condition, EITHER_WAY);
    go_to(copy, targets[0]);
    ir_continue_in(emitter, otherwise);
    go_to(copy, targets[1]);
}

static const struct value *read_source(const struct copy *copy, const struct ptx_operand *source) {
    const struct value *value = operand_value(copy->emitter, source);
    if (shape_is_uniform(value->shape)) return value;
    return value_uniform(copy->emitter, value_of_lane(copy->emitter, value, copy->lane));
}

static bool emit_instruction(const struct copy *copy, const struct ptx_instruction *instruction,
                             LLVMBasicBlockRef careful) {
    struct emitter *emitter = copy->emitter;
    const struct value **sources =
        ARENA_NEW(&emitter->arena, const struct value *, instruction->source_count);
    for (uint32_t i = 0; i < instruction->source_count; i++)
        sources[i] = read_source(copy, &instruction->sources[i]);
    struct operation operation = {instruction, sources, .shape = {.kind = SHAPE_ONE_BASE}};
    return ptx_class_of(&instruction->form) == PTX_CLASS_MEMORY
               ? emit_solo_access(emitter, &operation, copy->lane, careful)
               : emit_arithmetic(emitter, &operation);
}

static bool emit_block(struct copy *copy, uint32_t b, LLVMBasicBlockRef careful) {
    struct emitter *emitter = copy->emitter;
    const struct kernel *kernel = emitter->kernel;
    const struct basic_block *block = emitter_block(emitter, b);
    emitter->held.count = emitter->tested.count = 0;
    emitter->has_effect = false;
    FOR_EACH_BIT (slot, block->live_in) {
        struct ptx_operand reg = {.kind = PTX_REGISTER, .index = kernel->slotted.items[slot]};
        if (copy->slots[slot])
            register_write(emitter, &reg, value_uniform(emitter, load_slot(copy, slot)));
    }
    FOR_EACH_ITEM (instruction, &block->instructions) {
        if (!emit_instruction(copy, instruction, careful)) return false;
        emitter->has_effect |= instruction_has_effect(instruction);
    }
    FOR_EACH_ITEM (held, &emitter->held) {
        uint32_t slot = kernel->registers.items[held->reg].slot;
        if (slot != NO_REGISTER) store_slot(copy, slot, held->value->bases[0]);
    }
    if (block->terminator == END_JUMP)
        go_to(copy, block->successors[0]);
    else
        branch_to(copy, read_source(copy, &block->condition)->bases[0], block->successors);
    return true;
}

static bool emit_blocks(struct copy *copy) {
    struct emitter *emitter = copy->emitter;
    for (uint32_t b = copy->header; b <= copy->end; b++) {
        LLVMBasicBlockRef careful = ir_new_block(emitter);
        emitter->block = b;
        ir_continue_in(emitter, copy->heads[b - copy->header]);
        if (b != copy->header && emitter_block(emitter, b)->loop_end != NO_BLOCK)
            edge_test_for_interrupt(emitter);
        if (!emit_block(copy, b, careful)) return false;
        ir_continue_in(emitter, careful);
        if (!emit_block(copy, b, NULL)) return false;
    }
    return true;
}

static bool stays_scalar(const struct emitter *emitter, uint32_t slot) {
    return slot_shape(emitter, emitter->kernel->slotted.items[slot], false).kind != SHAPE_VARYING;
}

// Each lane will change its own copy of a counter that the warp has shared so far.
static void spread_counters(const struct copy *copy) {
    struct emitter *emitter = copy->emitter;
    FOR_EACH_BIT (slot, emitter_block(emitter, copy->header)->live_in) {
        uint32_t reg = emitter->kernel->slotted.items[slot];
        if (bitset_has(copy->written, slot) && stays_scalar(emitter, slot))
            lanes_store(emitter, register_place(emitter, reg), slot_load(emitter, reg, false),
                        false);
    }
}

static void load_lane(const struct copy *copy) {
    struct emitter *emitter = copy->emitter;
    FOR_EACH_BIT (slot, emitter_block(emitter, copy->header)->live_in) {
        uint32_t reg = emitter->kernel->slotted.items[slot];
        if (!copy->slots[slot]) continue;
        store_slot(copy, slot,
                   stays_scalar(emitter, slot) && !bitset_has(copy->written, slot)
                       ? value_of_lane(emitter, slot_load(emitter, reg, false), copy->lane)
                       : slot_load_lane(emitter, reg, copy->lane));
    }
}

static void park_any(struct emitter *emitter, uint32_t target, LLVMValueRef lanes) {
    LLVMBasicBlockRef done = ir_if(emitter, ir_compare(emitter, LLVMIntNE, lanes, 0), EITHER_WAY);
    park_lanes(emitter, target, lanes);
    LLVMBuildBr(emitter->builder, done);
    ir_continue_in(emitter, done);
}

static void park_leavers(const struct copy *copy) {
    struct emitter *emitter = copy->emitter;
    LLVMValueRef rest = emitter->mask;
    FOR_EACH_ITEM (exit, &copy->exits) {
        LLVMValueRef lanes = ir_load(emitter, emitter->i32, exit->lanes, 4);
        rest = LLVMBuildXor(emitter->builder, rest, lanes, "");
        park_any(emitter, exit->target, lanes);
    }
    const struct basic_block *last = emitter_block(emitter, copy->end);
    if (last->terminator == END_BRANCH)
        park_any(emitter, last->successors[last->successors[0] == copy->header], rest);
    park_and_take_next(emitter, 0, NULL);
}

// Ends a loop that goes on at `start`, with `next` for its phi, until that has no lanes.
static void repeat_while_any(struct emitter *emitter, LLVMBasicBlockRef start, LLVMValueRef phi,
                             LLVMValueRef next) {
    LLVMBasicBlockRef done = ir_new_block(emitter);
    ir_add_incoming(emitter, phi, next);
    ir_branch(emitter, ir_compare(emitter, LLVMIntNE, next, 0), start, done, USUALLY);
    ir_continue_in(emitter, done);
}

bool emit_solo(struct emitter *emitter, uint32_t header) {
    describe_remark(emitter, ABI_RAGGED_LOOP, emitter_block(emitter, header)->position);
    LLVMBuilderRef builder = emitter->builder;
    LLVMBasicBlockRef entry = emitter->solos[header].entry, take_turn = ir_new_block(emitter),
                      take_lane = ir_new_block(emitter);
    struct copy copy = {emitter, header, .end = emitter_block(emitter, header)->loop_end,
                        .next_lane = ir_new_block(emitter),
                        .going_round = LLVMBuildAlloca(emitter->prologue, emitter->i32, "")};
    lay_out(&copy);
    emitter->solo_entry = entry;
    ir_continue_in(emitter, entry);
    rounds_find_warp(emitter);
    emitter->mask = WARP_WORD(emitter, mask);
    spread_counters(&copy);

    ir_continue_in(emitter, take_turn);
    LLVMValueRef turning = LLVMBuildPhi(builder, emitter->i32, "");
    LLVMAddIncoming(turning, &emitter->mask, &entry, 1);
    edge_test_for_interrupt(emitter);
    ir_store(emitter, LLVMConstNull(emitter->i32), copy.going_round, 4);
    LLVMBasicBlockRef tested = LLVMGetInsertBlock(builder);
    LLVMBuildBr(builder, take_lane);

    ir_continue_in(emitter, take_lane);
    LLVMValueRef waiting = LLVMBuildPhi(builder, emitter->i32, "");
    LLVMAddIncoming(waiting, &turning, &tested, 1);
    LLVMValueRef rest;
    copy.lane = ir_next_storing_lane(emitter, waiting, sizeof(uint32_t), &rest);
    load_lane(&copy);
    LLVMBuildBr(builder, copy.heads[0]);
    if (!emit_blocks(&copy)) return false;

    ir_continue_in(emitter, copy.next_lane);
    repeat_while_any(emitter, take_lane, waiting, rest);
    repeat_while_any(emitter, take_turn, turning,
                     ir_load(emitter, emitter->i32, copy.going_round, 4));
    park_leavers(&copy);

    // The entry ends last, because the blocks add to it.
    ir_continue_in(emitter, entry);
    FOR_EACH_ITEM (exit, &copy.exits)
        ir_store(emitter, LLVMConstNull(emitter->i32), exit->lanes, 4);
    LLVMBuildBr(builder, take_turn);
    emitter->solo_entry = NULL;
    return true;
}
