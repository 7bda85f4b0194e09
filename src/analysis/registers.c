// Joins all that each register is given. That needs no structure in the graph, and no liveness.
#include "analysis/registers.h"

#include "analysis/rules.h"
#include "ir/windows.h"

static bool is_root(const struct kernel *kernel, const struct ptx_operand *operand) {
    return operand->kind == PTX_VARIABLE
               ? kernel->variables.items[operand->index].space == PTX_GLOBAL
               : operand->kind == PTX_ARGUMENT && operand->bits == 64;
}

static uint64_t root_bit(const struct register_analysis *analysis,
                         const struct ptx_operand *operand) {
    FOR_EACH_ITEM (root, &analysis->roots)
        if (root->kind == operand->kind && root->index == operand->index)
            return UINT64_C(1) << (root - analysis->roots.items);
    return ROOT_UNKNOWN;
}

struct register_facts registers_read(const struct register_analysis *analysis,
                                     const struct ptx_operand *operand) {
    struct register_facts facts = {.value = flat_leaf(operand)};
    if (operand->kind == PTX_REGISTER && analysis->registers[operand->index].value.span)
        facts = analysis->registers[operand->index];
    if (operand->kind == PTX_VARIABLE) {
        const struct kernel_variable *variable = &analysis->kernel->variables.items[operand->index];
        if (window_of(variable->space))
            facts.value.residue = variable->address, facts.value.aligned = 32;
        facts.roots = ROOT_NOT_GLOBAL;
    }
    if (is_root(analysis->kernel, operand)) facts.roots = root_bit(analysis, operand);
    facts.value = flat_operand(operand, facts.value, 1);
    return facts;
}

// Whether a whole pointer may pass from its sources to its results.
static bool passes_pointers(const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    return ptx_class_of(form) == PTX_CLASS_PURE && instruction->result_count &&
           instruction->results[0].bits == 64 &&
           (!ptx_type_is_float(form->types[0]) || form->opcode == PTX_OP_MOV);
}

static void list_roots(struct arena *arena, struct register_analysis *analysis,
                       const struct ptx_instruction *instruction) {
    uint32_t count = passes_pointers(instruction) ? instruction->source_count
                                                  : instruction_has_address(instruction);
    for (const struct ptx_operand *source = instruction->sources; count--; source++)
        if (is_root(analysis->kernel, source) && root_bit(analysis, source) == ROOT_UNKNOWN &&
            analysis->roots.count < MOST_ROOTS)
            LIST_PUSH(arena, &analysis->roots, *source);
}

static void add_roots(const struct ptx_instruction *instruction, uint32_t index,
                      struct register_facts source, struct register_facts *result) {
    const struct ptx_form *form = &instruction->form;
    // What is loaded and then scaled is an index.
    bool is_scaled = index < 2 && (form->opcode == PTX_OP_MUL || form->opcode == PTX_OP_MAD ||
                                   form->opcode == PTX_OP_SHL);
    if (form->opcode == PTX_OP_LD && ptx_type_bits(form->types[0]) >= 64) {
        result->tables = roots_reached(source);
        result->roots = result->tables ? 0 : ROOT_UNKNOWN;
    } else if (passes_pointers(instruction)) {
        result->roots |= is_scaled ? source.roots & ~ROOT_UNKNOWN : source.roots;
        result->tables |= is_scaled ? 0 : source.tables;
    }
}

// Returns whether any register's facts changed. `changes` is by register.
static bool follow(struct register_analysis *analysis, const struct ptx_instruction *instruction,
                   uint32_t *changes) {
    const struct ptx_form *form = &instruction->form;
    bool hides_roots = form->opcode == PTX_OP_MOV
                           ? instruction->source_count > 1
                           : ptx_class_of(form) != PTX_CLASS_PURE && form->opcode != PTX_OP_LD;
    struct register_facts given = {.roots = hides_roots ? ROOT_UNKNOWN : 0};
    struct value_facts sources[FLAT_MOST_SOURCES];
    for (uint32_t i = 0; instruction->result_count && i < instruction->source_count; i++) {
        struct register_facts source = registers_read(analysis, &instruction->sources[i]);
        if (i < FLAT_MOST_SOURCES) sources[i] = source.value;
        if (!hides_roots) add_roots(instruction, i, source, &given);
    }
    bool changed = false;
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        const struct ptx_operand *result = &instruction->results[i];
        if (result->kind != PTX_REGISTER) continue;
        struct register_facts *known = &analysis->registers[result->index], old = *known;
        known->value = facts_joined(old.value, flat_result(instruction, i, sources, 1));
        if (result->bits == 64) known->roots |= given.roots, known->tables |= given.tables;
        changed |= known->roots != old.roots || known->tables != old.tables;
        if (facts_are_same(&known->value, &old.value)) continue;
        if (old.value.span)
            facts_widen(&known->value, &old.value, changes[result->index]++, result->bits);
        changed = true;
    }
    return changed;
}

const struct register_analysis *registers_analyse(struct arena *arena,
                                                  const struct kernel *kernel) {
    struct register_analysis *analysis = ARENA_NEW(arena, struct register_analysis, 1);
    analysis->kernel = kernel;
    analysis->registers = ARENA_NEW(arena, struct register_facts, kernel->registers.count);
    uint32_t *changes = ARENA_NEW(arena, uint32_t, kernel->registers.count);
    FOR_EACH_ITEM (block, &kernel->blocks)
        FOR_EACH_ITEM (instruction, &(*block)->instructions)
            list_roots(arena, analysis, instruction);
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH_ITEM (block, &kernel->blocks)
            FOR_EACH_ITEM (instruction, &(*block)->instructions)
                changed |= follow(analysis, instruction, changes);
    }
    return analysis;
}
