// Which argument, variable or window the result of an integer instruction points into.
#include "analysis/rules.h"

static const struct pointer_origin integer = {.kind = FROM_INTEGER},
                                   anywhere = {.kind = FROM_ANYWHERE};

struct pointer_origin origin_of_leaf(const struct ptx_operand *leaf) {
    if (leaf->kind == PTX_VARIABLE)
        return (struct pointer_origin){FROM_VARIABLE, .index = leaf->index};
    if (leaf->kind != PTX_ARGUMENT || leaf->bits != 64) return integer;
    return (struct pointer_origin){FROM_ARGUMENT, .index = leaf->index};
}

struct pointer_origin origin_joined(struct pointer_origin a, struct pointer_origin b) {
    bool is_mixed = a.is_mixed || b.is_mixed || a.kind != b.kind || a.index != b.index;
    // A null pointer is no integer that a valid access could have come from.
    if (a.kind == FROM_INTEGER)
        a = b;
    else if (b.kind != FROM_INTEGER &&
             (a.kind != b.kind || (a.kind == FROM_WINDOW && a.index != b.index)))
        a = anywhere;
    a.is_mixed = is_mixed;
    return a;
}

// An argument that is added to a variable, or to a pointer into a window, is an offset.
static struct pointer_origin origin_of_sum(struct pointer_origin a, struct pointer_origin b) {
    if (a.kind != b.kind) return a.kind > b.kind ? a : b;
    a.is_mixed = a.kind != FROM_INTEGER;
    return a.kind == FROM_WINDOW ? anywhere : a;
}

void origin_of_result(const struct rule_input *input, struct pointer_origin *result) {
    const struct value_facts *a = input->sources[0], *b = input->sources[1];
    switch (input->opcode) {
    case PTX_OP_ADD: *result = origin_of_sum(a->origin, b->origin); break;
    case PTX_OP_SUB: *result = b->origin.kind == FROM_INTEGER ? a->origin : anywhere; break;
    case PTX_OP_SELP: *result = origin_joined(a->origin, b->origin); break;
    case PTX_OP_CVT: *result = a->origin.kind == FROM_ARGUMENT ? integer : a->origin; break;
    case PTX_OP_MUL:
    case PTX_OP_SHL: *result = integer; break;
    default: break;
    }
}
