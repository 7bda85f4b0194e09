// A module, and the function in it that is being emitted.
#include "jit/emitter.h"

void emitter_open(struct emitter *emitter, struct jit_cpu cpu) {
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("kernel", context);
    emitter->builder = LLVMCreateBuilderInContext(context);
    emitter->prologue = LLVMCreateBuilderInContext(context);
    emitter->scalars = (struct jit_lanes){context, module, emitter->builder, cpu, .width = 1};
    emitter->vectors = emitter->scalars;
    emitter->vectors.width = cpu.avx512 ? 16 : 8;
    emitter->i1 = ir_integer(emitter, 1);
    emitter->i32 = ir_integer(emitter, 32);
    emitter->i64 = ir_integer(emitter, 64);
    emitter->pointer = LLVMPointerTypeInContext(context, 0);
    emitter->description = LLVMAddGlobal(module, ir_integer(emitter, 8), "description");
    // Padding is part of the object file, which should be the same every time.
    memset(&emitter->summary, 0, sizeof emitter->summary);
}

void emitter_close(struct emitter *emitter) {
    LLVMDisposeBuilder(emitter->builder);
    LLVMDisposeBuilder(emitter->prologue);
    LLVMDisposeModule(emitter->scalars.module);
    LLVMContextDispose(emitter->scalars.context);
    text_release(&emitter->strings);
    arena_release(&emitter->arena);
}

void emitter_open_function(struct emitter *emitter, const char *name, LLVMTypeRef type) {
    emitter->function = ir_add_function(emitter, name, type);
    emitter->block_state = LLVMGetParam(emitter->function, 0);
    emitter->launch_values = (struct map){0};
    emitter->most_operands = 1;
    ir_add_attribute(emitter, emitter->function, 1, "dereferenceable", sizeof(struct abi_block));
    // Otherwise LLVM spills vectors across cache lines, which can cost a loop five times its time.
    ir_add_attribute(emitter, emitter->function, LLVMAttributeFunctionIndex, "alignstack", 64);
    LLVMAddTargetDependentFunctionAttr(emitter->function, "stackrealign", "");
    ir_continue_in(emitter, ir_new_block(emitter));
    emitter->operands = ir_stack_bytes(emitter, 0);
    LLVMBasicBlockRef start = ir_new_block(emitter);
    LLVMPositionBuilderBefore(emitter->prologue, LLVMBuildBr(emitter->builder, start));
    ir_continue_in(emitter, start);
}

void emitter_open_code(struct emitter *emitter) {
    LLVMTypeRef parameters[] = {emitter->pointer, emitter->pointer};
    emitter_open_function(emitter, ABI_CODE_SYMBOL,
                          LLVMFunctionType(emitter->i32, parameters, 2, false));
}

void emitter_close_function(struct emitter *emitter) {
    LLVMSetOperand(emitter->operands, 0,
                   ir_constant(emitter, 32, emitter->most_operands * sizeof(union abi_lanes)));
}

void emitter_reserve_operands(struct emitter *emitter, unsigned count) {
    emitter->most_operands = (unsigned)max_u64(emitter->most_operands, count);
}

bool emitter_name_position(struct emitter *emitter, struct ptx_position position) {
    struct error cause = *emitter->error;
    if (position.file)
        error_set(emitter->error, "%s, at %s:%u", cause.message, position.file, position.line);
    else
        error_set(emitter->error, "%s, at line %u of the PTX", cause.message, position.ptx_line);
    return error_help(emitter->error, "%s",
                      *cause.help ? cause.help
                                  : "docs/instructions.md lists the instructions that Heddle runs");
}
