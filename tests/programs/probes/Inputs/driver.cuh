// The driver API.
#pragma once

#include "kernels.cuh"

#include <cuda.h>

static void result(CUresult code) {
    const char *name = "?";
    cuGetErrorName(code, &name);
    note("%s", code ? name + strlen("CUDA_ERROR_") : "ok");
}

static CUmodule module() {
    CUmodule loaded;
    cuModuleLoadData(&loaded,
                     ".version 8.0\n.target sm_90\n.address_size 64\n.visible .global .u32 "
                     "g[3];\n.visible .entry k(.param .u64 p, .param .u32 v) { .reg .b64 a; .reg "
                     ".b32 b; ld.param.u64 a,[p]; ld.param.u32 b,[v]; st.u32 [a],b; ret; }");
    return loaded;
}

static CUfunction function(CUmodule loaded) {
    CUfunction found;
    cuModuleGetFunction(&found, loaded, "k");
    return found;
}

// Each attribute as its error, "p" for the pointer itself, "*" for another large value, or its value.
static void pointer(void *address) {
    for (int id : {1, 2, 3, 4, 6, 8, 9, 11, 12, 13, 14, 16, 17}) {
        uint64_t value = 0;
        CUresult code =
            cuPointerGetAttribute(&value, (CUpointer_attribute)id, (CUdeviceptr)address);
        if (code)
            note("%d:e%d", id, code);
        else if (value == (uint64_t)address)
            note("%d:p", id);
        else if (value > 4096)
            note("%d:*", id);
        else
            note("%d:%d", id, (int)value);
    }
}

PROBE(driver, errors) {
    const char *t = "unset";
    result(cuGetErrorName((CUresult)12345, &t));
    note("%d", !t);
    cuGetErrorString(CUDA_ERROR_INVALID_VALUE, &t);
    note("%s", t);
}

PROBE(driver, no_context) {
    std::thread([] {
        CUdeviceptr p;
        CUdevice d;
        CUcontext c = (CUcontext)1;
        CUstream s;
        CUevent e;
        size_t n;
        CUgraph g;
        result(cuMemAlloc(&p, 4));
        result(cuCtxGetDevice(&d));
        result(cuCtxGetCurrent(&c));
        note("%d", !c);
        result(cuCtxPopCurrent(&c));
        result(cuCtxSynchronize());
        result(cuStreamCreate(&s, 0));
        result(cuEventCreate(&e, 0));
        result(cuMemGetInfo(&n, &n));
        result(cuGraphCreate(&g, 0));
        result(cuStreamSynchronize(0));
    }).join();
}

PROBE(driver, no_context_with_handles) {
    auto s = new_stream();
    auto e = new_event();
    char *d = on_device(), *f = on_device();
    std::thread([=] {
        int v;
        result(cuStreamSynchronize(s));
        result(cuEventRecord(e, s));
        result(cuEventQuery(e));
        result(cuMemsetD8Async((CUdeviceptr)d, 0, 4, s));
        result(cuMemcpyDtoH(&v, (CUdeviceptr)d, 4));
        result(cuPointerGetAttribute(&v, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, (CUdeviceptr)d));
        result(cuMemFree((CUdeviceptr)f));
        result(cuEventDestroy(e));
        result(cuStreamDestroy(s));
    }).join();
}

PROBE(driver, devices) {
    CUdevice d;
    int v;
    char n[4];
    result(cuInit(1));
    result(cuDeviceGet(&d, 9));
    result(cuDeviceGetAttribute(&v, (CUdevice_attribute)999, 0));
    result(cuDeviceGetAttribute(&v, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 9));
    result(cuDeviceGetName(n, 4, 0));
    note("%s", n);
}

PROBE(driver, late_attributes) {
    for (int a = 91; a < CU_DEVICE_ATTRIBUTE_MAX; a++) {
        int v = -9;
        cuDeviceGetAttribute(&v, (CUdevice_attribute)a, 0);
        if (v && a != 139 && a != 140) note("%d=%d", a, v);
    }
}

PROBE(driver, context_stack) {
    CUcontext p, a, b, c;
    cuCtxGetCurrent(&p);
    result(cuCtxCreate(&a, 0, 0, 0));
    cuCtxCreate(&b, 0, 0, 0);
    cuCtxGetCurrent(&c);
    note("%d", c == b);
    result(cuCtxDestroy(b));
    cuCtxGetCurrent(&c);
    note("%d", c == a);
    result(cuCtxSetCurrent(0));
    cuCtxGetCurrent(&c);
    note("%d", c == p);
    result(cuCtxPushCurrent(0));
    result(cuCtxDestroy(a));
    result(cuCtxDestroy(p));
    result(cuCtxDestroy(0));
    unsigned v;
    cuCtxGetApiVersion(p, &v);
    note("%u", v);
    cuCtxGetFlags(&v);
    note("%u", v);
}

PROBE(driver, other_context) {
    auto s = new_stream();
    auto e = new_event();
    char *d = on_device();
    CUmodule m = module();
    CUfunction f = function(m);
    CUcontext a;
    cuCtxCreate(&a, 0, 0, 0);
    int v;
    result(cuMemcpyDtoH(&v, (CUdeviceptr)d, 4));
    result(cuEventRecord(e, 0));
    result(cuEventRecord(e, s));
    result(cuStreamWaitEvent(0, e, 0));
    void *args[] = {&d, &v};
    result(cuLaunchKernel(f, 1, 1, 1, 1, 1, 1, 0, 0, args, 0));
    result(cuLaunchKernel(f, 1, 1, 1, 1, 1, 1, 0, s, args, 0));
    empty<<<1, 1, 0, s>>>();
    last_error();
    cuCtxDestroy(a);
}

PROBE(driver, primary) {
    unsigned f;
    int on;
    CUcontext c;
    cuDevicePrimaryCtxGetState(0, &f, &on);
    note("%u %d", f, on);
    result(cuDevicePrimaryCtxRetain(&c, 0));
    result(cuDevicePrimaryCtxRelease(0));
    result(cuDevicePrimaryCtxReset(0));
    cuDevicePrimaryCtxGetState(0, &f, &on);
    note("%d", on);
    CUdeviceptr p;
    result(cuMemAlloc(&p, 4));
    result(cuDevicePrimaryCtxRetain(&c, 0));
    result(cuMemAlloc(&p, 4));
    result(cuDevicePrimaryCtxRelease(0));
    result(cuDevicePrimaryCtxRelease(0));
    result(cuDevicePrimaryCtxRelease(0));
    spent = true;
}

PROBE(driver, zero_bytes) {
    CUdeviceptr p;
    void *h;
    size_t t;
    result(cuMemAlloc(&p, 0));
    result(cuMemAllocHost(&h, 0));
    result(cuMemHostAlloc(&h, 0, 0));
    result(cuMemAllocManaged(&p, 0, 1));
    result(cuMemAllocAsync(&p, 0, 0));
    result(cuMemAllocPitch(&p, &t, 0, 1, 4));
    result(cuMemAllocPitch(&p, &t, 8, 1, 3));
    result(cuMemFree(0));
    result(cuMemFreeHost(0));
    result(cuMemcpyHtoD(0, 0, 0));
    result(cuMemsetD8(0, 0, 0));
}

PROBE(driver, copies) {
    auto d = (CUdeviceptr)on_device();
    result(cuMemcpyHtoD(d, pageable(), 8192));
    result(cuMemcpyHtoD((CUdeviceptr)pageable(), pageable(), 4));
    result(cuMemcpyHtoD(d, on_device(), 4));
    result(cuMemcpyDtoH(on_device(), d, 4));
    result(cuMemcpyDtoD(d, (CUdeviceptr)pinned(), 4));
    result(cuMemsetD32(d + 2, 0, 1));
    result(cuMemsetD2D16(d, 7, 0, 2, 2));
    CUDA_MEMCPY2D c = {};
    result(cuMemcpy2D(&c));
    c.srcMemoryType = c.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    c.srcDevice = d;
    c.dstDevice = d + 2048;
    c.srcPitch = c.dstPitch = 8;
    c.WidthInBytes = 16;
    c.Height = 2;
    result(cuMemcpy2D(&c));
}

PROBE(driver, address_range) {
    CUdeviceptr b = 0, d = (CUdeviceptr)on_device(100);
    size_t n = 0;
    result(cuMemGetAddressRange(&b, &n, d + 10));
    note("%d %zu", b == d, n);
    result(cuMemGetAddressRange(&b, &n, (CUdeviceptr)pageable()));
    result(cuMemGetAddressRange(&b, &n, (CUdeviceptr)pinned(100)));
    result(cuMemGetAddressRange(0, 0, d));
}

PROBE(driver, pointer_device) {
    pointer(on_device(100));
}

PROBE(driver, pointer_pinned) {
    pointer(pinned(100));
}

PROBE(driver, pointer_managed) {
    pointer(managed(100));
}

PROBE(driver, pointer_pool) {
    void *p;
    cudaMallocAsync(&p, 100, 0);
    pointer(p);
}

PROBE(driver, pointer_pageable) {
    char *p = pageable();
    pointer(p);
    unsigned t = 9;
    int d = 9;
    void *h = 0;
    CUpointer_attribute a[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                               CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                               CU_POINTER_ATTRIBUTE_HOST_POINTER};
    void *r[] = {&t, &d, &h};
    result(cuPointerGetAttributes(3, a, r, (CUdeviceptr)p));
    note("%u %d %d", t, d, h == p);
}

PROBE(driver, module_names) {
    CUmodule m = module();
    CUfunction f;
    CUdeviceptr p;
    size_t n;
    unsigned c;
    result(cuModuleGetFunction(&f, m, "absent"));
    result(cuModuleGetGlobal(&p, &n, m, "absent"));
    result(cuModuleGetGlobal(&p, &n, m, "g"));
    note("%zu", n);
    result(cuModuleGetGlobal(0, 0, m, "g"));
    result(cuModuleGetFunctionCount(&c, m));
    note("%u", c);
    result(cuModuleGetFunction(&f, 0, "k"));
    result(cuModuleUnload(m));
    result(cuModuleUnload(0));
}

PROBE(driver, bad_code) {
    CUmodule m;
    result(cuModuleLoad(&m, "/absent"));
    result(cuModuleLoadData(&m, "nonsense"));
    result(cuModuleLoadData(&m, ""));
    result(cuModuleLoadData(&m, 0));
    result(
        cuModuleLoadData(&m, ".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { add; }"));
}

PROBE(driver, function_attributes) {
    CUfunction f = function(module());
    for (int a = 0; a <= CU_FUNC_ATTRIBUTE_MAX; a++) {
        int v = -9;
        if (a != CU_FUNC_ATTRIBUTE_NUM_REGS) {
            cuFuncGetAttribute(&v, (CUfunction_attribute)a, f);
            note("%d", v);
        }
    }
    result(cuFuncSetAttribute(f, CU_FUNC_ATTRIBUTE_NUM_REGS, 1));
    int v;
    result(cuFuncGetAttribute(&v, CU_FUNC_ATTRIBUTE_NUM_REGS, 0));
}

PROBE(driver, launches) {
    CUfunction f = function(module());
    int *d = on_device<int>(), v = 1;
    void *a[] = {&d, &v};
    result(cuLaunchKernel(f, 1, 1, 1, 2048, 1, 1, 0, 0, a, 0));
    result(cuLaunchKernel(f, 0, 1, 1, 1, 1, 1, 0, 0, a, 0));
    result(cuLaunchKernel(f, 1, 1, 1, 1, 1, 1, 1 << 20, 0, a, 0));
    result(cuLaunchKernel(f, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0));
    result(cuLaunchKernel(0, 1, 1, 1, 1, 1, 1, 0, 0, a, 0));
    last_error();
}

PROBE(driver, packed_arguments) {
    CUfunction f = function(module());
    struct {
        int *p;
        int v, pad[3];
    } b = {on_device<int>(), 5};
    void *a[] = {&b.p, &b.v};
    size_t n;
    void *x[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &b, CU_LAUNCH_PARAM_BUFFER_SIZE, &n,
                 CU_LAUNCH_PARAM_END};
    for (size_t size : {12, 16, 24, 8}) {
        n = size;
        result(cuLaunchKernel(f, 1, 1, 1, 1, 1, 1, 0, 0, 0, x));
        if (size == 12) note("%d", value_at(b.p));
    }
    n = 12;
    result(cuLaunchKernel(f, 1, 1, 1, 1, 1, 1, 0, 0, a, x));
}

PROBE(driver, block_size) {
    CUfunction f = function(module());
    int g, b;
    result(cuOccupancyMaxPotentialBlockSize(&g, &b, f, 0, 0, 0));
    note("%d %d", g, b);
    cuOccupancyMaxPotentialBlockSize(
        &g, &b, f, [](int t) -> size_t { return t * 100; }, 0, 0);
    note("%d %d", g, b);
    cuOccupancyMaxPotentialBlockSize(&g, &b, f, 0, 0, 100);
    note("%d %d", g, b);
}

PROBE(driver, lookup) {
    for (auto [n, v] : {std::pair{"cuMemAlloc", 12000},
                        {"cuMemAlloc_v2", 12000},
                        {"cuAbsent", 12000},
                        {"cuMemAllocAsync", 11000},
                        {"cuMemAlloc", 99000}}) {
        void *p = &p;
        auto r = (CUdriverProcAddressQueryResult)9;
        result(cuGetProcAddress(n, &p, v, 0, &r));
        note("%d %d", !!p, r);
    }
    void *p = &p;
    auto r = (cudaDriverEntryPointQueryResult)9;
    status(cudaGetDriverEntryPointByVersion("cuAbsent", &p, 12000, 0, &r));
    note("%d %d", !!p, r);
}

PROBE(driver, virtual_memory) {
    CUmemAllocationProp p = {};
    p.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    p.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    size_t g;
    cuMemGetAllocationGranularity(&g, &p, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    note("%zu", g);
    CUmemGenericAllocationHandle h;
    CUdeviceptr a;
    int v;
    result(cuMemCreate(&h, 4096, &p, 0));
    result(cuMemCreate(&h, 2 * g, &p, 0));
    result(cuMemAddressReserve(&a, 100, 0, 0, 0));
    result(cuMemAddressReserve(&a, 4 * g, 0, 0, 0));
    result(cuMemMap(a + 4096, 2 * g, 0, h, 0));
    result(cuMemMap(a, g, 0, h, 0));
    result(cuMemMap(a, 2 * g, 0, h, 0));
    result(cuMemMap(a, 2 * g, 0, h, 0));
    result(cuMemcpyDtoH(&v, a, 4));
    CUmemAccessDesc d = {p.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    result(cuMemSetAccess(a, 4 * g, &d, 1));
    result(cuMemSetAccess(a, 2 * g, &d, 1));
    result(cuMemcpyDtoH(&v, a, 4));
    result(cuMemcpyDtoH(&v, a + 2 * g, 4));
    result(cuMemFree(a));
    result(cuMemAddressFree(a, 4 * g));
    result(cuMemUnmap(a, g));
    result(cuMemRelease(h));
    result(cuMemUnmap(a, 2 * g));
    result(cuMemAddressFree(a, 2 * g));
    result(cuMemAddressFree(a, 4 * g));
}

PROBE(driver, link_errors) {
    CUlinkState l;
    void *c;
    size_t n;
    result(cuLinkCreate(0, 0, 0, &l));
    char t[] = ".version 8.0\n.target sm_90\n.address_size 64\n.extern .func f();\n.visible .entry "
               "k() { call f,(); ret; }";
    result(cuLinkAddFile(l, CU_JIT_INPUT_PTX, "/absent", 0, 0, 0));
    result(cuLinkAddData(l, CU_JIT_INPUT_PTX, t, sizeof t, "t", 0, 0, 0));
    result(cuLinkComplete(l, &c, &n));
    result(cuLinkDestroy(l));
}

PROBE(driver, after_fault) {
    faults(2, 1);
    CUdeviceptr p;
    CUcontext c;
    CUdevice d;
    result(cuMemAlloc(&p, 4));
    result(cuCtxGetCurrent(&c));
    result(cuCtxGetDevice(&d));
    result(cuCtxCreate(&c, 0, 0, 0));
}
