// State shared by the code that turns a kernel into LLVM IR, in either tier.
#pragma once

#include "abi/state.h"
#include "ir/kernel.h"
#include "jit/compute.h"
#include "jit/ir.h"
#include "support/map.h"
#include "support/text.h"

struct emitter {
    struct kernel *kernel;
    enum abi_tier tier;
    struct error *error;
    struct arena arena;

    struct jit_lanes scalars, vectors;
    LLVMBuilderRef builder;
    LLVMTypeRef i1, i32, i64, pointer;
    struct map saving_callers; // by helper

    // The function being emitted.
    LLVMValueRef function, block_state;
    LLVMBuilderRef prologue;
    LLVMValueRef operands; // on the stack: `most_operands` of union abi_lanes
    unsigned most_operands;
    struct map launch_values; // loaded once, in the prologue

    LLVMValueRef description; // stands for the struct abi_kernel until that is complete
    struct abi_kernel summary;
    LIST_OF(struct abi_site) sites;
    LIST_OF(struct abi_remark) remarks;
    struct text strings;
    struct map string_offsets;
};

// emitter.c
void emitter_open(struct emitter *emitter, struct jit_cpu cpu);
void emitter_close(struct emitter *emitter);
// Its first parameter is the block. One with no name is private.
void emitter_open_function(struct emitter *emitter, const char *name, LLVMTypeRef type);
// The kernel's abi_code.
void emitter_open_code(struct emitter *emitter);
void emitter_close_function(struct emitter *emitter);
void emitter_reserve_operands(struct emitter *emitter, unsigned count);
// Adds the place to the error, and returns false.
bool emitter_name_position(struct emitter *emitter, struct ptx_position position);

// invariants.c
// An argument, a global variable's address, or a special register that is one for a whole block.
LLVMValueRef invariant_read(struct emitter *emitter, const struct ptx_operand *operand);
// %laneid or a lane mask, of one lane or a vector of them.
LLVMValueRef special_of_lanes(const struct emitter *emitter, enum ptx_special special,
                              LLVMValueRef lanes);

// site.c: instructions that the engine runs.
struct abi_site site_at(struct emitter *emitter, enum ptx_opcode opcode,
                        struct ptx_position position);
bool site_describe(struct emitter *emitter, const struct ptx_instruction *instruction,
                   struct abi_site *site);
// Fails for a load, store or atomic that Heddle lacks.
bool site_describe_access(struct emitter *emitter, const struct ptx_instruction *access,
                          struct abi_site *site);
// Adds the site to the kernel's table and returns its address.
LLVMValueRef site_add(struct emitter *emitter, const struct abi_site *site);

// describe.c
struct abi_location describe_position(struct emitter *emitter, struct ptx_position position);
void describe_remark(struct emitter *emitter, enum abi_remark_kind kind,
                     struct ptx_position position);
// Sets what the summary says of the kernel's own instructions.
void describe_kernel(struct emitter *emitter);
void emit_description(struct emitter *emitter);
