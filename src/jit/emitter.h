// State shared by the files that turn a flattened kernel into LLVM IR.
//
// The result is one function that runs a block's warps one after another. Each basic block is
// emitted once under a mask (the diverged copy). The fast tier emits it again for warps with every
// lane on (the converged copy), and in both keeps strided registers as scalars. When a guard fails,
// the warp stops at the start of the basic block, and the general tier takes over from there. Some
// loops get further copies: see loops/.
#pragma once

#include "abi/state.h"
#include "analysis/divergence.h"
#include "analysis/origin.h"
#include "jit/compute.h"
#include "jit/ir.h"
#include "jit/value.h"
#include "support/map.h"
#include "support/text.h"

// How many instructions a warp runs in a loop that takes turns before the next warp has its own.
enum { TIME_SLICE = 512 };

struct held_register {
    uint32_t reg;
    const struct value *value;
    bool dirty; // its slot is out of date
};

struct held_list {
    struct held_register *items;
    size_t count, capacity;
};

// One copy of one basic block.
struct block_copy {
    LLVMBasicBlockRef head; // null until something leads here
    LLVMBasicBlockRef stub; // takes a warp up here from its slots; null until needed
    bool has_phis, emitted, stub_emitted;
    bool dispatched[2]; // the dispatch knows its entry: as it is, and after a barrier
    LLVMValueRef mask;
    struct held_list phis, incoming;
};

struct tested_list {
    struct tested_base *items;
    size_t count, capacity;
};

struct slot {
    uint32_t lanes;    // where a varying value lies among the warp's registers
    uint32_t bases[2]; // where its bases lie, when diverged and when converged
};

// For a kernel whose instructions are calls: see outline.c.
struct outline {
    bool on;
    struct map routines;
    LLVMValueRef temporaries; // slots on the stack, for the registers that have no slot
    LLVMValueRef site;        // the parameter, inside a routine
    uint32_t *slots, slot_count, spare_register;
    const struct ptx_instruction **last_uses; // by register, in this basic block
    LIST_OF(uint32_t) free_slots;
};

// A run of arithmetic in the making: see bundle.c.
struct bundle {
    LLVMValueRef marks[1 + MAX_PARTS]; // the ends of its scalar code and of each part's; or nulls
    unsigned length;
};

// The loop over a block's warps: see rounds.c.
struct rounds {
    LLVMValueRef warp, stops, time_slice; // on the stack
    LLVMBasicBlockRef start, dispatch, end;
    LLVMValueRef entry, cases;     // the dispatch's phi and its switch
    uint32_t *likely_starts;       // by block: where the warps that come there were taken up
    LLVMBasicBlockRef *next_warps; // by such a start; null until needed
    bool has_barriers;
};

struct emitter {
    struct kernel *kernel;
    enum abi_tier tier;
    struct warp_layout layout;
    size_t instruction_count;
    struct divergence divergence; // fast tier only
    const struct origin *origins;
    struct map late_sums;  // fast tier: see analysis/sums.h
    struct bitset outputs; // fast tier: see analysis/outputs.h
    uint32_t output_bytes; // that a thread may store around the cache
    struct error *error;
    struct arena arena;

    struct jit_lanes scalars, vectors;
    unsigned part_count;
    LLVMBuilderRef builder, prologue;
    LLVMTypeRef i1, i32, i64, pointer;
    LLVMValueRef function, block_state, warp_state;
    LLVMValueRef operands;     // on the stack
    struct map saving_callers; // by helper
    struct map launch_values;  // loaded once, in the prologue

    struct outline outline;
    struct slot *slots;
    uint32_t register_bytes;

    struct block_copy *nodes; // by entry
    struct bitset unfinished;
    struct bitset *carried;        // by block: the slots that come to it in phis
    struct bitset float_registers; // those of them that hold floats
    uint32_t *turn_costs; // by header: what a turn takes of a warp's time slice; zero if nothing
    bool takes_turns, strides_by_grid;
    struct sprint *sprints;       // by header
    struct solo *solos;           // by header
    LLVMBasicBlockRef solo_entry; // of the one being emitted, or null
    struct rounds rounds;
    LLVMBasicBlockRef take_next;             // null until needed
    LLVMValueRef leaving_for, leaving_lanes; // its phis

    // The basic block being emitted.
    uint32_t block;
    bool converged, has_effect;
    uint32_t parked_since; // where its terminator has just parked lanes, or NO_BLOCK
    LLVMValueRef mask;
    struct held_list held;
    uint32_t *held_places; // by register: where in `held`, if the register there is this one
    LLVMBasicBlockRef fall_back;
    struct bundle bundle;
    // In a sprint, for an instruction that needs no guard: what turns an address into the host's.
    LLVMValueRef trusted_shift;
    struct tested_list tested;
    LIST_OF(struct loaded_word) loaded_words; // since the last effect

    LLVMValueRef description; // stands for the struct abi_kernel until that is complete
    LIST_OF(struct abi_site) sites;
    LIST_OF(struct abi_remark) remarks;
    struct text strings;
    struct map string_offsets;
    unsigned most_operands;
};

static inline bool emitter_is_fast(const struct emitter *emitter) {
    return abi_tier_is_fast(emitter->tier);
}

static inline const struct basic_block *emitter_block(const struct emitter *emitter,
                                                      uint32_t block) {
    return emitter->kernel->blocks.items[block];
}

// Whether a second way to do something, for a common case, is worth compiling here.
static inline bool emitter_affords_shortcuts(const struct emitter *emitter) {
    enum { LONGEST_KERNEL = 1500 };
    return emitter->instruction_count <= LONGEST_KERNEL ||
           emitter_block(emitter, emitter->block)->loop != NO_BLOCK;
}

// registers.c: which registers are at hand, and their slots.
void slots_lay_out(struct emitter *emitter);
struct shape slot_shape(const struct emitter *emitter, uint32_t reg, bool converged);
const struct value *slot_load(struct emitter *emitter, uint32_t reg, bool converged);
void slot_store(struct emitter *emitter, uint32_t reg, const struct value *value, bool converged);
// One lane, at the register's place.
LLVMValueRef slot_load_lane(struct emitter *emitter, uint32_t reg, LLVMValueRef lane);
void slot_store_lane(struct emitter *emitter, uint32_t reg, LLVMValueRef lane, LLVMValueRef scalar);
// Where a varying register's lanes lie.
LLVMValueRef register_place(const struct emitter *emitter, uint32_t reg);
struct value *lanes_load(struct emitter *emitter, LLVMValueRef from, unsigned bits);
// With `blends`, only the active lanes change.
void lanes_store(struct emitter *emitter, LLVMValueRef to, const struct value *value, bool blends);
void registers_start(struct emitter *emitter, const struct held_list *incoming);
// Copies what is at hand, for registers_start.
void registers_save(struct emitter *emitter, struct held_list *saved);
// Null unless at hand.
const struct held_register *register_held(const struct emitter *emitter, uint32_t reg);
const struct value *register_read(struct emitter *emitter, uint32_t reg);
void register_write(struct emitter *emitter, const struct ptx_operand *result,
                    const struct value *value);
// Brings up to date the slots that a block will read.
void registers_flush(struct emitter *emitter, const struct held_list *list, uint32_t block);

// operand.c
// Without its offset.
const struct value *operand_base(struct emitter *emitter, const struct ptx_operand *written);
const struct value *operand_value(struct emitter *emitter, const struct ptx_operand *operand);
const struct value **operand_values(struct emitter *emitter,
                                    const struct ptx_instruction *instruction);

// An instruction with its sources read.
struct operation {
    const struct ptx_instruction *instruction;
    const struct value **sources;
    struct shape shape; // of its results
    struct wrap_guard guard;
};

// arithmetic.c, warp.c
bool emit_arithmetic(struct emitter *emitter, const struct operation *operation);
bool arithmetic_by_parts(struct emitter *emitter, const struct operation *operation,
                         struct value **results);
bool emit_collective(struct emitter *emitter, const struct operation *operation);

// division.c, for a varying result
bool division_has_shortcuts(const struct emitter *emitter, const struct operation *operation);
bool emit_division(struct emitter *emitter, const struct operation *operation,
                   struct value *result);

// bundle.c. While a bundle is open, code goes before its parts unless one of them is entered.
void bundle_prepare(struct emitter *emitter, const struct ptx_instruction *instruction);
void bundle_enter_part(struct emitter *emitter, unsigned part);
void bundle_leave_parts(struct emitter *emitter);
void bundle_close(struct emitter *emitter);

// predicate.c: adds to a varying predicate what scalar code can tell of it.
void predicate_summarise(struct emitter *emitter, const struct operation *operation,
                         struct value *result);
LLVMValueRef predicate_make_mask(const struct emitter *emitter, const struct operation *recipe);

// site.c: instructions that the engine runs.
bool site_describe(struct emitter *emitter, const struct ptx_instruction *instruction,
                   struct abi_site *site);
void site_locate(struct emitter *emitter, const struct ptx_instruction *instruction,
                 struct abi_site *site);
// Adds the site to the kernel's table and returns its address.
LLVMValueRef site_add(struct emitter *emitter, const struct abi_site *site);
void site_store_operand(struct emitter *emitter, unsigned index, const struct value *value,
                        unsigned bits);
const struct value *site_load_operand(struct emitter *emitter, unsigned index, struct shape shape,
                                      unsigned bits);
// Puts the sources in place. Returns the site's address, or null.
LLVMValueRef site_open(struct emitter *emitter, const struct operation *operation);
void site_take_results(struct emitter *emitter, const struct operation *operation);
bool emit_engine_call(struct emitter *emitter, const struct operation *operation);

// carrying.c
void carrying_plan(struct emitter *emitter);
LLVMTypeRef carried_type(const struct emitter *emitter, uint32_t reg); // of one lane

// rounds.c: the loop over warps.
void rounds_open(struct emitter *emitter);
void rounds_close(struct emitter *emitter);
// Sets `warp_state`, at the start of code that many ways lead to.
void rounds_find_warp(struct emitter *emitter);
// The round goes on from this warp, which is the current one or its partner.
void rounds_move_to(struct emitter *emitter, LLVMValueRef warp);
// What a warp's `resume` holds for a basic block.
LLVMValueRef rounds_entry(const struct emitter *emitter, uint32_t block, bool converged,
                          bool after_barrier);
// Makes a basic block's entry known to the dispatch.
void rounds_add_entry(struct emitter *emitter, uint32_t block, bool converged, bool after_barrier);
void rounds_dispatch(const struct emitter *emitter, LLVMValueRef entry);
// Stops the warp, to go on at `target` with its registers from their slots.
void rounds_stop_warp(struct emitter *emitter, uint32_t target, enum abi_stop why);
// Guards that the round's next warp is to start at this block too, and returns it.
LLVMValueRef rounds_find_partner(struct emitter *emitter, bool after_barrier);
void rounds_finish_warp(struct emitter *emitter);
// Returns to the engine at once. The warp goes on at the start of this basic block.
void rounds_break(struct emitter *emitter, enum abi_stop why);

// parking.c: lanes that wait while others of their warp run. Their registers are in its slot
// already.
void park_lanes(struct emitter *emitter, uint32_t target, LLVMValueRef mask);
// Goes on with the earliest parked lanes. Unless null, `mask` is parked at `target` first, and some
// lanes must be parked there or earlier.
void park_and_take_next(struct emitter *emitter, uint32_t target, LLVMValueRef mask);
void park_retire(struct emitter *emitter, LLVMValueRef mask);

// edges.c: the ways from one basic block to another.
// The code that takes a warp up at a block, with its registers in its slot and its mask in its
// state.
LLVMBasicBlockRef edge_entry(struct emitter *emitter, uint32_t block, bool converged);
void edge_emit_stub(struct emitter *emitter, uint32_t block, bool converged);
void edge_follow(struct emitter *emitter, uint32_t target);
void edge_stop_warp(struct emitter *emitter, uint32_t target, enum abi_stop why);
void edge_test_for_interrupt(struct emitter *emitter);
void edge_exit(struct emitter *emitter);
// Falls back to the general tier unless the condition holds. The block must have no effect yet.
void emit_guard(struct emitter *emitter, LLVMValueRef holds);

// terminators.c
bool emit_terminator(struct emitter *emitter);

// outline.c
void outline_open(struct emitter *emitter);
void outline_start_block(struct emitter *emitter);
bool outline_instruction(struct emitter *emitter, const struct ptx_instruction *instruction);
LLVMValueRef outline_temporary(const struct emitter *emitter, uint32_t reg);

// function.c
bool emit_operation(struct emitter *emitter, const struct ptx_instruction *instruction,
                    const struct value **sources);
bool emit_function(struct emitter *emitter);

// describe.c
struct abi_location describe_position(struct emitter *emitter, struct ptx_position position);
void describe_remark(struct emitter *emitter, enum abi_remark_kind kind,
                     struct ptx_position position);
void emit_description(struct emitter *emitter);
