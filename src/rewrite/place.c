// Tells each copy of a thread where it is.
//
// Along an axis where only blockIdx * blockDim + threadIdx matters, the copy is shown one block as
// long as the whole extent. Along any other, it keeps its thread and gets a block of its own.
#include "passes/passes.h"
#include "rewrite/parts.h"

enum { MOST_STATIC_SHARED = 48 << 10, FRAME_ALIGNMENT = 128 };

struct placer {
    struct rewriter *rewriter;
    struct builder builder;
    struct ptx_operand parts[PART_COUNT][3];
    struct ptx_operand inside;                        // the copy lies within the original launch
    struct ptx_operand copy;                          // its number among all of the thread's
    uint32_t shared_start, shared_bytes, local_bytes; // of one copy
};

static struct ptx_operand number(uint64_t value) {
    return immediate_operand(32, value);
}

static struct ptx_operand special(uint32_t index) {
    return (struct ptx_operand){.kind = PTX_SPECIAL, .bits = 32, .index = index};
}

static struct ptx_operand scaled_sum(struct placer *placer, struct ptx_operand scaled,
                                     uint64_t factor, struct ptx_operand addend) {
    struct builder *builder = &placer->builder;
    return build_value(builder, PTX_OP_ADD,
                       build_value(builder, PTX_OP_MUL, scaled, number(factor)), addend);
}

static void place_along(struct placer *placer, unsigned axis) {
    const struct shape_equivalence *equivalence = placer->rewriter->subject->equivalence;
    const struct rewrites *rewrites = placer->rewriter->rewrites;
    const struct launch_shape *shape = &placer->rewriter->result->shape;
    unsigned real = rewrites->swapped && axis < 2 ? !axis : axis;
    uint64_t factor = rewrites_factor(rewrites, axis), length = shape->block[real];
    struct ptx_operand thread = special(PTX_SPECIAL_TID_X + real),
                       block = special(PTX_SPECIAL_CTAID_X + real);
    struct ptx_operand copy = factor > 1 ? special(SPECIAL_COPY + axis) : number(0), index;
    uint64_t extent = equivalence->busy[axis], launched = factor * shape->grid[real];
    if (equivalence->axes[axis] == AXIS_FIXED) {
        extent = equivalence->original.grid[axis];
        placer->parts[PART_THREAD][axis] = thread;
        placer->parts[PART_BLOCK_LENGTH][axis] = number(length);
        placer->parts[PART_BLOCK][axis] = index = scaled_sum(placer, block, factor, copy);
        placer->parts[PART_GRID_LENGTH][axis] = number(extent);
    } else {
        launched *= length;
        index = rewrites->apart >> axis & 1
                    ? scaled_sum(placer, scaled_sum(placer, block, factor, copy), length, thread)
                    : scaled_sum(placer, scaled_sum(placer, block, length, thread), factor, copy);
        placer->parts[PART_THREAD][axis] = index;
        placer->parts[PART_BLOCK_LENGTH][axis] = number(extent);
        placer->parts[PART_BLOCK][axis] = number(0);
        placer->parts[PART_GRID_LENGTH][axis] = number(1);
    }
    placer->copy = scaled_sum(placer, placer->copy, factor, copy);
    if (launched > extent)
        placer->inside =
            build_value(&placer->builder, PTX_OP_AND, placer->inside,
                        build_compare(&placer->builder, PTX_MOD_LO, index, number(extent)));
}

// A shared or local variable's operand becomes an offset into all of that space.
static struct ptx_operand own_variable(struct placer *placer, struct ptx_operand operand) {
    const struct kernel_variable *variable =
        &placer->builder.kernel->variables.items[operand.index];
    bool shared = variable->space == PTX_SHARED;
    operand.value += variable->address - (shared ? placer->shared_start : 0);
    struct ptx_operand frame =
        build_value(&placer->builder, PTX_OP_MUL, placer->copy,
                    number(shared ? placer->shared_bytes : placer->local_bytes));
    return build_value(&placer->builder, PTX_OP_ADD, operand,
                       build_resized(&placer->builder, frame, operand.bits));
}

static void place_operand(struct placer *placer, struct ptx_operand *operand) {
    struct ptx_operand placed = *operand;
    if (operand->kind == PTX_SPECIAL && special_is_index(operand->index)) {
        placed =
            build_resized(&placer->builder,
                          placer->parts[special_part(operand->index)][special_axis(operand->index)],
                          operand->bits);
    } else if (operand->kind == PTX_ARGUMENT) {
        const struct argument_use *argument = rewritten_argument(placer->rewriter->result, operand);
        if (argument->is_constant)
            placed = immediate_operand(operand->bits, argument->value + (uint64_t)operand->value);
    } else if (operand->kind == PTX_VARIABLE) {
        enum ptx_space space = placer->builder.kernel->variables.items[operand->index].space;
        if (space == PTX_SHARED || space == PTX_LOCAL) placed = own_variable(placer, *operand);
    }
    placed.group = operand->group;
    *operand = placed;
}

// Dynamic shared memory becomes static, since its size is known.
static bool lay_out_memory(struct placer *placer) {
    const struct kernel *kernel = placer->rewriter->kernel;
    uint64_t start = UINT32_MAX, end = 0, copies = 1;
    FOR_EACH_ITEM (variable, &kernel->variables) {
        if (variable->space != PTX_SHARED) continue;
        const struct ptx_variable *declared = variable->declaration;
        if (declared->alignment > FRAME_ALIGNMENT) return false;
        start = min_u64(start, variable->address / FRAME_ALIGNMENT * FRAME_ALIGNMENT);
        end = max_u64(end, variable->address + (declared->external
                                                    ? placer->rewriter->subject->dynamic_shared
                                                    : declared->size));
    }
    for (unsigned axis = 0; axis < 3; axis++)
        copies *= rewrites_factor(placer->rewriter->rewrites, axis);
    placer->shared_start = (uint32_t)start;
    placer->shared_bytes = end ? (uint32_t)round_up(max_u64(end - start, 1), FRAME_ALIGNMENT) : 0;
    placer->local_bytes = (uint32_t)round_up(kernel->local_bytes, 16);
    placer->rewriter->result->shared_bytes = (uint32_t)(copies * placer->shared_bytes);
    placer->rewriter->result->local_bytes = (uint32_t)(copies * placer->local_bytes);
    return copies * placer->shared_bytes <= MOST_STATIC_SHARED;
}

bool place_copies(struct rewriter *rewriter) {
    struct kernel *kernel = rewriter->kernel;
    uint32_t body = kernel_cut_block(kernel, 0, 0), count = body + 1;
    struct basic_block *entry = kernel->blocks.items[0];
    struct placer placer = {rewriter,
                            {kernel, &entry->instructions, entry->position},
                            .inside = immediate_operand(1, 1),
                            .copy = number(0)};
    if (!lay_out_memory(&placer)) return false;
    for (unsigned axis = 0; axis < 3; axis++) place_along(&placer, axis);
    block_branch(entry, placer.inside, body, kernel_add_block(kernel));

    for (uint32_t b = 1; b < count; b++) {
        struct basic_block *block = kernel->blocks.items[b];
        struct instruction_list old = block->instructions;
        block->instructions = (struct instruction_list){0};
        placer.builder.list = &block->instructions;
        FOR_EACH_ITEM (instruction, &old) {
            for (uint32_t i = 0; i < instruction->source_count; i++)
                place_operand(&placer, &instruction->sources[i]);
            LIST_PUSH(&kernel->arena, &block->instructions, *instruction);
        }
    }
    kernel_simplify(kernel);
    return true;
}
