// Orders a short run of arithmetic by parts: all of it for the first part, then for the second.
//
// The run's temporaries then take one vector register each, not one for each part. The processor
// overlaps the parts by itself, as long as the run is short enough for it to see them all.
#include "jit/emitter.h"

enum { LONGEST_BUNDLE = 14 };

// Code that reads a whole warp's lanes at once cannot go among the parts.
static bool works_by_parts(const struct ptx_instruction *instruction) {
    if (ptx_class_of(&instruction->form) != PTX_CLASS_PURE ||
        instruction->form.types[0] == PTX_PRED)
        return false;
    for (uint32_t i = 0; i < instruction->source_count; i++) {
        const struct ptx_operand *source = &instruction->sources[i];
        if (source->kind == PTX_REGISTER && (source->value || source->negated)) return false;
    }
    return true;
}

void bundle_close(struct emitter *emitter) {
    struct bundle *bundle = &emitter->bundle;
    if (!bundle->marks[0]) return;
    ir_continue_in(emitter, LLVMGetInstructionParent(bundle->marks[0]));
    for (unsigned p = 0; p <= emitter->part_count; p++)
        LLVMInstructionEraseFromParent(bundle->marks[p]);
    *bundle = (struct bundle){0};
}

void bundle_prepare(struct emitter *emitter, const struct ptx_instruction *instruction) {
    struct bundle *bundle = &emitter->bundle;
    bool joins = emitter_is_fast(emitter) && works_by_parts(instruction);
    if (!joins || bundle->length >= LONGEST_BUNDLE) bundle_close(emitter);
    if (!joins || bundle->marks[0]) return;
    for (unsigned p = 0; p <= emitter->part_count; p++)
        bundle->marks[p] = LLVMBuildFreeze(emitter->builder, LLVMGetPoison(emitter->i1), "");
    LLVMPositionBuilderBefore(emitter->builder, bundle->marks[0]);
}

void bundle_enter_part(struct emitter *emitter, unsigned part) {
    if (emitter->bundle.marks[0])
        LLVMPositionBuilderBefore(emitter->builder, emitter->bundle.marks[1 + part]);
}

void bundle_leave_parts(struct emitter *emitter) {
    if (!emitter->bundle.marks[0]) return;
    emitter->bundle.length++;
    LLVMPositionBuilderBefore(emitter->builder, emitter->bundle.marks[0]);
}
