// A compiled kernel: an ELF object that defines the code and a description of it.
#pragma once

#include "abi/site.h"

#define ABI_CODE_SYMBOL "heddle_code"
#define ABI_KERNEL_SYMBOL "heddle_kernel"

enum abi_tier {
    ABI_TIER_GENERAL, // runs anything, for any block shape
    ABI_TIER_FAST,    // for one block shape; may hand threads over to the general tier
    ABI_TIER_TRACED,  // general, and reports each basic block and branch
    ABI_TIER_CHECKED, // general, and carries "unwritten" bits beside each value
    ABI_TIER_MERGING, // fast, and merges blocks if the kernel allows: see ssa_merge_blocks
    ABI_TIER_COVERED, // checked and traced
};

static inline bool abi_tier_is_fast(enum abi_tier tier) {
    return tier == ABI_TIER_FAST || tier == ABI_TIER_MERGING;
}

static inline bool abi_tier_is_checked(enum abi_tier tier) {
    return tier == ABI_TIER_CHECKED || tier == ABI_TIER_COVERED;
}

static inline bool abi_tier_is_traced(enum abi_tier tier) {
    return tier == ABI_TIER_TRACED || tier == ABI_TIER_COVERED;
}

static inline const char *abi_tier_name(enum abi_tier tier) {
    static const char *const names[] = {"general", "fast",    "traced",
                                        "checked", "merging", "covered"};
    return (size_t)tier < COUNT_OF(names) ? names[tier] : NULL;
}

// Which of a kernel's compilations is meant.
struct abi_variant {
    enum abi_tier tier;
    uint32_t block[3]; // zeros unless the tier is fast
    // Otherwise the fast tier may take it that no memory is registered, that global memory in use
    // is under ABI_NEAR_RANGE_BYTES, and that a thread's index in the grid fits an int.
    uint16_t is_careful;
    uint16_t may_alias; // otherwise, that each argument points into an allocation of its own
};

// What kinds of work one run of a source line's share of a basic block does in each lane.
struct abi_work {
    struct abi_location location;
    uint32_t basic_block;
    uint32_t instructions;
    uint32_t half_operations, float_operations, double_operations; // an fma counts two
};

struct abi_basic_block {
    struct abi_location start, branch; // of its first and last instructions
    bool conditional;
};

// A shared or local variable, or (address 0) a global or constant one that the kernel names.
struct abi_variable {
    uint32_t name;  // an offset into the kernel's strings
    uint32_t space; // enum ptx_space
    uint32_t index; // among the program's variables, if it is at module scope
    uint32_t element_size;
    uint64_t address, size; // the size of a dynamic shared array is 0
};

// Where the fast tier has to be slower than it is elsewhere.
struct abi_remark {
    struct abi_location location;
    enum abi_remark_kind { ABI_SCATTERED_ACCESS, ABI_RAGGED_LOOP, ABI_OVERLAPPING_ARGUMENTS } kind;
};

// An array that follows the description in memory.
struct abi_table {
    uint32_t offset, count;
};

struct abi_kernel {
    struct abi_table sites, basic_blocks, work, variables, remarks, strings;
    struct abi_table steps, step_operands, schedules; // traced tier: see abi/machine.h
    uint32_t step_registers;
    struct abi_location start;
    uint32_t instruction_count;
    uint32_t register_bytes; // of one warp
    uint32_t local_bytes;    // of one thread, without the frames of recursive calls
    uint32_t dynamic_shared_address;
    uint32_t frame_bytes, zeroed_frame_bytes; // fast tier: see struct abi_block
    uint32_t output_bytes; // fast tier: what a thread may store around the cache, in one turn
    // Fast tier, by 8-byte word: the code serves only if none of the first set points into the same
    // allocation as another of the second.
    uint32_t written_arguments, other_arguments;
    uint8_t indices_read; // bits 0 to 2: threadIdx.x, y and z; bits 3 to 5: blockIdx
    bool flushes;         // needs the CPU to flush subnormal sources and results to zero
    bool is_careful, merges_blocks;
    uint8_t merged_axis;

    bool has_loops;
    bool maps_ranks;                 // see ir/windows.h
    bool has_stack;                  // makes recursive calls
    bool polls;                      // may wait for another block, another kernel or the host
    bool uses_atomic_results;        // or allocates, or waits at an mbarrier
    bool has_handled_sites;          // holds instructions of engine/instruction.h
    bool notes_exits, has_late_sums; // fast tier: see struct abi_block
    bool has_direct_atomics;         // on global memory, other than late sums, as far as is known
    bool has_rivals;      // fast tier: some regions have a second body, which may be quicker
    bool strides_by_grid; // fast tier: gains when neighbouring blocks take turns
};

#define ABI_TABLE(kernel, type, table)                                                             \
    ((const type *)((const char *)(kernel) + (kernel)->table.offset))

static inline const char *abi_string(const struct abi_kernel *kernel, uint32_t offset) {
    return ABI_TABLE(kernel, char, strings) + offset;
}

// Whether what the kernel does can depend on how its blocks are interleaved, even without a race.
static inline bool abi_kernel_is_serial(const struct abi_kernel *kernel) {
    return kernel->polls || kernel->uses_atomic_results;
}

struct abi_block;
struct abi_warp;
// The fast tier runs the whole block, and any other the one warp. Returns an enum abi_stop.
typedef uint32_t abi_code(struct abi_block *block, struct abi_warp *warp);
