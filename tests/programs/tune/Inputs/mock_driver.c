// Stands in for NVIDIA's driver and CUPTI, so that tuning on a GPU can be tested without one.
//
// Device memory is the heap. Every kernel of the program adds one to each element that its threads
// cover, and takes the time recorded in $MOCK_TIMINGS for `transpose` with that block. $MOCK names
// a mishap that befalls blocks of 4x64: "differs", "faults" or "interrupts"; "broken" makes every
// block fault, and "full" fills the memory.
#include <cupti.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static CUpti_CallbackFunc subscriber;
static double clock_us;
static CUresult failure;
static CUhostFn host_function; // queued: it runs when something waits for the GPU
static CUdeviceptr stale;      // an allocation whose context has gone
static const char compare_kernel[] = "compare", pause_kernel[] = "pause";

static bool mocks(const char *mishap) {
    return getenv("MOCK") && strcmp(getenv("MOCK"), mishap) == 0;
}

static CUresult tell(CUpti_ApiCallbackSite site, const char *name, const void *parameters,
                     CUresult result) {
    CUpti_CallbackData data = {site, name, parameters, &result, .symbolName = "increment"};
    if (subscriber) subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, 0, &data);
    return result;
}

#define TRACED(name, action, ...)                                                                  \
    name##_params given = {__VA_ARGS__};                                                           \
    tell(CUPTI_API_ENTER, #name, &given, CUDA_SUCCESS);                                            \
    return tell(CUPTI_API_EXIT, #name, &given, ((action), failure))

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                           void *data) {
    subscriber = callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle to, CUpti_CallbackDomain domain) {
    return CUPTI_SUCCESS;
}

CUresult cuInit(unsigned flags) {
    const char *path = getenv("CUDA_INJECTION64_PATH");
    if (path) ((int (*)(void))dlsym(dlopen(path, RTLD_NOW), "InitializeInjection"))();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
    static size_t large;
    if (mocks("full") && size > 1024 && large++ > 0) return CUDA_ERROR_OUT_OF_MEMORY;
    TRACED(cuMemAlloc_v2, *address = (CUdeviceptr)calloc(1, size), address, size);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    if (stale && (to == stale || from == stale)) failure = CUDA_ERROR_ILLEGAL_ADDRESS;
    if (size < 256 << 20) memcpy((void *)to, (void *)from, size); // larger ones are only timed
    clock_us += size / 1.5e6;
    return failure;
}

static double recorded_us(unsigned x, unsigned y) {
    FILE *file = fopen(getenv("MOCK_TIMINGS"), "r");
    char line[200];
    unsigned block_x, block_y;
    double time_us = 0;
    while (fgets(line, sizeof line, file))
        if (sscanf(line, "transpose %*s %ux%ux1 %lf", &block_x, &block_y, &time_us) == 3 &&
            block_x == x && block_y == y)
            break;
    fclose(file);
    return time_us;
}

static void run(const cuLaunchKernel_params *launch) {
    void **given = launch->kernelParams;
    if ((const char *)launch->f == pause_kernel) return;
    if ((const char *)launch->f == compare_kernel) {
        **(int **)given[4] |= memcmp(*(void **)given[0], *(void **)given[1], *(size_t *)given[3]);
        return;
    }
    bool unlucky = launch->blockDimX == 4 && launch->blockDimY == 64;
    if ((unlucky && mocks("faults")) || mocks("broken")) failure = CUDA_ERROR_ILLEGAL_ADDRESS;
    if (unlucky && mocks("interrupts")) kill(getppid(), SIGTERM), sleep(30);
    unsigned char *values = *(void **)given[0];
    if (strstr((const char *)launch->f, "ld.global.u64")) values = *(void **)values;
    unsigned side = *(unsigned *)given[1];
    for (unsigned y = 0; y < launch->gridDimY * launch->blockDimY && y < side; y++)
        for (unsigned x = 0; x < launch->gridDimX * launch->blockDimX && x < side; x++)
            values[y * side + x]++;
    values[7] += unlucky && mocks("differs");
    clock_us += recorded_us(launch->blockDimX, launch->blockDimY);
}

CUresult cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                        unsigned by, unsigned bz, unsigned shared, CUstream stream, void **given_,
                        void **extra) {
    TRACED(cuLaunchKernel, run(&given), f, gx, gy, gz, bx, by, bz, shared, stream, given_, extra);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    if (host_function) host_function(NULL);
    TRACED(cuModuleLoadData, *module = (CUmodule)image, module, image);
}

CUresult cuModuleUnload(CUmodule module) {
    TRACED(cuModuleUnload, (void)0, module);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    *function = (CUfunction)(strcmp(name, compare_kernel) == 0 ? compare_kernel
                             : strcmp(name, pause_kernel) == 0 ? pause_kernel
                                                               : (const char *)module);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) {
    TRACED(cuMemcpyDtoH_v2, memcpy(to, (void *)from, size), to, from, size);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    TRACED(cuStreamBeginCapture_v2, 0, stream, mode);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
    TRACED(cuLaunchHostFunc, host_function = function, stream, function, data);
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address) {
    TRACED(cuIpcGetMemHandle, 0, handle, address);
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
    TRACED(cuMemMap, 0, address, size, offset, handle, flags);
}

// Its one allocation is given in its place.
CUresult cuCtxDestroy(CUcontext context) {
    TRACED(cuCtxDestroy_v2, stale = (CUdeviceptr)context, context);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *which, void **answers,
                                CUdeviceptr address) {
    for (unsigned i = 0; i < count && address != stale; i++)
        if (which[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)answers[i] = CU_MEMORYTYPE_DEVICE;
    return CUDA_SUCCESS;
}

// clang-format off
#define CALL(declaration, action) CUresult declaration { action; return failure; }
#define REFUSED(declaration) CUresult declaration { return CUDA_ERROR_INVALID_HANDLE; }
CALL(cuDeviceGetCount(int *count), *count = 1)
CALL(cuDeviceGet(CUdevice *device, int ordinal), *device = 0)
CALL(cuDeviceGetName(char *name, int size, CUdevice device), strcpy(name, "NVIDIA H100 80GB HBM3"))
CALL(cuDeviceTotalMem(size_t *bytes, CUdevice device), *bytes = 1 << 30)
CALL(cuDriverGetVersion(int *version), *version = 13000)
CALL(cuCtxGetDevice(CUdevice *device), *device = 0)
CALL(cuCtxGetId(CUcontext context, unsigned long long *id), *id = 1)
CALL(cuCtxGetCurrent(CUcontext *context), )
CALL(cuCtxSetCurrent(CUcontext context), )
CALL(cuCtxSynchronize(void), if (host_function) host_function(NULL))
CALL(cuStreamCreate(CUstream *stream, unsigned flags), *stream = NULL)
CALL(cuStreamSynchronize(CUstream stream), )
CALL(cuEventCreate(CUevent *event, unsigned flags), *event = malloc(sizeof clock_us))
CALL(cuEventDestroy(CUevent event), free(event))
CALL(cuEventRecord(CUevent event, CUstream stream), *(double *)event = clock_us)
CALL(cuEventQuery(CUevent event), )
CALL(cuEventElapsedTime(float *ms, CUevent a, CUevent b), *ms = (*(double *)b - *(double *)a) / 1e3)
CALL(cuFuncGetAttribute(int *value, CUfunction_attribute which, CUfunction function), *value = 0)
CALL(cuFuncGetModule(CUmodule *module, CUfunction function), *module = (CUmodule)function)
CALL(cuGetErrorString(CUresult result, const char **text), *text = "an illegal memory access")
CALL(cuMemFree(CUdeviceptr address), free((void *)address))
CALL(cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream s), memcpy(to, (void *)from, size))
CALL(cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream s), memcpy((void *)to, from, size))
CALL(cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream s), *(unsigned *)to = value)
REFUSED(cuKernelGetFunction(CUfunction *function, CUkernel kernel))
REFUSED(cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name))
REFUSED(cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name))
