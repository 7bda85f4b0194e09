// Carries what is known through the graph, along the edges that can be taken, to a fixed point.
#include "rewrite/values.h"

static struct value_facts of_special(const struct values *values, struct value_facts facts,
                                     uint32_t special) {
    const struct launch_shape *shape = &values->rewriter->result->shape;
    if (special >= SPECIAL_COPY) {
        unsigned axis = special - SPECIAL_COPY;
        if (axis == values->axis) facts.stride = 1, facts.aligned = 64;
        facts.low = 0, facts.high = rewrites_factor(values->rewriter->rewrites, axis) - 1;
    } else if (special_is_index(special)) {
        const uint32_t *lengths = special_part(special) == PART_THREAD ? shape->block : shape->grid;
        facts.low = 0, facts.high = lengths[special_axis(special)] - 1;
    }
    return facts;
}

struct value_facts values_of(const struct values *values, const struct ptx_operand *operand) {
    const struct rewriter *rewriter = values->rewriter;
    struct value_facts facts = flat_leaf(operand);
    switch (operand->kind) {
    case PTX_REGISTER: facts = values->registers[operand->index]; break;
    case PTX_SPECIAL: facts = of_special(values, facts, operand->index); break;
    case PTX_ARGUMENT: {
        const struct argument_use *argument = rewritten_argument(rewriter->result, operand);
        if (argument->is_pointer && rewriter->rewrites->wide)
            facts.residue = argument->value, facts.aligned = ALIGNMENT_BITS;
        break;
    }
    case PTX_VARIABLE: {
        const struct kernel_variable *variable = &rewriter->kernel->variables.items[operand->index];
        bool is_ours = variable->space == PTX_SHARED || variable->space == PTX_LOCAL;
        facts.aligned =
            (uint8_t)(is_ours ? ALIGNMENT_BITS : __builtin_ctzll(variable->declaration->alignment));
        if (is_ours && operand->bits >= 32) facts.low = 0, facts.high = 1 << 24;
        break;
    }
    default: break;
    }
    return flat_operand(operand, facts, values->copies);
}

bool values_enter(struct values *values, uint32_t block) {
    const struct kernel *kernel = values->rewriter->kernel;
    const struct value_facts *entry = values->entries[block];
    if (!entry) return false;
    FOR_EACH_BIT (slot, kernel->blocks.items[block]->live_in)
        values->registers[kernel->slotted.items[slot]] = *entry++;
    return true;
}

void values_step(struct values *values, const struct ptx_instruction *instruction) {
    if (!instruction->result_count) return;
    struct value_facts sources[FLAT_MOST_SOURCES];
    for (uint32_t i = 0; i < min_u64(instruction->source_count, COUNT_OF(sources)); i++)
        sources[i] = values_of(values, &instruction->sources[i]);
    for (uint32_t i = 0; i < instruction->result_count; i++)
        if (instruction->results[i].kind == PTX_REGISTER)
            values->registers[instruction->results[i].index] =
                flat_result(instruction, i, sources, values->copies);
}

// The immediate post-dominators. Sets are simple, and kernels short before they are jammed.
static uint32_t *find_joins(struct arena *arena, const struct kernel *kernel) {
    uint32_t count = (uint32_t)kernel->blocks.count, *joins = ARENA_NEW(arena, uint32_t, count);
    struct bitset *avoidable = ARENA_NEW(arena, struct bitset, count); // on some path to an exit
    struct bitset passed = bitset_create(arena, count);
    for (uint32_t b = 0; b < count; b++) avoidable[b] = bitset_create(arena, count);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t b = count; b--;) {
            const struct basic_block *block = kernel->blocks.items[b];
            memset(passed.words, block->terminator == END_EXIT ? 0xff : 0,
                   passed.word_count * sizeof *passed.words);
            for (unsigned i = 0; i < block_successor_count(block); i++)
                bitset_merge(passed, avoidable[block->successors[i]]);
            bitset_remove(passed, b);
            changed |= bitset_merge(avoidable[b], passed);
        }
    }
    for (uint32_t b = 0; b < count; b++) {
        joins[b] = NO_BLOCK;
        for (uint32_t other = 0; other < count; other++)
            if (other != b && !bitset_has(avoidable[b], other) &&
                (joins[b] == NO_BLOCK || !bitset_has(avoidable[other], joins[b])))
                joins[b] = other;
    }
    return joins;
}

static void add_reached(const struct kernel *kernel, struct bitset region, uint32_t from,
                        uint32_t join) {
    const struct basic_block *block = kernel->blocks.items[from];
    for (unsigned i = 0; i < block_successor_count(block); i++) {
        uint32_t next = block->successors[i];
        if (next == join || bitset_has(region, next)) continue;
        bitset_add(region, next);
        add_reached(kernel, region, next, join);
    }
}

struct bitset values_region(struct arena *arena, const struct values *values, uint32_t block) {
    struct bitset region = bitset_create(arena, values->rewriter->kernel->blocks.count);
    add_reached(values->rewriter->kernel, region, block, values->joins[block]);
    return region;
}

struct solver {
    struct arena *arena;
    struct values values;
    bool *parts;              // by block: its branch may send the copies different ways
    struct bitset *scattered; // by block: slots that the copies may have written on different ways
    bool changed;
};

static void flow(struct solver *solver, uint32_t from, uint32_t to) {
    const struct kernel *kernel = solver->values.rewriter->kernel;
    struct bitset live = kernel->blocks.items[to]->live_in;
    struct value_facts *entry = solver->values.entries[to];
    if (!entry) {
        size_t count = 1;
        FOR_EACH_BIT (slot, live) count++;
        entry = solver->values.entries[to] = ARENA_NEW(solver->arena, struct value_facts, count);
        solver->changed = true;
    }
    FOR_EACH_BIT (slot, live) {
        uint32_t reg = kernel->slotted.items[slot];
        struct value_facts facts = facts_joined(*entry, solver->values.registers[reg]);
        if (bitset_has(solver->scattered[to], slot)) facts = facts_narrowed(facts, SPAN_VARYING);
        if (to <= from && entry->span)
            facts_widen(&facts, entry, 0, kernel->registers.items[reg].bits);
        solver->changed |= !facts_are_same(&facts, entry);
        *entry++ = facts;
    }
}

static void part_ways(struct solver *solver, uint32_t b) {
    const struct kernel *kernel = solver->values.rewriter->kernel;
    uint32_t join = solver->values.joins[b];
    solver->parts[b] = solver->changed = true;
    if (join == NO_BLOCK) return;
    struct bitset region = values_region(solver->arena, &solver->values, b);
    FOR_EACH_BIT (inside, region)
        FOR_EACH_ITEM (instruction, &kernel->blocks.items[inside]->instructions)
            for (uint32_t i = 0; i < instruction->result_count; i++)
                if (instruction->results[i].kind == PTX_REGISTER &&
                    block_needs(kernel, join, instruction->results[i].index))
                    bitset_add(solver->scattered[join],
                               kernel->registers.items[instruction->results[i].index].slot);
}

static void solve_block(struct solver *solver, uint32_t b) {
    const struct basic_block *block = solver->values.rewriter->kernel->blocks.items[b];
    FOR_EACH_ITEM (instruction, &block->instructions) values_step(&solver->values, instruction);
    struct value_facts condition = facts_uniform(1);
    if (block->terminator == END_BRANCH) condition = values_of(&solver->values, &block->condition);
    if (!facts_are_uniform(&condition, SPAN_BLOCK) && !solver->parts[b] && solver->values.joins)
        part_ways(solver, b);
    for (unsigned i = 0; i < block_successor_count(block); i++)
        if (!facts_are_constant(&condition) || condition.low != i)
            flow(solver, b, block->successors[i]);
}

struct values values_find(struct arena *arena, const struct rewriter *rewriter, unsigned axis) {
    struct kernel *kernel = rewriter->kernel;
    size_t count = kernel->blocks.count;
    kernel_find_liveness(kernel);
    kernel_define_registers(kernel);
    struct solver solver = {arena,
                            {rewriter, axis,
                             axis == NO_AXIS ? 1 : rewrites_factor(rewriter->rewrites, axis),
                             ARENA_NEW(arena, struct value_facts *, count),
                             ARENA_NEW(arena, struct value_facts, kernel->registers.count + 1),
                             axis == NO_AXIS ? NULL : find_joins(arena, kernel)},
                            ARENA_NEW(arena, bool, count),
                            ARENA_NEW(arena, struct bitset, count),
                            true};
    for (size_t b = 0; b < count; b++)
        solver.scattered[b] = bitset_create(arena, kernel->slotted.count + 1);
    flow(&solver, 0, 0);
    while (solver.changed) {
        solver.changed = false;
        for (uint32_t b = 0; b < count; b++)
            if (values_enter(&solver.values, b)) solve_block(&solver, b);
    }
    return solver.values;
}
