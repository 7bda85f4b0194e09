// Follows pointers from a kernel's arguments and variables to the accesses that use them.
#include "equivalence/parts.h"

#include <math.h>

// Where a pointer may come from: a bit for each of the facts' arrays, these two, and in the upper
// half a bit for each array that it may have been loaded from.
typedef unsigned __int128 origin_set;
enum { MAX_ARRAYS = 62, LOADED = 64 };
#define FROM_THE_BLOCK ((origin_set)1 << 62) // shared, local, constant or parameter memory
#define FROM_ANYWHERE ((origin_set)1 << 63)
#define FROM_MEMORY (~(origin_set)0 << 63)

struct tracer {
    struct arena *arena;
    struct shape_facts *facts;
    origin_set *origins; // by register
};

static origin_set array_bit(struct tracer *tracer, const struct ptx_variable *variable,
                            uint32_t argument_offset) {
    struct shape_facts *facts = tracer->facts;
    for (size_t i = 0; i < facts->arrays.count; i++)
        if (facts->arrays.items[i].variable == variable &&
            facts->arrays.items[i].argument_offset == argument_offset)
            return UINT64_C(1) << i;
    if (facts->arrays.count == MAX_ARRAYS) return FROM_ANYWHERE;
    LIST_PUSH(tracer->arena, &facts->arrays,
              (struct array_use){.variable = variable, .argument_offset = argument_offset});
    return UINT64_C(1) << (facts->arrays.count - 1);
}

static origin_set origins_of(struct tracer *tracer, const struct ptx_operand *operand) {
    if (operand->kind == PTX_VARIABLE) {
        const struct kernel_variable *variable =
            &tracer->facts->kernel->variables.items[operand->index];
        return variable->space == PTX_GLOBAL ? array_bit(tracer, variable->declaration, 0)
                                             : FROM_THE_BLOCK;
    }
    if (operand->bits != 64) return 0;
    if (operand->kind == PTX_ARGUMENT) return array_bit(tracer, NULL, operand->index);
    return operand->kind == PTX_REGISTER ? tracer->origins[operand->index] : 0;
}

static origin_set origins_of_results(struct tracer *tracer,
                                     const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    if (form->opcode == PTX_OP_LD) {
        origin_set address = origins_of(tracer, &instruction->sources[0]);
        if (ptx_type_bits(form->types[0]) < 64) return 0;
        return address != 0 && address < FROM_THE_BLOCK ? address << LOADED : FROM_ANYWHERE;
    }
    if (ptx_class_of(form) != PTX_CLASS_PURE) return FROM_ANYWHERE;
    if (form->opcode == PTX_OP_MOV && instruction->source_count > 1) return FROM_ANYWHERE;
    if (ptx_type_is_float(form->types[0]) && form->opcode != PTX_OP_MOV) return 0;
    bool scales =
        form->opcode == PTX_OP_MUL || form->opcode == PTX_OP_MAD || form->opcode == PTX_OP_SHL;
    origin_set origins = 0;
    for (uint32_t i = 0; i < instruction->source_count; i++) {
        // What is loaded and then scaled is an index.
        origin_set dropped = scales && i < 2 ? FROM_MEMORY : 0;
        origins |= origins_of(tracer, &instruction->sources[i]) & ~dropped;
    }
    return origins;
}

static bool spread(struct tracer *tracer, const struct ptx_instruction *instruction) {
    bool changed = false;
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        const struct ptx_operand *result = &instruction->results[i];
        if (result->kind != PTX_REGISTER || result->bits != 64) continue;
        origin_set added =
            origins_of_results(tracer, instruction) & ~tracer->origins[result->index];
        tracer->origins[result->index] |= added;
        changed |= added != 0;
    }
    return changed;
}

static void count_access(struct tracer *tracer, const struct ptx_instruction *instruction,
                         bool in_loop) {
    const struct ptx_form *form = &instruction->form;
    struct shape_facts *facts = tracer->facts;
    bool stores_fragment = form->opcode == PTX_OP_WMMA && ptx_has(form, PTX_MOD_STORE);
    if (form->opcode == PTX_OP_CP && form->space == PTX_GLOBAL)
        facts->writes_elsewhere = facts->writes_anywhere = true;
    if (ptx_class_of(form) != PTX_CLASS_MEMORY && !stores_fragment) return;
    if (!space_may_be_global(form->space)) return;

    origin_set origins = origins_of(tracer, &instruction->sources[0]);
    bool writes = form->opcode != PTX_OP_LD, reads = form->opcode != PTX_OP_ST;
    double bytes = in_loop || stores_fragment ? INFINITY : (double)access_bytes(form);
    bool elsewhere = origins == 0 || origins & FROM_MEMORY;
    facts->reads_elsewhere |= reads && elsewhere;
    facts->writes_elsewhere |= writes && elsewhere;
    facts->writes_anywhere |= writes && (origins == 0 || origins & FROM_ANYWHERE);
    for (size_t i = 0; i < facts->arrays.count; i++) {
        facts->arrays.items[i].holds_targets |= writes && origins >> (LOADED + i) & 1;
        if (!(origins >> i & 1)) continue;
        if (reads) facts->arrays.items[i].read_bytes += bytes;
        if (writes) facts->arrays.items[i].written_bytes += bytes;
    }
}

void find_arrays(struct arena *arena, struct shape_facts *facts) {
    const struct kernel *kernel = facts->kernel;
    struct arena scratch = {0};
    struct tracer tracer = {arena, facts, ARENA_NEW(&scratch, origin_set, kernel->registers.count)};
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH_ITEM (block, &kernel->blocks)
            FOR_EACH_ITEM (instruction, &(*block)->instructions)
                changed |= spread(&tracer, instruction);
    }
    FOR_EACH_ITEM (block, &kernel->blocks)
        FOR_EACH_ITEM (instruction, &(*block)->instructions)
            count_access(&tracer, instruction, (*block)->loop != NO_BLOCK);
    uint64_t *arrays = ARENA_NEW(arena, uint64_t, kernel->registers.count + 1);
    for (size_t i = 0; i < kernel->registers.count; i++)
        arrays[i] = tracer.origins[i] < FROM_THE_BLOCK ? (uint64_t)tracer.origins[i] : 0;
    facts->register_arrays = arrays;
    arena_release(&scratch);
}

uint64_t shape_facts_arrays(const struct shape_facts *facts, const struct ptx_operand *address) {
    if (address->kind == PTX_REGISTER) return facts->register_arrays[address->index];
    const struct ptx_variable *variable =
        address->kind == PTX_VARIABLE ? facts->kernel->variables.items[address->index].declaration
                                      : NULL;
    for (size_t i = 0; i < facts->arrays.count; i++) {
        const struct array_use *array = &facts->arrays.items[i];
        if (variable ? array->variable == variable
                     : address->kind == PTX_ARGUMENT && !array->variable &&
                           array->argument_offset == address->index)
            return UINT64_C(1) << i;
    }
    return 0;
}
