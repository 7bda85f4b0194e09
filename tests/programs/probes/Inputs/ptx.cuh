// PTX that is loaded as text.
#pragma once

#include "probe.cuh"

// %r10 is 7 and %r11 the thread's index. Thread 0 reports %r1 to %r4.
static void ptx(const char *top, const char *body, const char *tuning = "", int threads = 32) {
    std::string text =
        std::string(".version 8.7\n.target sm_90\n.address_size 64\n") + top +
        "\n.visible .entry k(.param .u64 out, .param .u32 seven) " + tuning +
        "{\n.reg .b32 %r<16>; .reg .b64 %rd<16>; .reg .pred %p<8>; .reg .f32 %f<8>; .reg .f64 "
        "%fd<8>; .reg .b16 %h<8>;\n"
        "ld.param.u64 %rd10,[out]; ld.param.u32 %r10,[seven]; mov.u32 %r11,%tid.x; mov.b32 %r1,0; "
        "mov.b32 %r2,0; mov.b32 %r3,0; mov.b32 %r4,0;\n" +
        body + "\nsetp.eq.u32 %p7,%r11,0; @%p7 st.v4.b32 [%rd10],{%r1,%r2,%r3,%r4}; ret;\n}\n";
    cudaLibrary_t l;
    cudaKernel_t k;
    unsigned *r = on_device<unsigned>(), v[4];
    int seven = 7;
    void *a[] = {&r, &seven};
    cudaError_t e = cudaLibraryLoadData(&l, text.c_str(), 0, 0, 0, 0, 0, 0);
    if (!e) e = cudaLibraryGetKernel(&k, l, "k");
    if (!e) e = cudaLaunchKernel((void *)k, 1, threads, a, 100, 0);
    if (!e) e = cudaMemcpy(v, r, 16, D2H);
    if (e)
        status(e);
    else
        note("%x %x %x %x", v[0], v[1], v[2], v[3]);
}

PROBE(ptx1, leading_dot_float) {
    ptx("", "mov.f32 %f1, .5; mov.b32 %r1,%f1;");
}

PROBE(ptx1, trailing_dot_float) {
    ptx("", "mov.f32 %f1, 1.; mov.b32 %r1,%f1; mov.f32 %f1, 1e2; mov.b32 %r2,%f1;");
}

PROBE(ptx1, single_literal_in_double) {
    ptx("", "mov.f64 %fd1, 0f3F800000; mov.b64 {%r1,%r2},%fd1; cvt.rn.f64.u32 %fd2,%r10; add.f64 "
            "%fd1,%fd2,0f3F800000; mov.b64 {%r3,%r4},%fd1;");
}

PROBE(ptx1, constant_remainder) {
    ptx("", "mov.s32 %r1, -7 % 4; mov.s32 %r2, (-7 % 4) - 9 < 0; mov.s32 %r3, (1 ? -1 : 0U) > 0; "
            "mov.s32 %r4, ~0 >> 60;");
}

PROBE(ptx1, constant_shifts) {
    ptx("", "mov.s32 %r1, 1 << 64; mov.s32 %r2, -8 >> 1U; mov.s32 %r3, (-1 & -1) < 0; mov.s32 %r4, "
            "(-1 | 0) >> 40;");
}

PROBE(ptx1, reg_parameters) {
    ptx(".func (.reg .b32 r) f(.reg .b32 a) { add.s32 r,a,1; ret; }", "call (%r1), f, (%r10);");
}

PROBE(ptx1, call_with_registers) {
    ptx(".func (.param .b32 r) f(.param .b32 a) { .reg .b32 t; ld.param.b32 t,[a]; add.s32 t,t,1; "
        "st.param.b32 [r],t; ret; }",
        "call (%r1), f, (%r10);");
}

PROBE(ptx1, branch_table_range) {
    ptx("", "ts: .branchtargets L<2>; and.b32 %r5,%r10,1; brx.idx %r5, ts; L0: add.s32 %r1,%r1,1; "
            "L1: add.s32 %r1,%r1,2;");
}

PROBE(ptx1, vector_registers) {
    ptx("", ".reg .v4 .b32 v; .reg .v2 .b32 w; mov.v4.b32 v,{%r10,2,3,4}; mov.b32 w.x,v.a; mov.b32 "
            "w.y,v.r; mov.b64 %rd1,w; mov.b64 {%r1,%r2},%rd1;");
}

PROBE(ptx1, sixteen_bit_special) {
    ptx("", "mov.u16 %h1,%ntid.x; cvt.u32.u16 %r1,%h1; cvt.u32.u16 %r2,%ntid.x; cvt.u64.u32 "
            "%rd1,%ntid.x; cvt.u32.u64 %r3,%rd1;");
}

PROBE(ptx1, cluster_ids) {
    ptx("", "mov.u32 %r1,%clusterid.x; mov.u32 %r2,%nclusterid.x; mov.u32 %r3,%cluster_nctarank;");
}

PROBE(ptx1, shared_sizes) {
    ptx(".shared .align 4 .b8 s[36];",
        "st.volatile.shared.u32 [s],%r10; mov.u32 %r1,%total_smem_size; mov.u32 "
        "%r2,%dynamic_smem_size; mov.u32 %r3,%aggr_smem_size; mov.u32 %r4,s;");
}

PROBE(ptx1, dynamic_shared_place) {
    ptx(".shared .align 4 .b8 s[36]; .extern .shared .align 4 .b8 d[]; .extern .shared .align 128 "
        ".b8 e[];",
        "st.volatile.shared.u32 [s],%r10; mov.u32 %r1,s; mov.u32 %r2,d; mov.u32 %r3,e;");
}

PROBE(ptx1, reserved_shared) {
    ptx("", "mov.u32 %r1,%reserved_smem_offset_begin; mov.u32 %r2,%reserved_smem_offset_end; "
            "mov.u32 %r3,%reserved_smem_offset_cap; mov.u32 %r4,%nwarpid;");
}

PROBE(ptx1, flat_initialiser) {
    ptx(".global .u32 g[2][2] = {{1},{3,4}}; .global .u32 u[][2] = {{5,6},{7}};",
        "ld.global.v2.u32 {%r1,%r2},[g]; ld.global.u32 %r3,[g+8]; ld.global.u32 %r4,[u+8];");
}

PROBE(ptx1, variable_range) {
    ptx(".global .u32 g<3>;", "st.global.u32 [g1],%r10; ld.volatile.global.u32 %r1,[g1];");
}

PROBE(ptx1, array_register_index) {
    ptx(".global .u32 g[8] = {1,2,3,4,5,6,7,8};",
        "sub.u32 %r5,%r10,3; cvt.u64.u32 %rd1,%r5; ld.global.u32 %r1,g[%rd1];");
}

PROBE(ptx1, float_for_bits_initialiser) {
    ptx(".global .f32 g[2] = {1.5, -0.1}; .global .b32 b = 0f40000000; .global .f64 d = "
        "0f40000000;",
        "ld.global.b32 %r1,[g]; ld.global.b32 %r2,[g+4]; ld.global.b32 %r3,[b]; ld.global.b32 "
        "%r4,[d+4];");
}

PROBE(ptx1, constant_address_initialiser) {
    ptx(".const .u32 c[2] = {5,6}; .global .u64 p = c + 4; .global .u64 q = generic(c) + 4;",
        "ld.global.u64 %rd1,[p]; ld.const.u32 %r1,[%rd1]; ld.global.u64 %rd2,[q]; ld.u32 "
        "%r2,[%rd2];");
}

PROBE(ptx1, constant_address_32) {
    ptx(".const .u32 c[2] = {5,6};",
        "mov.u32 %r5,c; sub.u32 %r6,%r10,3; add.u32 %r5,%r5,%r6; ld.const.u32 %r1,[%r5];");
}

PROBE(ptx1, local_address_32) {
    ptx("", ".local .align 4 .b8 l[64]; mov.u32 %r5,l; shl.b32 %r6,%r10,2; add.u32 %r5,%r5,%r6; "
            "st.local.u32 [%r5],%r10; ld.local.u32 %r1,[l+28];");
}

PROBE(ptx1, parameter_address) {
    ptx("", "mov.u64 %rd1,seven; ld.param.u32 %r1,[%rd1]; cvta.param.u64 %rd2,%rd1; ld.u32 "
            "%r2,[%rd2]; isspacep.param %p1,%rd2; selp.u32 %r3,1,0,%p1; isspacep.global %p1,%rd2; "
            "selp.u32 %r4,1,0,%p1;");
}

PROBE(ptx1, generic_by_name) {
    ptx(".shared .u32 s; .global .u32 g = 9;",
        "st.shared.u32 [s],%r10; ld.u32 %r1,[s]; ld.u32 %r2,[g]; cvta.shared.u64 %rd1,s+0; ld.u32 "
        "%r3,[%rd1];");
}

PROBE(ptx2, eight_bit_registers) {
    ptx("", ".reg .b8 b<4>; mad.lo.u32 %r5,%r10,0x01020304,0x80; mov.b32 {b0,b1,b2,b3},%r5; "
            "mov.b32 %r1,{b3,b2,b1,b0}; cvt.s32.s8 %r2,b0; cvt.u8.u32 b0,%r5; cvt.u32.u8 %r3,b0;");
}

PROBE(ptx2, wide_destination) {
    ptx("", "neg.s32 %r5,%r10; cvt.s8.s32 %r1,%r5; cvt.u8.s32 %r2,%r5; cvt.rn.f32.s32 %f1,%r5; "
            "cvt.rzi.s16.f32 %r3,%f1; cvt.s16.u32 %rd1,%r5; mov.b64 {_,%r4},%rd1;");
}

PROBE(ptx2, float_in_wide_register) {
    ptx("", "cvt.rn.f32.s32 %f1,%r10; neg.f32 %f1,%f1; cvt.rn.f16.f32 %r1,%f1; st.f32 "
            "[%rd10+64],%f1; ld.f32 %rd1,[%rd10+64]; mov.b64 {%r2,%r3},%rd1;");
}

PROBE(ptx2, carry_under_guard) {
    ptx("", "setp.eq.u32 %p1,%r10,0; add.cc.u32 %r5,%r10,0xffffffff; @%p1 add.cc.u32 %r5,%r10,0; "
            "addc.u32 %r1,0,0; sub.cc.u32 %r5,%r11,%r10; addc.u32 %r2,0,0; add.cc.u32 "
            "%r5,%r10,0xffffffff; subc.u32 %r3,0,0; sub.cc.u32 %r5,%r10,%r11; addc.u32 %r4,0,0;");
}

PROBE(ptx2, carry_across_widths) {
    ptx("", "cvt.u64.u32 %rd1,%r10; add.cc.u64 %rd2,%rd1,-1; addc.u32 %r1,0,0; sub.cc.u32 "
            "%r5,%r11,%r10; madc.lo.u32 %r2,%r10,%r10,0;");
}

PROBE(ptx2, register_plus_offset) {
    ptx("", "add.u32 %r1,%r10+1,2; mov.u32 %r2,%r10+-3;");
}

PROBE(ptx2, negated_predicates) {
    ptx("", "setp.eq.u32 %p1,%r10,7; and.pred %p2,!%p1,%p1; selp.u32 %r1,1,2,!%p2; mov.pred "
            "%p3,!%p1; selp.u32 %r2,1,2,%p3; setp.ne.xor.u32 _|%p4,%r10,7,!%p1; selp.u32 "
            "%r3,1,2,%p4; mov.pred %p5,2; selp.u32 %r4,1,2,%p5;");
}

PROBE(ptx2, atomic_sink) {
    ptx("", "atom.add.u32 _,[%rd10+64],%r10; bar.sync 0; ld.volatile.u32 %r1,[%rd10+64];");
}

PROBE(ptx2, atomic_subnormal) {
    ptx(".shared .f32 s;", "st.shared.u32 [s],0; bar.sync 0; mov.b32 %f1,%r10; red.global.add.f32 "
                           "[%rd10+64],%f1; red.shared.add.f32 [s],%f1; bar.sync 0; "
                           "ld.volatile.u32 %r1,[%rd10+64]; ld.volatile.shared.u32 %r2,[s];");
}

PROBE(ptx2, triton_loads) {
    ptx("", "setp.eq.u32 %p1,%r10,7; createpolicy.fractional.L2::evict_last.b64 %rd1,1.0; @%p1 "
            "st.global.L1::evict_first.L2::cache_hint.b32 [ %rd10 + 64 ], { %r10 }, %rd1; @%p1 "
            "ld.global.L1::evict_last.L2::cache_hint.L2::128B.b32 { %r1 }, [ %rd10 + 64 ], %rd1; "
            "@!%p1 mov.u32 %r1, 0x0; ld.global.gpu.acquire.b32 %r2,[%rd10+64]; "
            "atom.global.gpu.acq_rel.or.b32 %r3,[%rd10+64],0;");
}

PROBE(ptx2, sink_in_vector_load) {
    ptx("", "st.v2.u32 [%rd10+64],{1,%r10}; ld.v2.u32 {_,%r1},[%rd10+64];");
}

PROBE(ptx2, shared_cluster_space) {
    ptx(".shared .u32 s;",
        "st.shared::cluster.u32 [s],%r10; cvta.shared::cluster.u64 %rd1,s; ld.u32 %r1,[%rd1]; "
        "isspacep.shared::cluster %p1,%rd1; selp.u32 %r2,1,0,%p1; cvta.to.shared::cta.u64 "
        "%rd2,%rd1; ld.shared::cta.u32 %r3,[%rd2];");
}

PROBE(ptx2, getctarank) {
    ptx(".shared .u32 s;", "mov.u32 %r5,s; getctarank.shared::cluster.u32 %r1,%r5;");
}

PROBE(ptx2, barrier_partial_warp) {
    ptx("", "setp.lt.u32 %p1,%r11,100; bar.red.popc.u32 %r1,1,64,%p1;", "", 40);
}

PROBE(ptx2, shuffle_absent_lane) {
    ptx("",
        "add.u32 %r5,%r11,100; shfl.sync.down.b32 %r1|%p1,%r5,16,31,-1; selp.u32 %r2,1,2,%p1; "
        "vote.sync.ballot.b32 %r3,!%p0,0xff; mov.b32 %r3,0; activemask.b32 %r4;",
        "", 8);
}

PROBE(ptx2, exit_in_function) {
    ptx(".func f() { exit; }", "setp.ge.u32 %p1,%r11,3; @%p1 call f,(); setp.lt.u32 %p1,%r11,100; "
                               "bar.red.popc.u32 %r1,0,%p1;");
}

PROBE(ptx2, call_table) {
    ptx(".func (.param .b32 r) f() { st.param.b32 [r],5; ret; }\n.func (.param .b32 r) g() { "
        "st.param.b32 [r],6; ret; }\n.global .u64 t[2] = {f,g};",
        "{ .param .b32 r; ld.global.u64 %rd1,[t+8]; call (r),%rd1,(),t; ld.param.b32 %r1,[r]; }");
}

PROBE(ptx2, required_threads_mismatch) {
    ptx("", "mov.u32 %r1,%r10;", ".reqntid 64");
}

PROBE(ptx2, most_threads_other_shape) {
    ptx("", "mov.u32 %r1,%r10;", ".maxntid 4,8");
}

PROBE(ptx2, cluster_of_one) {
    ptx("", "mov.u32 %r1,%r10;", ".explicitcluster .reqnctapercluster 1,1,1");
}

PROBE(ptx2, unused_texture_reference) {
    ptx(".global .texref t;", "mov.u32 %r1,%r10;");
}

PROBE(ptx2, legacy_forms) {
    ptx("", "cvt.rn.f32.u32 %f1,%r10; mad.rn.f32 %f2,%f1,%f1,%f1; mov.b32 %r1,%f2; membar.gl; "
            "membar.proxy.alias; fence.proxy.async; fence.mbarrier_init.release.cluster; "
            "ldu.global.u32 %r2,[%rd10+64]; mov.u64 %rd1,%pm0_64; mov.u32 %r3,WARP_SZ;");
}

PROBE(ptx2, grid_id_32) {
    ptx("",
        "mov.u32 %r5,%gridid; mov.u16 %h1,%gridid; setp.ne.u32 %p1,%r5,0; selp.u32 %r1,1,0,%p1;");
}

PROBE(ptx2, invalid_text) {
    ptx("", "add.u32 %r1,%r2;");
}

PROBE(ptx3, single_literals) {
    ptx("", "mov.b64 %rd1, 0f3F800000; mov.b64 {%r1,%r2},%rd1; mov.f32 %f1, 0d3FF8000000000000; "
            "mov.b32 %r3,%f1; mov.f32 %f1, -0f3F800000; mov.b32 %r4,%f1;");
}

PROBE(ptx3, constant_operators) {
    ptx("", "mov.s32 %r1, 7 / -2; mov.s32 %r2, (-7 / 2U) >> 40; mov.s32 %r3, !5 + (3 ^ 5) + "
            "(.s64)2; mov.s32 %r4, 0b101 + 017 + (1.5 > 1.0);");
}

PROBE(ptx3, shared_sizes_alone) {
    ptx("", "mov.u32 %r1,%total_smem_size; mov.u32 %r2,%aggr_smem_size;");
}

PROBE(ptx3, shared_sizes_large) {
    ptx(".shared .align 4 .b8 s[300];", "st.volatile.shared.u32 [s],%r10; mov.u32 "
                                        "%r1,%total_smem_size; mov.u32 %r2,%aggr_smem_size;");
}

PROBE(ptx3, mapa_own_block) {
    ptx(".shared .u32 s;",
        "mov.u32 %r5,s; mapa.shared::cluster.u32 %r6,%r5,0; st.shared::cluster.u32 [%r6],%r10; "
        "ld.shared.u32 %r1,[s]; mov.u32 %r2,%r6;");
}

PROBE(ptx3, unused_function) {
    ptx(".func f() { .reg .b32 t; .reg .b64 a; mov.u32 t,0; cvt.u64.u32 a,t; "
        "multimem.ld_reduce.add.u32 t,[a]; ret; }",
        "mov.u32 %r1,%r10;");
}

PROBE(ptx3, alias) {
    ptx(".func (.param .b32 r) f() { st.param.b32 [r],5; ret; }\n.func (.param .b32 r) "
        "g();\n.alias g, f;",
        "{ .param .b32 r; call (r),g,(); ld.param.b32 %r1,[r]; }");
}

PROBE(ptx3, byte_masks) {
    ptx(".global .u32 g = 9; .global .align 8 .u8 p[8] = {0xff(generic(g)), 0xff00(generic(g)), "
        "0xff0000(generic(g)), 0xff000000(generic(g)), 0xff00000000(generic(g)), "
        "0xff0000000000(generic(g)), 0xff000000000000(generic(g)), "
        "0xff00000000000000(generic(g))};",
        "ld.global.u64 %rd1,[p]; ld.u32 %r1,[%rd1];");
}

PROBE(ptx3, stack_allocation) {
    ptx("", "stacksave.u64 %rd2; alloca.u64 %rd1,16,8; st.local.u32 [%rd1],%r10; ld.local.u32 "
            "%r1,[%rd1]; stackrestore.u64 %rd2;");
}

PROBE(ptx3, array_constant_index) {
    ptx(".global .u32 g[8] = {1,2,3,4,5,6,7,8};",
        "ld.global.u32 %r1,g[2]; mov.u64 %rd1,g[3]; ld.global.u32 %r2,[%rd1]; sub.u32 %r5,%r10,3; "
        "ld.global.u32 %r3,g[%r5+1];");
}

PROBE(ptx3, two_results) {
    ptx(".func (.reg .b32 r, .reg .b32 s) f(.reg .b32 a, .reg .pred p) { add.s32 r,a,1; selp.b32 "
        "s,5,6,p; ret; }",
        "setp.eq.u32 %p1,%r10,7; call (%r1,%r2), f, (%r10,%p1);");
}

PROBE(ptx3, immediate_argument) {
    ptx(".func (.param .b32 r) f(.param .b32 a) { .reg .b32 t; ld.param.b32 t,[a]; add.s32 t,t,1; "
        "st.param.b32 [r],t; ret; }",
        "call (%r1), f, (41);");
}

PROBE(ptx3, undefined_function) {
    ptx(".extern .func f();", "call f,();");
}

PROBE(ptx3, unknown_instruction) {
    ptx("", "frobnicate.u32 %r1,%r2;");
}

PROBE(ptx3, wrong_register_type) {
    ptx("", "add.u64 %rd1,%r1,%r2;");
}
