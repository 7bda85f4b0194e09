// Lays a region's blocks out for a gang, by partial linearisation (Moll and Hack, 2018).
//
// A branch that the whole gang takes stays a branch. After any other, both ways run in the order of
// the blocks, each under its mask, and a block is skipped if no lane has come to it. Masks and phis
// are variables on the stack, which LLVM turns back into values.
#include "jit/fast/gang.h"

enum {
    LONGEST_UNSKIPPED = 8
}; // instructions that cost less than a branch that may be mispredicted

struct gang_variable {
    struct gang_value places; // its bases or parts are where the lanes lie
    LLVMTypeRef type;         // of one of them
};

struct flow_block {
    struct bitset deferred; // later blocks at which lanes may be waiting
    bool is_deferred;       // so it may be reached with no lane on
    bool inherits, may_be_empty, is_skipped;
    LLVMBasicBlockRef head;
    const struct gang_value *mask;
    struct gang_variable mask_variable, *phis;
    struct ssa_block_list children;
};

struct flow {
    struct gang *gang;
    struct flow_block *blocks; // from the region's first
    uint32_t first, count;
    LLVMBasicBlockRef done;
};

static struct flow_block *state_of(const struct flow *flow, const struct ssa_block *block) {
    return &flow->blocks[block->index - flow->first];
}

static const struct ssa_block *block_at(const struct flow *flow, uint32_t place) {
    return flow->gang->kernel->function->blocks.items[flow->first + place];
}

static bool parts_gang(const struct gang *gang, const struct ssa_block *block) {
    return block->condition && gang_facts(gang, block->condition)->span < gang->threads;
}

// Where to go when `wanted`, unless null, is one more place to go.
static uint32_t next_of(const struct flow *flow, const struct ssa_block *block,
                        const struct ssa_block *wanted) {
    uint32_t earliest = bitset_next(state_of(flow, block)->deferred, 0);
    return wanted ? (uint32_t)min_u64(earliest, wanted->index - flow->first) : earliest;
}

// Returns whether that taught a loop's header something new.
static bool pass_on(const struct flow *flow, const struct ssa_block *block,
                    struct ssa_block *const *wanted, unsigned count) {
    uint32_t next = next_of(flow, block, NULL);
    for (unsigned i = 0; i < count; i++)
        next = (uint32_t)min_u64(next, next_of(flow, block, wanted[i]));
    if (next == BITSET_END) return false;
    struct bitset onward = flow->blocks[next].deferred;
    for (unsigned i = 0; i < count; i++) {
        uint32_t place = wanted[i]->index - flow->first;
        if (place != next) bitset_add(onward, place);
        flow->blocks[place].is_deferred |= place != next || count > 1;
    }
    bool grew = bitset_merge_from(onward, state_of(flow, block)->deferred, next + 1);
    return grew && flow->first + next <= block->index;
}

static void find_deferrals(const struct flow *flow) {
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t b = 0; b < flow->count; b++) {
            const struct ssa_block *block = block_at(flow, b);
            unsigned together = parts_gang(flow->gang, block) ? 2 : 1;
            pass_on(flow, block, NULL, 0);
            for (unsigned i = 0; i < block->successor_count; i += together)
                changed |= pass_on(flow, block, block->successors + i, together);
        }
    }
}

static bool can_run_empty(const struct gang *gang, const struct ssa_block *block) {
    unsigned cost = 0;
    FOR_EACH_INSTRUCTION (instruction, block) {
        if (ssa_is(instruction, PTX_OP_PHI)) continue;
        const struct ssa_value *result = instruction->result_count ? instruction->results[0] : NULL;
        if (ptx_class_of(&instruction->form) != PTX_CLASS_PURE ||
            (result && bitset_has(gang->analysis->assumed, result->id)))
            return false;
        cost += uses_divider(&instruction->form) ? LONGEST_UNSKIPPED + 1 : 1;
    }
    if (block->successor_count == 1 && ssa_is_header(block->successors[0])) return false;
    const struct ssa_value *chooser = block->parent->condition;
    return cost <= LONGEST_UNSKIPPED && (!block->condition || parts_gang(gang, block)) &&
           !(chooser && ssa_is(chooser->definition, PTX_OP_ENTERED) && block->successor_count) &&
           !gang->kernel->frequencies[block->index].is_cold &&
           (!gang->has_work || block_is_idle(gang->kernel, block));
}

static bool runs_empty(const struct flow_block *state) {
    return state->may_be_empty && !state->is_skipped;
}

static void plan_block(const struct flow *flow, const struct ssa_block *block) {
    const struct gang *gang = flow->gang;
    struct flow_block *state = state_of(flow, block);
    const struct block_control *control = &gang->analysis->control[block->index];
    state->head = ir_new_block(gang->emitter);
    state->inherits =
        control->follows_parent || (control->filled >= gang->threads && !state->is_deferred);
    if (!block->parent) return;
    struct flow_block *parent = state_of(flow, block->parent);
    LIST_PUSH(&gang->emitter->arena, &parent->children, (struct ssa_block *)block);
    state->may_be_empty = control->follows_parent ? runs_empty(parent) : state->is_deferred;
    FOR_EACH_POINTER (before, &block->predecessors)
        state->may_be_empty |= !control->follows_parent && runs_empty(state_of(flow, before));
    state->is_skipped = state->may_be_empty && !can_run_empty(gang, block);
}

static LLVMValueRef *pieces_of(struct gang_value *value) {
    return value->span ? value->bases : value->parts;
}

static unsigned piece_count(const struct gang *gang, unsigned span) {
    return span ? gang_groups(gang, span) : gang->parts;
}

static struct gang_variable declare(const struct gang *gang, unsigned bits, unsigned span,
                                    int64_t stride, bool is_real) {
    const struct emitter *emitter = gang->emitter;
    struct gang_variable variable = {*gang_value_create(gang, bits, span, stride),
                                     (is_real ? ir_float : ir_integer)(emitter, bits)};
    if (!span)
        variable.type = bits == 1 ? LLVMTypeOf(mask_part(gang, NULL, 0))
                                  : LLVMVectorType(variable.type, gang->lanes);
    for (unsigned i = 0; i < piece_count(gang, span); i++) {
        pieces_of(&variable.places)[i] = LLVMBuildAlloca(emitter->prologue, variable.type, "");
        LLVMBuildStore(emitter->builder, LLVMConstNull(variable.type),
                       pieces_of(&variable.places)[i]);
    }
    return variable;
}

static const struct gang_value *read_variable(const struct gang *gang,
                                              struct gang_variable *variable) {
    const struct emitter *emitter = gang->emitter;
    struct gang_value *value =
        arena_copy(&gang->emitter->arena, &variable->places, 1, sizeof *value);
    LLVMTypeRef integers = ir_integer(emitter, value->bits);
    if (!value->span)
        integers = value->bits == 1 ? variable->type : LLVMVectorType(integers, gang->lanes);
    for (unsigned i = 0; i < piece_count(gang, value->span); i++)
        pieces_of(value)[i] = LLVMBuildBitCast(
            emitter->builder,
            LLVMBuildLoad2(emitter->builder, variable->type, pieces_of(value)[i], ""), integers,
            "");
    return value;
}

// Only in the lanes of the mask, or in the groups that have some.
static void write_variable(const struct gang *gang, struct gang_variable *variable,
                           const struct gang_value *value, const struct gang_value *mask) {
    LLVMBuilderRef builder = gang->emitter->builder;
    unsigned span = variable->places.span;
    struct gang_value regrouped = *gang_regrouped(gang, value, span, variable->places.stride);
    for (unsigned i = 0; i < piece_count(gang, span); i++) {
        LLVMValueRef place = pieces_of(&variable->places)[i],
                     piece =
                         LLVMBuildBitCast(builder, pieces_of(&regrouped)[i], variable->type, "");
        if (mask)
            piece = LLVMBuildSelect(
                builder, span ? mask_any_in_group(gang, mask, span, i) : mask_truths(gang, mask, i),
                piece, LLVMBuildLoad2(builder, variable->type, place, ""), "");
        LLVMBuildStore(builder, piece, place);
    }
}

// A block's variables start afresh each time that its parent runs.
static void declare_variables(const struct flow *flow, const struct ssa_block *block) {
    const struct gang *gang = flow->gang;
    struct flow_block *state = state_of(flow, block);
    if (!state->inherits) state->mask_variable = declare(gang, 1, 0, 0, false);
    LIST_OF(struct gang_variable) phis = {0};
    FOR_EACH_INSTRUCTION (phi, block) {
        if (!ssa_is(phi, PTX_OP_PHI)) break;
        const struct ssa_value *result = phi->results[0];
        const struct value_facts *facts = gang_facts(gang, result);
        LIST_PUSH(&gang->emitter->arena, &phis,
                  declare(gang, result->bits, gang_span(gang, facts), facts->stride,
                          bitset_has(gang->kernel->reals, result->id)));
    }
    state->phis = phis.items;
}

// Whether other lanes may be waiting there already.
static bool joins_others(const struct ssa_block *from, const struct ssa_block *to) {
    if (ssa_is_header(to)) return false;
    bool follows_others = from->loop && !ssa_dominates(from->loop, to);
    FOR_EACH_POINTER (before, &to->predecessors) follows_others |= before->index < from->index;
    return follows_others;
}

static void follow_edge(const struct flow *flow, const struct ssa_block *to,
                        const struct gang_value *mask) {
    const struct gang *gang = flow->gang;
    struct flow_block *state = state_of(flow, to);
    bool joins = joins_others(gang->block, to);
    bool blends = joins && (gang->analysis->control[to->index].joined < gang->threads ||
                            runs_empty(state_of(flow, gang->block)));
    uint32_t edge = ssa_predecessor_index(to, gang->block);
    for (size_t i = 0; i < to->instructions.count && ssa_is(to->instructions.items[i], PTX_OP_PHI);
         i++)
        write_variable(gang, &state->phis[i],
                       gang_get(gang, to->instructions.items[i]->sources[edge]),
                       blends ? mask : NULL);
    if (state->inherits) return;
    if (!mask) mask = gang_uniform(gang, LLVMConstAllOnes(gang->emitter->i1));
    if (joins) mask = mask_combine(gang, LLVMOr, read_variable(gang, &state->mask_variable), mask);
    write_variable(gang, &state->mask_variable, mask, NULL);
}

static LLVMBasicBlockRef head_of(const struct flow *flow, uint32_t place) {
    return place == BITSET_END ? flow->done : flow->blocks[place].head;
}

// Of its being taken, if it is the only way there.
static enum likelihood likelihood_of(const struct gang *gang, const struct ssa_block *from,
                                     const struct ssa_block *to) {
    if (gang->kernel->frequencies[to->index].is_cold) return UNLIKELY;
    if (!from->loop) return EITHER_WAY;
    if (to->is_stub || !ssa_dominates(from->loop, to)) return SELDOM;
    return to->index == from->loop->last ? USUALLY : EITHER_WAY;
}

static void emit_uniform_branch(const struct flow *flow, const struct ssa_block *block) {
    static const enum likelihood opposites[] = {
        [USUALLY] = SELDOM, [SELDOM] = USUALLY, [LIKELY] = UNLIKELY, [UNLIKELY] = LIKELY};
    const struct gang *gang = flow->gang;
    LLVMBasicBlockRef ways[] = {ir_new_block(gang->emitter), ir_new_block(gang->emitter)};
    enum likelihood taken = likelihood_of(gang, block, block->successors[0]),
                    otherwise = likelihood_of(gang, block, block->successors[1]);
    ir_branch(gang->emitter, gang_lane(gang, gang_get(gang, block->condition), 0), ways[0], ways[1],
              taken && otherwise != UNLIKELY ? taken : opposites[otherwise]);
    for (unsigned side = 0; side < 2; side++) {
        ir_continue_in(gang->emitter, ways[side]);
        follow_edge(flow, block->successors[side], gang->mask);
        LLVMBuildBr(gang->emitter->builder,
                    head_of(flow, next_of(flow, block, block->successors[side])));
    }
}

static void emit_ending(const struct flow *flow, const struct ssa_block *block) {
    const struct gang *gang = flow->gang;
    if (block->condition && !parts_gang(gang, block)) {
        emit_uniform_branch(flow, block);
        return;
    }
    uint32_t next = next_of(flow, block, NULL);
    const struct gang_value *mask = gang->mask;
    for (unsigned i = 0; i < block->successor_count; i++) {
        if (block->condition)
            mask = i ? mask_combine(gang, LLVMXor, gang->mask, mask)
                     : mask_combine(gang, LLVMAnd, gang->mask, gang_get(gang, block->condition));
        follow_edge(flow, block->successors[i], mask);
        next = (uint32_t)min_u64(next, next_of(flow, block, block->successors[i]));
    }
    LLVMBuildBr(gang->emitter->builder, head_of(flow, next));
}

// Guesses stop where the analysis took them to: before any loop that has an effect.
static void note_effects_of_loop(const struct flow *flow, const struct ssa_block *header) {
    for (uint32_t b = header->index; b <= header->last; b++)
        FOR_EACH_INSTRUCTION (instruction, block_at(flow, b - flow->first))
            flow->gang->has_effect |= ssa_has_effect(instruction);
}

// A short loop that walks through memory cannot go on for long without a fault.
static bool ends_soon(const struct gang *gang, const struct ssa_block *header) {
    enum { LONGEST = 64 };
    if (gang->kernel->function->geometry.is_careful || header->last > header->index + 1 ||
        header->instructions.count > LONGEST)
        return false;
    FOR_EACH_INSTRUCTION (locate, header)
        if (ssa_is(locate, PTX_OP_LOCATE) && surely_walks(locate)) return true;
    return false;
}

static bool emit_block(const struct flow *flow, const struct ssa_block *block) {
    struct gang *gang = flow->gang;
    struct emitter *emitter = gang->emitter;
    struct flow_block *state = state_of(flow, block);
    ir_continue_in(emitter, state->head);
    gang->block = block;
    if (block->parent)
        gang->mask = state->inherits ? state_of(flow, block->parent)->mask
                                     : read_variable(gang, &state->mask_variable);
    state->mask = gang->mask;
    if (state->is_skipped) {
        LLVMBasicBlockRef body = ir_new_block(emitter);
        enum likelihood likelihood = likelihood_of(gang, block->parent, block);
        ir_branch(emitter, mask_any(gang, gang->mask), body,
                  head_of(flow, next_of(flow, block, NULL)), likelihood ? likelihood : USUALLY);
        ir_continue_in(emitter, body);
    }
    if (gang->has_work && !block_is_idle(gang->kernel, block))
        LLVMBuildStore(emitter->builder, LLVMConstAllOnes(emitter->i1), gang->has_work);
    if (ssa_is_header(block)) note_effects_of_loop(flow, block);
    if (ssa_is_header(block) && !ends_soon(gang, block))
        emit_interrupt_test(emitter, block->position);
    struct gang_variable *phi = state->phis;
    FOR_EACH_INSTRUCTION (instruction, block) {
        if (ssa_is(instruction, PTX_OP_PHI))
            gang_set(gang, instruction->results[0], read_variable(gang, phi++));
        else if (!gang_emit_instruction(gang, instruction))
            return emitter_name_position(emitter, instruction->position);
    }
    const struct ssa_block *next = block->successors[0];
    if (block->successor_count == 1 && next->parent == block && ssa_is_header(next) &&
        ends_soon(gang, next))
        emit_interrupt_test(emitter, next->position);
    FOR_EACH_POINTER (child, &state->children) declare_variables(flow, child);
    emit_ending(flow, block);
    return true;
}

bool gang_emit_blocks(struct gang *gang, LLVMBasicBlockRef done) {
    struct arena *arena = &gang->emitter->arena;
    uint32_t count = gang->plan->end - gang->plan->first;
    struct flow flow = {gang, ARENA_NEW(arena, struct flow_block, count), gang->plan->first, count,
                        done};
    for (uint32_t b = 0; b < count; b++) flow.blocks[b].deferred = bitset_create(arena, count + 1);
    find_deferrals(&flow);
    for (uint32_t b = 0; b < count; b++) plan_block(&flow, block_at(&flow, b));
    LLVMBuildBr(gang->emitter->builder, flow.blocks[0].head);
    gang->has_effect = false;
    for (uint32_t b = 0; b < count; b++)
        if (!emit_block(&flow, block_at(&flow, b))) return false;
    return true;
}
