// Takes out of the graph what would only make the generated code longer.
#include "ir/build.h"
#include "passes/passes.h"

struct definition {
    uint32_t count, uses;
    struct ptx_operand invariant; // what it always holds; a sink if that is not known
};

struct simplifier {
    struct kernel *kernel;
    struct definition *definitions; // by register
    bool changed;
};

static void forward_operand(struct simplifier *simplifier, struct ptx_operand *operand) {
    if (operand->kind != PTX_REGISTER || operand->negated) return;
    struct ptx_operand known = simplifier->definitions[operand->index].invariant;
    bool takes_offset =
        known.kind == PTX_VARIABLE || known.kind == PTX_ARGUMENT || known.kind == PTX_IMMEDIATE;
    if (known.kind == PTX_SINK || (operand->value && !takes_offset)) return;
    known.value = (int64_t)((uint64_t)known.value + (uint64_t)operand->value);
    known.group = operand->group;
    known.selector = operand->selector;
    *operand = known;
    simplifier->changed = true;
}

static void note_invariant(struct simplifier *simplifier, const struct ptx_instruction *move) {
    if (move->form.opcode != PTX_OP_MOV || move->result_count != 1 || move->source_count != 1)
        return;
    const struct ptx_operand *to = &move->results[0], *from = &move->sources[0];
    if (to->kind != PTX_REGISTER || from->kind == PTX_REGISTER || from->bits != to->bits) return;
    struct definition *definition = &simplifier->definitions[to->index];
    if (definition->count != 1 || definition->invariant.kind != PTX_SINK || from->negated) return;
    definition->invariant = *from;
    simplifier->changed = true;
}

// Replaces a load from a known place among the kernel's parameters by moves.
static bool read_arguments(struct builder *builder, const struct ptx_instruction *load) {
    const struct ptx_operand *address = &load->sources[0];
    if (load->form.opcode != PTX_OP_LD || load->form.space != PTX_PARAM ||
        address->kind != PTX_VARIABLE)
        return false;
    unsigned bits = (unsigned)min_u64(ptx_type_bits(load->form.types[0]), 64);
    uint64_t start =
        builder->kernel->variables.items[address->index].address + (uint64_t)address->value;
    uint32_t size = builder->kernel->function->argument_bytes;
    if (start > size || load->result_count * bits / 8 > size - start) return false;
    for (uint32_t i = 0; i < load->result_count; i++) {
        struct ptx_operand argument = {
            .kind = PTX_ARGUMENT, .bits = (uint8_t)bits, .index = (uint32_t)start + i * bits / 8};
        if (load->results[i].kind == PTX_REGISTER)
            build_move(builder, load->results[i], argument,
                       ptx_type_is_signed(load->form.types[0]));
    }
    return true;
}

static void forward_in_block(struct simplifier *simplifier, struct basic_block *block) {
    struct instruction_list old = block->instructions;
    block->instructions = (struct instruction_list){0};
    FOR_EACH_ITEM (instruction, &old) {
        struct builder builder = {simplifier->kernel, &block->instructions, instruction->position};
        size_t first = block->instructions.count;
        for (uint32_t i = 0; i < instruction->source_count; i++)
            forward_operand(simplifier, &instruction->sources[i]);
        if (!read_arguments(&builder, instruction))
            LIST_PUSH(&simplifier->kernel->arena, builder.list, *instruction);
        for (size_t i = first; i < block->instructions.count; i++)
            note_invariant(simplifier, &block->instructions.items[i]);
    }
    uint32_t count;
    struct ptx_operand *sources = block_terminator_sources(block, &count);
    for (uint32_t i = 0; i < count; i++) forward_operand(simplifier, &sources[i]);
    if (block->terminator == END_BRANCH && block->condition.kind == PTX_IMMEDIATE)
        block_jump(block,
                   block->successors[(block->condition.value & 1) == block->condition.negated]);
}

static void count_uses(struct simplifier *simplifier, const struct ptx_operand *operands,
                       uint32_t count, int change) {
    for (uint32_t i = 0; i < count; i++)
        if (operands[i].kind == PTX_REGISTER)
            simplifier->definitions[operands[i].index].uses += (uint32_t)change;
}

static void forward_invariants(struct simplifier *simplifier) {
    FOR_EACH_ITEM (block, &simplifier->kernel->blocks)
        FOR_EACH_ITEM (instruction, &(*block)->instructions)
            for (uint32_t i = 0; i < instruction->result_count; i++)
                if (instruction->results[i].kind == PTX_REGISTER)
                    simplifier->definitions[instruction->results[i].index].count++;
    do {
        simplifier->changed = false;
        FOR_EACH_ITEM (block, &simplifier->kernel->blocks) forward_in_block(simplifier, *block);
    } while (simplifier->changed);
}

// Also turns results that nothing reads into sinks.
static bool is_dead(const struct simplifier *simplifier, struct ptx_instruction *instruction) {
    bool used = false;
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        const struct ptx_operand *result = &instruction->results[i];
        used |= result->kind == PTX_REGISTER && simplifier->definitions[result->index].uses;
    }
    if (used) return false;
    for (uint32_t i = 0; i < instruction->result_count; i++)
        instruction->results[i].kind = PTX_SINK;
    return ptx_class_of(&instruction->form) == PTX_CLASS_PURE;
}

static void sweep_block(struct simplifier *simplifier, struct instruction_list *list) {
    size_t first_kept = list->count;
    for (size_t i = list->count; i-- > 0;) {
        struct ptx_instruction *instruction = &list->items[i];
        if (is_dead(simplifier, instruction))
            count_uses(simplifier, instruction->sources, instruction->source_count, -1);
        else
            list->items[--first_kept] = *instruction;
    }
    if (!first_kept) return;
    simplifier->changed = true;
    *list = (struct instruction_list){list->items + first_kept, list->count - first_kept,
                                      list->capacity - first_kept};
}

static void drop_dead_arithmetic(struct simplifier *simplifier) {
    struct kernel *kernel = simplifier->kernel;
    FOR_EACH_ITEM (block, &kernel->blocks) {
        FOR_EACH_ITEM (instruction, &(*block)->instructions)
            count_uses(simplifier, instruction->sources, instruction->source_count, 1);
        uint32_t count;
        const struct ptx_operand *sources = block_terminator_sources(*block, &count);
        count_uses(simplifier, sources, count, 1);
    }
    do {
        simplifier->changed = false;
        for (size_t b = kernel->blocks.count; b-- > 0;)
            sweep_block(simplifier, &kernel->blocks.items[b]->instructions);
    } while (simplifier->changed);
}

static bool only_jumps(const struct basic_block *block) {
    return block->terminator == END_JUMP && block->instructions.count == 0;
}

// Goes from the last block up, so that each chain of empty blocks is followed once.
static void skip_empty_blocks(struct kernel *kernel) {
    for (size_t b = kernel->blocks.count; b-- > 0;) {
        struct basic_block *block = kernel->blocks.items[b];
        for (unsigned i = 0; i < block_successor_count(block); i++) {
            const struct basic_block *next = kernel->blocks.items[block->successors[i]];
            if (only_jumps(next)) block->successors[i] = next->successors[0];
        }
        if (block->terminator == END_BRANCH && block->successors[0] == block->successors[1])
            block_jump(block, block->successors[0]);
    }
}

static void join_blocks(struct kernel *kernel) {
    FOR_EACH_ITEM (item, &kernel->blocks) {
        struct basic_block *block = *item;
        while (block->terminator == END_JUMP) {
            struct basic_block *next = kernel->blocks.items[block->successors[0]];
            if (next == block || next->predecessors.count != 1) break;
            FOR_EACH_ITEM (instruction, &next->instructions)
                LIST_PUSH(&kernel->arena, &block->instructions, *instruction);
            next->instructions = block->instructions;
            struct basic_block joined = *next;
            joined.predecessors = block->predecessors;
            *block = joined;
            *next = (struct basic_block){.terminator = END_EXIT};
        }
    }
}

void kernel_simplify(struct kernel *kernel) {
    struct simplifier simplifier = {
        .kernel = kernel,
        .definitions = ARENA_NEW(&kernel->arena, struct definition, kernel->registers.count)};
    kernel_order(kernel);
    forward_invariants(&simplifier);
    drop_dead_arithmetic(&simplifier);
    skip_empty_blocks(kernel);
    kernel_order(kernel);
    join_blocks(kernel);
    kernel_order(kernel);
}
