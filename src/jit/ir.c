// Short ways to say common things in LLVM IR.
#include "jit/emitter.h"

#include <assert.h>
#include <stdlib.h>

enum { LONGEST_VECTOR = 256, MOST_HELPER_ARGUMENTS = 6 };

LLVMTypeRef ir_integer(const struct emitter *emitter, unsigned bits) {
    return LLVMIntTypeInContext(emitter->scalars.context, bits);
}

LLVMTypeRef ir_float(const struct emitter *emitter, unsigned bits) {
    return (bits == 64 ? LLVMDoubleTypeInContext
                       : LLVMFloatTypeInContext)(emitter->scalars.context);
}

LLVMValueRef ir_constant(const struct emitter *emitter, unsigned bits, uint64_t value) {
    return LLVMConstInt(ir_integer(emitter, bits), low_bits(value, bits), false);
}

LLVMValueRef ir_steps(const struct emitter *emitter, unsigned bits, unsigned count, uint64_t first,
                      int64_t step, unsigned period) {
    LLVMValueRef elements[LONGEST_VECTOR];
    assert(count <= LONGEST_VECTOR);
    for (unsigned i = 0; i < count; i++)
        elements[i] = i && !step ? elements[0]
                                 : ir_constant(emitter, bits, first + i % period * (uint64_t)step);
    return LLVMConstVector(elements, count);
}

LLVMValueRef ir_splat(const struct emitter *emitter, LLVMValueRef scalar, unsigned count) {
    LLVMValueRef nothing = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), count));
    LLVMValueRef first =
        LLVMBuildInsertElement(emitter->builder, nothing, scalar, LLVMConstNull(emitter->i32), "");
    return LLVMBuildShuffleVector(emitter->builder, first, nothing,
                                  LLVMConstNull(LLVMVectorType(emitter->i32, count)), "");
}

LLVMValueRef ir_shuffle(const struct emitter *emitter, LLVMValueRef vector, const unsigned *picks,
                        unsigned count) {
    LLVMValueRef elements[LONGEST_VECTOR];
    bool same = count == LLVMGetVectorSize(LLVMTypeOf(vector));
    for (unsigned i = 0; i < count; i++) {
        elements[i] = ir_constant(emitter, 32, picks[i]);
        same &= picks[i] == i;
    }
    if (same) return vector;
    return LLVMBuildShuffleVector(emitter->builder, vector, LLVMGetPoison(LLVMTypeOf(vector)),
                                  LLVMConstVector(elements, count), "");
}

LLVMValueRef ir_slice(const struct emitter *emitter, LLVMValueRef vector, unsigned first,
                      unsigned count) {
    unsigned picks[LONGEST_VECTOR];
    for (unsigned i = 0; i < count; i++) picks[i] = first + i;
    return ir_shuffle(emitter, vector, picks, count);
}

LLVMValueRef ir_concatenate(const struct emitter *emitter, const LLVMValueRef *vectors,
                            unsigned count) {
    if (count == 1) return vectors[0];
    LLVMValueRef low = ir_concatenate(emitter, vectors, count / 2);
    LLVMValueRef high = ir_concatenate(emitter, vectors + count / 2, count / 2);
    unsigned length = 2 * LLVMGetVectorSize(LLVMTypeOf(low));
    return LLVMBuildShuffleVector(emitter->builder, low, high,
                                  ir_steps(emitter, 32, length, 0, 1, length), "");
}

LLVMValueRef ir_pick(const struct emitter *emitter, const LLVMValueRef *vectors, unsigned count,
                     LLVMValueRef picks) {
    if (LLVMIsConstant(picks)) {
        LLVMValueRef all = ir_concatenate(emitter, vectors, count);
        return LLVMBuildShuffleVector(emitter->builder, all, LLVMGetPoison(LLVMTypeOf(all)), picks,
                                      "");
    }
    if (emitter->vectors.cpu.avx512)
        return ir_intrinsic(emitter, "llvm.x86.avx512.vpermi2var.d.512", NULL, 0,
                            (LLVMValueRef[]){vectors[0], picks, vectors[1]}, 3);
    LLVMValueRef picked = NULL;
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef from = ir_intrinsic(emitter, "llvm.x86.avx2.permd", NULL, 0,
                                         (LLVMValueRef[]){vectors[i], picks}, 2);
        LLVMValueRef reached = ir_compare(emitter, LLVMIntSGE, picks, i * emitter->vectors.width);
        picked = picked ? LLVMBuildSelect(emitter->builder, reached, from, picked, "") : from;
    }
    return picked;
}

static bool is_vector(LLVMValueRef value) {
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind;
}

LLVMValueRef ir_resize(const struct emitter *emitter, LLVMValueRef value, unsigned bits,
                       bool is_signed) {
    LLVMTypeRef type = ir_integer(emitter, bits);
    if (is_vector(value)) type = LLVMVectorType(type, LLVMGetVectorSize(LLVMTypeOf(value)));
    return LLVMBuildIntCast2(emitter->builder, value, type, is_signed, "");
}

static LLVMValueRef constant_like(const struct emitter *emitter, LLVMValueRef model,
                                  uint64_t value) {
    LLVMTypeRef type = LLVMTypeOf(model);
    if (!is_vector(model)) return ir_constant(emitter, LLVMGetIntTypeWidth(type), value);
    return ir_steps(emitter, LLVMGetIntTypeWidth(LLVMGetElementType(type)), LLVMGetVectorSize(type),
                    value, 0, 1);
}

LLVMValueRef ir_binary(const struct emitter *emitter, LLVMOpcode opcode, LLVMValueRef left,
                       uint64_t right) {
    if (opcode == LLVMMul ? right == 1 : opcode != LLVMAnd && right == 0) return left;
    return LLVMBuildBinOp(emitter->builder, opcode, left, constant_like(emitter, left, right), "");
}

LLVMValueRef ir_compare(const struct emitter *emitter, LLVMIntPredicate predicate,
                        LLVMValueRef left, uint64_t right) {
    return LLVMBuildICmp(emitter->builder, predicate, left, constant_like(emitter, left, right),
                         "");
}

LLVMValueRef ir_trailing_zeros(const struct emitter *emitter, LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    return ir_intrinsic(emitter, "llvm.cttz", &type, 1,
                        (LLVMValueRef[]){value, LLVMConstNull(emitter->i1)}, 2);
}

// Where it can see that masks came from integers, LLVM 19 may move their logic from one kind of
// register to the other and back for ever. Empty assembly hides that.
static LLVMValueRef in_mask_register(const struct emitter *emitter, LLVMValueRef truths) {
    static const char constraints[] = "=^Yk,0";
    LLVMTypeRef type = LLVMTypeOf(truths), signature = LLVMFunctionType(type, &type, 1, false);
    if (LLVMIsConstant(truths) || LLVMGetVectorSize(type) == 1) return truths;
    LLVMValueRef call =
        LLVMBuildCall2(emitter->builder, signature,
                       LLVMGetInlineAsm(signature, "", 0, constraints, sizeof constraints - 1,
                                        false, false, LLVMInlineAsmDialectATT, false),
                       &truths, 1, "");
    static const char *const promises[] = {"memory", "nounwind", "willreturn"};
    for (size_t i = 0; i < COUNT_OF(promises); i++)
        LLVMAddCallSiteAttribute(
            call, LLVMAttributeFunctionIndex,
            LLVMCreateEnumAttribute(
                emitter->scalars.context,
                LLVMGetEnumAttributeKindForName(promises[i], strlen(promises[i])), 0));
    return call;
}

LLVMValueRef ir_truths(const struct emitter *emitter, LLVMValueRef word, unsigned first) {
    unsigned width = emitter->vectors.width;
    if (emitter->vectors.cpu.avx512)
        return in_mask_register(
            emitter, LLVMBuildBitCast(emitter->builder,
                                      ir_resize(emitter, ir_binary(emitter, LLVMLShr, word, first),
                                                width, false),
                                      LLVMVectorType(emitter->i1, width), ""));
    // Each lane's bit moves up to the sign, which is what blends and masked moves read.
    word = ir_resize(emitter, ir_binary(emitter, LLVMLShr, word, first / 32 * 32), 32, false);
    LLVMValueRef shifts = ir_steps(emitter, 32, width, 31 - first % 32, -1, width);
    return ir_compare(emitter, LLVMIntSLT,
                      LLVMBuildShl(emitter->builder, ir_splat(emitter, word, width), shifts, ""),
                      0);
}

LLVMValueRef ir_index(const struct emitter *emitter, LLVMValueRef pointer, LLVMValueRef offset) {
    offset = ir_resize(emitter, offset, 64, false);
    return LLVMBuildGEP2(emitter->builder, ir_integer(emitter, 8), pointer, &offset, 1, "");
}

LLVMValueRef ir_at(const struct emitter *emitter, LLVMValueRef pointer, int64_t offset) {
    return offset ? ir_index(emitter, pointer, ir_constant(emitter, 64, (uint64_t)offset))
                  : pointer;
}

LLVMValueRef ir_load(const struct emitter *emitter, LLVMTypeRef type, LLVMValueRef pointer,
                     unsigned alignment) {
    LLVMValueRef load = LLVMBuildLoad2(emitter->builder, type, pointer, "");
    LLVMSetAlignment(load, alignment);
    return load;
}

static void set_metadata(const struct emitter *emitter, LLVMValueRef instruction, const char *kind,
                         LLVMMetadataRef *items, size_t count) {
    LLVMContextRef context = emitter->scalars.context;
    LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(context, kind, (unsigned)strlen(kind)),
                    LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, items, count)));
}

LLVMValueRef ir_load_fixed(const struct emitter *emitter, LLVMTypeRef type, LLVMValueRef pointer) {
    LLVMValueRef load = ir_load(emitter, type, pointer, 1);
    set_metadata(emitter, load, "invariant.load", NULL, 0);
    return load;
}

LLVMValueRef ir_store(const struct emitter *emitter, LLVMValueRef value, LLVMValueRef pointer,
                      unsigned alignment) {
    LLVMValueRef store = LLVMBuildStore(emitter->builder, value, pointer);
    LLVMSetAlignment(store, alignment);
    return store;
}

void ir_store_past_cache(const struct emitter *emitter, LLVMValueRef vector, LLVMValueRef pointer,
                         unsigned alignment) {
    LLVMMetadataRef one = LLVMValueAsMetadata(ir_constant(emitter, 32, 1));
    LLVMValueRef store = ir_store(emitter, vector, pointer, alignment);
    set_metadata(emitter, store, "nontemporal", &one, 1);
}

LLVMValueRef ir_intrinsic(const struct emitter *emitter, const char *name, LLVMTypeRef *overloads,
                          unsigned overload_count, LLVMValueRef *arguments, unsigned count) {
    LLVMValueRef function = LLVMGetIntrinsicDeclaration(emitter->scalars.module,
                                                        LLVMLookupIntrinsicID(name, strlen(name)),
                                                        overloads, overload_count);
    return LLVMBuildCall2(emitter->builder, LLVMGlobalGetValueType(function), function, arguments,
                          count, "");
}

LLVMValueRef ir_gather(const struct emitter *emitter, unsigned bits, LLVMValueRef pointers,
                       LLVMValueRef on) {
    LLVMTypeRef type =
        LLVMVectorType(bits == 64 ? emitter->i64 : emitter->i32, emitter->vectors.width);
    LLVMValueRef arguments[] = {pointers, ir_constant(emitter, 32, 4), on, LLVMConstNull(type)};
    return ir_resize(emitter,
                     ir_intrinsic(emitter, "llvm.masked.gather",
                                  (LLVMTypeRef[]){type, LLVMTypeOf(pointers)}, 2, arguments, 4),
                     bits, false);
}

void ir_prefetch(const struct emitter *emitter, LLVMValueRef pointer, bool to_write) {
    enum { NEAREST_CACHE = 3, DATA = 1 };
    LLVMTypeRef type = emitter->pointer;
    LLVMValueRef arguments[] = {pointer, ir_constant(emitter, 32, to_write),
                                ir_constant(emitter, 32, NEAREST_CACHE),
                                ir_constant(emitter, 32, DATA)};
    ir_intrinsic(emitter, "llvm.prefetch", &type, 1, arguments, 4);
}

void ir_add_attribute(const struct emitter *emitter, LLVMValueRef function,
                      LLVMAttributeIndex place, const char *name, uint64_t value) {
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddAttributeAtIndex(function, place,
                            LLVMCreateEnumAttribute(emitter->scalars.context, kind, value));
}

LLVMValueRef ir_add_function(const struct emitter *emitter, const char *name, LLVMTypeRef type) {
    LLVMValueRef function = LLVMAddFunction(emitter->scalars.module, name, type);
    ir_add_attribute(emitter, function, LLVMAttributeFunctionIndex, "nounwind", 0);
    if (!*name) LLVMSetLinkage(function, LLVMPrivateLinkage);
    LLVMAddTargetDependentFunctionAttr(function, "prefer-vector-width", "512");
    LLVMAddTargetDependentFunctionAttr(function, "min-legal-vector-width", "512");
    if (emitter->kernel->flushes)
        LLVMAddTargetDependentFunctionAttr(function, "denormal-fp-math", "preserve-sign");
    return function;
}

LLVMValueRef ir_stack_bytes(const struct emitter *emitter, uint64_t size) {
    LLVMValueRef bytes = LLVMBuildArrayAlloca(emitter->builder, ir_integer(emitter, 8),
                                              ir_constant(emitter, 32, size), "");
    LLVMSetAlignment(bytes, _Alignof(union abi_lanes));
    return bytes;
}

LLVMBasicBlockRef ir_new_block(const struct emitter *emitter) {
    return LLVMAppendBasicBlockInContext(emitter->scalars.context, emitter->function, "");
}

void ir_continue_in(const struct emitter *emitter, LLVMBasicBlockRef block) {
    LLVMPositionBuilderAtEnd(emitter->builder, block);
}

static void ir_set_weights(const struct emitter *emitter, LLVMValueRef branch,
                           const uint32_t *weights, unsigned count) {
    static const char kind[] = "branch_weights";
    LLVMMetadataRef *items = allocate_zeroed(count + 1, sizeof *items);
    items[0] = LLVMMDStringInContext2(emitter->scalars.context, kind, strlen(kind));
    for (unsigned i = 0; i < count; i++)
        items[i + 1] = LLVMValueAsMetadata(ir_constant(emitter, 32, weights[i]));
    set_metadata(emitter, branch, "prof", items, count + 1);
    free(items);
}

void ir_branch(const struct emitter *emitter, LLVMValueRef condition, LLVMBasicBlockRef taken,
               LLVMBasicBlockRef otherwise, enum likelihood likelihood) {
    LLVMValueRef branch = LLVMBuildCondBr(emitter->builder, condition, taken, otherwise);
    static const uint32_t weights[][2] = {
        [USUALLY] = {16, 1}, [SELDOM] = {1, 16}, [LIKELY] = {2000, 1}, [UNLIKELY] = {1, 2000}};
    if (likelihood != EITHER_WAY) ir_set_weights(emitter, branch, weights[likelihood], 2);
}

LLVMBasicBlockRef ir_if(const struct emitter *emitter, LLVMValueRef condition,
                        enum likelihood likelihood) {
    LLVMBasicBlockRef taken = ir_new_block(emitter), otherwise = ir_new_block(emitter);
    ir_branch(emitter, condition, taken, otherwise, likelihood);
    ir_continue_in(emitter, taken);
    return otherwise;
}

void ir_add_incoming(const struct emitter *emitter, LLVMValueRef phi, LLVMValueRef value) {
    LLVMBasicBlockRef from = LLVMGetInsertBlock(emitter->builder);
    LLVMAddIncoming(phi, &value, &from, 1);
}

LLVMValueRef ir_launch_value(struct emitter *emitter, LLVMTypeRef type, size_t offset,
                             unsigned shift) {
    size_t key[] = {offset, shift};
    void **known = map_slot(&emitter->arena, &emitter->launch_values, key, sizeof key);
    if (*known) return *known;
    LLVMBuilderRef body = emitter->builder;
    emitter->builder = emitter->prologue;
    LLVMValueRef value =
        ir_load_fixed(emitter, type, ir_at(emitter, emitter->block_state, (int64_t)offset));
    *known = shift ? ir_binary(emitter, LLVMLShr, value, shift) : value;
    emitter->builder = body;
    return *known;
}

LLVMValueRef ir_call_helper(const struct emitter *emitter, LLVMTypeRef returns, size_t offset,
                            LLVMValueRef *arguments, unsigned count) {
    LLVMTypeRef types[MOST_HELPER_ARGUMENTS];
    for (unsigned i = 0; i < count; i++) types[i] = LLVMTypeOf(arguments[i]);
    if (!returns) returns = LLVMVoidTypeInContext(emitter->scalars.context);
    LLVMValueRef helper = ir_load(emitter, emitter->pointer,
                                  ir_at(emitter, emitter->block_state, (int64_t)offset), 8);
    return LLVMBuildCall2(emitter->builder, LLVMFunctionType(returns, types, count, false), helper,
                          arguments, count, "");
}

LLVMValueRef ir_interrupt_flag(struct emitter *emitter) {
    LLVMValueRef place = LAUNCH_VALUE(emitter, emitter->pointer, interrupted, 0);
    LLVMValueRef flag = ir_load(emitter, ir_integer(emitter, 8), place, 1);
    LLVMSetVolatile(flag, true);
    return flag;
}

static LLVMValueRef emit_saving_caller(const struct emitter *emitter, size_t offset,
                                       const LLVMValueRef *arguments, unsigned count) {
    LLVMTypeRef types[MOST_HELPER_ARGUMENTS];
    LLVMValueRef parameters[MOST_HELPER_ARGUMENTS];
    for (unsigned i = 0; i < count; i++) types[i] = LLVMTypeOf(arguments[i]);
    struct emitter inner = *emitter;
    inner.function = ir_add_function(
        emitter, "",
        LLVMFunctionType(LLVMVoidTypeInContext(emitter->scalars.context), types, count, false));
    LLVMSetFunctionCallConv(inner.function, LLVMPreserveMostCallConv);
    LLVMGetParams(inner.function, parameters);
    inner.block_state = parameters[0];
    LLVMBasicBlockRef here = LLVMGetInsertBlock(emitter->builder);
    ir_continue_in(emitter, ir_new_block(&inner));
    ir_call_helper(&inner, NULL, offset, parameters, count);
    LLVMBuildRetVoid(emitter->builder);
    ir_continue_in(emitter, here);
    return inner.function;
}

void ir_call_seldom(struct emitter *emitter, size_t offset, LLVMValueRef *arguments,
                    unsigned count) {
    void **caller = map_slot(&emitter->arena, &emitter->saving_callers, &offset, sizeof offset);
    if (!*caller) *caller = emit_saving_caller(emitter, offset, arguments, count);
    LLVMSetInstructionCallConv(LLVMBuildCall2(emitter->builder, LLVMGlobalGetValueType(*caller),
                                              *caller, arguments, count, ""),
                               LLVMPreserveMostCallConv);
}
