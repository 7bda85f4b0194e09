// The fast tier's other ways through a loop. Each is a copy that gives way to the usual one.
#pragma once

#include "analysis/induction.h"
#include "jit/memory/memory.h"

// A loop's copy for one lane at a time: see solo.c.
struct solo {
    unsigned most_lanes; // beyond which vectors are quicker; zero if there is no such copy
    LLVMBasicBlockRef entry;
};

// A loop's copy whose addresses are tested many turns ahead: see sprint.c.
struct sprint {
    unsigned warps; // that it runs side by side; zero if there is no such copy
    bool starts_at_once;
    struct loop_inductions inductions;
};
enum { SPRINT_TURNS = 64, SPRINT_SAMPLES = 3 };

// What a sprint knows of a steady load whose lanes do not lie in rows.
struct scatter {
    struct lane_addresses lanes; // at the first turn
    LLVMValueRef step;
};

// turns.c
void turns_plan(struct emitter *emitter);

// sprint_plan.c, sprint.c, sprint_loads.c
void sprints_plan(struct emitter *emitter);
// In the loop's stub. Goes on where the warp must take the usual copy after all.
void emit_sprint(struct emitter *emitter);
// Guards a steady load for a whole sprint, given its address at turns 0, 1 and SPRINT_TURNS - 1.
// `shift` is set by the first. Returns null for a load whose lanes lie in rows.
const struct scatter *sprint_test_load(struct emitter *emitter, const struct ptx_instruction *load,
                                       const struct value *const *addresses, LLVMValueRef *shift);
void sprint_load_scattered(struct emitter *emitter, const struct ptx_instruction *load,
                           const struct scatter *scatter, int64_t offset, LLVMValueRef turn);

// duet.c: in the stub of any converged block. Goes on where the warp must run alone.
void emit_duet_if_it_pays(struct emitter *emitter);

// solo_plan.c, solo.c, solo_access.c
void solos_plan(struct emitter *emitter);
// At the start of a loop's turn under a mask.
void solo_enter_if_few(struct emitter *emitter, uint32_t header);
bool emit_solo(struct emitter *emitter, uint32_t header);
bool solo_can_update(const struct ptx_instruction *atomic);
void emit_solo_update(const struct emitter *emitter, const struct ptx_form *form,
                      LLVMValueRef place, LLVMValueRef operand);
bool solo_can_access(const struct kernel *kernel, const struct ptx_instruction *access);
// The sources are the lane's own, as uniform values. A failed test goes to `careful`; if that is
// null, the engine is asked instead.
bool emit_solo_access(struct emitter *emitter, const struct operation *operation, LLVMValueRef lane,
                      LLVMBasicBlockRef careful);
