// What the matrix instructions share.
#include "engine/instructions/matrix.h"

struct matrix_shape matrix_shape_of(const struct ptx_form *form) {
    static const struct matrix_shape shapes[PTX_MODIFIER_COUNT] = {
#define SHAPE(m, n, k) [PTX_MOD_M##m##N##n##K##k] = {m, n, k}
        SHAPE(8, 8, 4),    SHAPE(8, 8, 16),   SHAPE(8, 8, 32),  SHAPE(8, 8, 128),  SHAPE(8, 32, 16),
        SHAPE(16, 8, 4),   SHAPE(16, 8, 8),   SHAPE(16, 8, 16), SHAPE(16, 8, 32),  SHAPE(16, 8, 64),
        SHAPE(16, 8, 128), SHAPE(16, 8, 256), SHAPE(16, 16, 8), SHAPE(16, 16, 16), SHAPE(32, 8, 16),
#undef SHAPE
    };
    for (size_t i = 0; i < COUNT_OF(form->modifiers); i++)
        if (shapes[form->modifiers[i]].m) return shapes[form->modifiers[i]];
    return shapes[PTX_MOD_NONE];
}

void matrix_refuse_part_of_warp(const struct warp_call *call) {
    call_fault(call, __builtin_ctz(call->mask), LAUNCH_ILLEGAL_INSTRUCTION,
               "runs %s with lanes 0x%08x, but it needs all 32 threads of the warp",
               ptx_form_name(&call->site->form).text, call->mask);
}
