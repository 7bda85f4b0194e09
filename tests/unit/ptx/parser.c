#include "ptx/bounds.h"
#include "ptx/print.h"
#include "ptx/reach.h"
#include "unit.h"

#include <string.h>

#define HEADER ".version 9.0 .target sm_90 .address_size 64\n"
#define KERNEL(body)                                                                               \
    HEADER ".entry k(.param .u64 in) { .reg .pred %p<2>; .reg .b16 %h<4>; .reg .b32 %r<8>;"        \
           ".reg .b64 %rd<4>;\n" body "}"

static struct error error;

static struct ptx_program *read_texts(const char *first, const char *second) {
    struct ptx_text texts[] = {{first, strlen(first)}, {second, second ? strlen(second) : 0}};
    return ptx_program_read(texts, second ? 2 : 1, &error);
}

static struct ptx_program *read_valid(const char *first, const char *second) {
    struct ptx_program *program = read_texts(first, second);
    if (!program) fail_msg("%s", error.message);
    return program;
}

static const struct ptx_reach *reach_of_k(struct ptx_program *program) {
    const struct ptx_reach *reach = ptx_reach_of(program, ptx_find_kernel(program, "k"), &error);
    if (!reach) fail_msg("%s", error.message);
    return reach;
}

static const struct ptx_body *body_of_k(struct ptx_program *program) {
    return program->functions.items[reach_of_k(program)->functions.items[0]]->body;
}

static const struct ptx_variable *variable_named(const struct ptx_program *program,
                                                 const char *name) {
    int64_t index = ptx_find_variable(program, name);
    assert_true(index >= 0);
    return program->variables.items[index];
}

static void assert_reads_as(const char *source, const char *expected) {
    struct ptx_program *program = read_valid(source, NULL);
    struct text text = {0};
    FOR_EACH_ITEM (instruction, &body_of_k(program)->instructions) {
        if (text.length) text_add(&text, "; ");
        ptx_print_instruction(&text, program, instruction);
    }
    assert_string_equal(text_string(&text), expected);
    text_release(&text);
    ptx_program_free(program);
}

static void assert_refused(const char *source, const char *cause) {
    struct ptx_program *program = read_texts(source, NULL);
    if (program) assert_null(ptx_reach_of(program, ptx_find_kernel(program, "k"), &error));
    if (!strstr(error.message, cause)) fail_msg("`%s` does not say `%s`", error.message, cause);
    ptx_program_free(program);
}

static void flattens_operands(void **state) {
    (void)state;
    assert_reads_as(KERNEL("@!%p1 ld.global.nc.v2.f32 {%r1, _}, [%rd1+-8];"),
                    "@!%p0 ld.global.nc.v2.f32 %r1, _ = %rd2-8; ret");
    assert_reads_as(KERNEL("setp.lt.and.s32 %p0|%p1, %tid.y, WARP_SZ, !%p0;"),
                    "setp.lt.and.s32 %p0, %p1 = %tid.y, 32, !%p0; ret");
    assert_reads_as(KERNEL("add.cc.u32 %r1, %r1, 1; addc.u32 %r1, %envreg12, 0;"),
                    "add.cc.u32 %r0, %p1 = %r0, 1; addc.u32 %r0 = %envreg+12, 0, %p1; ret");
    assert_reads_as(KERNEL(".reg .b128 w; .reg .v2 .u32 v; ld.b128 w, [%rd1]; st.v2.u32 [8], v; "
                           "neg.s32 v.y, v.x;"),
                    "ld.b128 %rd0, %rd1 = %rd2; st.v2.u32 8, %r3, %r4; neg.s32 %r4 = %r3; ret");
    assert_reads_as(KERNEL("st.global.L2::cache_hint.u8 [%rd1], %h1, %rd2;"),
                    "st.global.u8 %rd0, %rs1; ret");
    assert_reads_as(KERNEL("cp.async.ca.shared::cta.global [%r1], [%rd1], 4, %p1;"),
                    "cp.async.ca.shared.global.pred %r0, %rd1, 4, %p2; ret");
    assert_reads_as(KERNEL("vmad.s32.s32.s32 %r1, -%r1.h1, %r1.b2, %r1;"),
                    "vmad.s32.s32.s32 %r0 = -%r0.h1, %r0.b2, %r0; ret");
}

static void converts_constants_to_the_type_read(void **state) {
    (void)state;
    assert_reads_as(KERNEL("add.f32 %r1, 1.5, -0f3F800000; add.f64 %rd1, 0d4000000000000000, 1e0;"),
                    "add.f32 %r0 = 0x3fc00000, 0xbf800000; "
                    "add.f64 %rd1 = 0x4000000000000000, 0x3ff0000000000000; ret");
    assert_reads_as(KERNEL("mad.wide.s16 %r1, -1, 010 + 0b11 * (1 << 2), -7 / 2 < 0 ? ~0 : 5;"),
                    "mad.wide.s16 %r0 = 65535, 20, 0xffffffff; ret");
}

static void scopes_names_and_labels(void **state) {
    (void)state;
    assert_reads_as(KERNEL("mov.b32 %r1, 0; { .reg .b16 %r1; again: mov.b16 %r1, 0; bra again; }"
                           "{ bra again; again: bra end; } /* } */ ret; end: // }\n"),
                    "mov.b32 %r0 = 0; mov.b16 %rs1 = 0; bra L1; bra L4; bra L6; ret; ret");
    assert_reads_as(KERNEL("table: .branchtargets a, b; brx.idx %r1, table; a: exit; b: ret;"),
                    "brx.idx %r0, L1, L2; exit; ret");
}

static void reads_initialisers(void **state) {
    (void)state;
    struct ptx_program *program = read_valid(
        HEADER ".const .u16 rows[2][2] = {{1}, {2, -1}}; .global .f32 open[] = {1, 0.5};"
               ".global .u64 to[2] = {generic(rows)+2, rows};"
               ".global .u8 packed[9] = {7, 0xFF(open), 0xFF00(open), 0xFF00(0x1234)};"
               ".entry k(.param .u8 a, .param .align 8 .b8 b[12]) {\n.global .u32 own = 5;\n}",
        NULL);
    assert_memory_equal(variable_named(program, "rows")->initial, "\1\0\2\0\xff\xff", 6);
    assert_int_equal(variable_named(program, "open")->size, 8);
    const struct ptx_relocation *to = variable_named(program, "to")->relocations.items;
    assert_true(to[0].target.value == 2 && to[1].offset == 8);
    const struct ptx_variable *packed = variable_named(program, "packed");
    assert_true(packed->relocations.count == 1 && packed->relocations.items[0].offset == 1);
    assert_int_equal(packed->initial[3], 0x12);
    assert_int_equal(ptx_find_kernel(program, "k")->argument_bytes, 20);
    uint32_t own = body_of_k(program)->variables.items[0];
    assert_true(own < program->module_variable_count);
    assert_int_equal(program->variables.items[own]->initial[0], 5);
    ptx_program_free(program);
}

static void links_modules(void **state) {
    (void)state;
    struct ptx_program *program = read_valid(
        HEADER ".extern .func f(); .weak .global .u32 w = 1; .func own() { exit; } .entry k() { "
               "call f; call own; }",
        HEADER
        ".func own() { trap; } .visible .func f() { call own; } .visible .global .u32 w = 2;");
    assert_int_equal(reach_of_k(program)->functions.count, 4);
    assert_int_equal(variable_named(program, "w")->initial[0], 2);
    ptx_program_free(program);
    assert_null(read_texts(HEADER ".visible .global .u32 v;", HEADER ".visible .global .u32 v;"));
    assert_non_null(strstr(error.message, "`v` is defined twice"));
}

static void finds_indirect_targets_without_parsing_other_kernels(void **state) {
    (void)state;
    struct ptx_program *program = read_valid(
        HEADER
        ".func stored() {} .func listed() {} .func called() {} .func misfit(.param .u32 a) {}"
        ".global .u64 table[] = {listed, misfit};"
        ".entry other() { .reg .b64 a; wgmma.fence; mov.u64 a, stored; call called; }"
        ".entry k() { .reg .b64 a; shape: .callprototype () _ (); call a, (), shape; }",
        NULL);
    const struct ptx_reach *reach = reach_of_k(program);
    assert_int_equal(reach->indirect_targets.count, 2);
    assert_memory_equal(reach->indirect_targets.items, ((uint32_t[]){0, 1}), 8);
    ptx_program_free(program);
}

// The order and the total are those that ptxas gives.
static void lays_out_shared_memory(void **state) {
    (void)state;
    struct ptx_program *program = read_valid(
        HEADER ".shared .u8 outer[3]; .shared .u8 unused[99]; .extern .shared .align 16 .b8 rest[];"
               ".entry k() { .reg .b32 r; .shared .u8 a[5]; .shared .f64 b[3];"
               "mov.u32 r, rest; mov.u32 r, outer; mov.u32 r, b; mov.u32 r, a; }",
        NULL);
    const struct ptx_reach *reach = reach_of_k(program);
    static const uint32_t offsets[] = {0, 8, 32, 48};
    assert_int_equal(reach->shared.count, COUNT_OF(offsets));
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        assert_int_equal(reach->shared.items[i].address, PTX_RESERVED_SHARED_BYTES + offsets[i]);
    assert_int_equal(reach->static_shared_bytes, 48);
    ptx_program_free(program);
}

static void charges_toolkit_lines_to_their_caller(void **state) {
    (void)state;
    struct ptx_program *program = read_valid(
        KERNEL(
            ".loc 1 7 3\n.loc 2 50 1, function_name $s, inlined_at 1 7 3\n"
            ".loc 2 60 1, function_name $s, inlined_at 2 50 1\nmembar.gl;\n"
            ".loc 1 0 1\nmembar.gl;\n.loc 2 70 1\nret;") "\n.file 1 \"/caf\\303\\251 "
                                                         "\\\"a\\\".cu\"\n"
                                                         ".file 2 "
                                                         "\"/opt/cuda/targets/x86_64-linux/include/"
                                                         "b.h\"\n.section .debug_str { .b8 1 }",
        NULL);
    const struct ptx_instruction *instructions = body_of_k(program)->instructions.items;
    assert_string_equal(instructions[0].position.file, "/café \"a\".cu");
    assert_int_equal(instructions[0].position.line, 7);
    assert_int_equal(instructions[0].position.ptx_line, 6);
    assert_int_equal(instructions[1].position.line, 7);
    assert_true(!instructions[0].position.in_toolkit && instructions[2].position.in_toolkit);
    ptx_program_free(program);
}

static void refuses_by_name(void **state) {
    (void)state;
    assert_refused(KERNEL("frobnicate.u32 %r1;"), "instruction `frobnicate.u32` (PTX line 3)");
    assert_refused(KERNEL("add.fancy.u32 %r1, 1, 2;"), "`add.fancy.u32`");
    assert_refused(KERNEL("printf;"), "instruction `printf`");
    assert_refused(KERNEL("tcgen05.fence::before_thread_sync;"), "fifth-generation tensor core");
    assert_refused(HEADER ".extern .func __cudaCDP2Free(); .entry k() { call __cudaCDP2Free; }",
                   "dynamic parallelism");
    assert_refused(HEADER ".extern .global .u32 v; .entry k() { st.u32 [v], 1; }",
                   "no PTX defines it");
    assert_refused(".version 7.0 .address_size 32", "64-bit");
}

static void refuses_malformed_operands(void **state) {
    (void)state;
    assert_refused(KERNEL("add.u32 %r1, %r2;"), "operand 3 of `add.u32` is missing");
    assert_refused(KERNEL("not.b32 %r1, %r2, %r3;"), "one too many");
    assert_refused(KERNEL("add.u32 %r1, %rd1, 1;"), "wrong width");
    assert_refused(KERNEL("add.u32 1, %r1, 1;"), "must be a plain register");
    assert_refused(KERNEL("add %r1, %r1, 1;"), "no usable type");
    assert_refused(KERNEL("selp.u32 %r1, 1, 2, %r1;"), "must be a predicate");
    assert_refused(KERNEL("ld.v4.u32 {%r1, %r2}, [%rd1];"), "wrong number of parts");
    assert_refused(KERNEL("st.u32 %rd1, 1;"), "must be an [address]");
    assert_refused(KERNEL("mov.u32 %r8, 1;"), "register `%r8`");
    assert_refused(KERNEL("bra nowhere;"), "no label `nowhere`");
    assert_refused(KERNEL("mov.u32 %r1, 1 / 0;"), "divides by 0");
    assert_refused(HEADER ".func f(.param .u32 a) {} .entry k() { call f; }", "unlike its call");
    assert_refused(HEADER ".global .u8 a[1] = {1, 2};", "too many initial values");
    assert_refused(HEADER ".entry k() { {", "never closed");
}

static void assert_repetition_refused(const char *start, const char *open, const char *close,
                                      size_t count, const char *cause) {
    struct text text = {0};
    text_add(&text, start);
    for (size_t i = 0; i < count; i++) text_add(&text, open);
    for (size_t i = 0; i < count; i++) text_add(&text, close);
    text_add(&text, "}");
    assert_refused(text.bytes, cause);
    text_release(&text);
}

static void keeps_to_its_limits(void **state) {
    (void)state;
    assert_repetition_refused(".entry k() {", "{", "}", 100000, "scopes nest");
    assert_repetition_refused(".global .u8 a[1] = {", "(", ")", 100000, "expression nests");
    assert_repetition_refused(".entry k() { st.u8 [0], [", "0,", "", PTX_MAX_OPERANDS + 1,
                              "operands");
    assert_repetition_refused(".entry k() {", "ret;", "", PTX_MAX_INSTRUCTIONS + 1, "instructions");
    assert_refused(".global .u64 a[0xffffffff][0xffffffff];", "above the limit");

    assert_refused(".entry k(.param .b8 a[40000]) {}", "arguments are above the limit");
    assert_reads_as(".entry k() { .reg .b32 r<4000000000>; mov.b32 r3999999999, 1; }",
                    "mov.b32 %r0 = 1; ret");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flattens_operands),
        cmocka_unit_test(converts_constants_to_the_type_read),
        cmocka_unit_test(scopes_names_and_labels),
        cmocka_unit_test(reads_initialisers),
        cmocka_unit_test(links_modules),
        cmocka_unit_test(finds_indirect_targets_without_parsing_other_kernels),
        cmocka_unit_test(lays_out_shared_memory),
        cmocka_unit_test(charges_toolkit_lines_to_their_caller),
        cmocka_unit_test(refuses_by_name),
        cmocka_unit_test(refuses_malformed_operands),
        cmocka_unit_test(keeps_to_its_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
