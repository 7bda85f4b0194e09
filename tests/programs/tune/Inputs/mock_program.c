// Launches one kernel in place three times, on mock_driver.c, and checks that it ran just so often.
// The arguments choose what is special about its memory or its launches.
#include <cuda.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SIDE = 1024, LAUNCHES = 3 };

static const char ptx[] =
    ".version 7.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry increment(.param .u64 values, .param .u32 side) {\n"
    "  .reg .pred %%p; .reg .b32 %%r<8>, %%x, %%y, %%side; .reg .b64 %%rd<4>;\n"
    "  ld.param.u64 %%rd3, [values]; ld.param.u32 %%side, [side]; %s\n"
    "  mov.u32 %%r0, %%ctaid.x; mov.u32 %%r1, %%ntid.x; mov.u32 %%r2, %%tid.x;\n"
    "  mov.u32 %%r3, %%ctaid.y; mov.u32 %%r4, %%ntid.y; mov.u32 %%r5, %%tid.y;\n"
    "  mad.lo.u32 %%x, %%r0, %%r1, %%r2; mad.lo.u32 %%y, %%r3, %%r4, %%r5;\n"
    "  setp.ge.u32 %%p, %%x, %%side; @%%p ret; setp.ge.u32 %%p, %%y, %%side; @%%p ret;\n"
    "  mad.lo.u32 %%r6, %%y, %%side, %%x; cvt.u64.u32 %%rd1, %%r6; add.u64 %%rd2, %%rd0, %%rd1;\n"
    "  ld.global.u8 %%r7, [%%rd2]; add.u32 %%r7, %%r7, 1; st.global.u8 [%%rd2], %%r7; ret;\n"
    "}\n";

static char **choices;
static atomic_bool launched;

static bool chosen(const char *name) {
    for (char **choice = choices; *choice; choice++)
        if (strcmp(*choice, name) == 0) return true;
    return false;
}

static void await_launches(void *unused) {
    while (!launched) usleep(1000);
}

static CUdeviceptr make_values(size_t size) {
    CUdeviceptr values;
    if (chosen("heap") || chosen("mapped"))
        values = (CUdeviceptr)calloc(1, size);
    else
        cuMemAlloc(&values, size);
    for (size_t half = 0; half < 2 && chosen("mapped"); half++)
        cuMemMap(values + half * size / 2, size / 2, 0, half + 1, 0);
    if (chosen("exported")) cuIpcGetMemHandle(&(CUipcMemHandle){0}, values);
    return values;
}

int main(int argc, char **argv) {
    static unsigned char result[SIDE * SIDE];
    CUmodule module;
    CUfunction function;
    char text[sizeof ptx + 64];
    unsigned side = SIDE, wrong = 0;
    choices = argv;
    snprintf(text, sizeof text, ptx,
             chosen("table") ? "ld.global.u64 %rd0, [%rd3];" : "mov.u64 %rd0, %rd3;");
    cuInit(0);
    cuModuleLoadData(&module, text);
    cuModuleGetFunction(&function, module, "increment");
    CUdeviceptr values = make_values(sizeof result), argument = values;
    if (chosen("table")) cuMemAlloc(&argument, sizeof values), *(CUdeviceptr *)argument = values;
    if (chosen("destroyed")) cuCtxDestroy((CUcontext)make_values(64));
    if (chosen("gated")) cuLaunchHostFunc(NULL, await_launches, NULL);
    if (chosen("captured")) cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL);
    for (int i = 0; i < LAUNCHES; i++)
        cuLaunchKernel(function, SIDE / 16, SIDE / 16, 1, 16, 16, 1, 0, NULL,
                       (void *[]){&argument, &side}, NULL);
    launched = true;
    cuMemcpyDtoH(result, values, sizeof result);
    for (size_t i = 0; i < sizeof result; i++) wrong += result[i] != LAUNCHES;
    printf("%u wrong\n", wrong);
    return wrong != 0;
}
