// A kernel in static single-assignment form, for one block shape. An instruction is still what one
// thread does, and its opcode is PTX's or one of those at the end of ptx/opcodes.def.
//
// ssa_validate holds every pass to these rules:
//   - Blocks lie in the order of a walk of their tree. Every edge goes forward, but that from a
//     loop's last block to its header.
//   - A loop's header has two predecessors, which only jump to it.
//   - A value is used only below its definition in the tree. A loop's exits hang from the block
//     before the loop, so values leave it only through phis.
//   - Phis come first in their block, with one source for each predecessor.
#pragma once

#include "ir/kernel.h"
#include "ssa/facts.h"
#include "support/map.h"

struct ssa_value {
    uint32_t id;
    uint8_t bits;
    struct ssa_instruction *definition; // null for a leaf
    struct ptx_operand leaf; // a constant, special register, argument or variable of the program
    struct ssa_value *replacement; // until the next ssa_sweep
};

// What the way an operand was written adds to its meaning: see struct ptx_operand.
struct ssa_mark {
    uint8_t group, bits;
    uint16_t selector;
};

struct ssa_instruction {
    struct ptx_form form;
    struct ssa_block *block;
    struct ssa_value **sources, **results; // a result is null if nothing takes it
    uint32_t source_count, result_count;
    int64_t number;         // what its opcode says; for a load or store, bytes past the address
    struct ssa_mark *marks; // of the sources, then the results; or null
    struct ptx_position position;
};

struct ssa_instruction_list {
    struct ssa_instruction **items;
    size_t count, capacity;
};

struct ssa_block_list {
    struct ssa_block **items;
    size_t count, capacity;
};

// What a block's threads must all have done before any of them goes on.
enum ssa_cut {
    CUT_NONE,
    CUT_BARRIER,
    CUT_COUNTED,   // a barrier with a count
    CUT_TURN,      // a turn of the loop that this heads
    CUT_GRID_TURN, // likewise, and neighbouring blocks take theirs too
    CUT_WAIT,      // they have polled for a while, and other blocks get to run
    CUT_LENGTH,    // the region has grown long
};

struct ssa_block {
    struct ssa_instruction_list instructions;
    struct ssa_value *condition; // with two successors: holds for the first
    struct ssa_block *successors[2];
    unsigned successor_count;
    struct ssa_block_list predecessors;
    struct ptx_position position;
    enum ssa_cut cut;
    bool is_stub; // has one way in and none out, and runs at once, even inside a loop

    // Filled by ssa_order.
    uint32_t index, last;     // its subtree lies between them
    struct ssa_block *parent; // dominates it; null at a root
    struct ssa_block *loop;   // the header of the innermost loop that holds it, or null
    bool loop_has_cut;        // of a header
    uint32_t region;          // a run of blocks with no cut inside
};

// Where a value waits between regions.
struct ssa_slot {
    uint8_t bits;
    struct value_facts sure, likely;
};

// The threads that the code is for.
struct ssa_geometry {
    uint32_t block[3];
    bool is_merged;  // one long row of several blocks: see ssa_merge_blocks
    unsigned along;  // the axis of that row
    bool is_careful; // see struct abi_variant
};

struct ssa_function {
    struct arena arena;
    struct ssa_geometry geometry;
    bool has_windows, has_stack, maps_ranks; // as in struct kernel
    bool has_shared;
    struct ssa_block_list blocks;
    uint32_t value_count, region_count;
    struct map leaves;
    LIST_OF(struct ssa_value *) leaf_list;
    LIST_OF(struct ssa_slot) slots;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a declared name.
#define FOR_EACH_POINTER(item, list)                                                               \
    for (__typeof__(*(list)->items) item, *item##_at = (list)->items;                              \
         item##_at && item##_at < (list)->items + (list)->count && (item = *item##_at, true);      \
         item##_at++)
#define FOR_EACH_BLOCK(block, function) FOR_EACH_POINTER (block, &(function)->blocks)
#define FOR_EACH_INSTRUCTION(instruction, block)                                                   \
    FOR_EACH_POINTER (instruction, &(block)->instructions)
// NOLINTEND(bugprone-macro-parentheses)

// from_flat.c. The kernel must have been through kernel_structure.
struct ssa_function *ssa_from_flat(const struct kernel *kernel, struct ssa_geometry geometry);
void ssa_free(struct ssa_function *function);

// order.c. The blocks must lie so that edges go forward and loops are unbroken; stubs may lie
// anywhere, and are dropped if nothing leads to them.
void ssa_order(struct ssa_function *function);

// validate.c
bool ssa_validate(const struct ssa_function *function, struct error *error);

// print.c, read.c. `facts` is by value, and may be null.
void ssa_print(const struct ssa_function *function, const struct value_facts *facts,
               struct text *text);
struct ssa_function *ssa_read(const char *text, struct error *error);

static inline uint32_t geometry_threads(const struct ssa_geometry *geometry) {
    return geometry->is_merged ? SPAN_BLOCK
                               : geometry->block[0] * geometry->block[1] * geometry->block[2];
}

static inline bool ssa_dominates(const struct ssa_block *above, const struct ssa_block *below) {
    return above->index <= below->index && below->index <= above->last;
}

// For a loop's header, whether the value may change from turn to turn.
static inline bool ssa_is_defined_under(const struct ssa_block *above,
                                        const struct ssa_value *value) {
    return value->definition && ssa_dominates(above, value->definition->block);
}

static inline bool ssa_is_header(const struct ssa_block *block) {
    return block->loop == block;
}

// The innermost loop round it that threads run by themselves, with no cut; or null.
static inline struct ssa_block *ssa_free_loop(const struct ssa_block *block) {
    return block->loop && !block->loop->loop_has_cut ? block->loop : NULL;
}

// The outermost of those, or else the block itself.
static inline const struct ssa_block *ssa_free_nest(const struct ssa_block *block) {
    if (ssa_free_loop(block)) block = block->loop;
    while (ssa_is_header(block) && !block->loop_has_cut && ssa_free_loop(block->parent))
        block = block->parent->loop;
    return block;
}

static inline bool ssa_is(const struct ssa_instruction *instruction, enum ptx_opcode opcode) {
    return instruction && instruction->form.opcode == opcode;
}

static inline bool ssa_is_constant(const struct ssa_value *value) {
    return !value->definition && value->leaf.kind == PTX_IMMEDIATE;
}

static inline int64_t ssa_constant_of(const struct ssa_value *value) {
    return facts_wrap((uint64_t)value->leaf.value, value->bits);
}

static inline bool ssa_is_special(const struct ssa_value *value, enum ptx_special special) {
    return !value->definition && value->leaf.kind == PTX_SPECIAL && value->leaf.index == special;
}

// Its one result, or null.
static inline struct ssa_value *ssa_result(const struct ssa_instruction *instruction) {
    return instruction->result_count == 1 ? instruction->results[0] : NULL;
}

// Wrapping arithmetic on whole integers or predicates, whose sources are as wide as its types say.
bool ssa_is_integer(const struct ssa_instruction *instruction);

// An atomic update of one integer or real of 32 or 64 bits.
bool ssa_is_plain_atomic(const struct ssa_instruction *atomic);

// A comparison of two integers, and nothing more.
struct ssa_comparison {
    enum ptx_modifier relation; // PTX_MOD_EQ to PTX_MOD_GE; or PTX_MOD_NONE if it is no such thing
    bool is_signed;
};

struct ssa_comparison form_comparison(const struct ptx_form *setp);
struct ssa_comparison ssa_comparison_of(const struct ssa_instruction *instruction);
// For the code that reads PTX's own instructions.
struct ptx_instruction ssa_as_ptx(struct arena *arena, const struct ssa_instruction *instruction);
