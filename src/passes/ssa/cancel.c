// A flat index that is taken apart and put together again, as in y * width + x with y = i / width
// and x = i - y * width, is still a row: all that varies in the sum cancels.
#include "passes/ssa/passes.h"

static bool is_regular_sum(const struct value_analysis *analysis, const struct linear_form *form) {
    for (unsigned i = 0; i < form->count; i++)
        if (facts_vary(facts_of(analysis, form->terms[i].value)) ||
            form->terms[i].extension != TAKEN_AS_IS)
            return false;
    return true;
}

void ssa_cancel_terms(struct ssa_unit *unit) {
    struct ssa_function *function = unit->function;
    struct value_analysis analysis = values_analyse(function, FACTS_SURE, NULL, NULL);
    struct linear_forms forms = linear_forms_find(function, NULL);
    FOR_EACH_BLOCK (block, function) {
        struct ssa_instruction_list old = ssa_take_instructions(block);
        FOR_EACH_POINTER (instruction, &old) {
            struct ssa_builder builder = {function, block, instruction->position};
            struct ssa_value *sum = ssa_result(instruction);
            ssa_append(&builder, instruction);
            if (!sum || !ssa_is_integer(instruction) || !facts_vary(facts_of(&analysis, sum)))
                continue;
            struct linear_form form = linear_form_of(&forms, sum);
            if (is_regular_sum(&analysis, &form))
                sum->replacement = ssa_build_sum(&builder, form, sum->bits);
        }
    }
    ssa_sweep(function);
}
