// Shortens the list of registers that go round a loop.
//
// nvcc often carries two values into a turn only to combine them at its start. A GPU has registers
// to spare, but a warp's are several vectors each, and a spill lengthens every turn. So such an
// instruction moves to the end of the blocks that lead to the loop's first. One that only reads old
// values moves to the very start.
#include "ir/build.h"
#include "passes/passes.h"

enum { LONGEST_HEADER = 200, MOST_MOVES = 8 };

static bool writes(const struct ptx_instruction *instruction, uint32_t reg) {
    return operands_name(instruction->results, instruction->result_count, reg);
}

static bool reads(const struct ptx_instruction *instruction, uint32_t reg) {
    return operands_name(instruction->sources, instruction->source_count, reg);
}

// Whether the block replaces the value that it was given, and only `reader` looks at that.
static bool is_only_reader(const struct basic_block *block, const struct ptx_instruction *reader,
                           uint32_t reg) {
    FOR_EACH_ITEM (instruction, &block->instructions) {
        if (instruction != reader && reads(instruction, reg)) return false;
        if (writes(instruction, reg)) return instruction > reader;
    }
    return false;
}

static bool is_float_arithmetic(const struct ptx_instruction *instruction) {
    return ptx_class_of(&instruction->form) == PTX_CLASS_PURE &&
           ptx_type_is_float(instruction->form.types[0]) && instruction->result_count == 1 &&
           instruction->results[0].kind == PTX_REGISTER;
}

static bool is_named_before(const struct basic_block *block,
                            const struct ptx_instruction *instruction, uint32_t reg) {
    for (const struct ptx_instruction *earlier = block->instructions.items; earlier < instruction;
         earlier++)
        if (reads(earlier, reg) || writes(earlier, reg)) return true;
    return false;
}

static bool is_unused_before(const struct kernel *kernel, uint32_t header,
                             const struct ptx_instruction *instruction, uint32_t reg) {
    const struct basic_block *block = kernel->blocks.items[header];
    if (is_named_before(block, instruction, reg)) return false;
    FOR_EACH_ITEM (index, &block->predecessors) {
        struct basic_block *before = kernel->blocks.items[*index];
        if (before->terminator == END_BARRIER ||
            operands_name(&before->condition, before->terminator == END_BRANCH, reg))
            return false;
        for (unsigned i = 0; i < block_successor_count(before); i++)
            if (block_needs(kernel, before->successors[i], reg)) return false;
    }
    return true;
}

static bool saves_a_register(const struct kernel *kernel, uint32_t header,
                             const struct ptx_instruction *instruction) {
    const struct ptx_operand *sources = instruction->sources, *result = instruction->results;
    if (!is_float_arithmetic(instruction) || instruction->source_count != 2 ||
        sources[0].index == sources[1].index)
        return false;
    for (unsigned i = 0; i < 2; i++)
        if (sources[i].kind != PTX_REGISTER ||
            !is_only_reader(kernel->blocks.items[header], instruction, sources[i].index))
            return false;
    return is_unused_before(kernel, header, instruction, result->index);
}

// As soon as its sources are ready, so that they need not be kept.
static void add_early(struct kernel *kernel, struct instruction_list *list,
                      const struct ptx_instruction *moved) {
    struct builder builder = {kernel, list, moved->position};
    struct ptx_instruction *place =
        build_instruction(&builder, moved->form, moved->results, 1, moved->sources, 2);
    struct ptx_instruction copy = *place;
    uint32_t result = copy.results[0].index;
    for (; place > list->items && !writes(place - 1, copy.sources[0].index) &&
           !writes(place - 1, copy.sources[1].index) && !writes(place - 1, result) &&
           !reads(place - 1, result) && ptx_class_of(&place[-1].form) == PTX_CLASS_PURE;
         place--)
        *place = place[-1];
    *place = copy;
}

static bool rotate_one(struct kernel *kernel, uint32_t header) {
    struct basic_block *block = kernel->blocks.items[header];
    struct instruction_list *list = &block->instructions;
    for (size_t i = 0; list->count <= LONGEST_HEADER && i < list->count; i++) {
        struct ptx_instruction moved = list->items[i];
        if (!saves_a_register(kernel, header, &list->items[i])) continue;
        memmove(list->items + i, list->items + i + 1, (--list->count - i) * sizeof moved);
        FOR_EACH_ITEM (before, &block->predecessors)
            add_early(kernel, &kernel->blocks.items[*before]->instructions, &moved);
        return true;
    }
    return false;
}

// A register's next value can take its place only if it is made after the last use of this one.
static void read_old_values_first(struct basic_block *block) {
    struct ptx_instruction *first = block->instructions.items;
    FOR_EACH_ITEM (instruction, &block->instructions) {
        bool moves =
            block->instructions.count <= LONGEST_HEADER && is_float_arithmetic(instruction);
        for (uint32_t i = 0; moves && i < instruction->source_count; i++)
            moves = instruction->sources[i].kind == PTX_REGISTER &&
                    is_only_reader(block, instruction, instruction->sources[i].index);
        if (!moves || is_named_before(block, instruction, instruction->results[0].index)) continue;
        struct ptx_instruction moved = *instruction;
        memmove(first + 1, first, (size_t)(instruction - first) * sizeof moved);
        *first = moved;
    }
}

void kernel_rotate_loops(struct kernel *kernel) {
    unsigned moves = 0;
    for (uint32_t b = 1; b < kernel->blocks.count && moves < MOST_MOVES; b++)
        if (block_heads_plain_loop(kernel, b) && rotate_one(kernel, b)) {
            kernel_find_liveness(kernel);
            moves++;
        }
    for (uint32_t b = 1; b < kernel->blocks.count; b++)
        if (block_heads_plain_loop(kernel, b)) read_old_values_first(kernel->blocks.items[b]);
}
