// State shared by the files that turn a flattened kernel into LLVM IR.
//
// The result is one function that runs a block's warps one after another. Each basic block is
// emitted once under a mask (the diverged copy). The fast form emits it again for warps with every
// lane on (the converged copy), and in both keeps strided registers as scalars. The fast form has
// no slow paths of its own: when a guard fails, the warp stops at the start of the basic block, and
// the general form takes over from there.
#pragma once

#include "abi/state.h"
#include "analysis/course.h"
#include "analysis/divergence.h"
#include "analysis/origin.h"
#include "jit/compute.h"
#include "support/map.h"
#include "support/text.h"

enum { MAX_PARTS = 4, MAX_ROWS = 8, CACHE_LINE_BYTES = 64 };
// How many instructions a warp runs in a loop that takes turns before the next warp has its own.
enum { PATIENCE = 512 };

// What one register holds across a warp. Values never change once made.
struct value {
    struct shape shape;
    unsigned bits;
    LLVMValueRef bases[MAX_ROWS];  // unless varying: one, or one a row
    LLVMValueRef parts[MAX_PARTS]; // if varying: the lanes, a vector register at a time
    LLVMValueRef mask;             // a varying predicate has this, or parts, or both
    // Or else scalar code makes the mask where it is needed, which is often off the usual way.
    const struct operation *recipe;
    unsigned recipe_length;
    // Unless null, cheap tests that are true only if the predicate holds in every lane, or in none.
    LLVMValueRef all, none;
    LLVMValueRef part_masks[MAX_PARTS]; // or nulls; made early, so that no vector is kept for them

    // A varying address is often `start + scale * index` with a 32-bit index, which is all that a
    // gather needs. The 64-bit parts are then dead code.
    struct {
        const struct value *index; // or null
        bool is_signed;
        int64_t scale;
        LLVMValueRef start;
        const struct ptx_operand *argument; // if the start is just that
    } indexed;
};

struct held_register {
    uint32_t reg;
    const struct value *value;
    bool dirty; // its home is out of date
};

struct held_list {
    struct held_register *items;
    size_t count, capacity;
};

// One copy of one basic block.
struct node {
    LLVMBasicBlockRef head; // null until something leads here
    LLVMBasicBlockRef stub; // takes a warp up here from its homes; null until needed
    bool has_phis, emitted, stub_emitted;
    bool dispatched[2]; // the dispatch knows its entry: as it is, and after a barrier
    LLVMValueRef mask;
    struct held_list phis, incoming;
};

// Each lane's place in the host's memory: host + scale * index. That of a lane that is off is safe.
struct lane_addresses {
    LLVMValueRef host, indices[MAX_PARTS];
    unsigned index_bits;
    int64_t scale;
    bool may_be_regular;                    // worth testing for the two ways below
    LLVMValueRef is_uniform, is_contiguous; // within each part; null unless known already
};

// An address whose range has been tested in this basic block.
struct tested_base {
    struct ptx_operand operand;
    const struct value *value; // of the register, if it is one
    enum ptx_space space;
    unsigned alignment;
    bool by_lane;                 // for a gather, rather than for rows
    LLVMValueRef hosts[MAX_ROWS]; // of each base; of index 0, for a gather
    struct lane_addresses lanes;  // for a gather, but for its host
};

struct tested_list {
    struct tested_base *items;
    size_t count, capacity;
};

// A word that came with its neighbours, before the block asked for it.
struct loaded_word {
    const struct value *base;
    int64_t offset;
    enum ptx_space space;
    const struct value *value;
};

struct home {
    uint32_t lanes;    // where a varying value lies among the warp's registers
    uint32_t bases[2]; // where its bases lie, when diverged and when converged
};

// For a kernel whose instructions are calls: see outline.c.
struct outline {
    bool on;
    struct map routines;
    LLVMValueRef temporaries; // slots on the stack, for the registers that have no home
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

// A loop's copy for one lane at a time: see solo.c.
struct solo {
    unsigned most_lanes; // beyond which vectors are quicker; zero if there is no such copy

    LLVMBasicBlockRef entry;
};

// A loop's copy whose addresses are tested many turns ahead: see sprint.c.
struct sprint {
    unsigned warps; // that it runs side by side; zero if there is no such copy
    bool starts_at_once;
    struct loop_courses courses;
};
enum { SPRINT_TURNS = 32 };

// What a sprint knows of a steady load whose lanes do not lie in rows.
struct scatter {
    struct lane_addresses lanes; // at the first turn
    LLVMValueRef step;
};

// The loop over a block's warps: see rounds.c.
struct rounds {
    LLVMValueRef warp, stops, patience; // on the stack
    LLVMBasicBlockRef start, dispatch, end;
    LLVMValueRef entry, cases;     // the dispatch's phi and its switch
    uint32_t *likely_starts;       // by block: where the warps that come there were taken up
    LLVMBasicBlockRef *next_warps; // by such a start; null until needed
    bool has_barriers;
};

struct emitter {
    struct kernel *kernel;
    enum abi_form form;
    struct warp_layout layout;
    struct divergence divergence; // fast form only
    const struct origin *origins;
    struct map
        late_sums; // fast form: has the address of each instruction that analysis/sums.h names
    struct bitset outputs; // fast form: see analysis/outputs.h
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
    struct home *homes;
    uint32_t register_bytes;

    struct node *nodes; // by entry
    struct bitset unfinished;
    struct bitset *carried;        // by block: the homes that come to it in phis
    struct bitset float_registers; // those of them that hold floats
    uint32_t *turn_costs; // by header: what a turn takes of a warp's patience; zero if nothing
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
    uint32_t parked_since; // where its ending has just parked lanes, or NO_BLOCK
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
    struct text strings;
    struct map string_offsets;
    unsigned most_operands;
};

static inline bool emitter_is_fast(const struct emitter *emitter) {
    return abi_form_is_fast(emitter->form);
}

static inline const struct basic_block *emitter_block(const struct emitter *emitter,
                                                      uint32_t block) {
    return emitter->kernel->blocks.items[block];
}

// ir.c: short ways to say common things in LLVM IR.
enum likelihood { EITHER_WAY, USUALLY, SELDOM, LIKELY, UNLIKELY };

LLVMTypeRef ir_integer(const struct emitter *emitter, unsigned bits);
LLVMTypeRef ir_float(const struct emitter *emitter, unsigned bits); // 32 or 64
LLVMValueRef ir_constant(const struct emitter *emitter, unsigned bits, uint64_t value);
// A vector whose element i is first + i % period * step.
LLVMValueRef ir_steps(const struct emitter *emitter, unsigned bits, unsigned count, uint64_t first,
                      int64_t step, unsigned period);
LLVMValueRef ir_splat(const struct emitter *emitter, LLVMValueRef scalar, unsigned count);
LLVMValueRef ir_shuffle(const struct emitter *emitter, LLVMValueRef vector, const unsigned *picks,
                        unsigned count);
LLVMValueRef ir_slice(const struct emitter *emitter, LLVMValueRef vector, unsigned first,
                      unsigned count);
// `count` is a power of two.
LLVMValueRef ir_concatenate(const struct emitter *emitter, const LLVMValueRef *vectors,
                            unsigned count);
// Widens or narrows a scalar, or each element of a vector.
LLVMValueRef ir_resize(const struct emitter *emitter, LLVMValueRef value, unsigned bits,
                       bool is_signed);
// The right side is a constant, for each element.
LLVMValueRef ir_binary(const struct emitter *emitter, LLVMOpcode opcode, LLVMValueRef left,
                       uint64_t right);
LLVMValueRef ir_compare(const struct emitter *emitter, LLVMIntPredicate predicate,
                        LLVMValueRef left, uint64_t right);
LLVMValueRef ir_trailing_zeros(const struct emitter *emitter, LLVMValueRef value);
LLVMValueRef ir_at(const struct emitter *emitter, LLVMValueRef pointer, int64_t offset);
LLVMValueRef ir_index(const struct emitter *emitter, LLVMValueRef pointer, LLVMValueRef offset);
LLVMValueRef ir_load(const struct emitter *emitter, LLVMTypeRef type, LLVMValueRef pointer,
                     unsigned alignment);
void ir_store_past_cache(const struct emitter *emitter, LLVMValueRef vector, LLVMValueRef pointer,
                         unsigned alignment);
// Of memory that does not change while the function runs.
LLVMValueRef ir_load_fixed(const struct emitter *emitter, LLVMTypeRef type, LLVMValueRef pointer);
LLVMValueRef ir_store(const struct emitter *emitter, LLVMValueRef value, LLVMValueRef pointer,
                      unsigned alignment);
// Narrow elements are gathered as words, whose other bytes are at worst in the slack.
LLVMValueRef ir_gather(const struct emitter *emitter, unsigned bits, LLVMValueRef pointers,
                       LLVMValueRef on);
void ir_prefetch(const struct emitter *emitter, LLVMValueRef pointer);
LLVMValueRef ir_intrinsic(const struct emitter *emitter, const char *name, LLVMTypeRef *overloads,
                          unsigned overload_count, LLVMValueRef *arguments, unsigned count);
LLVMValueRef ir_add_function(const struct emitter *emitter, const char *name, LLVMTypeRef type);
void ir_add_attribute(const struct emitter *emitter, LLVMValueRef function,
                      LLVMAttributeIndex place, const char *name, uint64_t value);
// Aligned for a warp's operands. Its size is its first operand, and may be changed.
LLVMValueRef ir_stack_bytes(const struct emitter *emitter, uint64_t size);
LLVMBasicBlockRef ir_new_block(const struct emitter *emitter);
void ir_continue_in(const struct emitter *emitter, LLVMBasicBlockRef block);
void ir_branch(const struct emitter *emitter, LLVMValueRef condition, LLVMBasicBlockRef taken,
               LLVMBasicBlockRef otherwise, enum likelihood likelihood);
// Goes on in a new block where the condition holds. Returns the block for where it does not.
LLVMBasicBlockRef ir_if(const struct emitter *emitter, LLVMValueRef condition,
                        enum likelihood likelihood);
void ir_set_weights(const struct emitter *emitter, LLVMValueRef branch, const uint32_t *weights,
                    unsigned count);
void ir_add_incoming(const struct emitter *emitter, LLVMValueRef phi, LLVMValueRef value);

#define BLOCK_FIELD(emitter, field)                                                                \
    ir_at(emitter, (emitter)->block_state, offsetof(struct abi_block, field))
#define WARP_WORD(emitter, field) ir_load(emitter, (emitter)->i32, WARP_FIELD(emitter, field), 4)
#define SET_WARP_WORD(emitter, field, value) ir_store(emitter, value, WARP_FIELD(emitter, field), 4)
#define WARP_FIELD(emitter, field)                                                                 \
    ir_at(emitter, (emitter)->warp_state, offsetof(struct abi_warp, field))
// A field of struct abi_block, shifted right, loaded once for the whole function.
#define LAUNCH_VALUE(emitter, type, field, shift)                                                  \
    ir_launch_value(emitter, type, offsetof(struct abi_block, field), shift)
LLVMValueRef ir_launch_value(struct emitter *emitter, LLVMTypeRef type, size_t offset,
                             unsigned shift);
LLVMValueRef ir_interrupt_flag(struct emitter *emitter);
// Calls a helper with the warp, then the arguments. `returns` is null for void.
#define CALL_HELPER(emitter, returns, helper, ...)                                                 \
    ir_call_helper(emitter, returns, offsetof(struct abi_block, helpers.helper),                   \
                   (LLVMValueRef[]){(emitter)->warp_state, __VA_ARGS__},                           \
                   sizeof((LLVMValueRef[]){NULL, __VA_ARGS__}) / sizeof(LLVMValueRef))
LLVMValueRef ir_call_helper(const struct emitter *emitter, LLVMTypeRef returns, size_t offset,
                            LLVMValueRef *arguments, unsigned count);
// The same, through a function that saves the general registers, so the code around need not.
#define CALL_SELDOM(emitter, returns, helper, ...)                                                 \
    ir_call_seldom(emitter, returns, offsetof(struct abi_block, helpers.helper),                   \
                   (LLVMValueRef[]){(emitter)->block_state, (emitter)->warp_state, __VA_ARGS__},   \
                   sizeof((LLVMValueRef[]){NULL, NULL, __VA_ARGS__}) / sizeof(LLVMValueRef))
LLVMValueRef ir_call_seldom(struct emitter *emitter, LLVMTypeRef returns, size_t offset,
                            LLVMValueRef *arguments, unsigned count);

// value.c: values, and changes between their representations.
struct value *value_create(struct emitter *emitter, struct shape shape, unsigned bits);
const struct value *value_uniform(struct emitter *emitter, LLVMValueRef scalar);
const struct value *value_of_mask(struct emitter *emitter, LLVMValueRef mask);
unsigned shape_base_count(const struct emitter *emitter, struct shape shape);
LLVMValueRef value_base(const struct value *value, unsigned row);
// The lanes of any value, as `part_count` vectors.
void value_parts(const struct emitter *emitter, const struct value *value, LLVMValueRef *parts);
LLVMValueRef value_mask(const struct emitter *emitter, const struct value *predicate);
// Folds the parts into one by an intrinsic of two operands; by a bitwise or if that is null.
LLVMValueRef parts_combine(const struct emitter *emitter, const char *intrinsic,
                           const LLVMValueRef *parts);
LLVMValueRef parts_none(const struct emitter *emitter, LLVMValueRef part);
// One part of a predicate, in the low bits.
LLVMValueRef part_mask(const struct emitter *emitter, LLVMValueRef part);
void mask_parts(const struct emitter *emitter, LLVMValueRef mask, LLVMValueRef *parts);
LLVMValueRef value_of_lane(const struct emitter *emitter, const struct value *value,
                           LLVMValueRef lane);
// The active lanes of one row, in the low bits.
LLVMValueRef row_mask(const struct emitter *emitter, unsigned row);
// The same lanes in a shape that says less.
const struct value *value_widened(struct emitter *emitter, const struct value *value,
                                  struct shape shape);
// The value in a shape that says more; `fits` tells whether its lanes are the same.
const struct value *value_narrowed(struct emitter *emitter, const struct value *value,
                                   struct shape shape, LLVMValueRef *fits);

// registers.c: which registers are at hand, and their homes.
void homes_lay_out(struct emitter *emitter);
struct shape home_shape(const struct emitter *emitter, uint32_t reg, bool converged);
const struct value *home_load(struct emitter *emitter, uint32_t reg, bool converged);
void home_store(struct emitter *emitter, uint32_t reg, const struct value *value, bool converged);
// One lane, at the register's place.
LLVMValueRef home_load_lane(struct emitter *emitter, uint32_t reg, LLVMValueRef lane);
void home_store_lane(struct emitter *emitter, uint32_t reg, LLVMValueRef lane, LLVMValueRef scalar);
// Where a varying register's lanes lie.
LLVMValueRef register_place(const struct emitter *emitter, uint32_t reg);
struct value *lanes_load(struct emitter *emitter, LLVMValueRef from, unsigned bits);
// With `blends`, only the active lanes change.
void lanes_store(struct emitter *emitter, LLVMValueRef to, const struct value *value, bool blends);
void registers_start(struct emitter *emitter, const struct held_list *incoming);
// Null unless at hand.
const struct held_register *register_held(const struct emitter *emitter, uint32_t reg);
const struct value *register_read(struct emitter *emitter, uint32_t reg);
void register_write(struct emitter *emitter, const struct ptx_operand *result,
                    const struct value *value);
// Brings up to date the homes that a block will read.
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

// arithmetic.c, memory.c, warp.c
bool emit_arithmetic(struct emitter *emitter, const struct operation *operation);
bool arithmetic_by_parts(struct emitter *emitter, const struct operation *operation,
                         struct value **results);
bool emit_access(struct emitter *emitter, const struct operation *operation);
bool emit_meeting(struct emitter *emitter, const struct operation *operation);
bool access_describe(struct emitter *emitter, const struct ptx_instruction *access,
                     struct abi_site *site);
// Extends an element of memory to its register.
void access_write_result(struct emitter *emitter, const struct ptx_instruction *access,
                         unsigned index, const struct value *element);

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

// ranges.c
// Of an address that is translated already.
LLVMValueRef range_holds_global(struct emitter *emitter, LLVMValueRef host, unsigned size);
// Where the host finds an address, if `inside`. In local memory, that is the word of lane 0.
LLVMValueRef range_find_host(struct emitter *emitter, enum ptx_space space, unsigned size,
                             LLVMValueRef address, LLVMValueRef *inside);
struct tested_base tested_describe(struct emitter *emitter, const struct operation *operation,
                                   enum ptx_space space, unsigned size, bool by_lane);
// Fills in where the address leads, if an earlier test covers it.
bool tested_reuse(const struct emitter *emitter, struct tested_base *wanted);

// An address as start + scale * index.
struct address_terms {
    LLVMValueRef start;
    int64_t scale;
    const struct value *index; // 32 bits wide, unless it is the whole of a 64-bit address
    bool is_signed;
};

// inline_access.c, gather.c: false if the access has to be made another way.
bool emit_gather(struct emitter *emitter, const struct operation *operation,
                 const struct abi_site *site, const struct address_terms *terms);
bool access_is_inline(struct emitter *emitter, const struct operation *operation,
                      const struct abi_site *site);
bool emit_inline_access(struct emitter *emitter, const struct operation *operation,
                        const struct abi_site *site);

// prefetch.c: for an access to global memory that goes by rows.
void prefetch_rows(const struct emitter *emitter, const struct operation *access,
                   const LLVMValueRef *hosts);

// lane_loads.c
// Of one index, or a vector of them.
LLVMValueRef lane_host(const struct emitter *emitter, const struct lane_addresses *addresses,
                       LLVMValueRef index, int64_t offset);
LLVMValueRef lanes_first_index(const struct emitter *emitter,
                               const struct lane_addresses *addresses, unsigned part);
// Whether each lane lies so many bytes after the one before it in its part.
LLVMValueRef lanes_lie_apart(const struct emitter *emitter, const struct lane_addresses *addresses,
                             unsigned bytes);
bool lanes_may_be_contiguous(const struct emitter *emitter, const struct lane_addresses *addresses,
                             const struct abi_site *site);
// Writes the load's result if an earlier load brought it.
bool lanes_load_again(struct emitter *emitter, const struct ptx_instruction *load);
void lanes_load_elements(struct emitter *emitter, const struct ptx_instruction *load,
                         const struct abi_site *site, const struct lane_addresses *addresses);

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

// carrying.c, turns.c
void carrying_plan(struct emitter *emitter);
LLVMTypeRef carried_type(const struct emitter *emitter, uint32_t reg); // of one lane
void turns_plan(struct emitter *emitter);

// sprint_plan.c, sprint.c, sprint_loads.c
void sprints_plan(struct emitter *emitter);
// In the loop's stub. Goes on where the warp must take the usual copy after all.
void emit_sprint(struct emitter *emitter);
// Guards a steady load for a whole sprint, given its address at turns 0, 1 and SPRINT_TURNS - 1.
// `shift` is set by the first. Returns null for a load whose lanes lie in rows.
const struct scatter *sprint_test_load(struct emitter *emitter, const struct ptx_instruction *load,
                                       const struct value *const *addresses, LLVMValueRef *shift);
void sprint_load_scattered(struct emitter *emitter, const struct ptx_instruction *load,
                           const struct scatter *scatter, int64_t offset, LLVMValueRef turn);

// phis.c
const struct value *phis_create(struct emitter *emitter, uint32_t reg, bool converged);
// After all of the LLVM block's phis.
const struct value *phis_read(struct emitter *emitter, const struct value *phis);
// The parts that each of several ways has made, at the start of the LLVM block where they meet.
void parts_join(const struct emitter *emitter, LLVMValueRef (*parts)[MAX_PARTS],
                LLVMBasicBlockRef *ways, unsigned count, LLVMValueRef *joined);
void phis_feed(struct emitter *emitter, const struct value *phis, const struct value *value);

// duet.c: in the stub of any converged block. Goes on where the warp must run alone.
void emit_duet_if_it_pays(struct emitter *emitter);

// solo_plan.c, solo.c, solo_access.c
void solos_plan(struct emitter *emitter);
// At the start of a loop's turn under a mask.
void solo_enter_if_few(struct emitter *emitter, uint32_t header);
bool emit_solo(struct emitter *emitter, uint32_t header);
bool solo_can_access(const struct kernel *kernel, const struct ptx_form *form);
// The sources are the lane's own, as uniform values. A failed test goes to `careful`; if that is
// null, the engine is asked instead.
bool emit_solo_access(struct emitter *emitter, const struct operation *operation, LLVMValueRef lane,
                      LLVMBasicBlockRef careful);

// rounds.c: the loop over warps.
void rounds_open(struct emitter *emitter);
void rounds_close(struct emitter *emitter);
// Sets `warp_state`, at the start of code that many ways lead to.
void rounds_find_warp(struct emitter *emitter);
// Makes a basic block's entry known to the dispatch.
void rounds_add_entry(struct emitter *emitter, uint32_t block, bool converged, bool after_barrier);
void rounds_dispatch(const struct emitter *emitter, LLVMValueRef entry);
// Stops the warp, to go on at `target` with its registers from their homes.
void rounds_stop_warp(struct emitter *emitter, uint32_t target, enum abi_stop why);

// Guards that the round's next warp is to start at this block too, and returns it.
LLVMValueRef rounds_find_partner(struct emitter *emitter, bool after_barrier);
void rounds_finish_warp(struct emitter *emitter);
// Returns to the engine at once. The warp goes on at the start of this basic block.
void rounds_break(struct emitter *emitter, enum abi_stop why);

// parking.c: lanes that wait while others of their warp run. Their registers are at home already.
void park_lanes(struct emitter *emitter, uint32_t target, LLVMValueRef mask);
// Goes on with the earliest parked lanes. Unless null, `mask` is parked at `target` first, and some
// lanes must be parked there or earlier.
void park_and_take_next(struct emitter *emitter, uint32_t target, LLVMValueRef mask);
void park_retire(struct emitter *emitter, LLVMValueRef mask);

// edges.c: the ways from one basic block to another.
// The code that takes a warp up at a block, with its registers at home and its mask in its state.
LLVMBasicBlockRef edge_entry(struct emitter *emitter, uint32_t block, bool converged);
void edge_emit_stub(struct emitter *emitter, uint32_t block, bool converged);
void edge_follow(struct emitter *emitter, uint32_t target);
void edge_stop_warp(struct emitter *emitter, uint32_t target, enum abi_stop why);
void edge_test_for_interrupt(struct emitter *emitter);
void edge_exit(struct emitter *emitter);
// Falls back to the general form unless the condition holds. The block must have no effect yet.
void emit_guard(struct emitter *emitter, LLVMValueRef holds);

// endings.c
bool emit_ending(struct emitter *emitter);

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
void emit_description(struct emitter *emitter);
