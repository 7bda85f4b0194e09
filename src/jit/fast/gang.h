// State shared by the files that turn SSA form into LLVM IR. Private to this folder.
//
// Each region becomes a loop over the block's threads, which takes a gang of them at a time: one
// thread, or some vector registers' worth. Within it, branches that part a gang become masks.
//
// A region may have a second, hopeful copy, in which whatever is likely is taken to be so. Each
// such guess is tested before the gang has had any effect, and if it fails the sure copy starts
// afresh.
#pragma once

#include "analysis/frequency.h"
#include "jit/fast/fast.h"

enum { MOST_GANG_PARTS = 8, MOST_GANG_GROUPS = ABI_MAX_GANG / SPAN_NARROWEST };
enum { LONGEST_WIDE_REGION = 1500 }; // in instructions; a longer one is kept short of code
enum { MOST_ELEMENTS = ABI_MAX_ACCESS_BYTES };

// What one value holds across a gang. It never changes once made.
struct gang_value {
    unsigned bits;
    unsigned span; // of the groups that have a base each; zero if it has parts instead
    int64_t stride;
    LLVMValueRef bases[MOST_GANG_GROUPS];
    // A vector register's worth each. Without AVX-512, a predicate's lanes are 0 or -1.
    LLVMValueRef parts[MOST_GANG_PARTS];
    LLVMValueRef word;              // a predicate may have a bit for each lane instead
    const struct gang_place *place; // of a `locate`, which has nothing else
};

// Where the host finds each lane's address, in bytes from `start`.
struct gang_place {
    const struct ssa_instruction *locate;
    LLVMValueRef start;
    const struct gang_value *offsets;
    // Unless `is_near` is null, each part's lanes may turn out to lie just past a base of its own.
    // `offsets` then holds only where they do not.
    LLVMValueRef is_near;
    const struct gang_value *bases, *distances;
    uint64_t only_distance; // unless zero, each distance is this or zero
    bool fits_window;       // a near part lies within two vectors of the first access's elements
    LLVMValueRef is_inside; // unless null, the engine makes it where this fails
};

struct region_plan {
    uint32_t first, end; // its blocks
    unsigned threads, lanes, parts;
    unsigned order; // the gangs of a warp run in the order of their first threads, xor this
    bool has_hopeful_copy;
    bool spares_divider;      // wherever can_spare_divider allows
    bool prefetches_in_loops; // what the next gang will want in the same turn
    size_t size;              // in instructions
};

// The counters are a word of votes, or a byte of warps for each barrier.
enum { COUNTER_BYTES = 16 };

// The block's memory for what outlives a region.
struct frame_layout {
    uint32_t entry_count, counter, masks; // a flag for each entry comes first
    uint32_t *slots;
};

// What all of a kernel's regions share.
struct fast_kernel {
    struct emitter *emitter;
    struct ssa_function *function;
    struct value_analysis sure, likely, guarded;
    const struct block_frequency *frequencies;
    struct bitset reals; // by value: phis of it are quicker as floats
    struct frame_layout frame;
    const struct gang_value **values, **leaves; // by value
    LLVMValueRef *kept_loads;                   // by value: see load_once
};

struct gang {
    struct fast_kernel *kernel;
    struct emitter *emitter;
    const struct region_plan *plan;
    unsigned threads, lanes, parts; // as in the plan
    LLVMValueRef frame, first_thread;
    LLVMValueRef head_end; // the last instruction of what both copies start with
    LLVMValueRef has_work; // on the stack: later gangs may have some too; or null
    const struct value_analysis *analysis;
    LLVMBasicBlockRef sure_copy; // in the hopeful one; otherwise null
    bool has_effect;

    const struct ssa_block *block;
    const struct gang_value *mask; // null if every lane is on
};

static inline bool gang_is_scalar(const struct gang *gang) {
    return gang->threads == 1;
}

static inline unsigned gang_groups(const struct gang *gang, unsigned span) {
    return span ? gang->threads / span : 0;
}

static inline bool gang_is_uniform(const struct gang *gang, const struct gang_value *value) {
    return value->span == gang->threads && !value->stride;
}

// The `span` of a value with these facts.
static inline unsigned gang_span(const struct gang *gang, const struct value_facts *facts) {
    return facts_vary(facts) && !gang_is_scalar(gang)
               ? 0
               : (unsigned)min_u64(facts->span, gang->threads);
}

static inline const struct value_facts *gang_facts(const struct gang *gang,
                                                   const struct ssa_value *value) {
    return facts_of(gang->analysis, value);
}

// plan.c
// Where only the data can decide, `rival` gets a second plan; otherwise it has no threads.
struct region_plan region_plan_of(struct fast_kernel *kernel, uint32_t first,
                                  struct region_plan *rival);

// demands.c
// The vector registers that one part needs in some blocks, averaged over their instructions.
float register_pressure(const struct fast_kernel *kernel, uint32_t first, uint32_t last);
float carried_registers(const struct fast_kernel *kernel, const struct ssa_block *header);
// There are far fewer registers for scalars and for masks than for vectors.
bool needs_only_vectors(const struct fast_kernel *kernel, const struct ssa_block *header,
                        unsigned lanes);

// Whether it seems to move through global memory with its loop's counter; whether nothing else
// moves it.
bool walks_row(const struct ssa_instruction *locate);
bool surely_walks(const struct ssa_instruction *locate);
// How many such rows lie far from those of the neighbouring threads.
unsigned rows_of_each_thread(const struct fast_kernel *kernel, const struct ssa_block *header);

bool uses_divider(const struct ptx_form *form);
// Whether it is a square root, or a division by what stays the same through its loop.
bool can_spare_divider(const struct ssa_instruction *instruction);

struct loop_demand {
    bool waits_for_divider, gains_without_divider;
    bool has_time_to_prefetch; // it does much for each row that it loads
};

struct loop_demand loop_demand_of(const struct fast_kernel *kernel, const struct ssa_block *header);

// idle.c
// Whether all that a block does would be the same, or nothing, for any later gang.
bool block_is_idle(const struct fast_kernel *kernel, const struct ssa_block *block);
// As far as the branch to it tells.
unsigned most_threads_entering(const struct fast_kernel *kernel, const struct ssa_block *block);

// region.c
LLVMValueRef emit_region(struct fast_kernel *kernel, const struct region_plan *plan);
// Goes to the sure copy unless the condition holds.
void gang_guard(const struct gang *gang, LLVMValueRef holds);
bool gang_emit_instruction(struct gang *gang, const struct ssa_instruction *instruction);

// flow.c: one copy of the region, which goes to `done`.
bool gang_emit_blocks(struct gang *gang, LLVMBasicBlockRef done);

// values.c
struct gang_value *gang_value_create(const struct gang *gang, unsigned bits, unsigned span,
                                     int64_t stride);
const struct gang_value *gang_uniform(const struct gang *gang, LLVMValueRef scalar);
const struct gang_value *gang_get(const struct gang *gang, const struct ssa_value *value);
// Gives it the span that its facts say, and tests them if they are a guess.
void gang_set(const struct gang *gang, const struct ssa_value *result,
              const struct gang_value *value);
LLVMValueRef gang_lane(const struct gang *gang, const struct gang_value *value, unsigned lane);
LLVMValueRef gang_part(const struct gang *gang, const struct gang_value *value, unsigned part);
// The same lanes, with a base for each group of `span`, or as parts if that is zero.
const struct gang_value *gang_regrouped(const struct gang *gang, const struct gang_value *value,
                                        unsigned span, int64_t stride);
// Whether they are the same in every lane that is on.
LLVMValueRef gang_agree(const struct gang *gang, const struct gang_value *a,
                        const struct gang_value *b);
const struct gang_value *gang_resized(const struct gang *gang, const struct gang_value *value,
                                      unsigned bits, bool is_signed);
// What two ways have made, at the start of the LLVM block where they meet.
const struct gang_value *gang_join(const struct gang *gang, const struct gang_value *const *values,
                                   LLVMBasicBlockRef *ways);

// masks.c. A null mask has every lane on.
LLVMValueRef mask_carried(const struct gang *gang, LLVMValueRef truths); // as a part holds them
LLVMValueRef mask_truths(const struct gang *gang, const struct gang_value *mask, unsigned part);
LLVMValueRef mask_part(const struct gang *gang, const struct gang_value *mask, unsigned part);
LLVMValueRef mask_word(const struct gang *gang, const struct gang_value *mask);
const struct gang_value *mask_of_word(const struct gang *gang, LLVMValueRef word);
const struct gang_value *mask_combine(const struct gang *gang, LLVMOpcode opcode,
                                      const struct gang_value *a, const struct gang_value *b);
LLVMValueRef mask_any(const struct gang *gang, const struct gang_value *mask);
LLVMValueRef mask_any_in_group(const struct gang *gang, const struct gang_value *mask,
                               unsigned span, unsigned group);
// Whether these vectors of i1 hold in none of the lanes that are on, or in all.
LLVMValueRef mask_none_of(const struct gang *gang, const LLVMValueRef *truths);
LLVMValueRef mask_all_of(const struct gang *gang, const LLVMValueRef *truths);
// `fresh` in the lanes that are on.
LLVMValueRef mask_blend(const struct gang *gang, const struct gang_value *mask, unsigned part,
                        LLVMValueRef fresh, LLVMValueRef old);

// leaves.c
const struct gang_value *gang_leaf(const struct gang *gang, const struct ssa_value *leaf);

// arithmetic.c
bool gang_compute(const struct gang *gang, const struct ssa_instruction *instruction);

// frame.c
void frame_lay_out(struct fast_kernel *kernel);
// What a region reads of the frame before its first gang, and at the head of each.
void frame_open_region(const struct gang *gang);
void frame_open_gang(const struct gang *gang);
void frame_emit(const struct gang *gang, const struct ssa_instruction *instruction);
// Of an array with a bit for each thread.
LLVMValueRef gang_load_bits(const struct gang *gang, LLVMValueRef array);

// barriers.c
void barrier_count(const struct gang *gang, const struct ssa_instruction *count);
// Leaves the counters as zeros.
LLVMValueRef barrier_take_count(const struct gang *gang, const struct ssa_instruction *counted);

// collectives.c. False if it is left to the engine.
bool gang_collective(const struct gang *gang, const struct ssa_instruction *instruction);
// Combines the lanes that are on, by the form's operation on integers.
LLVMValueRef gang_reduce(const struct gang *gang, const struct ptx_form *form,
                         const struct gang_value *value);

// textures.c: as gang_serve, for a `tex`.
bool gang_fetch(const struct gang *gang, const struct ssa_instruction *fetch,
                const struct gang_value **results);

// engine.c
// An instruction that the engine runs. `results` gets one for each that it has.
bool gang_serve(const struct gang *gang, const struct ssa_instruction *instruction,
                const struct gang_value **results);
// The engine's offset for each lane of a `locate`, in groups of `span`. It may fault.
const struct gang_value *gang_ask_for_offsets(const struct gang *gang,
                                              const struct ssa_instruction *locate, unsigned span,
                                              int64_t stride);
void gang_hand_over(const struct gang *gang, const struct ssa_instruction *instruction);
void emit_interrupt_test(struct emitter *emitter, struct ptx_position position);

// lanes.c: a loop over the lanes that are on, in the order of their numbers xor `order`.
typedef void lane_emitter(const struct gang *gang, LLVMValueRef lane, const void *context);
void gang_for_each_lane(const struct gang *gang, unsigned order, lane_emitter *emit,
                        const void *context);
// Where the lanes of the `index`-th value of such a loop lie.
LLVMValueRef gang_spilled(const struct gang *gang, unsigned index, LLVMValueRef lane,
                          unsigned bits);
void gang_spill(const struct gang *gang, unsigned index, const struct gang_value *value);
LLVMValueRef gang_spilled_lane(const struct gang *gang, unsigned index,
                               const struct gang_value *value, LLVMValueRef lane);
// In halves, for Intel's processors cannot pass the upper half of 64 bytes on to a narrow load.
void store_for_narrow_loads(const struct emitter *emitter, LLVMValueRef vector, LLVMValueRef place);

// locate.c
const struct gang_value *gang_locate(const struct gang *gang, const struct ssa_instruction *locate);

// local.c: turns each thread's own offsets into ones from `start`.
const struct gang_value *gang_in_local_memory(const struct gang *gang,
                                              const struct gang_value *offsets,
                                              LLVMValueRef *start);

// prefetch.c
void gang_prefetch_own_row(const struct gang *gang, const struct gang_place *place);
void gang_prefetch(const struct gang *gang, LLVMValueRef start, const struct gang_value *rows);

// Elements that lie side by side for each lane.
struct gang_access {
    const struct ssa_instruction *instruction;
    LLVMValueRef start;
    const struct gang_value *offsets;
    const struct gang_place *near; // for a load by windows, whose starts `offsets` holds; or null
    unsigned bytes, count;         // of one element; of the elements
    bool is_seldom;                // there is a quicker way, which usually serves
};

// access.c, and the three that it chooses among.
bool gang_emit_access(const struct gang *gang, const struct ssa_instruction *instruction);
// The offsets as vectors, which a gather or scatter can take.
const struct gang_value *access_scattered(const struct gang *gang,
                                          const struct gang_access *access);
LLVMValueRef access_host(const struct gang *gang, const struct gang_access *access,
                         LLVMValueRef offset, unsigned element);
void gang_load(const struct gang *gang, const struct gang_access *access,
               const struct gang_value **elements);
void gang_store(const struct gang *gang, const struct gang_access *access,
                const struct gang_value *const *elements);
// Returns the old values, or null if nothing takes them.
const struct gang_value *gang_update(const struct gang *gang, const struct gang_access *access);
// Whether the engine does it better, by making one update for all the lanes at a place.
bool update_is_for_engine(const struct gang *gang, const struct ssa_instruction *atomic);
