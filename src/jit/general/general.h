// The general tier, and those that observers use: one function that runs one warp.
//
// Every basic block runs under a mask, and can be the warp's entry. A register that lives from one
// into another has a slot in the warp's state, so the warp can stop between any two.
#pragma once

#include "analysis/registers.h"
#include "jit/emitter.h"

enum { MAX_PARTS = 4 };

// What one register holds across a warp. Values never change once made.
struct warp_value {
    unsigned bits;
    LLVMValueRef scalar;           // if all lanes are known to be alike
    LLVMValueRef parts[MAX_PARTS]; // otherwise the lanes, a vector register at a time
    LLVMValueRef mask;             // or a predicate's bits

    // An address is often `start + scale * index` with a 32-bit index, which is less to hand to the
    // engine. The 64-bit parts are then dead code.
    struct {
        const struct warp_value *index; // or null
        bool is_signed;
        int64_t scale;
        LLVMValueRef start;
    } indexed;
};

struct held_register {
    uint32_t reg;
    const struct warp_value *value;
    bool dirty; // its slot is out of date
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

struct general {
    struct emitter *emitter;
    const struct register_analysis *analysis;
    unsigned part_count;
    struct outline outline;
    LLVMValueRef warp_state;
    LLVMValueRef *masks;                     // by basic block: the phi that starts it
    LLVMValueRef entry;                      // the phi of the switch over them
    LLVMValueRef leaving_for, leaving_lanes; // the phis of the code that takes other lanes up

    // The basic block being emitted.
    uint32_t block;
    LLVMValueRef mask;
    LIST_OF(struct held_register) held;
    uint32_t *held_places; // by register: where in `held`, if the register there is this one
};

// An instruction with its sources read.
struct warp_operation {
    const struct ptx_instruction *instruction;
    const struct warp_value **sources;
};

#define WARP_FIELD(general, field)                                                                 \
    ir_at((general)->emitter, (general)->warp_state, offsetof(struct abi_warp, field))
#define WARP_WORD(general, field)                                                                  \
    ir_load((general)->emitter, (general)->emitter->i32, WARP_FIELD(general, field), 4)
#define SET_WARP_WORD(general, field, value)                                                       \
    ir_store((general)->emitter, value, WARP_FIELD(general, field), 4)
// Calls a helper with the warp, then the arguments. `returns` is null for void.
#define CALL_HELPER(general, returns, helper, ...)                                                 \
    ir_call_helper((general)->emitter, returns, offsetof(struct abi_block, helpers.helper),        \
                   (LLVMValueRef[]){(general)->warp_state, __VA_ARGS__},                           \
                   sizeof((LLVMValueRef[]){NULL, __VA_ARGS__}) / sizeof(LLVMValueRef))

// function.c. Returns whether the code is outlined, through `is_outlined`.
bool emit_general_tier(struct emitter *emitter, bool *is_outlined);
bool emit_operation(struct general *general, const struct warp_operation *operation);

// value.c
struct warp_value *value_create(const struct general *general, unsigned bits);
const struct warp_value *value_uniform(const struct general *general, LLVMValueRef scalar);
void value_parts(const struct general *general, const struct warp_value *value,
                 LLVMValueRef *parts);
LLVMValueRef value_mask(const struct general *general, const struct warp_value *predicate);
void mask_parts(const struct general *general, LLVMValueRef mask, LLVMValueRef *parts);

// registers.c: which registers are at hand, and their slots.
LLVMValueRef register_place(const struct general *general, uint32_t reg);
struct warp_value *lanes_load(const struct general *general, LLVMValueRef from, unsigned bits);
// With `blends`, only the active lanes change.
void lanes_store(const struct general *general, LLVMValueRef to, const struct warp_value *value,
                 bool blends);
const struct warp_value *register_read(struct general *general, uint32_t reg);
void register_write(struct general *general, const struct ptx_operand *result,
                    const struct warp_value *value);
// Brings up to date the slots that the basic block's successors will read, and holds none.
void registers_flush(struct general *general);

// operand.c
bool operand_varies(const struct ptx_operand *operand);
const struct warp_value *operand_value(struct general *general, const struct ptx_operand *operand);
struct warp_operation operation_read(struct general *general,
                                     const struct ptx_instruction *instruction);

// arithmetic.c, access.c
bool emit_arithmetic(struct general *general, const struct warp_operation *operation);
bool emit_access(struct general *general, const struct warp_operation *operation);

// calls.c: instructions that the engine runs.
void call_locate(const struct general *general, const struct ptx_instruction *instruction,
                 struct abi_site *site);
LLVMValueRef call_add_site(const struct general *general, const struct ptx_instruction *instruction,
                           struct abi_site *site);
void call_store_operand(const struct general *general, unsigned index,
                        const struct warp_value *value, unsigned bits);
// Extends elements of `bits` to the result's register.
void call_take_result(struct general *general, const struct ptx_instruction *instruction,
                      unsigned index, unsigned bits, bool is_signed);
// Puts the sources in place. Returns the site's address, or null.
LLVMValueRef call_open(const struct general *general, const struct warp_operation *operation);
bool emit_engine_call(struct general *general, const struct warp_operation *operation);

// edges.c: the ways from one basic block to another.
void edges_open(struct general *general);
// Stops the warp, to go on at the start of a basic block.
void edge_stop_warp(const struct general *general, uint32_t target, enum abi_stop why);
// Goes on with the earliest parked lanes. Unless null, `mask` is parked at `target` first.
void edge_take_next(const struct general *general, uint32_t target, LLVMValueRef mask);
bool emit_terminator(struct general *general);

// outline.c
void outline_open(struct general *general);
void outline_start_block(struct general *general);
bool outline_instruction(struct general *general, const struct ptx_instruction *instruction);
LLVMValueRef outline_temporary(const struct general *general, uint32_t reg);
