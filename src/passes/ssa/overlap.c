// Whether one thread's accesses may touch the same bytes.
//
// nvcc must take any two pointers to overlap, unless they are __restrict__. Here the launch is at
// hand, so arguments are taken to point into allocations of their own, and the engine tests that.
#include "ir/effects.h"
#include "passes/ssa/passes.h"

uint32_t ssa_argument_bit(const struct ssa_unit *unit, const struct value_analysis *analysis,
                          const struct ssa_instruction *access) {
    const struct ssa_instruction *locate = access->sources[0]->definition;
    if (unit->may_alias || !ssa_is(locate, PTX_OP_LOCATE) || locate->form.space != PTX_GLOBAL)
        return 0;
    struct pointer_origin root = facts_of(analysis, locate->sources[0])->origin;
    return root.kind == FROM_ARGUMENT && !root.is_mixed && root.index % 8 == 0 &&
                   root.index / 8 < 32 &&
                   facts_of(analysis, locate->sources[1])->origin.kind == FROM_INTEGER
               ? 1U << root.index / 8
               : 0;
}

static int64_t end_of(const struct ssa_instruction *access) {
    return access->number + access_bytes(&access->form);
}

static bool only_reads(const struct ssa_instruction *access) {
    return ssa_is(access, PTX_OP_LD);
}

bool ssa_is_ordering(const struct ssa_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    if (ptx_class_of(form) == PTX_CLASS_MEMORY)
        return form_is_strong(form) || (form->opcode != PTX_OP_LD && form->opcode != PTX_OP_ST);
    return ptx_class_of(form) != PTX_CLASS_PURE && form->opcode != PTX_OP_LOCATE &&
           form->opcode != PTX_OP_PHI;
}

bool ssa_may_conflict(struct overlap_query *query, const struct ssa_instruction *access,
                      const struct ssa_instruction *other) {
    if (ssa_is_ordering(other)) return true;
    if (ptx_class_of(&other->form) != PTX_CLASS_MEMORY) return false;
    if (only_reads(access) ? only_reads(other) || !ssa_loads_mutable(access)
                           : only_reads(other) && !ssa_loads_mutable(other))
        return false;
    if (access->form.space != other->form.space)
        return access->form.space == PTX_GENERIC || other->form.space == PTX_GENERIC;
    // Threads of a warp may pass values through shared memory with nothing to order them.
    if (access->sources[0] == other->sources[0])
        return access->form.space != PTX_GLOBAL ||
               (access->number < end_of(other) && other->number < end_of(access));
    uint32_t own = ssa_argument_bit(query->unit, query->analysis, access),
             others = ssa_argument_bit(query->unit, query->analysis, other);
    if (!own || !others || own == others) return true;
    query->relied.written |= only_reads(access) ? others : own;
    query->relied.others |= only_reads(access) ? own : others;
    return false;
}

void ssa_rely_on(struct overlap_query *query) {
    query->unit->separate.written |= query->relied.written;
    query->unit->separate.others |= query->relied.others;
}
