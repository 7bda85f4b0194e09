// The conformance suite holds right instructions to the GPU's answers. These are the wrong ones.
#include "jit/compute.h"
#include "ptx/program.h"
#include "support/text.h"
#include "unit.h"

#include <llvm-c/Analysis.h>
#include <stdlib.h>
#include <string.h>

enum outcome { UNREADABLE, REFUSED, BUILT };

static LLVMTypeRef type_of(const struct jit_lanes *lanes, const struct ptx_operand *operand) {
    return LLVMVectorType(LLVMIntTypeInContext(lanes->context, operand->bits), lanes->width);
}

// Whatever is built must be valid, with results as wide as their registers.
static bool build(LLVMContextRef context, const struct ptx_instruction *instruction,
                  struct error *error) {
    struct jit_lanes lanes = {context,
                              LLVMModuleCreateWithNameInContext("", context),
                              LLVMCreateBuilderInContext(context),
                              {.f16c = true},
                              .width = 8};
    LLVMTypeRef types[8];
    LLVMValueRef sources[8], results[8];
    for (uint32_t i = 0; i < instruction->source_count; i++)
        types[i] = type_of(&lanes, &instruction->sources[i]);
    LLVMValueRef function = LLVMAddFunction(
        lanes.module, "f",
        LLVMFunctionType(LLVMVoidTypeInContext(context), types, instruction->source_count, false));
    LLVMPositionBuilderAtEnd(lanes.builder, LLVMAppendBasicBlockInContext(context, function, ""));
    LLVMGetParams(function, sources);
    bool built = jit_compute(&lanes, instruction, sources, results, error);
    LLVMBuildRetVoid(lanes.builder);
    bool valid = !built || !LLVMVerifyModule(lanes.module, LLVMPrintMessageAction, NULL);
    for (uint32_t i = 0; built && i < instruction->result_count; i++)
        valid &= LLVMTypeOf(results[i]) == type_of(&lanes, &instruction->results[i]);
    LLVMDisposeBuilder(lanes.builder);
    LLVMDisposeModule(lanes.module);
    if (!valid) fail_msg("%s builds wrong code", ptx_form_name(&instruction->form).text);
    return built;
}

// Counts what becomes of the first instruction of each function.
static void build_all(const struct text *functions, size_t outcomes[3], struct error *error) {
    LLVMContextRef context = LLVMContextCreate();
    struct ptx_program *program =
        ptx_program_read(&(struct ptx_text){functions->bytes, functions->length}, 1, error);
    assert_non_null(program);
    FOR_EACH_ITEM (function, &program->functions) {
        const struct ptx_body *body = ptx_body_of(program, *function, error);
        outcomes[!body                                             ? UNREADABLE
                 : build(context, body->instructions.items, error) ? BUILT
                                                                   : REFUSED]++;
    }
    ptx_program_free(program);
    LLVMContextDispose(context);
}

static void refuses_what_it_does_not_model(void **state) {
    (void)state;
    static const char *const instructions[][2] = {
        {"add.rn.s32", "_, 1, 1"},    {"add.sat.u32", "_, 1, 1"},
        {"add.ftz.f64", "_, 1, 1"},   {"mul.s32", "_, 1, 1"},
        {"add.rn.rz.f32", "_, 1, 1"}, {"fma.rn.oob.f16", "_, 1, 1, 1"},
        {"sin.f32", "_, 1"},          {"cvt.s32.f32", "_, 1"},
        {"setp.ltu.s32", "_, 1, 1"},  {"and.global.b32", "_, 1, 1"},
        {"popc.f32", "_, 1"},
    };
    for (size_t i = 0; i < COUNT_OF(instructions); i++) {
        struct text text = {0};
        struct error error;
        size_t outcomes[3] = {0};
        text_format(&text, ".func f() { %s %s; }", instructions[i][0], instructions[i][1]);
        build_all(&text, outcomes, &error);
        assert_int_equal(outcomes[REFUSED], 1);
        assert_non_null(strstr(error.message, instructions[i][0]));
        text_release(&text);
    }
}

static unsigned pick(unsigned *seed, unsigned first, unsigned last) {
    return first + rand_r(seed) % (last - first + 1);
}

static void add_random_instruction(struct text *text, unsigned *seed) {
    static const uint8_t usual_types[] = {PTX_B32, PTX_U32, PTX_S32, PTX_S64,
                                          PTX_F32, PTX_F64, PTX_F16, PTX_F16X2};
    static const uint8_t usual_modifiers[] = {PTX_MOD_RN, PTX_MOD_RZI,  PTX_MOD_SAT, PTX_MOD_APPROX,
                                              PTX_MOD_LO, PTX_MOD_WIDE, PTX_MOD_CC,  PTX_MOD_LT};
    bool converts = pick(seed, 0, 3) == 0;
    enum ptx_opcode opcode = converts ? PTX_OP_CVT : pick(seed, PTX_OP_ADD, PTX_OP_VSET4);
    text_add(text, ptx_opcode_name(opcode));
    for (unsigned count = pick(seed, 0, 2); count--;)
        text_format(text, ".%s",
                    ptx_modifier_name(pick(seed, 0, 1) ? usual_modifiers[pick(seed, 0, 7)]
                                                       : pick(seed, PTX_MOD_RN, PTX_MOD_MAX)));
    for (unsigned count = converts || pick(seed, 0, 5) == 0 ? 2 : 1; count--;)
        text_format(text, ".%s",
                    ptx_type_name(pick(seed, 0, 1) ? usual_types[pick(seed, 0, 7)]
                                                   : pick(seed, 1, PTX_TYPE_COUNT - 1)));
    text_add(text, pick(seed, 0, 15) ? " _" : pick(seed, 0, 1) ? " _|_" : " {_, _}");
    for (unsigned count = pick(seed, 1, converts ? 2 : 4); count--;) text_add(text, ", 1");
}

static void survives_any_form_that_parses(void **state) {
    (void)state;
    struct text text = {0};
    for (unsigned i = 0, seed = 1; i < 60000; i++) {
        text_format(&text, ".func f%u() { ", i);
        add_random_instruction(&text, &seed);
        text_add(&text, "; }\n");
    }
    struct error error;
    size_t outcomes[3] = {0};
    build_all(&text, outcomes, &error);
    assert_true(outcomes[REFUSED] > 1000 && outcomes[BUILT] > 1000);
    text_release(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(refuses_what_it_does_not_model),
                                       cmocka_unit_test(survives_any_form_that_parses)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
