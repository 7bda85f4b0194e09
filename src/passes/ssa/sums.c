// Turns linear forms back into instructions.
#include "passes/ssa/passes.h"

#include <stdlib.h>

static struct ssa_value *build_term(const struct ssa_builder *builder, struct linear_term term,
                                    unsigned bits) {
    return ssa_build_binary(
        builder, PTX_OP_MUL,
        ssa_build_resized(builder, term.value, bits, term.extension != ZERO_EXTENDED),
        ssa_constant(builder->function, bits, (uint64_t)term.coefficient));
}

static uint64_t lateness(const struct linear_term *term) {
    const struct ssa_instruction *definition = term->value->definition;
    return (definition ? (uint64_t)(definition->block->index + 1) << 32 : 0) | term->value->id;
}

static int compare_lateness(const void *a, const void *b) {
    return (lateness(a) > lateness(b)) - (lateness(a) < lateness(b));
}

struct ssa_value *ssa_build_sum(const struct ssa_builder *builder, struct linear_form form,
                                unsigned bits) {
    qsort(form.terms, form.count, sizeof *form.terms, compare_lateness);
    struct ssa_value *sum = ssa_constant(builder->function, bits, (uint64_t)form.constant);
    for (unsigned i = 0; i < form.count; i++)
        sum = ssa_build_binary(builder, PTX_OP_ADD, build_term(builder, form.terms[i], bits), sum);
    return sum;
}
