// Memory pools.
#pragma once

#include "probe.cuh"

PROBE(pool, small_limit) {
    auto m = new_pool(1 << 20);
    void *p;
    for (size_t n : {2, 16, 64}) status(cudaMallocFromPoolAsync(&p, n << 20, m, 0));
}

PROBE(pool, free_async_other_kinds) {
    status(cudaFreeAsync(managed(), 0));
    status(cudaFreeAsync(pinned(), 0));
    status(cudaFreeAsync(pageable(), 0));
}

PROBE(pool, access_none_on_own_device) {
    cudaMemAccessDesc d = {GPU, cudaMemAccessFlagsProtNone};
    status(cudaMemPoolSetAccess(new_pool(), &d, 1));
}

PROBE(pool, host_pool_access) {
    auto m = new_pool(0, cudaMemLocationTypeHostNuma);
    cudaMemAccessFlags f;
    cudaMemLocation l = GPU;
    status(cudaMemPoolGetAccess(&f, m, &l));
    note("%d", f);
    status(cudaDeviceSetMemPool(0, m));
    cudaDeviceGetDefaultMemPool(&m, 0);
    cudaDeviceSetMemPool(0, m);
}

PROBE(pool, bad_device) {
    cudaMemPool_t m;
    status(cudaDeviceGetDefaultMemPool(&m, 9));
    status(cudaDeviceGetMemPool(&m, 9));
    status(cudaMemPoolDestroy(0));
}

PROBE(pool, copy_past_end) {
    void *p;
    cudaMallocAsync(&p, 100, 0);
    status(cudaMemsetAsync(p, 0, 104, 0));
    note_pointer(p);
}

PROBE(pool, graph_footprint) {
    auto x = instantiated(memory_graph());
    cudaGraphLaunch(x, capturing);
    cudaStreamSynchronize(capturing);
    uint64_t v;
    for (int a = 0; a < 4; a++) {
        cudaDeviceGetGraphMemAttribute(0, (cudaGraphMemAttributeType)a, &v);
        note("%llu", v);
    }
}

PROBE(pool, limit_granularity) {
    auto m = new_pool(1 << 20);
    void *p;
    for (int i = 0; i < 5; i++) status(cudaMallocFromPoolAsync(&p, 8 << 20, m, 0));
    m = new_pool(33 << 20);
    for (int i = 0; i < 3; i++) status(cudaMallocFromPoolAsync(&p, 24 << 20, m, 0));
}

PROBE(pool2, use_after_free) {
    auto m = new_pool();
    void *p;
    cudaMallocFromPoolAsync(&p, 100, m, 0);
    note_pool(m);
    cudaFreeAsync(p, 0);
    note_pool(m);
    cudaDeviceSynchronize();
    note_pool(m);
}

PROBE(pool2, threshold) {
    auto m = new_pool();
    uint64_t v = ~0ull;
    cudaMemPoolSetAttribute(m, cudaMemPoolAttrReleaseThreshold, &v);
    void *p;
    cudaMallocFromPoolAsync(&p, 40 << 20, m, 0);
    note_pool(m);
    cudaFreeAsync(p, 0);
    cudaDeviceSynchronize();
    note_pool(m);
    cudaMemPoolTrimTo(m, 1);
    note_pool(m);
    cudaMemPoolTrimTo(m, 0);
    note_pool(m);
}

PROBE(pool2, free_async_plain) {
    status(cudaFreeAsync(on_device(), 0));
    status(cudaFreeAsync(0, 0));
    void *p;
    cudaMallocAsync(&p, 4096, 0);
    status(cudaFreeAsync((char *)p + 512, 0));
    status(cudaFreeAsync(p, 0));
    status(cudaFreeAsync(p, 0));
}

PROBE(pool2, bad_properties) {
    cudaMemPoolProps p = {};
    cudaMemPool_t m;
    status(cudaMemPoolCreate(&m, &p));
    p.allocType = cudaMemAllocationTypePinned;
    p.location = {cudaMemLocationTypeDevice, 9};
    status(cudaMemPoolCreate(&m, &p));
    p.location = GPU;
    p.reserved[3] = 1;
    status(cudaMemPoolCreate(&m, &p));
    status(cudaDeviceSetMemPool(9, new_pool()));
}

PROBE(pool2, access) {
    cudaMemAccessDesc d = {GPU, cudaMemAccessFlagsProtReadWrite};
    auto m = new_pool(0, cudaMemLocationTypeHostNuma);
    status(cudaMemPoolSetAccess(m, &d, 1));
    cudaMemAccessFlags f;
    cudaMemLocation l = GPU;
    cudaMemPoolGetAccess(&f, m, &l);
    note("%d", f);
    status(cudaMemPoolSetAccess(new_pool(), &d, 1));
    d.flags = cudaMemAccessFlagsProtRead;
    status(cudaMemPoolSetAccess(new_pool(), &d, 1));
}
