// Counts what a kernel reads and writes through each of its arguments and variables.
#include "analysis/registers.h"
#include "equivalence/parts.h"

#include <math.h>

static void count_access(struct shape_facts *facts, const struct ptx_instruction *instruction,
                         bool in_loop) {
    const struct ptx_form *form = &instruction->form;
    bool stores_fragment = form->opcode == PTX_OP_WMMA && ptx_has(form, PTX_MOD_STORE);
    if (form->opcode == PTX_OP_CP && form->space == PTX_GLOBAL)
        facts->writes_elsewhere = facts->writes_anywhere = true;
    if (ptx_class_of(form) != PTX_CLASS_MEMORY && !stores_fragment) return;
    if (!space_may_be_global(form->space)) return;

    struct register_facts address = registers_read(facts->registers, &instruction->sources[0]);
    bool writes = form->opcode != PTX_OP_LD, reads = form->opcode != PTX_OP_ST;
    double bytes = in_loop || stores_fragment ? INFINITY : (double)access_bytes(form);
    bool anywhere = !(address.roots | address.tables) || address.roots & ROOT_UNKNOWN;
    facts->reads_elsewhere |= reads && (anywhere || address.tables);
    facts->writes_elsewhere |= writes && (anywhere || address.tables);
    facts->writes_anywhere |= writes && anywhere;
    for (size_t i = 0; i < facts->arrays.count; i++) {
        facts->arrays.items[i].holds_targets |= writes && address.tables >> i & 1;
        if (!(address.roots >> i & 1)) continue;
        if (reads) facts->arrays.items[i].read_bytes += bytes;
        if (writes) facts->arrays.items[i].written_bytes += bytes;
    }
}

void find_arrays(struct arena *arena, struct shape_facts *facts) {
    const struct kernel *kernel = facts->kernel;
    facts->registers = registers_analyse(arena, kernel);
    FOR_EACH_ITEM (root, &facts->registers->roots)
        LIST_PUSH(
            arena, &facts->arrays,
            root->kind == PTX_VARIABLE
                ? (struct array_use){.variable = kernel->variables.items[root->index].declaration}
                : (struct array_use){.argument_offset = root->index});
    FOR_EACH_ITEM (block, &kernel->blocks)
        FOR_EACH_ITEM (instruction, &(*block)->instructions)
            count_access(facts, instruction, (*block)->loop != NO_BLOCK);
}
