// Launches one kernel in place three times, on mock_driver.c, and checks that it ran just so often.
#include <cuda.h>
#include <stdio.h>

enum { SIDE = 1024, LAUNCHES = 3 };

static const char ptx[] =
    ".version 7.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry increment(.param .u64 values, .param .u32 side) {\n"
    "  .reg .pred %p; .reg .b32 %r<8>, %x, %y, %side; .reg .b64 %rd<3>;\n"
    "  ld.param.u64 %rd0, [values]; ld.param.u32 %side, [side];\n"
    "  mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x;\n"
    "  mov.u32 %r3, %ctaid.y; mov.u32 %r4, %ntid.y; mov.u32 %r5, %tid.y;\n"
    "  mad.lo.u32 %x, %r0, %r1, %r2; mad.lo.u32 %y, %r3, %r4, %r5;\n"
    "  setp.ge.u32 %p, %x, %side; @%p ret; setp.ge.u32 %p, %y, %side; @%p ret;\n"
    "  mad.lo.u32 %r6, %y, %side, %x; cvt.u64.u32 %rd1, %r6; add.u64 %rd2, %rd0, %rd1;\n"
    "  ld.global.u8 %r7, [%rd2]; add.u32 %r7, %r7, 1; st.global.u8 [%rd2], %r7; ret;\n"
    "}\n";

int main(int argc, char **argv) {
    static unsigned char result[SIDE * SIDE];
    CUmodule module;
    CUfunction function;
    CUdeviceptr values;
    unsigned side = SIDE, wrong = 0;
    cuInit(0);
    cuModuleLoadData(&module, ptx);
    cuModuleGetFunction(&function, module, "increment");
    cuMemAlloc(&values, sizeof result);
    if (argc > 1) cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL);
    for (int i = 0; i < LAUNCHES; i++)
        cuLaunchKernel(function, SIDE / 16, SIDE / 16, 1, 16, 16, 1, 0, NULL,
                       (void *[]){&values, &side}, NULL);
    cuMemcpyDtoH(result, values, sizeof result);
    for (size_t i = 0; i < sizeof result; i++) wrong += result[i] != LAUNCHES;
    printf("%u wrong\n", wrong);
    return wrong != 0;
}
