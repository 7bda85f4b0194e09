// Streams, events and callbacks.
#pragma once

#include "probe.cuh"

PROBE(stream, builtin_flags) {
    for (auto s : {(cudaStream_t)0, cudaStreamPerThread}) {
        unsigned f = 9;
        int p = 9;
        cudaStreamGetFlags(s, &f);
        cudaStreamGetPriority(s, &p);
        note("%u,%d", f, p);
    }
}

PROBE(stream, attribute_ids) {
    auto s = new_stream();
    cudaLaunchAttributeValue v;
    for (int id = 0; id < 17; id++)
        note("%d:%d", id, cudaStreamGetAttribute(s, (cudaLaunchAttributeID)id, &v));
}

PROBE(stream, attribute_defaults) {
    auto s = new_stream();
    cudaLaunchAttributeValue v = {};
    cudaStreamGetAttribute(s, cudaLaunchAttributeSynchronizationPolicy, &v);
    note("policy=%d", v.syncPolicy);
    cudaStreamGetAttribute(s, cudaLaunchAttributeMemSyncDomainMap, &v);
    note("map=%d,%d", v.memSyncDomainMap.default_, v.memSyncDomainMap.remote);
}

PROBE(stream, set_priority) {
    auto s = new_stream();
    cudaLaunchAttributeValue v = {};
    v.priority = -100;
    status(cudaStreamSetAttribute(s, cudaLaunchAttributePriority, &v));
    int p;
    cudaStreamGetPriority(s, &p);
    note("%d", p);
}

PROBE(stream, bad_window) {
    cudaLaunchAttributeValue v = {};
    v.accessPolicyWindow = {on_device(), 1ull << 32, 0.5f, cudaAccessPropertyPersisting,
                            cudaAccessPropertyStreaming};
    status(cudaStreamSetAttribute(new_stream(), cudaLaunchAttributeAccessPolicyWindow, &v));
    v.accessPolicyWindow.num_bytes = 64;
    v.accessPolicyWindow.hitRatio = 2;
    status(cudaStreamSetAttribute(new_stream(), cudaLaunchAttributeAccessPolicyWindow, &v));
}

PROBE(stream, null_host_function) {
    status(cudaLaunchHostFunc(new_stream(), 0, 0));
}

PROBE(stream, event_null) {
    status(cudaEventDestroy(0));
    status(cudaEventQuery(0));
    status(cudaStreamWaitEvent(0, 0));
    float t;
    status(cudaEventElapsedTime(&t, 0, 0));
}

PROBE(stream, callback_sees_handle) {
    static cudaStream_t seen;
    for (auto s : {(cudaStream_t)0, cudaStreamLegacy, cudaStreamPerThread}) {
        cudaStreamAddCallback(
            s, [](cudaStream_t t, cudaError_t, void *) { seen = t; }, 0, 0);
        cudaDeviceSynchronize();
        note("%d", seen == s);
    }
}

PROBE(stream, last_error_survives_success) {
    cudaSetDevice(9);
    cudaFree(0);
    empty<<<1, 1>>>();
    status(cudaDeviceSynchronize());
    status(ON_OTHER_THREAD(cudaPeekAtLastError()));
    last_error();
    last_error();
}

PROBE(callback, get_device) {
    int d;
    IN_CALLBACK(cudaGetDevice(&d));
}

PROBE(callback, device_attribute) {
    int d;
    IN_CALLBACK(cudaDeviceGetAttribute(&d, cudaDevAttrWarpSize, 0));
}

PROBE(callback, event_query) {
    auto e = new_event();
    cudaEventRecord(e);
    cudaDeviceSynchronize();
    IN_CALLBACK(cudaEventQuery(e));
}

PROBE(callback, elapsed) {
    auto e = new_event();
    cudaEventRecord(e);
    cudaDeviceSynchronize();
    float t;
    IN_CALLBACK(cudaEventElapsedTime(&t, e, e));
}

PROBE(callback, event_destroy) {
    auto e = new_event();
    IN_CALLBACK(cudaEventDestroy(e));
}

PROBE(callback, pointer_attributes) {
    char *d = on_device();
    cudaPointerAttributes a;
    IN_CALLBACK(cudaPointerGetAttributes(&a, d));
}

PROBE(callback, free_host) {
    char *h = pinned();
    IN_CALLBACK(cudaFreeHost(h));
}

PROBE(callback, launch) {
    auto s = new_stream(1);
    empty<<<1, 1>>>();
    IN_CALLBACK((empty<<<1, 1, 0, s>>>(), cudaGetLastError()));
}

PROBE(stream2, destroy_builtin) {
    status(cudaStreamDestroy(0));
    status(cudaStreamDestroy(cudaStreamLegacy));
    status(cudaStreamDestroy(cudaStreamPerThread));
}

PROBE(stream2, set_policy) {
    auto s = new_stream();
    cudaLaunchAttributeValue v = {};
    for (int p : {0, 2, 9}) {
        v.syncPolicy = (cudaSynchronizationPolicy)p;
        status(cudaStreamSetAttribute(s, cudaLaunchAttributeSynchronizationPolicy, &v));
    }
    status(cudaStreamSetAttribute(s, cudaLaunchAttributeCooperative, &v));
    v = {};
    v.priority = -1;
    status(cudaStreamSetAttribute(0, cudaLaunchAttributePriority, &v));
}

PROBE(stream2, elapsed_kinds) {
    auto a = new_event(), b = new_event(2), c = new_event();
    float t;
    cudaEventRecord(a);
    cudaEventRecord(b);
    cudaDeviceSynchronize();
    status(cudaEventElapsedTime(&t, a, b));
    status(cudaEventElapsedTime(&t, a, c));
    status(cudaEventElapsedTime(0, a, a));
}

PROBE(callback2, count) {
    int d;
    IN_CALLBACK(cudaGetDeviceCount(&d));
}

PROBE(callback2, properties) {
    cudaDeviceProp p;
    IN_CALLBACK(cudaGetDeviceProperties(&p, 0));
}

PROBE(callback2, set_device) {
    IN_CALLBACK(cudaSetDevice(0));
}

PROBE(callback2, version) {
    int d;
    IN_CALLBACK(cudaDriverGetVersion(&d));
}

PROBE(callback2, stream_query) {
    auto s = new_stream(1);
    IN_CALLBACK(cudaStreamQuery(s));
}

PROBE(callback2, stream_flags) {
    auto s = new_stream(1);
    unsigned f;
    IN_CALLBACK(cudaStreamGetFlags(s, &f));
}

PROBE(callback2, event_synchronize) {
    auto e = new_event();
    cudaEventRecord(e);
    cudaDeviceSynchronize();
    IN_CALLBACK(cudaEventSynchronize(e));
}

PROBE(callback2, event_record) {
    auto e = new_event();
    auto s = new_stream(1);
    IN_CALLBACK(cudaEventRecord(e, s));
}

PROBE(callback2, event_create) {
    cudaEvent_t e;
    IN_CALLBACK(cudaEventCreate(&e));
}

PROBE(callback2, graph_create) {
    cudaGraph_t g;
    IN_CALLBACK(cudaGraphCreate(&g, 0));
}

PROBE(callback2, capture_mode) {
    auto m = cudaStreamCaptureModeGlobal;
    IN_CALLBACK(cudaThreadExchangeStreamCaptureMode(&m));
}

PROBE(callback2, free_null) {
    IN_CALLBACK(cudaFree(0));
}
