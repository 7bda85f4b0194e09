// Finds what ties a kernel to its shape whatever its arguments, and what cannot be undone.
#include "equivalence/parts.h"
#include "ir/effects.h"
#include "passes/passes.h"

static void note(struct shape_reason *reason, const char *text, struct ptx_position position) {
    if (text && !reason->text) *reason = reason_at(text, position);
}

static const char *irreversible_effect(const struct ptx_form *form) {
    switch (form->opcode) {
    case PTX_OP_PRINTF: return "calls printf, which cannot be undone";
    case PTX_OP_MALLOC:
    case PTX_OP_FREE: return "calls malloc or free, which cannot be undone";
    case PTX_OP_SUST:
    case PTX_OP_SURED: return "writes a surface, which cannot be undone";
    case PTX_OP_ACTIVEMASK:
    case PTX_OP_ASSERTFAIL:
    case PTX_OP_BRKPT:
    case PTX_OP_CLOCK:
    case PTX_OP_CP:
    case PTX_OP_FENCE:
    case PTX_OP_MBARRIER:
    case PTX_OP_MEMBAR:
    case PTX_OP_NANOSLEEP:
    case PTX_OP_SULD:
    case PTX_OP_SUQ:
    case PTX_OP_TALLY:
    case PTX_OP_TEX:
    case PTX_OP_TLD4:
    case PTX_OP_TRAP:
    case PTX_OP_TXQ: return NULL;
    default:
        return ptx_class_of(form) == PTX_CLASS_ENGINE
                   ? "has an instruction that is not known to be safe to repeat"
                   : NULL;
    }
}

static bool communicates(const struct basic_block *block,
                         const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    switch (form->opcode) {
    case PTX_OP_LD:
        return space_may_be_global(form->space) &&
               (form_is_strong(form) || ptx_has(form, PTX_MOD_CV));
    case PTX_OP_ST: return space_may_be_global(form->space) && form_is_strong(form);
    case PTX_OP_ATOM:
        return space_may_be_global(form->space) && block->loop != NO_BLOCK &&
               instruction_result_is_used(instruction);
    case PTX_OP_MEMBAR:
    case PTX_OP_FENCE: return !ptx_has(form, PTX_MOD_CTA);
    case PTX_OP_NANOSLEEP: return true;
    default: return false;
    }
}

static const char *operation_tie(const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    if (form->space == PTX_SHARED) return "uses shared memory";
    if (ptx_has(form, PTX_MOD_CTA)) return "orders memory within its block";
    switch (form->opcode) {
    case PTX_OP_ATOM:
        if (instruction_result_is_used(instruction) || ptx_has(form, PTX_MOD_EXCH) ||
            ptx_has(form, PTX_MOD_CAS))
            return "uses an atomic whose outcome depends on the order of its threads";
        return NULL;
    case PTX_OP_CLOCK: return "reads the clock";
    case PTX_OP_ACTIVEMASK: return "uses warp operations";
    case PTX_OP_CP:
    case PTX_OP_MBARRIER: return "uses shared memory";
    default: return ptx_class_of(form) == PTX_CLASS_WARP ? "uses warp operations" : NULL;
    }
}

static const char *operand_tie(struct arena *arena, const struct kernel *kernel,
                               const struct ptx_operand *operand) {
    if (operand->kind == PTX_VARIABLE &&
        kernel->variables.items[operand->index].space == PTX_SHARED)
        return "uses shared memory";
    if (operand->kind == PTX_SPECIAL && !special_is_index(operand->index))
        return arena_format(arena, "reads %s", ptx_special_name(operand->index));
    return NULL;
}

static void examine(struct arena *arena, struct shape_facts *facts, const struct basic_block *block,
                    const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    struct ptx_position position = instruction->position;
    note(&facts->irreversible, irreversible_effect(form), position);
    if (communicates(block, instruction)) {
        facts->communicates = true;
        note(&facts->tie,
             "may wait for or signal other threads, through a fence, a volatile "
             "access or an atomic in a loop",
             position);
    }
    note(&facts->tie, operation_tie(instruction), position);
    for (uint32_t i = 0; i < instruction->source_count && !facts->tie.text; i++)
        note(&facts->tie, operand_tie(arena, facts->kernel, &instruction->sources[i]), position);
    bool is_atomic = form->opcode == PTX_OP_ATOM || form->opcode == PTX_OP_RED;
    if (is_atomic && (form->types[0] == PTX_F32 || form->types[0] == PTX_F64))
        facts->float_atomics = form->types[0];
}

bool shape_facts_of(struct arena *arena, struct ptx_program *program, struct ptx_function *function,
                    struct shape_facts *facts, struct error *error) {
    struct kernel *kernel = kernel_flatten(program, function, false, error);
    *facts = (struct shape_facts){.kernel = kernel};
    if (!kernel) return false;
    kernel_simplify(kernel);
    kernel_find_liveness(kernel);
    FOR_EACH_ITEM (block, &kernel->blocks) {
        FOR_EACH_ITEM (instruction, &(*block)->instructions)
            examine(arena, facts, *block, instruction);
        if ((*block)->terminator == END_BARRIER)
            note(&facts->tie, "has a barrier", (*block)->position);
    }
    if (function->required_threads[0])
        note(&facts->tie, "requires its block shape", (struct ptx_position){0});
    find_index_uses(facts);
    find_arrays(arena, facts);
    return true;
}
