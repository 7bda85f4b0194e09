// The fast tier runs threads in one fixed order. Where that might leave some waiting for others
// whose turn has not come, it tests for that, and gives those that would wait to the general tier.
#include "ir/build.h"
#include "passes/structure/structure.h"
#include "ssa/ssa.h"

enum {
    TURNS_BEFORE_YIELD = 64, // enough for each lane of a warp to win a compare-and-swap
    YIELDS_BEFORE_HAND_OVER = 4,
    BARRIERS = 16,
};

static struct builder builder_for(struct kernel *kernel, uint32_t block,
                                  struct ptx_position position) {
    kernel->blocks.items[block]->position = position;
    return (struct builder){kernel, &kernel->blocks.items[block]->instructions, position};
}

// Its sources are the block, and then each live register's offset and value.
uint32_t kernel_add_hand_over(struct kernel *kernel, uint32_t block) {
    LIST_OF(struct ptx_operand) sources = {0};
    LIST_PUSH(&kernel->arena, &sources, immediate_operand(32, block));
    FOR_EACH_BIT (slot, kernel->blocks.items[block]->live_in) {
        uint32_t reg = kernel->slotted.items[slot];
        LIST_PUSH(&kernel->arena, &sources,
                  immediate_operand(32, kernel->registers.items[reg].offset));
        LIST_PUSH(&kernel->arena, &sources, register_operand(kernel, reg));
    }
    uint32_t added = kernel_add_block(kernel);
    struct builder builder =
        builder_for(kernel, added, block_start_position(kernel->blocks.items[block]));
    build_instruction(&builder, (struct ptx_form){.opcode = PTX_OP_HAND_OVER}, NULL, 0,
                      sources.items, (uint32_t)sources.count);
    return added;
}

static struct ptx_operand build_query(struct builder *builder, struct ptx_form form, unsigned bits,
                                      const struct ptx_operand *source) {
    struct ptx_operand result = kernel_add_register(builder->kernel, bits);
    build_instruction(builder, form, &result, 1, source, source != NULL);
    return result;
}

static struct builder add_cut(struct kernel *kernel, enum ssa_cut cut, struct ptx_position position,
                              uint32_t *block) {
    struct builder builder = builder_for(kernel, *block = kernel_add_block(kernel), position);
    struct ptx_operand kind = immediate_operand(32, cut);
    build_instruction(&builder, (struct ptx_form){.opcode = PTX_OP_CUT}, NULL, 0, &kind, 1);
    return builder;
}

static const struct ptx_instruction *collective_of(const struct basic_block *block) {
    FOR_EACH_ITEM (instruction, &block->instructions)
        if (ptx_class_of(&instruction->form) == PTX_CLASS_WARP) return instruction;
    return NULL;
}

// Returns the block that now ends as this one did.
static uint32_t require_members(struct kernel *kernel, uint32_t b, struct ptx_operand members,
                                struct ptx_position position) {
    uint32_t hand_over = kernel_add_hand_over(kernel, b), rest = kernel_cut_block(kernel, b, 0);
    struct builder builder = builder_for(kernel, b, position);
    block_branch(kernel->blocks.items[b],
                 build_query(&builder, (struct ptx_form){.opcode = PTX_OP_ABSENT}, 1, &members),
                 hand_over, rest);
    return rest;
}

static uint32_t test_for_absent_lanes(struct kernel *kernel, uint32_t b) {
    const struct ptx_instruction *collective = collective_of(kernel->blocks.items[b]);
    if (!collective || member_mask_of(&collective->form) == MEMBERS_ACTIVE) return b;
    struct ptx_operand members = member_mask_of(&collective->form) == MEMBERS_NAMED
                                     ? collective->sources[collective->source_count - 1]
                                     : immediate_operand(32, UINT32_MAX);
    return require_members(kernel, b, members, collective->position);
}

// With every thread at one instruction, the barrier's number does not matter.
static bool waits_for_whole_block(const struct ptx_instruction *barrier) {
    return barrier->source_count == 1U + ptx_has(&barrier->form, PTX_MOD_RED) &&
           !ptx_has(&barrier->form, PTX_MOD_ARRIVE) && barrier->sources[0].kind == PTX_IMMEDIATE &&
           (uint64_t)barrier->sources[0].value < BARRIERS;
}

// .and counts the threads that object.
static void count_votes(struct builder *before, struct builder *after,
                        const struct ptx_instruction *barrier, struct basic_block *next) {
    struct ptx_operand vote = barrier->sources[barrier->source_count - 1];
    bool wants_all = ptx_has(&barrier->form, PTX_MOD_AND);
    vote.negated ^= wants_all;
    build_instruction(before, (struct ptx_form){.opcode = PTX_OP_COUNT}, NULL, 0, &vote, 1);
    struct ptx_operand answer =
        build_query(after, (struct ptx_form){.opcode = PTX_OP_COUNTED}, 32, NULL);
    if (!ptx_has(&barrier->form, PTX_MOD_POPC))
        answer = build_compare(after, wants_all ? PTX_MOD_EQ : PTX_MOD_NE, answer,
                               immediate_operand(32, 0));
    FOR_EACH_ITEM (tally, &next->instructions) {
        if (tally->form.opcode != PTX_OP_TALLY) continue;
        tally->form = (struct ptx_form){PTX_OP_MOV, .vector = 1, .types = {bits_type(answer.bits)}};
        tally->sources = arena_copy(&after->kernel->arena, &answer, 1, sizeof answer);
        tally->source_count = 1;
    }
}

// The warps that are here may go on if they make up whole counts by themselves.
static uint32_t lower_counted_barrier(struct kernel *kernel, uint32_t b, uint32_t hand_over) {
    struct ptx_instruction barrier = kernel->blocks.items[b]->barrier;
    struct ptx_position position = kernel->blocks.items[b]->position;
    uint32_t next = kernel->blocks.items[b]->successors[0], passed;
    b = require_members(kernel, b, immediate_operand(32, UINT32_MAX), position);
    struct builder before = builder_for(kernel, b, position),
                   after = add_cut(kernel, CUT_COUNTED, position, &passed);
    struct ptx_form form = {PTX_OP_COUNT, .modifiers = {PTX_MOD_ARRIVE}};
    build_instruction(&before, form, NULL, 0, barrier.sources, 2);
    block_jump(kernel->blocks.items[b], passed);
    form.opcode = PTX_OP_COUNTED;
    block_branch(kernel->blocks.items[passed], build_query(&after, form, 1, NULL), hand_over, next);
    return passed;
}

// The block holds nothing but its barrier. Returns the block that now leads to its successor.
static uint32_t lower_barrier(struct kernel *kernel, uint32_t b) {
    struct basic_block *block = kernel->blocks.items[b];
    uint32_t hand_over = kernel_add_hand_over(kernel, b), next = block->successors[0], passed;
    if (block->barrier.source_count == 2 && ptx_has(&block->barrier.form, PTX_MOD_SYNC))
        return lower_counted_barrier(kernel, b, hand_over);
    if (!waits_for_whole_block(&block->barrier)) {
        block_jump(block, hand_over);
        return hand_over;
    }
    struct builder before = builder_for(kernel, b, block->position),
                   after = add_cut(kernel, CUT_BARRIER, block->position, &passed);
    if (ptx_has(&block->barrier.form, PTX_MOD_RED))
        count_votes(&before, &after, &block->barrier, kernel->blocks.items[next]);
    block_jump(block, passed);
    block_branch(kernel->blocks.items[passed],
                 build_query(&after, (struct ptx_form){.opcode = PTX_OP_ELSEWHERE}, 1, NULL),
                 hand_over, next);
    return passed;
}

static struct ptx_operand build_count(struct builder *builder, struct ptx_operand counter,
                                      uint64_t limit) {
    build_binary(builder, PTX_OP_ADD, counter, counter, immediate_operand(32, 1));
    return build_compare(builder, PTX_MOD_HS, counter, immediate_operand(32, limit));
}

// The loop gives up after some turns, and a second loop round it tries again once the block's other
// threads, and other blocks, have run. `ends` has what now ends each original block.
static void bound_wait(struct kernel *kernel, uint32_t header, const uint32_t *ends) {
    const struct basic_block *loop = kernel->blocks.items[header];
    struct ptx_position position = kernel->blocks.items[loop->loop_end]->position;
    struct ptx_operand turns = kernel_add_register(kernel, 32),
                       yields = kernel_add_register(kernel, 32), zero = immediate_operand(32, 0);
    uint32_t start = kernel_add_block(kernel), again = kernel_add_block(kernel),
             turn = kernel_add_block(kernel), yield;
    FOR_EACH_ITEM (before, &loop->predecessors)
        block_redirect(kernel->blocks.items[ends[*before]], header,
                       *before < header ? start : turn);
    struct builder builder = builder_for(kernel, start, position);
    build_move(&builder, yields, zero, false);
    block_jump(kernel->blocks.items[start], again);
    builder = builder_for(kernel, again, position);
    build_move(&builder, turns, zero, false);
    block_jump(kernel->blocks.items[again], header);

    builder = add_cut(kernel, CUT_WAIT, position, &yield);
    struct ptx_form others = {.opcode = PTX_OP_ELSEWHERE, .modifiers = {PTX_MOD_WAIT}};
    struct ptx_operand could_act = build_query(&builder, others, 1, NULL);
    struct ptx_operand is_stuck = build_value(
        &builder, PTX_OP_AND, could_act, build_count(&builder, yields, YIELDS_BEFORE_HAND_OVER));
    uint32_t hand_over = kernel_add_hand_over(kernel, header);
    block_branch(kernel->blocks.items[yield], is_stuck, hand_over, again);
    builder = builder_for(kernel, turn, position);
    block_branch(kernel->blocks.items[turn], build_count(&builder, turns, TURNS_BEFORE_YIELD),
                 yield, header);
}

void kernel_add_hand_overs(struct kernel *kernel) {
    uint32_t count = (uint32_t)kernel->blocks.count;
    uint32_t *ends = ARENA_NEW(&kernel->arena, uint32_t, count);
    bool *waits = ARENA_NEW(&kernel->arena, bool, count);
    for (uint32_t b = 0; b < count; b++) {
        waits[b] = kernel->blocks.items[b]->polls && loop_waits(kernel, b);
        ends[b] = b;
    }
    for (uint32_t b = 0; b < count; b++)
        if (kernel->blocks.items[b]->terminator == END_BARRIER) ends[b] = lower_barrier(kernel, b);
    for (uint32_t b = 0; b < count; b++)
        if (ends[b] == b) ends[b] = test_for_absent_lanes(kernel, b);
    for (uint32_t b = 0; b < count; b++)
        if (waits[b]) bound_wait(kernel, b, ends);
}
