// Which kernels can be rewritten, and the passes in their order.
#include "ir/windows.h"
#include "passes/floating.h"
#include "passes/passes.h"
#include "rewrite/parts.h"

enum { LONGEST_KERNEL = 6000 };

static bool is_window(uint64_t value) {
    static const enum ptx_space spaces[] = {PTX_SHARED, PTX_LOCAL, PTX_PARAM};
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        if (value == window_of(spaces[i]) || -value == window_of(spaces[i])) return true;
    return false;
}

static const char *operand_obstacle(const struct kernel *kernel,
                                    const struct ptx_operand *operand) {
    if (operand->selector) return "has video instructions";
    if (operand->kind == PTX_IMMEDIATE && kernel->has_windows &&
        is_window((uint64_t)operand->value))
        return "reaches shared or local memory through a generic pointer";
    if (operand->kind == PTX_VARIABLE && kernel->variables.items[operand->index].space == PTX_PARAM)
        return "indexes an array among its arguments";
    bool of_lanes =
        operand->index == PTX_SPECIAL_LANEID ||
        (operand->index >= PTX_SPECIAL_LANEMASK_EQ && operand->index <= PTX_SPECIAL_LANEMASK_GT);
    if (operand->kind == PTX_SPECIAL && !special_is_index(operand->index) && !of_lanes)
        return "reads a special register other than its indices";
    return NULL;
}

static bool has_constant_variables(const struct kernel *kernel) {
    FOR_EACH_ITEM (variable, &kernel->variables)
        if (variable->space == PTX_CONST) return true;
    return false;
}

static const char *instruction_obstacle(const struct kernel *kernel,
                                        const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    if (ptx_class_of(form) == PTX_CLASS_ENGINE || form->opcode == PTX_OP_WGMMA ||
        form->opcode == PTX_OP_CREATEPOLICY || ptx_type_bits(form->types[0]) > 64)
        return "has textures, asynchronous copies, assertions or their like";
    if (instruction_has_address(instruction) && form->space == PTX_GENERIC &&
        has_constant_variables(kernel))
        return "may reach constant memory through a generic pointer";
    const char *obstacle = NULL;
    for (uint32_t i = 0; i < instruction->source_count && !obstacle; i++)
        obstacle = operand_obstacle(kernel, &instruction->sources[i]);
    return obstacle;
}

const char *rewrite_obstacle(const struct rewrite_subject *subject) {
    const struct kernel *kernel = subject->equivalence->facts->kernel;
    const struct ptx_function *function = subject->function;
    if (function->debug) return "was built with -G";
    if (kernel->has_stack) return "is recursive";
    if (kernel->maps_ranks || function->cluster[0] || function->needs_cluster)
        return "uses clusters";
    size_t length = 0;
    FOR_EACH_ITEM (block, &kernel->blocks) {
        length += (*block)->instructions.count;
        if ((*block)->terminator == END_BARRIER && !block_ends_at_plain_barrier(*block))
            return "has named barriers";
        FOR_EACH_ITEM (instruction, &(*block)->instructions) {
            const char *obstacle = instruction_obstacle(kernel, instruction);
            if (obstacle) return obstacle;
        }
    }
    return length > LONGEST_KERNEL ? "is too long" : NULL;
}

struct launch_shape rewrite_shape(const struct shape_equivalence *equivalence,
                                  const struct rewrites *rewrites, const uint32_t block[3]) {
    struct launch_shape shape;
    for (unsigned axis = 0; axis < 3; axis++) {
        unsigned own = rewrites->swapped && axis < 2 ? !axis : axis;
        bool fixed = equivalence->axes[own] == AXIS_FIXED;
        shape.block[axis] = fixed ? equivalence->original.block[own] : block[axis];
        uint64_t blocks = fixed ? equivalence->original.grid[own]
                                : divide_up(equivalence->busy[own], block[axis]);
        shape.grid[axis] = (uint32_t)divide_up(blocks, rewrites_factor(rewrites, own));
    }
    return shape;
}

static void note_argument(struct rewriter *rewriter, const struct ptx_instruction *instruction,
                          const struct ptx_operand *operand) {
    struct rewritten *result = rewriter->result;
    if (!rewritten_argument(result, operand)) {
        struct argument_use use = {.offset = operand->index, .bits = operand->bits};
        memcpy(&use.value, rewriter->subject->equivalence->arguments + use.offset, use.bits / 8);
        FOR_EACH_ITEM (array, &rewriter->facts.arrays)
            if (!array->variable && array->argument_offset == use.offset && use.bits == 64) {
                use.allocation =
                    rewriter->subject->allocations[array - rewriter->facts.arrays.items];
                use.is_pointer = use.allocation != 0;
                use.is_written = array->written_bytes > 0;
            }
        LIST_PUSH(&rewriter->kernel->arena, &result->arguments, use);
    }
    // Data gain nothing from being known, and a large number may be a pointer to memory not ours.
    struct argument_use *use = (struct argument_use *)rewritten_argument(result, operand);
    enum ptx_opcode opcode = instruction->form.opcode;
    use->is_constant |= rewriter->rewrites->constants && !use->is_pointer &&
                        use->value >> 32 == 0 &&
                        type_is_whole(instruction->form.types[opcode == PTX_OP_CVT]) &&
                        type_is_whole(instruction->form.types[0]) && opcode != PTX_OP_SELP &&
                        opcode != PTX_OP_XOR && !instruction_has_address(instruction);
}

// Returns whether any is a constant.
static bool list_arguments(struct rewriter *rewriter) {
    FOR_EACH_ITEM (block, &rewriter->kernel->blocks)
        FOR_EACH_ITEM (instruction, &(*block)->instructions)
            for (uint32_t i = 0; i < instruction->source_count; i++)
                if (instruction->sources[i].kind == PTX_ARGUMENT)
                    note_argument(rewriter, instruction, &instruction->sources[i]);
    FOR_EACH_ITEM (argument, &rewriter->result->arguments)
        if (argument->is_constant) return true;
    return false;
}

// A rewrite that changes nothing is taken out of `useful`.
static bool run_passes(struct rewriter *rewriter, struct rewrites *useful) {
    const enum axis_equivalence *axes = rewriter->subject->equivalence->axes;
    if (useful->swapped && (axes[0] == AXIS_FIXED || axes[1] == AXIS_FIXED)) return false;
    useful->constants = list_arguments(rewriter);
    useful->distinct = useful->distinct && use_distinct_pointers(rewriter);
    // Products are fused as they would have been, before anything moves. The printer pins the rest.
    kernel_contract(rewriter->kernel);
    if (!place_copies(rewriter)) return false;
    fold_constants(rewriter);
    if (useful->unrolling && !unroll_loops(rewriter)) useful->unrolling = 0;
    if (!jam_copies(rewriter)) return false;
    useful->wide = useful->wide && widen_accesses(rewriter);
    return true;
}

bool rewrite_kernel(const struct rewrite_subject *subject, const struct rewrites *rewrites,
                    const uint32_t block[3], struct rewritten *rewritten) {
    struct arena scratch = {0};
    struct error ignored;
    struct rewriter rewriter = {.subject = subject, .result = rewritten, .rewrites = rewrites};
    if (!shape_facts_of(&scratch, subject->program, subject->function, &rewriter.facts, &ignored))
        return false;
    rewriter.kernel = rewriter.facts.kernel;
    *rewritten = (struct rewritten){.kernel = rewriter.kernel,
                                    .rewrites = *rewrites,
                                    .shape = rewrite_shape(subject->equivalence, rewrites, block)};
    struct rewrites useful = *rewrites;
    bool done = run_passes(&rewriter, &useful),
         same = memcmp(&useful, rewrites, sizeof useful) == 0;
    if (!done || !same) kernel_free(rewriter.kernel);
    arena_release(&scratch);
    return done && (same || rewrite_kernel(subject, &useful, block, rewritten));
}
