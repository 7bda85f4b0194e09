// What `check` blames an access on, and what `tune` takes it to reach.
#include "analysis/registers.h"
#include "equivalence/equivalence.h"
#include "unit.h"

struct traced {
    struct pointer_origin base;
    char written[4], tables[4]; // the arguments' letters, in order
    bool writes_anywhere;
};

// The code leaves an address in `at`.
static struct traced trace_store(const char *code) {
    struct text text = {0};
    text_format(&text,
                ".target sm_90 .shared .b8 tile[64];"
                ".entry k(.param .u64 pa, .param .u64 pb, .param .u64 pc) {"
                ".reg .pred p; .reg .b32 i, j; .reg .b64 a, b, c, x, at;"
                "ld.param.u64 a, [pa]; ld.param.u64 b, [pb]; ld.param.u64 c, [pc];"
                "mov.u32 i, %%tid.x; setp.eq.u32 p, i, 0; %s st.u32 [at], i; }",
                code);
    struct error error;
    struct arena arena = {0};
    struct shape_facts facts;
    struct ptx_program *program =
        ptx_program_read(&(struct ptx_text){text.bytes, text.length}, 1, &error);
    assert_non_null(program);
    if (!shape_facts_of(&arena, program, ptx_find_kernel(program, "k"), &facts, &error))
        fail_msg("%s", error.message);
    struct traced traced = {.writes_anywhere = facts.writes_anywhere};
    FOR_EACH_ITEM (block, &facts.kernel->blocks)
        FOR_EACH_ITEM (store, &(*block)->instructions)
            if (store->form.opcode == PTX_OP_ST)
                traced.base = registers_read(facts.registers, store->sources).value.origin;
    for (uint32_t letter = 0; letter < 3; letter++)
        FOR_EACH_ITEM (array, &facts.arrays) {
            if (array->argument_offset != 8 * letter) continue;
            if (array->written_bytes > 0) traced.written[strlen(traced.written)] = "abc"[letter];
            if (array->holds_targets) traced.tables[strlen(traced.tables)] = "abc"[letter];
        }
    kernel_free(facts.kernel);
    arena_release(&arena);
    ptx_program_free(program);
    text_release(&text);
    return traced;
}

static void an_offset_leaves_one_base(void **state) {
    (void)state;
    struct traced traced = trace_store("shl.b64 x, c, 2; add.s64 at, x, b;"
                                       "again: add.s64 at, at, 4; @p bra again;");
    assert_true(traced.base.kind == FROM_ARGUMENT && traced.base.index == 8);
    assert_false(traced.base.is_mixed);
    // A pointer may be shifted down and up again, so a proof cannot leave `c` out.
    assert_string_equal(traced.written, "bc");

    traced = trace_store("mov.u32 j, tile; add.u32 j, j, i; cvt.u64.u32 x, j;"
                         "cvta.shared.u64 x, x; add.s64 at, c, x;");
    assert_true(traced.base.kind == FROM_VARIABLE && !traced.base.is_mixed);
}

static void a_choice_has_no_one_base(void **state) {
    (void)state;
    static const char *const choices[] = {"selp.b64 at, a, b, p;", "add.s64 at, a, b;",
                                          "mov.b64 at, a; @p mov.b64 at, b;"};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        struct traced traced = trace_store(choices[i]);
        assert_true(traced.base.is_mixed);
        assert_string_equal(traced.written, "ab");
    }
}

// The first turn of a loop may decide a choice that later turns make otherwise.
static void every_turn_counts(void **state) {
    (void)state;
    struct traced traced = trace_store("mov.u32 j, 0; again: setp.lt.u32 p, j, 5;"
                                       "selp.b64 at, a, b, p; add.u32 j, j, 1; @p bra again;");
    assert_true(traced.base.is_mixed);
    assert_string_equal(traced.written, "ab");
}

static void loaded_pointers_name_their_table(void **state) {
    (void)state;
    struct traced traced = trace_store("ld.u64 x, [c]; selp.b64 at, a, x, p;");
    assert_true(traced.base.is_mixed && !traced.writes_anywhere);
    assert_string_equal(traced.tables, "c");
    assert_string_equal(trace_store("ld.u64 x, [c]; mad.lo.s64 at, x, 4, a;").tables, "");
    assert_true(trace_store("ld.u64 x, [c]; ld.u64 at, [x];").writes_anywhere);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_offset_leaves_one_base), cmocka_unit_test(a_choice_has_no_one_base),
        cmocka_unit_test(every_turn_counts), cmocka_unit_test(loaded_pointers_name_their_table)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
