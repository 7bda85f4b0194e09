// The ways from one basic block to another.
//
// A block with one way in takes its predecessor's values as they are. Any other starts with phis
// for the registers that it carries, and finds the rest in its slot. A warp that was stopped or
// parked comes back through a stub that loads those registers.
#include "jit/loops/loops.h"

#include <assert.h>

// Each guard that fails must store what is dirty, so only a few values stay dirty for long.
enum { MOST_DIRTY_VECTORS = 8, MOST_DIRTY_SCALARS = 24 };

static struct block_copy *node_of(const struct emitter *emitter, uint32_t block, bool converged) {
    return &emitter->nodes[abi_entry(block, converged)];
}

static bool is_join(const struct emitter *emitter, uint32_t block) {
    const struct basic_block *target = emitter_block(emitter, block);
    return target->predecessors.count != 1 || block_follows_barrier(emitter->kernel, block) ||
           emitter->sprints[target->predecessors.items[0]].warps;
}

static struct block_copy *open_node(struct emitter *emitter, uint32_t block, bool converged) {
    struct block_copy *node = node_of(emitter, block, converged);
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
    // Lanes that have parted come to a join at different times, and meet in its slot.
    if (converged ||
        (target->loop != NO_BLOCK && block_heads_plain_loop(emitter->kernel, target->loop)))
        FOR_EACH_BIT (slot, emitter->carried[block])
            if (bitset_has(target->live_in, slot)) {
                uint32_t reg = emitter->kernel->slotted.items[slot];
                LIST_PUSH(&emitter->arena, &node->phis,
                          (struct held_register){reg, phis_create(emitter, reg, converged), true});
            }
    FOR_EACH_ITEM (carried, &node->phis)
        LIST_PUSH(&emitter->arena, &node->incoming,
                  (struct held_register){carried->reg, phis_read(emitter, carried->value), true});
    ir_continue_in(emitter, here);
    return node;
}

static bool has_phi_for(const struct block_copy *node, uint32_t reg) {
    FOR_EACH_ITEM (carried, &node->phis)
        if (carried->reg == reg) return true;
    return false;
}

static void enter_by_phis(struct emitter *emitter, struct block_copy *node, uint32_t target) {
    FOR_EACH_ITEM (held, &emitter->held)
        if (held->dirty && block_needs(emitter->kernel, target, held->reg) &&
            !has_phi_for(node, held->reg))
            slot_store(emitter, held->reg, held->value, emitter->converged);
    FOR_EACH_ITEM (carried, &node->phis) {
        const struct held_register *held = register_held(emitter, carried->reg);
        phis_feed(emitter, carried->value,
                  held ? held->value : slot_load(emitter, carried->reg, emitter->converged));
    }
    if (!emitter->converged) ir_add_incoming(emitter, node->mask, emitter->mask);
}

static void hand_over(struct emitter *emitter, struct block_copy *node, uint32_t target) {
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
            slot_store(emitter, held.reg, held.value, emitter->converged);
    }
}

static void jump_to(struct emitter *emitter, uint32_t target) {
    struct block_copy *node = open_node(emitter, target, emitter->converged);
    (node->has_phis ? enter_by_phis : hand_over)(emitter, node, target);
    LLVMBuildBr(emitter->builder, node->head);
}

LLVMBasicBlockRef edge_entry(struct emitter *emitter, uint32_t block, bool converged) {
    struct block_copy *node = open_node(emitter, block, converged);
    assert(node->has_phis);
    if (node->stub) return node->stub;
    node->stub = ir_new_block(emitter);
    bitset_add(emitter->unfinished, abi_entry(block, converged));

    return node->stub;
}

// A warp that has all its lanes again goes back to the converged copy, if their values agree.
static void try_to_converge(struct emitter *emitter, uint32_t block) {
    LLVMBasicBlockRef stay =
        ir_if(emitter, ir_compare(emitter, LLVMIntEQ, emitter->mask, ALL_LANES), EITHER_WAY);
    LLVMValueRef all_fit = LLVMConstAllOnes(emitter->i1);
    FOR_EACH_BIT (slot, emitter_block(emitter, block)->live_in) {
        uint32_t reg = emitter->kernel->slotted.items[slot];
        struct shape shape = slot_shape(emitter, reg, true);
        if (shapes_are_stored_alike(shape, slot_shape(emitter, reg, false))) continue;
        LLVMValueRef fits;
        slot_store(emitter, reg,
                   value_narrowed(emitter, slot_load(emitter, reg, false), shape, &fits), true);
        all_fit = LLVMBuildAnd(emitter->builder, all_fit, fits, "");
    }
    ir_branch(emitter, all_fit, edge_entry(emitter, block, true), stay, EITHER_WAY);
    ir_continue_in(emitter, stay);
}

void edge_emit_stub(struct emitter *emitter, uint32_t block, bool converged) {
    ir_continue_in(emitter, node_of(emitter, block, converged)->stub);
    rounds_find_warp(emitter);
    if (!converged) emitter->mask = WARP_WORD(emitter, mask);
    if (!converged && layout_has_whole_warps(&emitter->layout) && block && is_join(emitter, block))
        try_to_converge(emitter, block);
    if (!converged) solo_enter_if_few(emitter, block);
    if (converged && emitter->sprints[block].warps)
        emit_sprint(emitter);
    else if (converged)
        emit_duet_if_it_pays(emitter);
    jump_to(emitter, block);
}

void edge_stop_warp(struct emitter *emitter, uint32_t target, enum abi_stop why) {
    registers_flush(emitter, &emitter->held, target);
    rounds_stop_warp(emitter, target, why);
}

void edge_exit(struct emitter *emitter) {
    if (emitter->converged) {
        rounds_finish_warp(emitter);
        return;
    }
    park_retire(emitter, emitter->mask);
    park_and_take_next(emitter, 0, NULL);
}

// The fast tier tests between rounds, which is enough for a loop that keeps ending them.
void edge_test_for_interrupt(struct emitter *emitter) {
    if ((emitter_is_fast(emitter) && emitter_block(emitter, emitter->block)->synchronises) ||
        (emitter->converged && emitter->turn_costs[emitter->block]))
        return;
    LLVMBasicBlockRef go_on =
        ir_if(emitter, ir_compare(emitter, LLVMIntNE, ir_interrupt_flag(emitter), 0), UNLIKELY);
    rounds_break(emitter, ABI_STOP_INTERRUPT);
    ir_continue_in(emitter, go_on);
}

static void count_turn(struct emitter *emitter, uint32_t header) {
    LLVMValueRef place = emitter->rounds.time_slice;
    LLVMValueRef left = ir_binary(emitter, LLVMSub, ir_load(emitter, emitter->i32, place, 4),
                                  emitter->turn_costs[header]);
    ir_store(emitter, left, place, 4);
    LLVMBasicBlockRef go_on = ir_if(emitter, ir_compare(emitter, LLVMIntSLT, left, 0), SELDOM);
    edge_stop_warp(emitter, header, ABI_STOP_TURN);
    ir_continue_in(emitter, go_on);
}

// The count is the warp's, because a loop may have a barrier in it.
static void count_poll(struct emitter *emitter, uint32_t header) {
    LLVMValueRef polls = ir_binary(emitter, LLVMAdd, WARP_WORD(emitter, polls), 1);
    polls = ir_binary(emitter, LLVMURem, polls, ABI_POLL_TURNS);
    SET_WARP_WORD(emitter, polls, polls);
    LLVMBasicBlockRef go_on = ir_if(emitter, ir_compare(emitter, LLVMIntEQ, polls, 0), SELDOM);
    edge_stop_warp(emitter, header, ABI_STOP_POLL);
    ir_continue_in(emitter, go_on);
}

static bool others_may_come_first(const struct emitter *emitter, uint32_t target) {
    if (!emitter_is_fast(emitter)) return true;
    return !emitter->converged &&
           bitset_next(emitter->divergence.frontiers[emitter->block], 0) <= target;
}

// Goes on at the target, unless lanes are parked there or earlier: those run first.
static void jump_or_park(struct emitter *emitter, uint32_t target) {
    LLVMValueRef earliest = WARP_WORD(emitter, earliest);
    struct held_list held = emitter->held;
    // Without phis to feed, both ways store the same registers.
    if (open_node(emitter, target, false)->phis.count == 0) {
        registers_flush(emitter, &held, target);
        emitter->held.count = 0;
    }
    LLVMBasicBlockRef first =
        ir_if(emitter, ir_compare(emitter, LLVMIntULE, earliest, target), EITHER_WAY);
    registers_flush(emitter, &emitter->held, target);
    park_and_take_next(emitter, target, emitter->mask);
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
    if (!goes_back && emitter->converged && emitter->sprints[target].starts_at_once) {
        registers_flush(emitter, &emitter->held, target);
        LLVMBuildBr(emitter->builder, edge_entry(emitter, target, true));
        return;
    }
    uint32_t turn_cost = goes_back && emitter->converged ? emitter->turn_costs[target] : 0;
    if (turn_cost >= TIME_SLICE) {
        edge_stop_warp(emitter, target, ABI_STOP_TURN);
        return;
    }
    if (turn_cost) count_turn(emitter, target);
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
    rounds_break(emitter, ABI_STOP_FALL_BACK);
    ir_continue_in(emitter, here);
    return emitter->fall_back;
}

void emit_guard(struct emitter *emitter, LLVMValueRef holds) {
    assert(!emitter->has_effect);
    if (holds == LLVMConstAllOnes(emitter->i1) || emitter->trusted_shift) return;
    bundle_close(emitter);
    LLVMBasicBlockRef go_on = ir_new_block(emitter);
    ir_branch(emitter, holds, go_on, fall_back_block(emitter), LIKELY);
    ir_continue_in(emitter, go_on);
}
