// What a capture allows.
#pragma once

#include "probe.cuh"

PROBE(cap, malloc_zero) {
    void *p;
    IN_CAPTURE(cudaMalloc(&p, 0));
}

PROBE(cap, malloc_host) {
    void *p;
    IN_CAPTURE(cudaMallocHost(&p, 64));
}

PROBE(cap, malloc_managed) {
    void *p;
    IN_CAPTURE(cudaMallocManaged(&p, 64));
}

PROBE(cap, host_register) {
    char *p = pageable();
    IN_CAPTURE(cudaHostRegister(p, 4096, 0));
}

PROBE(cap, mem_get_info) {
    size_t a, b;
    IN_CAPTURE(cudaMemGetInfo(&a, &b));
}

PROBE(cap, elapsed_outside) {
    auto a = new_event();
    cudaEventRecord(a);
    float t;
    IN_CAPTURE(cudaEventElapsedTime(&t, a, a));
}

PROBE(cap, query_unrecorded_event) {
    auto a = new_event();
    IN_CAPTURE(cudaEventQuery(a));
}

PROBE(cap, query_other_stream) {
    auto s = new_stream(1);
    IN_CAPTURE(cudaStreamQuery(s));
}

PROBE(cap, get_id) {
    unsigned long long i;
    IN_CAPTURE(cudaStreamGetId(capturing, &i));
}

PROBE(cap, get_priority) {
    int i;
    IN_CAPTURE(cudaStreamGetPriority(capturing, &i));
}

PROBE(cap, get_flags) {
    unsigned i;
    IN_CAPTURE(cudaStreamGetFlags(capturing, &i));
}

PROBE(cap, prefetch) {
    char *m = managed();
    IN_CAPTURE(cudaMemPrefetchAsync(m, 4096, GPU, 0, capturing));
}

PROBE(cap, attach) {
    char *m = managed();
    IN_CAPTURE(cudaStreamAttachMemAsync(capturing, m, 0, cudaMemAttachSingle));
}

PROBE(cap, graph_launch) {
    auto g = new_graph();
    empty_node(g);
    auto x = instantiated(g);
    IN_CAPTURE(cudaGraphLaunch(x, capturing));
}

PROBE(cap, graph_launch_other_stream) {
    auto g = new_graph();
    empty_node(g);
    auto x = instantiated(g);
    auto s = new_stream(1);
    IN_CAPTURE(cudaGraphLaunch(x, s));
}

PROBE(cap, graph_upload) {
    auto g = new_graph();
    empty_node(g);
    auto x = instantiated(g);
    IN_CAPTURE(cudaGraphUpload(x, capturing));
}

PROBE(cap, instantiate) {
    auto g = new_graph();
    empty_node(g);
    cudaGraphExec_t x;
    IN_CAPTURE(cudaGraphInstantiate(&x, g, 0));
}

PROBE(cap, exec_destroy) {
    auto g = new_graph();
    empty_node(g);
    auto x = instantiated(g);
    IN_CAPTURE(cudaGraphExecDestroy(x));
}

PROBE(cap, pageable_d2h) {
    char *d = on_device(), *h = pageable();
    IN_CAPTURE(cudaMemcpyAsync(h, d, 64, D2H, capturing));
}

PROBE(cap, pageable_h2h) {
    char *d = pageable(), *h = pageable();
    IN_CAPTURE(cudaMemcpyAsync(h, d, 64, H2H, capturing));
}

PROBE(cap, bad_copy) {
    char *d = on_device();
    IN_CAPTURE(cudaMemcpyAsync(d, 0, 64, D2D, capturing));
}

PROBE(cap, bad_memset) {
    char *d = on_device();
    IN_CAPTURE(cudaMemsetAsync(d, 0, 1 << 30, capturing));
}

PROBE(cap, peer_copy) {
    char *d = on_device();
    IN_CAPTURE(cudaMemcpyPeerAsync(d, 0, d + 64, 0, 64, capturing));
}

PROBE(cap, nonblocking_sync_copy) {
    char *d = on_device(), *h = pageable();
    IN_NONBLOCKING_CAPTURE(cudaMemcpy(d, h, 64, H2D));
}

PROBE(cap, nonblocking_sync_copy_back) {
    char *d = on_device(), *h = pageable();
    IN_NONBLOCKING_CAPTURE(cudaMemcpy(h, d, 64, D2H));
}

PROBE(cap, nonblocking_memset) {
    char *d = on_device();
    IN_NONBLOCKING_CAPTURE(cudaMemset(d, 0, 64));
}

PROBE(cap, nonblocking_to_symbol) {
    int v = 1;
    cudaMemcpyToSymbol(table, &v, 4);
    IN_NONBLOCKING_CAPTURE(cudaMemcpyToSymbol(table, &v, 4));
}

PROBE(cap, nonblocking_legacy_launch) {
    IN_NONBLOCKING_CAPTURE((empty<<<1, 1>>>(), cudaGetLastError()));
}

PROBE(cap, legacy_zero_copy) {
    char *d = on_device();
    IN_CAPTURE(cudaMemcpy(d, d, 0, D2D));
}

PROBE(cap, legacy_flags) {
    unsigned f;
    IN_CAPTURE(cudaStreamGetFlags(0, &f));
}

PROBE(cap, malloc_async_other_stream) {
    auto s = new_stream(1);
    void *p;
    IN_CAPTURE(cudaMallocAsync(&p, 64, s));
}

PROBE(cap, free_async_other_stream) {
    auto s = new_stream(1);
    void *p;
    cudaMallocAsync(&p, 64, s);
    IN_CAPTURE(cudaFreeAsync(p, s));
}

PROBE(cap, host_pool) {
    auto m = new_pool(0, cudaMemLocationTypeHostNuma);
    void *p;
    IN_CAPTURE(cudaMallocFromPoolAsync(&p, 64, m, capturing));
}

PROBE(cap, pool_trim) {
    auto m = new_pool();
    IN_CAPTURE(cudaMemPoolTrimTo(m, 0));
}

PROBE(cap, create_texture) {
    auto r = linear_resource(on_device(), 64);
    cudaTextureDesc d = {};
    cudaTextureObject_t t;
    IN_CAPTURE(cudaCreateTextureObject(&t, &r, &d, 0));
}

PROBE(cap, func_attribute) {
    IN_CAPTURE(cudaFuncSetAttribute(empty, cudaFuncAttributeMaxDynamicSharedMemorySize, 49152));
}

PROBE(cap, symbol_address) {
    void *p;
    IN_CAPTURE(cudaGetSymbolAddress(&p, weights));
}

PROBE(cap, set_stack_limit) {
    IN_CAPTURE(cudaDeviceSetLimit(cudaLimitStackSize, 1024));
}

PROBE(cap, relaxed_device_sync) {
    IN_RELAXED_CAPTURE(cudaDeviceSynchronize());
}

PROBE(cap, relaxed_free) {
    char *d = on_device();
    IN_RELAXED_CAPTURE(cudaFree(d));
}

PROBE(cap, relaxed_stream_sync_other) {
    auto s = new_stream(1);
    IN_RELAXED_CAPTURE(cudaStreamSynchronize(s));
}

PROBE(cap, local_other_thread_device_sync) {
    IN_LOCAL_CAPTURE(ON_OTHER_THREAD(cudaDeviceSynchronize()));
}

PROBE(cap, global_other_thread_malloc) {
    void *p;
    IN_NONBLOCKING_CAPTURE(ON_OTHER_THREAD(cudaMalloc(&p, 64)));
}

PROBE(cap, end_on_other_thread) {
    cudaGraph_t g;
    IN_NONBLOCKING_CAPTURE(ON_OTHER_THREAD(cudaStreamEndCapture(capturing, &g)));
}

PROBE(cap, wait_unrecorded) {
    auto e = new_event();
    IN_CAPTURE(cudaStreamWaitEvent(capturing, e));
}

PROBE(cap, destroy_captured_event) {
    auto e = new_event();
    IN_CAPTURE((cudaEventRecord(e, capturing), cudaEventDestroy(e)));
}

PROBE(cap, destroy_unjoined_side_stream) {
    auto e = new_event();
    auto s = new_stream(1);
    IN_CAPTURE((cudaEventRecord(e, capturing), cudaStreamWaitEvent(s, e), empty<<<1, 1, 0, s>>>(),
                cudaStreamDestroy(s)));
}

PROBE(cap, destroy_its_graph) {
    cudaGraph_t g;
    cudaStreamCaptureStatus t;
    IN_CAPTURE((cudaStreamGetCaptureInfo(capturing, &t, 0, &g), cudaGraphDestroy(g)));
}

PROBE(cap, drop_dependencies) {
    IN_CAPTURE(
        cudaStreamUpdateCaptureDependencies(capturing, 0, 0, 0, cudaStreamSetCaptureDependencies));
}

PROBE(cap, per_thread) {
    status(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    empty<<<1, 1, 0, cudaStreamPerThread>>>();
    cudaGraph_t g;
    status(cudaStreamEndCapture(cudaStreamPerThread, &g));
}

PROBE(cap, external_record_uncaptured) {
    status(cudaEventRecordWithFlags(new_event(), new_stream(), cudaEventRecordExternal));
}

PROBE(cap, external_wait_uncaptured) {
    auto e = new_event();
    cudaEventRecord(e);
    status(cudaStreamWaitEvent(new_stream(), e, cudaEventWaitExternal));
}

PROBE(cap, external_event_after_launch) {
    auto a = new_event(), b = new_event();
    auto x = instantiated(CAPTURED(cudaEventRecordWithFlags(a, capturing, 1);
                                   empty<<<1, 1, 0, capturing>>>();
                                   cudaEventRecordWithFlags(b, capturing, 1)));
    float t;
    status(cudaEventQuery(b));
    status(cudaEventElapsedTime(&t, a, b));
    cudaGraphLaunch(x, capturing);
    status(cudaEventSynchronize(b));
    status(cudaEventElapsedTime(&t, a, b));
}

PROBE(cap, programmatic_edge) {
    auto g = CAPTURED(
        empty<<<1, 1, 0, capturing>>>();
        launch_with(attribute(cudaLaunchAttributeProgrammaticStreamSerialization, 1), capturing));
    cudaGraphNode_t a, b;
    cudaGraphEdgeData e = {};
    size_t n = 1;
    status(cudaGraphGetEdges(g, &a, &b, &e, &n));
    note("port=%d type=%d", e.from_port, e.type);
    status(cudaGraphGetEdges(g, &a, &b, 0, &n));
}

PROBE(cap, memset_params) {
    char *d = on_device();
    auto g = CAPTURED(cudaMemsetAsync(d, 0x1ff, 64, capturing));
    cudaMemsetParams m = {};
    status(cudaGraphMemsetNodeGetParams(node_of(g), &m));
    note("pitch=%zu value=%#x element=%u %zux%zu", m.pitch, m.value, m.elementSize, m.width,
         m.height);
}

PROBE(cap, memset3d_nodes) {
    char *d = on_device();
    note_node_types(CAPTURED(cudaMemset3DAsync({d, 64, 64, 8}, 1, {16, 4, 3}, capturing)));
}

PROBE(cap2, relaxed_free_null) {
    IN_RELAXED_CAPTURE(cudaFree(0));
}

PROBE(cap2, relaxed_instantiate) {
    auto g = new_graph();
    empty_node(g);
    cudaGraphExec_t x;
    IN_RELAXED_CAPTURE(cudaGraphInstantiate(&x, g, 0));
}

PROBE(cap2, relaxed_get_flags) {
    unsigned f;
    IN_RELAXED_CAPTURE(cudaStreamGetFlags(capturing, &f));
}

PROBE(cap2, relaxed_create_texture) {
    auto r = linear_resource(on_device(), 64);
    cudaTextureDesc d = {};
    cudaTextureObject_t t;
    IN_RELAXED_CAPTURE(cudaCreateTextureObject(&t, &r, &d, 0));
}

PROBE(cap2, get_flags_other) {
    auto s = new_stream(1);
    unsigned f;
    IN_CAPTURE(cudaStreamGetFlags(s, &f));
}

PROBE(cap2, create_and_destroy) {
    cudaStream_t s;
    cudaEvent_t e;
    IN_CAPTURE(
        (cudaStreamCreate(&s), cudaEventCreate(&e), cudaEventDestroy(e), cudaStreamDestroy(s)));
}
