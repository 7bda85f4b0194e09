#include "passes/ssa/passes.h"

struct induction_rewriter {
    struct ssa_function *function;
    struct value_analysis analysis;
    struct linear_forms forms;
    struct arena scratch;
};

// A value with one base costs no more than the counter would, unless it is a pointer: the counter
// then lets its range be found once, outside the loop.
static bool gains(const struct induction_rewriter *rewriter, const struct ssa_instruction *phi,
                  struct linear_form *step) {
    const struct ssa_value *value = phi->results[0];
    if (value->bits < 32 || ssa_is_constant(phi->sources[0]) ||
        (value->bits == 32 && facts_of(&rewriter->analysis, value)->repeats) ||
        !linear_step_of(&rewriter->forms, phi, step))
        return false;
    for (unsigned i = 0; i < step->count; i++)
        if (!facts_are_uniform(facts_of(&rewriter->analysis, step->terms[i].value), SPAN_BLOCK))
            return false;
    return true;
}

// A new phi that starts at zero.
static struct ssa_value *build_counter(struct ssa_function *function, struct ssa_block *header,
                                       struct linear_form step, unsigned bits) {
    struct ssa_builder builder = {function, header->predecessors.items[0], header->position};
    struct ssa_value *amount = ssa_build_sum(&builder, step, bits);
    struct ssa_value *sources[] = {ssa_constant(function, bits, 0), NULL};
    builder.block = header;
    struct ssa_instruction *phi =
        ssa_build(&builder, (struct ptx_form){.opcode = PTX_OP_PHI}, bits, sources, 2);
    builder.block = header->predecessors.items[1];
    phi->sources[1] = ssa_build_binary(&builder, PTX_OP_ADD, phi->results[0], amount);
    return phi->results[0];
}

struct induction {
    struct ssa_instruction *phi;
    struct ssa_value *counter;
};

static void rewrite_loop(struct induction_rewriter *rewriter, struct ssa_block *header) {
    struct ssa_builder builder = {rewriter->function, header, header->position};
    struct ssa_instruction_list old = ssa_take_instructions(header);
    LIST_OF(struct induction) inductions = {0};
    struct map counters = {0};
    size_t next = 0;
    for (; next < old.count && ssa_is(old.items[next], PTX_OP_PHI); next++) {
        struct ssa_instruction *phi = old.items[next];
        struct linear_form step;
        if (!gains(rewriter, phi, &step)) {
            ssa_append(&builder, phi);
            continue;
        }
        struct text key = {0};
        text_append(&key, (int64_t[]){phi->results[0]->bits, step.constant}, 2 * sizeof(int64_t));
        linear_form_key(&step, &key);
        void **counter = map_slot(&rewriter->scratch, &counters, key.bytes, key.length);
        text_release(&key);
        if (!*counter)
            *counter = build_counter(rewriter->function, header, step, phi->results[0]->bits);
        LIST_PUSH(&rewriter->scratch, &inductions, (struct induction){phi, *counter});
    }
    FOR_EACH_ITEM (induction, &inductions)
        induction->phi->results[0]->replacement =
            ssa_build_binary(&builder, PTX_OP_ADD, induction->phi->sources[0], induction->counter);
    for (; next < old.count; next++) ssa_append(&builder, old.items[next]);
}

void ssa_share_inductions(struct ssa_unit *unit) {
    struct ssa_function *function = unit->function;
    struct induction_rewriter rewriter = {function,
                                          values_analyse(function, FACTS_SURE, NULL, NULL),
                                          .forms = linear_forms_find(function, NULL)};
    FOR_EACH_BLOCK (block, function)
        if (ssa_is_header(block) && block->last > block->index) rewrite_loop(&rewriter, block);
    ssa_sweep(function);
    arena_release(&rewriter.scratch);
}
