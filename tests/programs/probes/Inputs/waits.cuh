// Which calls wait for a running kernel.
#pragma once

#include "probe.cuh"

PROBE(wait, free) {
    char *d = on_device();
    WAITS(new_stream(1), cudaFree(d));
}

PROBE(wait, free_null) {
    WAITS(0, cudaFree(0));
}

PROBE(wait, free_pool_memory) {
    void *p;
    cudaMallocAsync(&p, 64, 0);
    WAITS(new_stream(1), cudaFree(p));
}

PROBE(wait, free_host) {
    char *d = pinned();
    WAITS(new_stream(1), cudaFreeHost(d));
}

PROBE(wait, unregister) {
    char *p = pageable();
    cudaHostRegister(p, 4096, 0);
    WAITS(new_stream(1), cudaHostUnregister(p));
}

PROBE(wait, free_array) {
    auto a = new_array();
    WAITS(new_stream(1), cudaFreeArray(a));
}

PROBE(wait, memset_pinned) {
    char *d = pinned();
    WAITS(0, cudaMemset(d, 0, 64));
}

PROBE(wait, memset_managed) {
    char *d = managed();
    WAITS(0, cudaMemset(d, 0, 64));
}

PROBE(wait, copy_device_to_managed) {
    char *d = on_device(), *m = managed();
    WAITS(0, cudaMemcpy(m, d, 64, DEF));
}

PROBE(wait, copy_device_to_managed_as_d2d) {
    char *d = on_device(), *m = managed();
    WAITS(0, cudaMemcpy(m, d, 64, D2D));
}

PROBE(wait, copy_pageable_h2d) {
    char *d = on_device(), *h = pageable();
    WAITS(0, cudaMemcpy(d, h, 64, H2D));
}

PROBE(wait, async_pageable_h2d_1m) {
    char *d = on_device(1 << 20), *h = pageable(1 << 20);
    WAITS(0, cudaMemcpyAsync(d, h, 1 << 20, H2D));
}

PROBE(wait, async_pageable_d2h) {
    char *d = on_device(), *h = pageable();
    WAITS(0, cudaMemcpyAsync(h, d, 64, D2H));
}

PROBE(wait, async_pinned_h2h) {
    char *d = pinned(), *h = pinned();
    WAITS(0, cudaMemcpyAsync(h, d, 64, H2H));
}

PROBE(wait, async_pageable_to_pinned) {
    char *d = pageable(), *h = pinned();
    WAITS(0, cudaMemcpyAsync(h, d, 64, H2H));
}

PROBE(wait, async_pageable_to_managed) {
    char *d = pageable(), *h = managed();
    WAITS(0, cudaMemcpyAsync(h, d, 64, DEF));
}

PROBE(wait, query_legacy_blocking_busy) {
    WAITS(new_stream(), cudaStreamQuery(0));
    last_error();
}

PROBE(wait, query_blocking_legacy_busy) {
    auto s = new_stream();
    WAITS(0, cudaStreamQuery(s));
}

PROBE(wait, sync_legacy_blocking_busy) {
    WAITS(new_stream(), cudaStreamSynchronize(0));
}

PROBE(wait, sync_blocking_legacy_busy) {
    auto s = new_stream();
    WAITS(0, cudaStreamSynchronize(s));
}

PROBE(wait, sync_per_thread_legacy_busy) {
    cudaStreamQuery(cudaStreamPerThread);
    WAITS(0, cudaStreamSynchronize(cudaStreamPerThread));
}

PROBE(wait, elapsed_not_ready) {
    auto e = new_event();
    float t;
    WAITS(0, (cudaEventRecord(e), cudaEventElapsedTime(&t, e, e)));
    last_error();
}

PROBE(wait, async_pageable_h2d_4m) {
    char *d = on_device(4 << 20), *h = pageable(4 << 20);
    WAITS(0, cudaMemcpyAsync(d, h, 4 << 20, H2D));
}

PROBE(wait, async_pageable_h2d_64m) {
    char *d = on_device(64 << 20), *h = pageable(64 << 20);
    WAITS(0, cudaMemcpyAsync(d, h, 64 << 20, H2D));
}

PROBE(wait, async_pinned_default_kind) {
    char *d = pinned(), *h = pinned();
    WAITS(0, cudaMemcpyAsync(h, d, 64, DEF));
}

PROBE(wait, event_in_blocking_legacy_busy) {
    auto s = new_stream();
    auto e = new_event();
    WAITS(0, (cudaEventRecord(e, s), cudaEventSynchronize(e)));
}

PROBE(wait, free_async_then_host_sync) {
    void *p;
    auto s = new_stream(1);
    cudaMallocAsync(&p, 64, s);
    WAITS(new_stream(1), (cudaFreeAsync(p, s), cudaStreamSynchronize(s)));
}

PROBE(wait, malloc) {
    void *p;
    WAITS(new_stream(1), cudaMalloc(&p, 64));
}

PROBE(wait, free_managed) {
    char *d = managed();
    WAITS(new_stream(1), cudaFree(d));
}

PROBE(wait, memset_device) {
    char *d = on_device();
    WAITS(0, cudaMemset(d, 0, 64));
}

PROBE(wait, copy_d2d) {
    char *d = on_device();
    WAITS(0, cudaMemcpy(d, d + 64, 64, D2D));
}

PROBE(wait, copy_pinned_h2d) {
    char *d = on_device(), *h = pinned();
    WAITS(0, cudaMemcpy(d, h, 64, H2D));
}

PROBE(wait, copy_pageable_h2h) {
    char *d = pageable(), *h = pageable();
    WAITS(0, cudaMemcpy(d, h, 64, H2H));
}

PROBE(wait, copy_other_nonblocking) {
    char *d = on_device(), *h = pageable();
    WAITS(new_stream(1), cudaMemcpy(h, d, 64, D2H));
}

PROBE(wait, copy_peer) {
    char *d = on_device();
    WAITS(0, cudaMemcpyPeer(d, 0, d + 64, 0, 64));
}

PROBE(wait, to_symbol) {
    int v = 1;
    cudaMemcpyToSymbol(table, &v, 4);
    WAITS(0, cudaMemcpyToSymbol(table, &v, 4));
}

PROBE(wait, async_pageable_h2h) {
    char *d = pageable(), *h = pageable();
    WAITS(0, cudaMemcpyAsync(d, h, 64, H2H));
}

PROBE(wait, async_pinned_to_pageable) {
    char *d = pageable(), *h = pinned();
    WAITS(0, cudaMemcpyAsync(d, h, 64, H2H));
}

PROBE(wait, async_managed_to_pageable) {
    char *d = pageable(), *h = managed();
    WAITS(0, cudaMemcpyAsync(d, h, 64, DEF));
}

PROBE(wait, async_managed_to_pinned) {
    char *d = pinned(), *h = managed();
    WAITS(0, cudaMemcpyAsync(d, h, 64, DEF));
}

PROBE(wait, async_managed_as_h2h) {
    char *d = managed(), *h = managed();
    WAITS(0, cudaMemcpyAsync(d, h, 64, H2H));
}

PROBE(wait, async_registered_d2h) {
    char *d = on_device(), *h = pageable();
    cudaHostRegister(h, 4096, 0);
    WAITS(0, cudaMemcpyAsync(h, d, 64, D2H));
}

PROBE(wait, async_memset_pinned) {
    char *h = pinned();
    WAITS(0, cudaMemsetAsync(h, 0, 64));
}

PROBE(wait, async_pageable_h2d_2m) {
    char *d = on_device(2 << 20), *h = pageable(2 << 20);
    WAITS(0, cudaMemcpyAsync(d, h, 2 << 20, H2D));
}

PROBE(wait, destroy_stream) {
    auto s = new_stream(1);
    WAITS(s, cudaStreamDestroy(s));
}

PROBE(wait, destroy_texture) {
    auto t = new_texture(array_resource(new_array()));
    WAITS(new_stream(1), cudaDestroyTextureObject(t));
}

PROBE(wait, set_stack_limit) {
    WAITS(new_stream(1), cudaDeviceSetLimit(cudaLimitStackSize, 2048));
}

PROBE(wait, register) {
    char *p = pageable();
    WAITS(new_stream(1), cudaHostRegister(p, 4096, 0));
}

PROBE(wait, pool_destroy) {
    auto m = new_pool();
    WAITS(new_stream(1), cudaMemPoolDestroy(m));
}

PROBE(wait, free_async_plain) {
    char *d = on_device();
    auto s = new_stream(1);
    WAITS(s, cudaFreeAsync(d, s));
}
