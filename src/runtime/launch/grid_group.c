// The grid's barrier as a function, which Numba calls where CUDA's headers inline their own.
#include "runtime/launch/device_runtime.h"

#include <string.h>

#define NAME "cudaCGGetIntrinsicHandle"

// The handle is the launch's workspace. One thread of each block takes a ticket there, and waits
// until the tickets of its round are all taken. A launch that is not cooperative has none, and
// traps.
static const char functions[] =
    ".version 8.0\n.target sm_50\n.address_size 64\n"
    ".visible .func (.param .b64 result) " NAME "(.param .b32 scope) {\n"
    ".reg .b32 low, high; .reg .b64 handle;\n"
    "mov.b32 high, %envreg1; mov.b32 low, %envreg2; mov.b64 handle, {low, high};\n"
    "st.param.b64 [result], handle; ret;\n}\n"
    ".visible .func (.param .b32 result) cudaCGSynchronize(.param .b64 group, .param .b32 flags) "
    "{\n"
    ".reg .b32 a, b, blocks, goal; .reg .b64 handle; .reg .pred p;\n"
    "ld.param.b64 handle, [group]; setp.eq.u64 p, handle, 0; @p trap;\n"
    "bar.sync 0;\n"
    "mov.u32 a, %tid.x; mov.u32 b, %tid.y; or.b32 a, a, b; mov.u32 b, %tid.z; or.b32 a, a, b;\n"
    "setp.ne.u32 p, a, 0; @p bra done;\n"
    "mov.u32 a, %nctaid.x; mov.u32 b, %nctaid.y; mul.lo.u32 a, a, b;\n"
    "mov.u32 b, %nctaid.z; mul.lo.u32 blocks, a, b;\n"
    "atom.release.gpu.add.u32 a, [handle+16], 1;\n"
    "div.u32 a, a, blocks; mad.lo.u32 goal, a, blocks, blocks;\n"
    "again: ld.acquire.gpu.u32 a, [handle+16]; sub.u32 a, a, goal; setp.lt.s32 p, a, 0; @p bra "
    "again;\n"
    "done: bar.sync 0; st.param.b32 [result], 0; ret;\n}\n";

void grid_group_link(struct arena *arena, struct code *code) {
    bool is_called = false, defines;
    FOR_EACH_ITEM (text, &code->texts) {
        is_called |= ptx_text_only_declares(text, NAME, &defines);
        if (defines) return;
    }
    if (is_called) LIST_PUSH(arena, &code->texts, (struct ptx_text){functions, strlen(functions)});
}
