// The ways from one basic block to another.
//
// A block with one way in takes its predecessor's values as they are. Any other starts with phis
// for its loop's registers, and finds the rest at home. A warp that was stopped or parked comes
// back through the dispatch, a switch on its entry, and a stub that loads those registers.
#include "jit/emitter.h"

#include <assert.h>

// Each guard that fails must store what is dirty, so only a few values stay dirty for long.
enum { MOST_DIRTY_VECTORS = 8, MOST_DIRTY_SCALARS = 24 };

static struct node *node_of(const struct emitter *emitter, uint32_t block, bool converged) {
    return &emitter->nodes[abi_entry(block, converged)];
}

static LLVMValueRef load_word(const struct emitter *emitter, LLVMValueRef field) {
    return ir_load(emitter, emitter->i32, field, 4);
}

static bool follows_barrier(const struct emitter *emitter, uint32_t block) {
    FOR_EACH_ITEM (before, &emitter_block(emitter, block)->predecessors)
        if (emitter_block(emitter, *before)->ending == END_BARRIER) return true;
    return false;
}

static bool is_join(const struct emitter *emitter, uint32_t block) {
    return emitter_block(emitter, block)->predecessors.count != 1 ||
           follows_barrier(emitter, block);
}

// LLVM copies a float around a loop needlessly if its phi is an integer.
static LLVMTypeRef element_type(const struct emitter *emitter, uint32_t reg) {
    struct kernel_register described = emitter->kernel->registers.items[reg];
    LLVMContextRef context = emitter->scalars.context;
    if (!bitset_has(emitter->float_registers, described.home))
        return ir_integer(emitter, described.bits);
    return described.bits == 64 ? LLVMDoubleTypeInContext(context)
                                : LLVMFloatTypeInContext(context);
}

static void add_phis(struct emitter *emitter, struct node *node, uint32_t reg, bool converged) {
    unsigned bits = emitter->kernel->registers.items[reg].bits;
    struct value *value = value_create(emitter, home_shape(emitter, reg, converged), bits);
    LLVMTypeRef element = ir_integer(emitter, bits);
    for (unsigned row = 0; row < shape_base_count(emitter, value->shape); row++)
        value->bases[row] = LLVMBuildPhi(emitter->builder, element, "");
    if (value->shape.kind == SHAPE_VARYING && bits == 1)
        value->mask = LLVMBuildPhi(emitter->builder, emitter->i32, "");
    for (unsigned p = 0; value->shape.kind == SHAPE_VARYING && bits > 1 && p < emitter->part_count;
         p++)
        value->parts[p] =
            LLVMBuildPhi(emitter->builder,
                         LLVMVectorType(element_type(emitter, reg), emitter->vectors.width), "");
    LIST_PUSH(&emitter->arena, &node->phis, (struct held_register){reg, value, true});
}

static void take_from_phis(struct emitter *emitter, struct node *node) {
    FOR_EACH_ITEM (carried, &node->phis) {
        struct value *value = arena_copy(&emitter->arena, carried->value, 1, sizeof *value);
        LLVMTypeRef type = LLVMVectorType(ir_integer(emitter, value->bits), emitter->vectors.width);
        for (unsigned p = 0; value->parts[0] && p < emitter->part_count; p++)
            value->parts[p] = LLVMBuildBitCast(emitter->builder, value->parts[p], type, "");
        LIST_PUSH(&emitter->arena, &node->incoming,
                  (struct held_register){carried->reg, value, true});
    }
}

static struct node *open_node(struct emitter *emitter, uint32_t block, bool converged) {
    struct node *node = node_of(emitter, block, converged);
    if (node->head) return node;
    node->head = ir_new_block(emitter);
    bitset_add(emitter->unfinished, abi_entry(block, converged));
    node->has_phis = !emitter_is_fast(emitter) || is_join(emitter, block) ||
                     (!converged && bitset_has(emitter->divergence.may_wait, block));
    node->mask = LLVMConstAllOnes(emitter->i32);
    if (!node->has_phis) return node;

    LLVMBasicBlockRef here = LLVMGetInsertBlock(emitter->builder);
    ir_continue_in(emitter, node->head);
    if (!converged) node->mask = LLVMBuildPhi(emitter->builder, emitter->i32, "");
    const struct basic_block *target = emitter_block(emitter, block);
    if (target->loop != NO_BLOCK)
        FOR_EACH_BIT (home, emitter->loop_registers[target->loop])
            if (bitset_has(target->live_in, home))
                add_phis(emitter, node, emitter->kernel->homed.items[home], converged);
    take_from_phis(emitter, node);
    ir_continue_in(emitter, here);
    return node;
}

static void feed_phis(struct emitter *emitter, const struct value *phis,
                      const struct value *value) {
    value = value_widened(emitter, value, phis->shape);
    for (unsigned row = 0; row < shape_base_count(emitter, phis->shape); row++)
        ir_add_incoming(emitter, phis->bases[row], value->bases[row]);
    if (phis->mask) ir_add_incoming(emitter, phis->mask, value->mask);
    for (unsigned p = 0; phis->parts[0] && p < emitter->part_count; p++)
        ir_add_incoming(
            emitter, phis->parts[p],
            LLVMBuildBitCast(emitter->builder, value->parts[p], LLVMTypeOf(phis->parts[p]), ""));
}

static bool has_phi_for(const struct node *node, uint32_t reg) {
    FOR_EACH_ITEM (carried, &node->phis)
        if (carried->reg == reg) return true;
    return false;
}

static void enter_by_phis(struct emitter *emitter, struct node *node, uint32_t target) {
    FOR_EACH_ITEM (held, &emitter->held)
        if (held->dirty && block_needs(emitter->kernel, target, held->reg) &&
            !has_phi_for(node, held->reg))
            home_store(emitter, held->reg, held->value, emitter->converged);
    FOR_EACH_ITEM (carried, &node->phis) {
        const struct held_register *held = register_held(emitter, carried->reg);
        feed_phis(emitter, carried->value,
                  held ? held->value : home_load(emitter, carried->reg, emitter->converged));
    }
    if (!emitter->converged) ir_add_incoming(emitter, node->mask, emitter->mask);
}

static void hand_over(struct emitter *emitter, struct node *node, uint32_t target) {
    unsigned vectors = 0, scalars = 0;
    node->mask = emitter->mask;
    // The latest values are the likeliest to be used soon.
    for (size_t i = emitter->held.count; i-- > 0;) {
        struct held_register held = emitter->held.items[i];
        if (!block_needs(emitter->kernel, target, held.reg)) continue;
        bool varying = held.value->shape.kind == SHAPE_VARYING;
        bool keeps = varying ? held.dirty && ++vectors <= MOST_DIRTY_VECTORS
                             : ++scalars <= MOST_DIRTY_SCALARS;
        if (keeps)
            LIST_PUSH(&emitter->arena, &node->incoming, held);
        else if (held.dirty)
            home_store(emitter, held.reg, held.value, emitter->converged);
    }
}

static void jump_to(struct emitter *emitter, uint32_t target) {
    struct node *node = open_node(emitter, target, emitter->converged);
    (node->has_phis ? enter_by_phis : hand_over)(emitter, node, target);
    LLVMBuildBr(emitter->builder, node->head);
}

LLVMBasicBlockRef edge_entry(struct emitter *emitter, uint32_t block, bool converged) {
    struct node *node = open_node(emitter, block, converged);
    assert(node->has_phis);
    if (node->stub) return node->stub;
    node->stub = ir_new_block(emitter);
    bitset_add(emitter->unfinished, abi_entry(block, converged));
    LLVMAddCase(emitter->dispatch_switch, ir_constant(emitter, 32, abi_entry(block, converged)),
                node->stub);
    return node->stub;
}

// A warp that has all its lanes again goes back to the converged copy, if their values agree.
static void try_to_converge(struct emitter *emitter, uint32_t block) {
    LLVMBasicBlockRef stay =
        ir_if(emitter, ir_compare(emitter, LLVMIntEQ, emitter->mask, ALL_LANES), EITHER_WAY);
    LLVMValueRef all_fit = LLVMConstAllOnes(emitter->i1);
    FOR_EACH_BIT (home, emitter_block(emitter, block)->live_in) {
        uint32_t reg = emitter->kernel->homed.items[home];
        struct shape shape = home_shape(emitter, reg, true);
        if (shapes_are_stored_alike(shape, home_shape(emitter, reg, false))) continue;
        LLVMValueRef fits;
        home_store(emitter, reg,
                   value_narrowed(emitter, home_load(emitter, reg, false), shape, &fits), true);
        all_fit = LLVMBuildAnd(emitter->builder, all_fit, fits, "");
    }
    ir_branch(emitter, all_fit, edge_entry(emitter, block, true), stay, EITHER_WAY);
    ir_continue_in(emitter, stay);
}

void edge_emit_stub(struct emitter *emitter, uint32_t block, bool converged) {
    ir_continue_in(emitter, node_of(emitter, block, converged)->stub);
    if (!converged) emitter->mask = load_word(emitter, WARP_FIELD(emitter, mask));
    if (!converged && layout_has_whole_warps(&emitter->layout) && block && is_join(emitter, block))
        try_to_converge(emitter, block);
    jump_to(emitter, block);
}

static LLVMValueRef add_stop(const struct emitter *emitter, enum abi_stop why) {
    LLVMValueRef stops = ir_binary(emitter, LLVMOr, load_word(emitter, emitter->stops), why);
    ir_store(emitter, stops, emitter->stops, 4);
    return stops;
}

static void note_entry(const struct emitter *emitter, uint32_t target, LLVMValueRef field) {
    ir_store(emitter, ir_constant(emitter, 32, abi_entry(target, emitter->converged)), field, 4);
    if (!emitter->converged) ir_store(emitter, emitter->mask, WARP_FIELD(emitter, mask), 4);
}

void edge_stop_warp(struct emitter *emitter, uint32_t target, LLVMValueRef field,
                    enum abi_stop why) {
    registers_flush(emitter, &emitter->held, target);
    edge_entry(emitter, target, emitter->converged);
    note_entry(emitter, target, field);
    add_stop(emitter, why);
    LLVMBuildBr(emitter->builder, emitter->next_warp);
}

static void dispatch(const struct emitter *emitter, LLVMValueRef entry) {
    ir_add_incoming(emitter, emitter->dispatch_entry, entry);
    LLVMBuildBr(emitter->builder, emitter->dispatch);
}

// With one group of lanes parked, the leaving ones join it or take its place, and need no call.
static void emit_take_next(struct emitter *emitter) {
    LLVMBuilderRef builder = emitter->builder;
    LLVMBasicBlockRef here = LLVMGetInsertBlock(builder);
    emitter->take_next = ir_new_block(emitter);
    ir_continue_in(emitter, emitter->take_next);
    LLVMValueRef target = emitter->leaving_for = LLVMBuildPhi(builder, emitter->i32, "");
    LLVMValueRef lanes = emitter->leaving_lanes = LLVMBuildPhi(builder, emitter->i32, "");
    LLVMValueRef behind = load_word(emitter, WARP_FIELD(emitter, parked_behind));
    LLVMBasicBlockRef several = ir_if(emitter, ir_compare(emitter, LLVMIntEQ, behind, 0), USUALLY);
    LLVMValueRef earliest = load_word(emitter, WARP_FIELD(emitter, earliest));
    LLVMValueRef joins = LLVMBuildICmp(builder, LLVMIntEQ, earliest, target, "");
    LLVMValueRef staying = LLVMBuildSelect(builder, joins, LLVMConstNull(emitter->i32), lanes, "");
    LLVMValueRef running =
        LLVMBuildOr(builder, load_word(emitter, WARP_FIELD(emitter, earliest_mask)),
                    LLVMBuildXor(builder, lanes, staying, ""), "");
    ir_store(emitter, running, WARP_FIELD(emitter, mask), 4);
    ir_store(emitter,
             LLVMBuildSelect(builder, joins, ir_constant(emitter, 32, ABI_NO_BLOCK), target, ""),
             WARP_FIELD(emitter, earliest), 4);
    ir_store(emitter, staying, WARP_FIELD(emitter, earliest_mask), 4);
    // The entry of ABI_NO_BLOCK is none that the dispatch knows.
    dispatch(emitter, ir_binary(emitter, LLVMAdd, ir_binary(emitter, LLVMMul, earliest, 2),
                                abi_entry(0, false)));
    ir_continue_in(emitter, several);
    dispatch(emitter, CALL_HELPER(emitter, emitter->i32, take_next, target, lanes));
    ir_continue_in(emitter, here);
}

void edge_take_next(struct emitter *emitter, uint32_t target, LLVMValueRef mask) {
    if (!emitter->take_next) emit_take_next(emitter);
    if (mask) edge_entry(emitter, target, false);
    ir_add_incoming(emitter, emitter->leaving_for,
                    ir_constant(emitter, 32, mask ? target : ABI_NO_BLOCK));
    ir_add_incoming(emitter, emitter->leaving_lanes, mask ? mask : LLVMConstNull(emitter->i32));
    LLVMBuildBr(emitter->builder, emitter->take_next);
}

// In the fast form no lane is waiting for these.
static void retire(struct emitter *emitter, LLVMValueRef mask) {
    if (!emitter_is_fast(emitter)) {
        CALL_HELPER(emitter, NULL, retire, mask);
        return;
    }
    LLVMValueRef live = WARP_FIELD(emitter, live);
    ir_store(emitter, LLVMBuildXor(emitter->builder, load_word(emitter, live), mask, ""), live, 4);
}

// Whether no lanes can be parked other than at `target`.
static bool parks_alone(const struct emitter *emitter, uint32_t target) {
    if (!emitter_is_fast(emitter)) return false;
    if (emitter->converged) return true;
    FOR_EACH_BIT (other, emitter->divergence.frontiers[emitter->block])
        if (other != target) return false;
    return true;
}

void edge_set_aside(struct emitter *emitter, uint32_t target, LLVMValueRef mask) {
    if (block_only_exits(emitter_block(emitter, target))) {
        retire(emitter, mask);
        return;
    }
    edge_entry(emitter, target, false);
    if (!parks_alone(emitter, target)) {
        CALL_HELPER(emitter, NULL, park, ir_constant(emitter, 32, target), mask);
        return;
    }
    LLVMValueRef parked = WARP_FIELD(emitter, earliest_mask);
    ir_store(emitter, LLVMBuildOr(emitter->builder, load_word(emitter, parked), mask, ""), parked,
             4);
    ir_store(emitter, ir_constant(emitter, 32, target), WARP_FIELD(emitter, earliest), 4);
}

void edge_exit(struct emitter *emitter) {
    if (emitter->converged) {
        LLVMBuildBr(emitter->builder, emitter->next_warp);
        return;
    }
    retire(emitter, emitter->mask);
    edge_take_next(emitter, 0, NULL);
}

void edge_test_for_interrupt(struct emitter *emitter) {
    LLVMValueRef flag = ir_load(emitter, ir_integer(emitter, 8),
                                LAUNCH_VALUE(emitter, emitter->pointer, interrupted, 0), 1);
    LLVMSetVolatile(flag, true);
    LLVMBasicBlockRef go_on = ir_if(emitter, ir_compare(emitter, LLVMIntNE, flag, 0), UNLIKELY);
    note_entry(emitter, emitter->block, WARP_FIELD(emitter, resume));
    LLVMBuildRet(emitter->builder, ir_constant(emitter, 32, ABI_STOP_INTERRUPT));
    ir_continue_in(emitter, go_on);
}

// The count is the warp's, because a loop may have a barrier in it.
static void count_poll(struct emitter *emitter, uint32_t header) {
    LLVMValueRef polls =
        ir_binary(emitter, LLVMAdd, load_word(emitter, WARP_FIELD(emitter, polls)), 1);
    polls = ir_binary(emitter, LLVMURem, polls, ABI_POLL_TURNS);
    ir_store(emitter, polls, WARP_FIELD(emitter, polls), 4);
    LLVMBasicBlockRef go_on = ir_if(emitter, ir_compare(emitter, LLVMIntEQ, polls, 0), SELDOM);
    edge_stop_warp(emitter, header, WARP_FIELD(emitter, resume), ABI_STOP_POLL);
    ir_continue_in(emitter, go_on);
}

static bool others_may_come_first(const struct emitter *emitter, uint32_t target) {
    if (!emitter_is_fast(emitter)) return true;
    return !emitter->converged &&
           bitset_next(emitter->divergence.frontiers[emitter->block], 0) <= target;
}

// Goes on at the target, unless lanes are parked there or earlier: those run first.
static void jump_or_park(struct emitter *emitter, uint32_t target) {
    LLVMValueRef earliest = load_word(emitter, WARP_FIELD(emitter, earliest));
    struct held_list held = emitter->held;
    // Without phis to feed, both ways store the same registers.
    if (open_node(emitter, target, false)->phis.count == 0) {
        registers_flush(emitter, &held, target);
        emitter->held.count = 0;
    }
    LLVMBasicBlockRef first =
        ir_if(emitter, ir_compare(emitter, LLVMIntULE, earliest, target), EITHER_WAY);
    registers_flush(emitter, &emitter->held, target);
    edge_take_next(emitter, target, emitter->mask);
    ir_continue_in(emitter, first);
    jump_to(emitter, target);
    emitter->held = held;
}

void edge_follow(struct emitter *emitter, uint32_t target) {
    if (block_only_exits(emitter_block(emitter, target))) {
        edge_exit(emitter);
        return;
    }
    bool goes_back = target <= emitter->block;
    if (goes_back && emitter->converged && emitter->takes_turns[target]) {
        edge_stop_warp(emitter, target, WARP_FIELD(emitter, resume), ABI_STOP_TURN);
        return;
    }
    if (goes_back && emitter_block(emitter, target)->polls) count_poll(emitter, target);
    if (others_may_come_first(emitter, target))
        jump_or_park(emitter, target);
    else
        jump_to(emitter, target);
}

static LLVMBasicBlockRef fall_back_block(struct emitter *emitter) {
    if (emitter->fall_back) return emitter->fall_back;
    LLVMBasicBlockRef here = LLVMGetInsertBlock(emitter->builder);
    emitter->fall_back = ir_new_block(emitter);
    ir_continue_in(emitter, emitter->fall_back);
    registers_flush(emitter, &node_of(emitter, emitter->block, emitter->converged)->incoming,
                    emitter->block);
    note_entry(emitter, emitter->block, WARP_FIELD(emitter, resume));
    LLVMBuildRet(emitter->builder, add_stop(emitter, ABI_STOP_FALL_BACK));
    ir_continue_in(emitter, here);
    return emitter->fall_back;
}

void emit_guard(struct emitter *emitter, LLVMValueRef holds) {
    assert(!emitter->has_effect);
    if (holds == LLVMConstAllOnes(emitter->i1)) return;
    LLVMBasicBlockRef go_on = ir_new_block(emitter);
    ir_branch(emitter, holds, go_on, fall_back_block(emitter), LIKELY);
    ir_continue_in(emitter, go_on);
}
