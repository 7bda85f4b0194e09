// A kernel as one flat graph of basic blocks, with every function that it calls merged in.
//
// What the code generator and the other analyses may rely on:
//   - No instruction has a guard or is of the control, barrier or hint class; cvta and isspacep
//     have become arithmetic.
//   - Calls have become branches. Recursion keeps its frames in each thread's local memory.
//   - An operand is a sink, a register, an immediate, a special register, an argument, or a
//     variable, whose index is into the kernel's own variables. Only addresses and variables have
//     offsets.
//   - Registers are not in single-assignment form; for that, see ssa/ssa.h.
#pragma once

#include "ptx/program.h"
#include "support/bitset.h"
#include "support/text.h"

#define NO_BLOCK UINT32_MAX
#define NO_REGISTER UINT32_MAX

enum block_terminator {
    END_JUMP,    // to successors[0]
    END_BRANCH,  // to successors[0] where `condition` holds, to successors[1] elsewhere
    END_BARRIER, // waits as `barrier` says, then goes to successors[0]
    END_EXIT,
};

struct instruction_list {
    struct ptx_instruction *items;
    size_t count, capacity;
};

struct basic_block {
    struct instruction_list instructions;
    enum block_terminator terminator;
    uint32_t successors[2];
    struct ptx_operand condition;
    struct ptx_instruction barrier; // has no results: a PTX_OP_TALLY after it reads them
    struct ptx_position position;   // of the terminator
    bool user_branch;               // the program wrote this branch; it is no call or return

    // Filled by kernel_order.
    LIST_OF(uint32_t) predecessors;
    uint32_t loop;     // the header of the innermost loop that holds it, or NO_BLOCK
    uint32_t loop_end; // of a header: its loop's last block; otherwise NO_BLOCK
    bool polls;        // of a header: the loop may be waiting for another thread
    bool synchronises; // of a header: every turn passes a plain barrier

    // Filled by kernel_find_liveness: sets of the registers' `slot` numbers.
    struct bitset live_in;
};

struct kernel_register {
    uint8_t bits;
    uint32_t slot;   // numbers the registers that live from one block into another; or NO_REGISTER
    uint32_t offset; // of its slot among a warp's registers
};

struct kernel_variable {
    const struct ptx_variable *declaration;
    uint32_t index;       // among the program's variables
    enum ptx_space space; // a device function's parameter whose address is taken is local
    uint32_t address;     // if shared or local
};

struct kernel {
    struct arena arena;
    const struct ptx_function *function;
    LIST_OF(struct basic_block *) blocks; // the first is the entry
    LIST_OF(struct kernel_register) registers;
    LIST_OF(struct kernel_variable) variables;
    LIST_OF(uint32_t) slotted; // the register of each slot number
    uint32_t slot_bytes;       // of one warp
    uint32_t local_bytes, dynamic_shared_address;
    bool has_stack;
    bool maps_ranks;  // its shared addresses hold their block's rank: see ir/windows.h
    bool flushes;     // needs the CPU to flush subnormal numbers
    bool has_windows; // makes generic pointers to shared, local or parameter memory
};

// Drops unreachable blocks and sorts the rest: every edge goes forward except a loop's one back
// edge, from its last block to its first.
void kernel_order(struct kernel *kernel);
void kernel_find_liveness(struct kernel *kernel);
// Zeroes the registers that some path reads before writing, so that every run is the same.
void kernel_define_registers(struct kernel *kernel);

void kernel_place_slots(struct kernel *kernel);

void kernel_free(struct kernel *kernel);
void kernel_dump(const struct kernel *kernel, struct text *text);

static inline unsigned block_successor_count(const struct basic_block *block) {
    return block->terminator == END_EXIT ? 0 : block->terminator == END_BRANCH ? 2 : 1;
}

static inline struct ptx_position block_start_position(const struct basic_block *block) {
    return block->instructions.count ? block->instructions.items[0].position : block->position;
}

static inline bool block_only_exits(const struct basic_block *block) {
    return block->terminator == END_EXIT && block->instructions.count == 0;
}

// __syncthreads, with or without a vote: barrier 0, for the whole block.
static inline bool block_ends_at_plain_barrier(const struct basic_block *block) {
    const struct ptx_instruction *barrier = &block->barrier;
    return block->terminator == END_BARRIER &&
           barrier->source_count == 1U + ptx_has(&barrier->form, PTX_MOD_RED) &&
           !ptx_has(&barrier->form, PTX_MOD_ARRIVE) && barrier->sources[0].kind == PTX_IMMEDIATE &&
           barrier->sources[0].value == 0;
}

// One integer of 8 to 64 bits.
static inline bool type_is_whole(enum ptx_type type) {
    return (type >= PTX_B8 && type <= PTX_B64) || (type >= PTX_U8 && type <= PTX_U64) ||
           (type >= PTX_S8 && type <= PTX_S64);
}

static inline uint32_t access_bytes(const struct ptx_form *form) {
    return ptx_type_bits(form->types[0]) / 8 * (form->vector ? form->vector : 1);
}

// An address is the first source.
static inline bool instruction_has_address(const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    return ptx_class_of(form) == PTX_CLASS_MEMORY || ptx_moves_fragment(form) ||
           form->opcode == PTX_OP_LDMATRIX || form->opcode == PTX_OP_STMATRIX;
}

static inline bool operands_name(const struct ptx_operand *operands, uint32_t count, uint32_t reg) {
    for (uint32_t i = 0; i < count; i++)
        if (operands[i].kind == PTX_REGISTER && operands[i].index == reg) return true;
    return false;
}

static inline bool block_writes(const struct basic_block *block, uint32_t reg) {
    FOR_EACH_ITEM (instruction, &block->instructions)
        if (operands_name(instruction->results, instruction->result_count, reg)) return true;
    return false;
}

static inline bool block_needs(const struct kernel *kernel, uint32_t block, uint32_t reg) {
    uint32_t slot = kernel->registers.items[reg].slot;
    return slot != NO_REGISTER && bitset_has(kernel->blocks.items[block]->live_in, slot);
}

// The operands that a block's terminator reads.
static inline struct ptx_operand *block_terminator_sources(struct basic_block *block,
                                                           uint32_t *count) {
    *count = block->terminator == END_BARRIER ? block->barrier.source_count
                                              : block->terminator == END_BRANCH;
    return block->terminator == END_BARRIER ? block->barrier.sources : &block->condition;
}
