// Removes guards: arithmetic becomes a selection, anything else gets a branch around it.
#include "ir/build.h"
#include "passes/passes.h"

static void select_result(struct builder *builder, struct ptx_operand to, struct ptx_operand fresh,
                          struct ptx_operand guard) {
    if (to.bits > 1) {
        struct ptx_form form = {.opcode = PTX_OP_SELP, .types = {bits_type(to.bits)}};
        build_instruction(builder, form, &to, 1, (struct ptx_operand[]){fresh, to, guard}, 3);
        return;
    }
    struct ptx_operand taken = build_value(builder, PTX_OP_AND, fresh, guard);
    guard.negated = !guard.negated;
    build_binary(builder, PTX_OP_OR, to, taken, build_value(builder, PTX_OP_AND, to, guard));
}

static void select_results(struct builder *builder, struct ptx_instruction instruction) {
    struct kernel *kernel = builder->kernel;
    // A copy, because the instruction may write its own guard.
    struct ptx_operand guard = build_resized(builder, instruction.guard, 1);
    const struct ptx_operand *results = instruction.results;
    instruction.guard.kind = PTX_SINK;
    instruction.results =
        arena_copy(&kernel->arena, results, instruction.result_count, sizeof *results);
    for (uint32_t i = 0; i < instruction.result_count; i++)
        if (results[i].kind == PTX_REGISTER)
            instruction.results[i].index = kernel_add_register(kernel, results[i].bits).index;
    LIST_PUSH(&kernel->arena, builder->list, instruction);
    for (uint32_t i = 0; i < instruction.result_count; i++)
        if (results[i].kind == PTX_REGISTER)
            select_result(builder, results[i], instruction.results[i], guard);
}

static void lower_arithmetic(struct kernel *kernel, struct basic_block *block) {
    struct instruction_list old = block->instructions;
    block->instructions = (struct instruction_list){0};
    FOR_EACH_ITEM (instruction, &old) {
        struct builder builder = {kernel, &block->instructions, instruction->position};
        if (instruction->guard.kind != PTX_SINK &&
            ptx_class_of(&instruction->form) == PTX_CLASS_PURE)
            select_results(&builder, *instruction);
        else
            LIST_PUSH(&kernel->arena, builder.list, *instruction);
    }
}

void kernel_lower_guards(struct kernel *kernel) {
    for (uint32_t b = 0, count = (uint32_t)kernel->blocks.count; b < count; b++) {
        struct basic_block *block = kernel->blocks.items[b];
        lower_arithmetic(kernel, block);
        for (size_t i = block->instructions.count; i-- > 0;) {
            struct ptx_operand guard = block->instructions.items[i].guard;
            if (guard.kind == PTX_SINK) continue;
            block->instructions.items[i].guard.kind = PTX_SINK;
            uint32_t after = kernel_cut_block(kernel, b, i + 1);
            block_branch(block, guard, kernel_cut_block(kernel, b, i), after);
        }
    }
}
