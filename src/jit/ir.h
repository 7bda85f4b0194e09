// Short ways to say common things in LLVM IR.
#pragma once

#include "abi/state.h"

#include <llvm-c/Core.h>

struct emitter;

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
// Each lane takes the word that its pick names, of those in the vectors. Needs AVX2.
LLVMValueRef ir_pick(const struct emitter *emitter, const LLVMValueRef *vectors, unsigned count,
                     LLVMValueRef picks);
// Widens or narrows a scalar, or each element of a vector.
LLVMValueRef ir_resize(const struct emitter *emitter, LLVMValueRef value, unsigned bits,
                       bool is_signed);
// The right side is a constant, for each element.
LLVMValueRef ir_binary(const struct emitter *emitter, LLVMOpcode opcode, LLVMValueRef left,
                       uint64_t right);
LLVMValueRef ir_compare(const struct emitter *emitter, LLVMIntPredicate predicate,
                        LLVMValueRef left, uint64_t right);
LLVMValueRef ir_trailing_zeros(const struct emitter *emitter, LLVMValueRef value);
// A vector's worth of a word's bits, from `first` on, as i1.
LLVMValueRef ir_truths(const struct emitter *emitter, LLVMValueRef word, unsigned first);
LLVMValueRef ir_at(const struct emitter *emitter, LLVMValueRef pointer, int64_t offset);
LLVMValueRef ir_index(const struct emitter *emitter, LLVMValueRef pointer, LLVMValueRef offset);
LLVMValueRef ir_load(const struct emitter *emitter, LLVMTypeRef type, LLVMValueRef pointer,
                     unsigned alignment);
// Of memory that does not change while the function runs.
LLVMValueRef ir_load_fixed(const struct emitter *emitter, LLVMTypeRef type, LLVMValueRef pointer);
LLVMValueRef ir_store(const struct emitter *emitter, LLVMValueRef value, LLVMValueRef pointer,
                      unsigned alignment);
void ir_store_past_cache(const struct emitter *emitter, LLVMValueRef vector, LLVMValueRef pointer,
                         unsigned alignment);
// Narrow elements are gathered as words, whose other bytes are at worst in the slack.
LLVMValueRef ir_gather(const struct emitter *emitter, unsigned bits, LLVMValueRef pointers,
                       LLVMValueRef on);
void ir_prefetch(const struct emitter *emitter, LLVMValueRef pointer, bool to_write);
LLVMValueRef ir_intrinsic(const struct emitter *emitter, const char *name, LLVMTypeRef *overloads,
                          unsigned overload_count, LLVMValueRef *arguments, unsigned count);
// One with no name is private.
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
void ir_add_incoming(const struct emitter *emitter, LLVMValueRef phi, LLVMValueRef value);

#define BLOCK_FIELD(emitter, field)                                                                \
    ir_at(emitter, (emitter)->block_state, offsetof(struct abi_block, field))
// A field of struct abi_block, shifted right, loaded once for the whole function.
#define LAUNCH_VALUE(emitter, type, field, shift)                                                  \
    ir_launch_value(emitter, type, offsetof(struct abi_block, field), shift)
LLVMValueRef ir_launch_value(struct emitter *emitter, LLVMTypeRef type, size_t offset,
                             unsigned shift);
LLVMValueRef ir_interrupt_flag(struct emitter *emitter);
// `offset` is the helper's in struct abi_block. `returns` is null for void.
LLVMValueRef ir_call_helper(const struct emitter *emitter, LLVMTypeRef returns, size_t offset,
                            LLVMValueRef *arguments, unsigned count);
// A call that leaves the caller's registers alone. The first argument is the block.
void ir_call_seldom(struct emitter *emitter, size_t offset, LLVMValueRef *arguments,
                    unsigned count);
