// The device's and kernels' settings.
#pragma once

#include "probe.cuh"

__global__ void local(int *p) {
    volatile int a[100];
    for (int i = 0; i < 100; i++) a[i] = i;
    *p = a[*p];
}

__global__ void vast(int *p) {
    volatile int a[100000];
    a[*p] = 1;
    p[1] = a[p[1]];
}

__global__ void __launch_bounds__(128, 4) bounded() {}

static void describe(const void *f) {
    cudaFuncAttributes a;
    if (!status(cudaFuncGetAttributes(&a, f)))
        note("const=%zu local=%zu regs=%d threads=%d ca=%d dynamic=%d", a.constSizeBytes,
             a.localSizeBytes, a.numRegs, a.maxThreadsPerBlock, a.cacheModeCA,
             a.maxDynamicSharedSizeBytes);
}

PROBE(func, attributes_bounded) {
    describe((void *)bounded);
    int n = -1;
    status(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, bounded, 256, 0));
    note("%d", n);
}

PROBE(func, name) {
    const char *n = "";
    status(cudaFuncGetName(&n, (void *)add));
    note("%s", n);
}

PROBE(func, dynamic_limit_lowered) {
    status(cudaFuncSetAttribute(bounded, cudaFuncAttributeMaxDynamicSharedMemorySize, 100));
    bounded<<<1, 1, 200>>>();
    last_error();
    status(cudaFuncSetAttribute(bounded, cudaFuncAttributeMaxDynamicSharedMemorySize, -1));
}

PROBE(func, shared_wraps_32_bits) {
    empty<<<1, 1, (1ull << 32) + 16>>>();
    last_error();
}

PROBE(func, policy_read_back) {
    status(cudaFuncSetAttribute(mul, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    status(cudaFuncSetAttribute(mul, cudaFuncAttributeClusterSchedulingPolicyPreference, 9));
    cudaFuncAttributes a;
    cudaFuncGetAttributes(&a, mul);
    note("%d", a.nonPortableClusterSizeAllowed);
}

PROBE(func, cache_config_and_occupancy) {
    int n;
    for (auto c : {cudaFuncCachePreferL1, cudaFuncCachePreferEqual, cudaFuncCachePreferNone}) {
        cudaFuncSetCacheConfig(reads, c);
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, reads, 64, 16384);
        note("%d", n);
    }
}

PROBE(func, available_shared) {
    size_t n = 7;
    for (int b : {1, 2, 33}) {
        status(cudaOccupancyAvailableDynamicSMemPerBlock(&n, add, b, 64));
        note("%zu", n);
    }
}

PROBE(func, cluster_of_zero) {
    status(launch_with(attribute(cudaLaunchAttributeClusterDimension, 0)));
    status(launch_with(attribute(cudaLaunchAttributeClusterDimension, 1)));
}

PROBE(func, completion_event_timed) {
    auto a = attribute(cudaLaunchAttributeLaunchCompletionEvent);
    a.val.launchCompletionEvent.event = new_event();
    status(launch_with(a, new_stream()));
}

PROBE(func, launch_by_function_handle) {
    cudaFunction_t f;
    cudaKernel_t k;
    cudaGetFuncBySymbol(&f, (void *)empty);
    cudaGetKernel(&k, empty);
    status(cudaLaunchKernel((void *)f, 1, 1, 0, 0, 0));
    status(cudaLaunchKernel((void *)k, 1, 1, 0, 0, 0));
}

PROBE(device, heap_limit_rounding) {
    set_limit(cudaLimitMallocHeapSize, 1);
    set_limit(cudaLimitMallocHeapSize, 10000001);
    set_limit(cudaLimitMallocHeapSize, 0);
    set_limit(cudaLimitMallocHeapSize, 8 << 20);
}

PROBE(device, printf_limit_rounding) {
    set_limit(cudaLimitPrintfFifoSize, 1);
    set_limit(cudaLimitPrintfFifoSize, 10000001);
}

PROBE(device, stack_limit_small) {
    set_limit(cudaLimitStackSize, 0);
    set_limit(cudaLimitStackSize, 400 << 10);
    set_limit(cudaLimitStackSize, 1024);
}

PROBE(device, fetch_limit) {
    for (size_t v : {0, 33, 128, 129}) set_limit(cudaLimitMaxL2FetchGranularity, v);
}

PROBE(device, unknown_limit) {
    size_t n;
    status(cudaDeviceGetLimit(&n, (cudaLimit)99));
    status(cudaDeviceSetLimit((cudaLimit)99, 1));
}

PROBE(device, heap_limit_after_use) {
    heap<<<1, 1>>>(pinned<void *>(), 64);
    cudaDeviceSynchronize();
    status(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 8 << 20));
    status(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
}

PROBE(device, flags) {
    for (unsigned f : {3u, 8u, 16u, 0x80u, 0x100u, 0u}) {
        unsigned r = 99;
        note("%d", cudaSetDeviceFlags(f));
        cudaGetDeviceFlags(&r);
        note("=%u", r);
    }
}

PROBE(device, init_and_valid) {
    status(cudaInitDevice(0, 0, 8));
    int l[] = {0, 0, 9};
    status(cudaSetValidDevices(l, 2));
    status(cudaSetValidDevices(l + 2, 1));
    status(cudaSetDevice(-1));
}

PROBE(device, peers) {
    int v = 9;
    status(cudaDeviceGetP2PAttribute(&v, cudaDevP2PAttrAccessSupported, 0, 0));
    status(cudaDeviceDisablePeerAccess(0));
    status(cudaDeviceEnablePeerAccess(9, 0));
    status(cudaDeviceGetByPCIBusId(&v, "nonsense"));
}

PROBE(device, bank_size) {
    cudaSharedMemConfig c;
    status(cudaDeviceSetSharedMemConfig(cudaSharedMemBankSizeEightByte));
    cudaDeviceGetSharedMemConfig(&c);
    note("%d", c);
}

PROBE(func2, launch_attribute_ids) {
    for (int id : {0, 3, 5, 8, 9, 10, 14, 15, 40}) note("%d:%d", id, launch_with(attribute(id)));
}

PROBE(func2, occupancy_edges) {
    int n = -1;
    status(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, add, 0, 0));
    note("%d", n);
    status(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, add, 2048, 0));
    note("%d", n);
    status(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, add, 64, 100000));
    note("%d", n);
}

PROBE(func2, device_cache_config) {
    int n;
    cudaDeviceSetCacheConfig(cudaFuncCachePreferL1);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, add, 64, 16384);
    note("%d", n);
    cudaDeviceSetCacheConfig(cudaFuncCachePreferNone);
    cudaFuncSetCacheConfig(add, cudaFuncCachePreferEqual);
    cudaFuncAttributes a;
    cudaFuncGetAttributes(&a, add);
    note("%d", a.preferredShmemCarveout);
}

PROBE(func2, not_a_kernel) {
    cudaFuncAttributes a;
    status(cudaFuncGetAttributes(&a, (void *)nop));
    status(cudaFuncGetAttributes(&a, (void *)0));
    status(cudaLaunchKernel((void *)nop, 1, 1, 0, 0, 0));
}

PROBE(func2, programmatic_event_timed) {
    auto a = attribute(cudaLaunchAttributeProgrammaticEvent);
    a.val.programmaticEvent.event = new_event();
    status(launch_with(a, new_stream()));
    a.val.programmaticEvent.event = new_event(2);
    status(launch_with(a, new_stream()));
}

PROBE(func2, stack_grows) {
    vast<<<1, 1>>>(on_device<int>());
    status(cudaDeviceSynchronize());
    size_t n;
    cudaDeviceGetLimit(&n, cudaLimitStackSize);
    note("%zu", n);
    spent = true;
}

PROBE(reset, preferences) {
    cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync);
    cudaDeviceSetCacheConfig(cudaFuncCachePreferL1);
    set_limit(cudaLimitMaxL2FetchGranularity, 32);
    set_limit(cudaLimitDevRuntimePendingLaunchCount, 4096);
    set_limit(cudaLimitMallocHeapSize, 16 << 20);
    cudaDeviceReset();
    unsigned f;
    cudaGetDeviceFlags(&f);
    cudaFuncCache c;
    cudaDeviceGetCacheConfig(&c);
    note("flags=%u cache=%d", f, c);
    for (auto l : {cudaLimitMaxL2FetchGranularity, cudaLimitDevRuntimePendingLaunchCount,
                   cudaLimitMallocHeapSize}) {
        size_t n;
        cudaDeviceGetLimit(&n, l);
        note("%zu", n);
    }
}

PROBE(reset, last_error) {
    cudaSetDevice(9);
    cudaDeviceReset();
    last_error();
}

PROBE(reset, graph) {
    auto g = new_graph();
    empty_node(g);
    cudaDeviceReset();
    size_t c = 0;
    status(cudaGraphGetNodes(g, 0, &c));
    note("%zu", c);
}

PROBE(reset, pool) {
    auto m = new_pool();
    void *p;
    cudaMallocFromPoolAsync(&p, 64, m, 0);
    cudaMemPool_t d;
    cudaDeviceGetDefaultMemPool(&d, 0);
    uint64_t v = 77;
    cudaMemPoolSetAttribute(d, cudaMemPoolAttrReleaseThreshold, &v);
    cudaDeviceReset();
    note_pointer(p);
    cudaDeviceGetDefaultMemPool(&d, 0);
    cudaMemPoolGetAttribute(d, cudaMemPoolAttrReleaseThreshold, &v);
    note("%llu", v);
}

PROBE(reset, registered) {
    char *p = pageable();
    cudaHostRegister(p, 4096, 0);
    cudaDeviceReset();
    note_pointer(p);
    status(cudaHostUnregister(p));
}
