// Remembers the addresses whose range a basic block has tested. The slack around each range lets
// nearby offsets from the same base, such as a structure's other fields, go untested.
#include "jit/emitter.h"

struct tested_base tested_describe(struct emitter *emitter, const struct operation *operation,
                                   enum ptx_space space, unsigned size, bool by_lane) {
    const struct ptx_operand *operand = &operation->instruction->sources[0];
    return (struct tested_base){
        .operand = *operand,
        .value = operand->kind == PTX_REGISTER ? operand_base(emitter, operand) : NULL,
        .space = window_of(space) ? space : PTX_GLOBAL,
        .alignment = size,
        .by_lane = by_lane,
    };
}

static bool has_same_base(const struct tested_base *a, const struct tested_base *b) {
    return a->value == b->value && a->space == b->space && a->by_lane == b->by_lane &&
           a->operand.kind == b->operand.kind && (a->value || a->operand.index == b->operand.index);
}

bool tested_reuse(const struct emitter *emitter, struct tested_base *wanted) {
    if (wanted->space != PTX_GLOBAL && wanted->space != PTX_SHARED) return false;
    FOR_EACH_ITEM (tested, &emitter->tested) {
        int64_t distance =
            (int64_t)((uint64_t)wanted->operand.value - (uint64_t)tested->operand.value);
        if (!has_same_base(tested, wanted) ||
            !offsets_are_near(wanted->operand.value, tested->operand.value) ||
            tested->alignment < wanted->alignment || distance % wanted->alignment)
            continue;
        *wanted = *tested;
        for (unsigned row = 0; row < MAX_ROWS && tested->hosts[row]; row++)
            wanted->hosts[row] = ir_at(emitter, tested->hosts[row], distance);
        return true;
    }
    return false;
}
