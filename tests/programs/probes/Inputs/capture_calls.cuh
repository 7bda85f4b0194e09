// Which further calls spoil a capture.
#pragma once

#include "probe.cuh"

PROBE(cap3, get_device) {
    int d;
    IN_CAPTURE(cudaStreamGetDevice(capturing, &d));
}

PROBE(cap3, get_attribute) {
    cudaLaunchAttributeValue v;
    IN_CAPTURE(cudaStreamGetAttribute(capturing, cudaLaunchAttributePriority, &v));
}

PROBE(cap3, set_attribute) {
    cudaLaunchAttributeValue v = {};
    IN_CAPTURE(cudaStreamSetAttribute(capturing, cudaLaunchAttributePriority, &v));
}

PROBE(cap3, copy_attributes) {
    auto s = new_stream(1);
    IN_CAPTURE(cudaStreamCopyAttributes(capturing, s));
}

PROBE(cap3, legacy_priority) {
    int i;
    IN_CAPTURE(cudaStreamGetPriority(0, &i));
}

PROBE(cap3, legacy_id) {
    unsigned long long i;
    IN_CAPTURE(cudaStreamGetId(0, &i));
}

PROBE(cap3, legacy_is_capturing) {
    cudaStreamCaptureStatus t;
    IN_CAPTURE(cudaStreamIsCapturing(0, &t));
}

PROBE(cap3, legacy_zero_memset) {
    char *d = on_device();
    IN_CAPTURE(cudaMemset(d, 0, 0));
}

PROBE(cap3, zero_copy) {
    char *d = on_device();
    IN_CAPTURE(cudaMemcpyAsync(d, d + 64, 0, D2D, capturing));
}

PROBE(cap3, malloc_array) {
    auto f = cudaCreateChannelDesc<float>();
    cudaArray_t a;
    IN_CAPTURE(cudaMallocArray(&a, &f, 8, 8));
}

PROBE(cap3, free_array) {
    auto a = new_array();
    IN_CAPTURE(cudaFreeArray(a));
}

PROBE(cap3, free_null) {
    IN_CAPTURE(cudaFree(0));
}

PROBE(cap3, free_host) {
    char *h = pinned();
    IN_CAPTURE(cudaFreeHost(h));
}

PROBE(cap3, free_pool_memory) {
    void *p;
    cudaMallocAsync(&p, 64, 0);
    IN_CAPTURE(cudaFree(p));
}

PROBE(cap3, unregister) {
    char *p = pageable();
    cudaHostRegister(p, 4096, 0);
    IN_CAPTURE(cudaHostUnregister(p));
}

PROBE(cap3, host_zero) {
    void *p;
    IN_CAPTURE(cudaMallocHost(&p, 0));
}

PROBE(cap3, destroy_texture) {
    auto t = new_texture(array_resource(new_array()));
    IN_CAPTURE(cudaDestroyTextureObject(t));
}

PROBE(cap3, create_surface) {
    auto r =
        array_resource(new_array(8, 8, cudaCreateChannelDesc<float>(), cudaArraySurfaceLoadStore));
    cudaSurfaceObject_t s;
    IN_CAPTURE(cudaCreateSurfaceObject(&s, &r));
}

PROBE(cap3, advise) {
    char *m = managed();
    IN_CAPTURE(cudaMemAdvise(m, 4096, cudaMemAdviseSetReadMostly, GPU));
}

PROBE(cap3, prefetch_other_stream) {
    char *m = managed();
    auto s = new_stream(1);
    IN_CAPTURE(cudaMemPrefetchAsync(m, 4096, GPU, 0, s));
}

PROBE(cap3, pool_create) {
    cudaMemPoolProps p = {};
    p.allocType = cudaMemAllocationTypePinned;
    p.location = GPU;
    cudaMemPool_t m;
    IN_CAPTURE(cudaMemPoolCreate(&m, &p));
}

PROBE(cap3, pool_destroy) {
    auto m = new_pool();
    IN_CAPTURE(cudaMemPoolDestroy(m));
}

PROBE(cap3, pool_get_attribute) {
    auto m = new_pool();
    uint64_t v;
    IN_CAPTURE(cudaMemPoolGetAttribute(m, cudaMemPoolAttrUsedMemCurrent, &v));
}

PROBE(cap3, pool_set_attribute) {
    auto m = new_pool();
    uint64_t v = 1;
    IN_CAPTURE(cudaMemPoolSetAttribute(m, cudaMemPoolAttrReleaseThreshold, &v));
}

PROBE(cap3, default_pool) {
    cudaMemPool_t m;
    IN_CAPTURE(cudaDeviceGetDefaultMemPool(&m, 0));
}

PROBE(cap3, graph_trim) {
    IN_CAPTURE(cudaDeviceGraphMemTrim(0));
}

PROBE(cap3, exec_update) {
    auto g = new_graph();
    empty_node(g);
    auto x = instantiated(g);
    cudaGraphExecUpdateResultInfo r;
    IN_CAPTURE(cudaGraphExecUpdate(x, g, &r));
}

PROBE(cap3, get_limit) {
    size_t n;
    IN_CAPTURE(cudaDeviceGetLimit(&n, cudaLimitStackSize));
}

PROBE(cap3, set_fetch_limit) {
    IN_CAPTURE(cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, 64));
}

PROBE(cap3, cache_config) {
    IN_CAPTURE(cudaDeviceSetCacheConfig(cudaFuncCachePreferNone));
}

PROBE(cap3, pointer_attributes) {
    char *d = on_device();
    cudaPointerAttributes a;
    IN_CAPTURE(cudaPointerGetAttributes(&a, d));
}

PROBE(cap3, add_callback) {
    IN_CAPTURE(cudaStreamAddCallback(
        capturing, [](cudaStream_t, cudaError_t, void *) {}, 0, 0));
}

PROBE(cap3, sync_event_outside) {
    auto e = new_event();
    cudaEventRecord(e);
    IN_RELAXED_CAPTURE(cudaEventSynchronize(e));
}

PROBE(cap3, wait_finished_event) {
    auto e = new_event();
    cudaEventRecord(e);
    cudaDeviceSynchronize();
    IN_CAPTURE(cudaStreamWaitEvent(capturing, e));
}

PROBE(cap3, elapsed_captured) {
    auto e = new_event();
    float t;
    IN_CAPTURE((cudaEventRecord(e, capturing), cudaEventElapsedTime(&t, e, e)));
}

PROBE(cap3, event_after_end) {
    auto e = new_event();
    CAPTURED(cudaEventRecord(e, capturing));
    float t;
    status(cudaEventQuery(e));
    status(cudaEventSynchronize(e));
    status(cudaStreamWaitEvent(new_stream(), e));
    status(cudaEventElapsedTime(&t, e, e));
}

PROBE(cap3, bad_launch) {
    IN_CAPTURE((empty<<<1, 2048, 0, capturing>>>(), cudaGetLastError()));
}

PROBE(cap3, free_outside_allocation) {
    void *p;
    cudaMallocAsync(&p, 64, 0);
    IN_CAPTURE(cudaFreeAsync(p, capturing));
}

PROBE(cap3, malloc_async_zero) {
    void *p;
    IN_CAPTURE(cudaMallocAsync(&p, 0, capturing));
}

PROBE(cap3, batch_copy) {
    char *d = on_device();
    void *t[] = {d};
    const void *f[] = {d + 64};
    size_t n[] = {16}, i[] = {0};
    cudaMemcpyAttributes a = {};
    a.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    IN_CAPTURE(cudaMemcpyBatchAsync(t, f, n, 1, &a, i, 1, capturing));
}

PROBE(cap3, peer_copy_3d) {
    char *d = on_device();
    cudaMemcpy3DPeerParms c = {};
    c.srcPtr = {d, 64, 64, 4};
    c.dstPtr = {d + 1024, 64, 64, 4};
    c.extent = {16, 2, 1};
    IN_CAPTURE(cudaMemcpy3DPeerAsync(&c, capturing));
}

PROBE(cap3, instantiate_its_graph) {
    cudaGraph_t g;
    cudaStreamCaptureStatus t;
    cudaGraphExec_t x;
    IN_RELAXED_CAPTURE(
        (cudaStreamGetCaptureInfo(capturing, &t, 0, &g), cudaGraphInstantiate(&x, g, 0)));
}

PROBE(cap3, clone_its_graph) {
    cudaGraph_t g, c;
    cudaStreamCaptureStatus t;
    IN_RELAXED_CAPTURE((cudaStreamGetCaptureInfo(capturing, &t, 0, &g), cudaGraphClone(&c, g)));
}

PROBE(cap3, end_null_graph) {
    auto s = new_stream(1);
    cudaStreamBeginCapture(s, cudaStreamCaptureModeRelaxed);
    status(cudaStreamEndCapture(s, 0));
    cudaStreamCaptureStatus t;
    cudaStreamIsCapturing(s, &t);
    note("%d", t);
    cudaGraph_t g;
    cudaStreamEndCapture(s, &g);
}

PROBE(cap3, after_invalidation) {
    IN_CAPTURE((cudaStreamSynchronize(capturing), status(cudaStreamSynchronize(capturing)),
                status(cudaEventRecord(new_event(), capturing)), empty<<<1, 1, 0, capturing>>>(),
                cudaGetLastError()));
}

PROBE(cap3, library_load) {
    cudaLibrary_t l;
    IN_CAPTURE(cudaLibraryLoadData(
        &l, ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k() { ret; }", 0, 0, 0,
        0, 0, 0));
}

PROBE(cap3, dense_memset3d_nodes) {
    char *d = on_device();
    note_node_types(CAPTURED(cudaMemset3DAsync({d, 64, 64, 4}, 1, {16, 4, 3}, capturing)));
}

PROBE(cap3, keeps_priority) {
    int least, most;
    cudaDeviceGetStreamPriorityRange(&least, &most);
    cudaStream_t s;
    cudaStreamCreateWithPriority(&s, 1, -2);
    cudaStreamBeginCapture(s, cudaStreamCaptureModeRelaxed);
    empty<<<1, 1, 0, s>>>();
    cudaGraph_t g;
    cudaStreamEndCapture(s, &g);
    cudaLaunchAttributeValue v = {};
    status(cudaGraphKernelNodeGetAttribute(node_of(g), cudaLaunchAttributePriority, &v));
    note("%d", v.priority);
}
