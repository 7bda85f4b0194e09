// A kernel as one flat graph of basic blocks, with every function that it calls merged in.
//
// What the code generator and the other analyses may rely on:
//   - No instruction has a guard or is of the control, barrier or hint class; cvta and isspacep
//     have become arithmetic.
//   - Calls have become branches. Recursion keeps its frames in each thread's local memory.
//   - An operand is a sink, a register, an immediate, a special register, an argument, or a
//     variable, whose index is into the kernel's own variables. Only addresses and variables have
//     offsets.
//   - Registers are not in single-assignment form.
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
    uint32_t slot; // numbers the registers that live from one block into another; or NO_REGISTER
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

void kernel_free(struct kernel *kernel);
void kernel_dump(const struct kernel *kernel, struct text *text);

static inline unsigned block_successor_count(const struct basic_block *block) {
    return block->terminator == END_EXIT ? 0 : block->terminator == END_BRANCH ? 2 : 1;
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

static inline bool block_follows_barrier(const struct kernel *kernel, uint32_t block) {
    FOR_EACH_ITEM (before, &kernel->blocks.items[block]->predecessors)
        if (kernel->blocks.items[*before]->terminator == END_BARRIER) return true;
    return false;
}

// A loop with one way in, and no barrier or other loop in it.
static inline bool block_heads_plain_loop(const struct kernel *kernel, uint32_t header) {
    uint32_t end = kernel->blocks.items[header]->loop_end;
    for (uint32_t b = header; end != NO_BLOCK && b <= end; b++) {
        const struct basic_block *block = kernel->blocks.items[b];
        if (block->loop != header || block->terminator == END_BARRIER) return false;
        FOR_EACH_ITEM (before, &block->predecessors)
            if (b != header && *before < header) return false;
    }
    return end != NO_BLOCK;
}

// One integer of 8 to 64 bits.
static inline bool type_is_whole(enum ptx_type type) {
    return (type >= PTX_B8 && type <= PTX_B64) || (type >= PTX_U8 && type <= PTX_U64) ||
           (type >= PTX_S8 && type <= PTX_S64);
}

static inline bool operands_name(const struct ptx_operand *operands, uint32_t count, uint32_t reg) {
    for (uint32_t i = 0; i < count; i++)
        if (operands[i].kind == PTX_REGISTER && operands[i].index == reg) return true;
    return false;
}

static inline bool block_only_loads_and_computes(const struct basic_block *block) {
    FOR_EACH_ITEM (instruction, &block->instructions)
        if (ptx_class_of(&instruction->form) != PTX_CLASS_PURE &&
            instruction->form.opcode != PTX_OP_LD)
            return false;
    return true;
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
