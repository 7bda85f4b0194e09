// Folds what is constant, and unrolls loops, whose spare exits then fold too.
#include "passes/passes.h"
#include "rewrite/values.h"

enum { LONGEST_UNROLLED = 400 };

static void fold_block(struct values *values, struct basic_block *block) {
    struct kernel *kernel = values->rewriter->kernel;
    struct instruction_list old = block->instructions;
    block->instructions = (struct instruction_list){0};
    FOR_EACH_ITEM (instruction, &old) {
        values_step(values, instruction);
        const struct ptx_operand *result = instruction->results;
        bool is_value = instruction->result_count == 1 && result->kind == PTX_REGISTER &&
                        ptx_class_of(&instruction->form) == PTX_CLASS_PURE;
        if (is_value && facts_are_constant(&values->registers[result->index]))
            build_move(
                &(struct builder){kernel, &block->instructions, instruction->position}, *result,
                immediate_operand(result->bits, (uint64_t)values->registers[result->index].low),
                false);
        else
            LIST_PUSH(&kernel->arena, &block->instructions, *instruction);
    }
    if (block->terminator != END_BRANCH) return;
    struct value_facts condition = values_of(values, &block->condition);
    if (facts_are_constant(&condition)) block_jump(block, block->successors[!condition.low]);
}

void fold_constants(struct rewriter *rewriter) {
    struct arena scratch = {0};
    struct values values = values_find(&scratch, rewriter, NO_AXIS);
    for (uint32_t b = 0; b < rewriter->kernel->blocks.count; b++)
        if (values_enter(&values, b)) fold_block(&values, rewriter->kernel->blocks.items[b]);
    arena_release(&scratch);
    kernel_simplify(rewriter->kernel);
}

static size_t count_exits(const struct kernel *kernel) {
    size_t exits = 0;
    FOR_EACH_ITEM (item, &kernel->blocks) {
        const struct basic_block *block = *item;
        exits += block->terminator == END_BRANCH && block->loop != NO_BLOCK &&
                 kernel->blocks.items[block->successors[0]]->loop !=
                     kernel->blocks.items[block->successors[1]]->loop;
    }
    return exits;
}

static void copy_block(struct kernel *kernel, const struct basic_block *from,
                       struct basic_block *to) {
    *to = *from;
    to->instructions = (struct instruction_list){0};
    FOR_EACH_ITEM (instruction, &from->instructions) {
        struct ptx_instruction copy = *instruction;
        copy.sources =
            arena_copy(&kernel->arena, copy.sources, copy.source_count, sizeof *copy.sources);
        copy.results =
            arena_copy(&kernel->arena, copy.results, copy.result_count, sizeof *copy.results);
        LIST_PUSH(&kernel->arena, &to->instructions, copy);
    }
    to->predecessors.items = NULL;
    to->predecessors.count = to->predecessors.capacity = 0;
}

// Each copy's back edge goes to the next copy. Registers need no new names.
static void unroll(struct kernel *kernel, uint32_t header, uint32_t copies) {
    uint32_t length = kernel->blocks.items[header]->loop_end - header + 1;
    uint32_t first = (uint32_t)kernel->blocks.count;
    for (uint32_t i = 0; i < (copies - 1) * length; i++) {
        uint32_t copy = kernel_add_block(kernel);
        copy_block(kernel, kernel->blocks.items[header + i % length], kernel->blocks.items[copy]);
    }
    for (uint32_t i = 0; i < copies * length; i++) {
        uint32_t turn = i / length, start = turn ? first + (turn - 1) * length : header;
        struct basic_block *block = kernel->blocks.items[start + i % length];
        for (unsigned k = 0; k < block_successor_count(block); k++) {
            uint32_t *next = &block->successors[k];
            if (*next == header)
                *next = turn + 1 < copies ? first + turn * length : header;
            else if (*next - header < length)
                *next += start - header;
        }
    }
}

// A loop with one way in, and no barrier or other loop in it.
static bool block_heads_plain_loop(const struct kernel *kernel, uint32_t header) {
    uint32_t end = kernel->blocks.items[header]->loop_end;
    for (uint32_t b = header; end != NO_BLOCK && b <= end; b++) {
        const struct basic_block *block = kernel->blocks.items[b];
        if (block->loop != header || block->terminator == END_BARRIER) return false;
        FOR_EACH_ITEM (before, &block->predecessors)
            if (b != header && *before < header) return false;
    }
    return end != NO_BLOCK;
}

// It gains only if some of the copies' tests go.
bool unroll_loops(struct rewriter *rewriter) {
    struct kernel *kernel = rewriter->kernel;
    uint32_t copies = 1U << rewriter->rewrites->unrolling, count = (uint32_t)kernel->blocks.count;
    size_t exits = count_exits(kernel), unrolled = 0;
    for (uint32_t b = 0; b < count; b++) {
        if (!block_heads_plain_loop(kernel, b)) continue;
        size_t length = 0;
        for (uint32_t i = b; i <= kernel->blocks.items[b]->loop_end; i++)
            length += kernel->blocks.items[i]->instructions.count;
        if (length * copies > LONGEST_UNROLLED) continue;
        unroll(kernel, b, copies);
        unrolled++;
    }
    kernel_order(kernel);
    fold_constants(rewriter);
    return count_exits(kernel) < exits + unrolled * (copies - 1);
}
