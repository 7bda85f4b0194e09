// Takes apart `(x | y) < 0`, which nvcc makes of `x < 0 || y < 0`. The tests of an image's edges
// are then comparisons of consecutive numbers, which cost a warp almost nothing.
#include "ir/build.h"
#include "passes/passes.h"

enum { FURTHEST_OR = 16 };

static bool tests_sign(const struct ptx_instruction *test, bool *when_negative) {
    const struct ptx_form *form = &test->form;
    if (form->opcode != PTX_OP_SETP || form->types[0] != PTX_S32 || test->source_count != 2 ||
        test->result_count != 1 || test->results[0].kind != PTX_REGISTER ||
        test->sources[0].kind != PTX_REGISTER || test->sources[1].kind != PTX_IMMEDIATE)
        return false;
    uint32_t bound = (uint32_t)test->sources[1].value;
    *when_negative = ptx_has(form, PTX_MOD_LT);
    return *when_negative ? bound == 0 : ptx_has(form, PTX_MOD_GT) && bound == UINT32_MAX;
}

static bool overwrites_source(const struct ptx_instruction *writer,
                              const struct ptx_instruction *reader) {
    for (uint32_t i = 0; i < reader->source_count; i++)
        if (reader->sources[i].kind == PTX_REGISTER &&
            operands_name(writer->results, writer->result_count, reader->sources[i].index))
            return true;
    return false;
}

// The `or` that made the register, if its sources still hold what they did.
static const struct ptx_instruction *find_or(const struct instruction_list *list, uint32_t reg) {
    const struct ptx_instruction *end = list->items + list->count;
    for (size_t back = 1; back <= min_u64(list->count, FURTHEST_OR); back++) {
        const struct ptx_instruction *maker = end - back;
        if (!operands_name(maker->results, maker->result_count, reg)) continue;
        if (maker->form.opcode != PTX_OP_OR || maker->form.types[0] != PTX_B32) return NULL;
        for (const struct ptx_instruction *later = maker; later < end; later++)
            if (overwrites_source(later, maker)) return NULL;
        return maker;
    }
    return NULL;
}

static void add_test(struct builder *builder, const struct ptx_instruction *test,
                     struct ptx_operand result, struct ptx_operand value, bool when_negative,
                     unsigned depth) {
    enum { DEEPEST = 3 };
    const struct ptx_instruction *maker =
        value.kind == PTX_REGISTER && depth < DEEPEST ? find_or(builder->list, value.index) : NULL;
    if (!maker) {
        build_instruction(builder, test->form, &result, 1,
                          (struct ptx_operand[]){value, test->sources[1]}, 2);
        return;
    }
    struct ptx_operand sources[] = {maker->sources[0], maker->sources[1]}, sides[2];
    for (unsigned i = 0; i < 2; i++) {
        sides[i] = kernel_add_register(builder->kernel, 1);
        add_test(builder, test, sides[i], sources[i], when_negative, depth + 1);
    }
    build_binary(builder, when_negative ? PTX_OP_OR : PTX_OP_AND, result, sides[0], sides[1]);
}

void kernel_split_sign_tests(struct kernel *kernel) {
    FOR_EACH_ITEM (block, &kernel->blocks) {
        struct instruction_list old = (*block)->instructions;
        (*block)->instructions = (struct instruction_list){0};
        FOR_EACH_ITEM (instruction, &old) {
            struct builder builder = {kernel, &(*block)->instructions, instruction->position};
            bool when_negative;
            if (tests_sign(instruction, &when_negative))
                add_test(&builder, instruction, instruction->results[0], instruction->sources[0],
                         when_negative, 0);
            else
                LIST_PUSH(&kernel->arena, builder.list, *instruction);
        }
    }
}
