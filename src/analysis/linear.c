#include "analysis/linear.h"

struct linear_form linear_form_of(const struct linear_forms *forms, struct ssa_value *value) {
    if (ssa_is_constant(value)) return (struct linear_form){.constant = ssa_constant_of(value)};
    if (value->id < forms->count && forms->of[value->id]) return *forms->of[value->id];
    return (struct linear_form){0, 1, {{value, TAKEN_AS_IS, 1}}};
}

static int64_t plus_product(int64_t sum, int64_t a, int64_t b, unsigned bits) {
    return sign_extend((uint64_t)sum + (uint64_t)a * (uint64_t)b, bits);
}

static uint64_t rank_of(const struct linear_term *term) {
    return (uint64_t)term->value->id << 2 | term->extension;
}

// False if the sum has too many terms.
static bool add_multiple(struct linear_form *sum, struct linear_form form, int64_t factor,
                         unsigned bits) {
    sum->constant = plus_product(sum->constant, form.constant, factor, bits);
    for (const struct linear_term *term = form.terms; term < form.terms + form.count; term++) {
        struct linear_term *place = sum->terms, *end = place + sum->count;
        while (place < end && rank_of(place) < rank_of(term)) place++;
        if (place == end || rank_of(place) != rank_of(term)) {
            if (sum->count++ == MOST_LINEAR_TERMS) return false;
            memmove(place + 1, place, (size_t)(end++ - place) * sizeof *place);
            *place = (struct linear_term){term->value, term->extension, 0};
        }
        place->coefficient = plus_product(place->coefficient, term->coefficient, factor, bits);
        if (place->coefficient) continue;
        memmove(place, place + 1, (size_t)(end - place - 1) * sizeof *place);
        sum->count--;
    }
    return true;
}

static struct linear_form extended(const struct value_analysis *facts, struct ssa_value *value,
                                   bool is_signed) {
    int64_t constant = 0;
    for (const struct ssa_instruction *sum; facts && ssa_is(sum = value->definition, PTX_OP_ADD) &&
                                            ssa_is_integer(sum) &&
                                            ssa_is_constant(sum->sources[1]);) {
        const struct value_facts *rest = facts_of(facts, sum->sources[0]);
        int64_t added = ssa_constant_of(sum->sources[1]), least = is_signed ? INT32_MIN : 0;
        if (rest->low < least || rest->low + added < least || rest->high + added > INT32_MAX) break;
        constant += added;
        value = sum->sources[0];
    }
    is_signed |= facts && facts_of(facts, value)->low >= 0;
    return (struct linear_form){
        constant, 1, {{value, is_signed ? SIGN_EXTENDED : ZERO_EXTENDED, 1}}};
}

static bool expand(const struct linear_forms *forms, const struct value_analysis *facts,
                   const struct ssa_instruction *instruction, struct linear_form *form) {
    struct ssa_value *const *sources = instruction->sources;
    unsigned bits = ssa_result(instruction)->bits;
    switch (instruction->form.opcode) {
    case PTX_OP_ADD:
    case PTX_OP_SUB:
        *form = linear_form_of(forms, sources[0]);
        return add_multiple(form, linear_form_of(forms, sources[1]),
                            ssa_is(instruction, PTX_OP_SUB) ? -1 : 1, bits);
    case PTX_OP_MUL: {
        bool swaps = ssa_is_constant(sources[0]);
        return ptx_has(&instruction->form, PTX_MOD_LO) && ssa_is_constant(sources[!swaps]) &&
               add_multiple(form, linear_form_of(forms, sources[swaps]),
                            ssa_constant_of(sources[!swaps]), bits);
    }
    case PTX_OP_SHL:
        return ssa_is_constant(sources[1]) && sources[1]->leaf.value < bits &&
               add_multiple(form, linear_form_of(forms, sources[0]),
                            (int64_t)(UINT64_C(1) << sources[1]->leaf.value), bits);
    case PTX_OP_CVT:
        if (bits != 64 || sources[0]->bits != 32) return false;
        *form = extended(facts, sources[0], ptx_type_is_signed(instruction->form.types[1]));
        return true;
    default: return false;
    }
}

struct linear_forms linear_forms_find(struct ssa_function *function,
                                      const struct value_analysis *facts) {
    struct linear_forms forms = {
        ARENA_NEW(&function->arena, const struct linear_form *, function->value_count),
        function->value_count};
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (instruction, block) {
            struct linear_form form = {0};
            if (ssa_is_integer(instruction) && expand(&forms, facts, instruction, &form))
                forms.of[ssa_result(instruction)->id] =
                    arena_copy(&function->arena, &form, 1, sizeof form);
        }
    return forms;
}

void linear_form_key(const struct linear_form *form, struct text *key) {
    for (unsigned i = 0; i < form->count; i++) {
        uint64_t words[] = {rank_of(&form->terms[i]), (uint64_t)form->terms[i].coefficient};
        text_append(key, words, sizeof words);
    }
}

bool linear_step_of(const struct linear_forms *forms, const struct ssa_instruction *phi,
                    struct linear_form *step) {
    struct ssa_value *value = phi->results[0];
    *step = linear_form_of(forms, phi->sources[1]);
    if (value->bits == 1 || !add_multiple(step, linear_form_of(forms, value), -1, value->bits))
        return false;
    for (unsigned i = 0; i < step->count; i++)
        if (ssa_is_defined_under(phi->block, step->terms[i].value)) return false;
    return true;
}
