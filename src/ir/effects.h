// What an instruction may do beyond computing its results.
#pragma once

#include "ptx/instruction.h"

static inline bool instruction_result_is_used(const struct ptx_instruction *instruction) {
    for (uint32_t i = 0; i < instruction->result_count; i++)
        if (instruction->results[i].kind == PTX_REGISTER) return true;
    return false;
}

// A load or store that other threads may be watching for.
static inline bool form_is_strong(const struct ptx_form *form) {
    return ptx_has(form, PTX_MOD_VOLATILE) || ptx_has(form, PTX_MOD_RELAXED) ||
           ptx_has(form, PTX_MOD_ACQUIRE) || ptx_has(form, PTX_MOD_RELEASE) ||
           ptx_has(form, PTX_MOD_MMIO);
}

static inline bool special_is_clock(enum ptx_special special) {
    return special == PTX_SPECIAL_CLOCK || special == PTX_SPECIAL_CLOCK_HI ||
           special == PTX_SPECIAL_CLOCK64 || special == PTX_SPECIAL_GLOBALTIMER ||
           special == PTX_SPECIAL_GLOBALTIMER_LO || special == PTX_SPECIAL_GLOBALTIMER_HI;
}

// Whether a loop around it may be waiting for another thread, or for time to pass.
static inline bool instruction_polls(const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    switch (form->opcode) {
    case PTX_OP_LD:
        return form_is_strong(form) || ptx_has(form, PTX_MOD_CV) || ptx_has(form, PTX_MOD_CG);
    case PTX_OP_ATOM: return instruction_result_is_used(instruction);
    case PTX_OP_MBARRIER:
        return ptx_has(form, PTX_MOD_TEST_WAIT) || ptx_has(form, PTX_MOD_TRY_WAIT);
    case PTX_OP_MEMBAR: // makes nvcc repeat a plain load
    case PTX_OP_FENCE:
    case PTX_OP_CLUSTER_TEST:
    case PTX_OP_CLOCK:
    case PTX_OP_NANOSLEEP: return true;
    default: return false;
    }
}

// Whether running it a second time could be noticed.
static inline bool instruction_has_effect(const struct ptx_instruction *instruction) {
    switch (instruction->form.opcode) {
    case PTX_OP_LD:
    case PTX_OP_TEX:
    case PTX_OP_TALLY:
    case PTX_OP_ACTIVEMASK:
    case PTX_OP_SHFL:
    case PTX_OP_VOTE:
    case PTX_OP_BAR:
    case PTX_OP_MATCH:
    case PTX_OP_REDUX: return false;
    default: return ptx_class_of(&instruction->form) != PTX_CLASS_PURE;
    }
}
