// What the floating-point passes leave alone. The conformance suite checks the results.
#include "passes/floating.h"
#include "passes/passes.h"
#include "support/text.h"
#include "unit.h"

struct passed {
    unsigned fused, quiets, quiets_in_loops;
    bool flushes;
};

static struct passed pass(const char *target, const char *code) {
    struct text text = {0};
    text_format(
        &text,
        ".target %s .entry k(.param .u64 in) { .reg .pred p; .reg .b32 a, b, c, t; .reg .b64 at, x;"
        "ld.param.u64 at, [in]; ld.global.v2.f32 {a, b}, [at]; ld.global.f32 c, [at+8];"
        "%s st.global.f32 [at], c; }",
        target, code);
    struct error error;
    struct ptx_program *program =
        ptx_program_read(&(struct ptx_text){text.bytes, text.length}, 1, &error);
    assert_non_null(program);
    struct kernel *kernel = kernel_flatten(program, ptx_find_kernel(program, "k"), false, &error);
    if (!kernel) fail_msg("%s", error.message);
    kernel_simplify(kernel);
    kernel_contract(kernel);
    kernel_quiet_nans(kernel);
    struct passed passed = {.flushes = kernel_flush_by_cpu(kernel)};
    FOR_EACH_ITEM (block, &kernel->blocks)
        FOR_EACH_ITEM (instruction, &(*block)->instructions) {
            bool quiets = instruction->form.opcode == PTX_OP_QUIET;
            passed.fused += instruction->form.opcode == PTX_OP_FMA;
            passed.quiets += quiets;
            passed.quiets_in_loops += quiets && (*block)->loop != NO_BLOCK;
        }
    kernel_free(kernel);
    ptx_program_free(program);
    text_release(&text);
    return passed;
}

static void fuses_only_what_ptxas_fuses(void **state) {
    (void)state;
    assert_int_equal(pass("sm_90", "mul.f32 t, a, b; sub.f32 c, t, c;").fused, 1);
    assert_int_equal(pass("sm_90, debug", "mul.f32 t, a, b; sub.f32 c, t, c;").fused, 0);
    assert_int_equal(pass("sm_90", "mul.f32 t, a, b; add.f32 c, t, c;"
                                   "again: add.f32 c, c, t; setp.lt.f32 p, c, a; @p bra again;")
                         .fused,
                     0);
}

static void quiets_outside_loops(void **state) {
    (void)state;
    assert_int_equal(pass("sm_90", "mov.b32 c, a;").quiets, 0);
    struct passed sum =
        pass("sm_90", "again: fma.rn.f32 c, a, b, c; setp.lt.f32 p, c, a; @p bra again;");
    assert_int_equal(sum.quiets, 1);
    assert_int_equal(sum.quiets_in_loops, 0);
}

static void lets_the_cpu_flush_only_if_everything_flushes(void **state) {
    (void)state;
    assert_true(pass("sm_90", "mul.ftz.f32 t, a, b; sub.ftz.f32 c, t, c;").flushes);
    assert_false(pass("sm_90", "mul.ftz.f32 t, a, b; sub.f32 c, t, c;").flushes);
    assert_false(pass("sm_90", "mul.ftz.f32 t, a, b; sub.rz.ftz.f32 c, t, c;").flushes);
    assert_false(pass("sm_90", "mul.ftz.f32 c, a, b; ld.global.f64 x, [at]; add.f64 x, x, x;"
                               "st.global.f64 [at+8], x;")
                     .flushes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fuses_only_what_ptxas_fuses), cmocka_unit_test(quiets_outside_loops),
        cmocka_unit_test(lets_the_cpu_flush_only_if_everything_flushes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
