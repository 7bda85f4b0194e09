// Everyday mistakes with events, copies, captures, graphs and shapes.
#pragma once

#include "probe.cuh"

PROBE(event, record_wait_flags) {
    status(cudaEventRecordWithFlags(new_event(), 0, 4));
    status(cudaStreamWaitEvent(0, new_event(), 4));
}

PROBE(event, interprocess_needs_no_timing) {
    cudaEvent_t e;
    status(cudaEventCreateWithFlags(&e, cudaEventInterprocess));
    status(cudaEventCreateWithFlags(&e, cudaEventInterprocess | cudaEventDisableTiming));
}

PROBE(event, elapsed_with_itself) {
    auto e = new_event();
    float ms = 9;
    cudaEventRecord(e);
    cudaEventSynchronize(e);
    status(cudaEventElapsedTime(&ms, e, e));
    note("%g", ms);
}

PROBE(event, priority_clamped) {
    for (int asked : {-100, 100}) {
        cudaStream_t s;
        int given = 9;
        cudaStreamCreateWithPriority(&s, 0, asked);
        cudaStreamGetPriority(s, &given);
        note("%d", given);
    }
}

PROBE(event, callback_flags) {
    status(cudaStreamAddCallback(
        0, [](cudaStream_t, cudaError_t, void *) {}, nullptr, 1));
}

PROBE(copy, memset_past_end) {
    status(cudaMemset(on_device(1000), 0, 1001));
    status(cudaMemset(on_device(1000) + 999, 0, 1));
}

PROBE(copy, memset_pageable) {
    status(cudaMemset(pageable(), 0, 4));
}

PROBE(copy, wrong_direction) {
    status(cudaMemcpy(pageable(), on_device(), 4, H2D));
    status(cudaMemcpy(on_device(), pinned(), 4, D2H));
}

PROBE(copy, null_sides) {
    status(cudaMemcpy(nullptr, on_device(), 4, D2H));
    status(cudaMemcpy(on_device(), nullptr, 4, H2D));
}

PROBE(copy, width_over_pitch) {
    status(cudaMemcpy2D(on_device(), 16, pageable(), 32, 32, 2, H2D));
}

PROBE(copy, into_array_past_end) {
    status(cudaMemcpy2DToArray(new_array(), 4, 0, pageable(), 32, 32, 8, H2D));
    status(cudaMemcpy2DToArray(new_array(), 0, 1, pageable(), 32, 32, 8, H2D));
}

PROBE(copy, pitch_of_widths) {
    for (size_t width : {1, 512, 513, 5000}) {
        void *p;
        size_t pitch;
        cudaMallocPitch(&p, &pitch, width, 3);
        note("%zu", pitch);
    }
}

PROBE(copy, register_twice) {
    char *p = pageable();
    status(cudaHostRegister(p, 4096, 0));
    status(cudaHostRegister(p, 4096, 0));
    status(cudaHostUnregister(p + 8));
    status(cudaHostUnregister(p));
    status(cudaHostUnregister(p));
}

PROBE(copy, advise_device_memory) {
    status(cudaMemAdvise(on_device(), 16, cudaMemAdviseSetReadMostly, GPU));
    status(cudaMemPrefetchAsync(on_device(), 16, GPU, 0));
}

PROBE(copy, range_attribute_size) {
    int v[2];
    status(cudaMemRangeGetAttribute(v, 8, cudaMemRangeAttributeReadMostly, managed(), 16));
    status(
        cudaMemRangeGetAttribute(v, 4, cudaMemRangeAttributeLastPrefetchLocation, managed(), 16));
    note("%d", v[0]);
}

PROBE(copy, free_twice_and_inside) {
    char *p = on_device();
    status(cudaFree(p + 16));
    status(cudaFree(p));
    status(cudaFree(p));
}

PROBE(recording, begin_twice) {
    IN_CAPTURE(cudaStreamBeginCapture(capturing, cudaStreamCaptureModeGlobal));
}

PROBE(recording, query_own_stream) {
    IN_RELAXED_CAPTURE(cudaStreamQuery(capturing));
}

PROBE(recording, pitched_allocation) {
    void *p;
    size_t pitch;
    IN_CAPTURE(cudaMallocPitch(&p, &pitch, 64, 4));
}

PROBE(recording, legacy_event) {
    auto e = new_event();
    IN_CAPTURE(cudaEventRecord(e, 0));
}

PROBE(recording, host_function) {
    IN_CAPTURE(cudaLaunchHostFunc(capturing, nop, nullptr));
}

PROBE(recording, occupancy) {
    int blocks;
    IN_CAPTURE(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 32, 0));
}

PROBE(recording, properties) {
    cudaDeviceProp all;
    IN_CAPTURE(cudaGetDeviceProperties(&all, 0));
}

PROBE(recording, set_device) {
    IN_CAPTURE(cudaSetDevice(0));
}

PROBE(recording, peek) {
    IN_CAPTURE(cudaPeekAtLastError());
}

PROBE(recording, synchronous_2d) {
    char *p = on_device();
    IN_CAPTURE(cudaMemset2D(p, 64, 0, 32, 2));
}

PROBE(recording, pool_size_zero_free) {
    IN_CAPTURE(cudaFreeAsync(nullptr, capturing));
}

PROBE(recording, end_without_begin) {
    cudaGraph_t g;
    status(cudaStreamEndCapture(new_stream(), &g));
}

PROBE(nodes, dependency_on_itself) {
    auto g = new_graph();
    auto a = empty_node(g);
    status(cudaGraphAddDependencies(g, &a, &a, nullptr, 1));
}

PROBE(nodes, dependency_across_graphs) {
    auto g = new_graph();
    auto a = empty_node(g), b = empty_node(new_graph());
    status(cudaGraphAddDependencies(g, &a, &b, nullptr, 1));
}

PROBE(nodes, remove_absent_edge) {
    auto g = new_graph();
    auto a = empty_node(g), b = empty_node(g);
    status(cudaGraphRemoveDependencies(g, &a, &b, nullptr, 1));
}

PROBE(nodes, params_of_other_type) {
    cudaKernelNodeParams k;
    cudaMemsetParams m;
    auto a = empty_node(new_graph());
    status(cudaGraphKernelNodeGetParams(a, &k));
    status(cudaGraphMemsetNodeGetParams(a, &m));
}

PROBE(nodes, find_in_unrelated_clone) {
    auto g = new_graph();
    cudaGraph_t c;
    cudaGraphClone(&c, g);
    cudaGraphNode_t found;
    status(cudaGraphNodeFindInClone(&found, empty_node(g), c));
}

PROBE(nodes, empty_graph_runs) {
    status(cudaGraphLaunch(instantiated(new_graph()), 0));
}

PROBE(nodes, graph_as_own_child) {
    auto g = new_graph();
    cudaGraphNode_t n;
    status(cudaGraphAddChildGraphNode(&n, g, nullptr, 0, g));
}

PROBE(nodes, host_node_without_function) {
    cudaHostNodeParams none = {};
    cudaGraphNode_t n;
    status(cudaGraphAddHostNode(&n, new_graph(), nullptr, 0, &none));
}

PROBE(nodes, update_block_size) {
    int *p = on_device<int>();
    update(CAPTURED(add<<<1, 1, 0, capturing>>>(p, 1)),
           CAPTURED(add<<<2, 64, 16, capturing>>>(p, 1)));
}

PROBE(nodes, update_fewer_nodes) {
    int *p = on_device<int>();
    update(CAPTURED(add<<<1, 1, 0, capturing>>>(p, 1)), new_graph());
}

PROBE(nodes, flags_read_back) {
    cudaGraphExec_t x;
    unsigned long long flags = 9;
    cudaGraphInstantiateWithFlags(&x, new_graph(), cudaGraphInstantiateFlagUseNodePriority);
    status(cudaGraphExecGetFlags(x, &flags));
    note("%llu", flags);
}

PROBE(shape, zero_and_huge) {
    for (dim3 grid : {dim3(0), dim3(1, 65536), dim3(0x80000000U)}) {
        empty<<<grid, 1>>>();
        last_error();
    }
    empty<<<1, dim3(1, 1, 65)>>>();
    last_error();
}

PROBE(shape, cooperative_too_large) {
    void *none[] = {nullptr};
    status(cudaLaunchCooperativeKernel((void *)empty, 100000, 1024, none));
}

PROBE(shape, carveout_range) {
    for (int percent : {-2, 101, 50, -1})
        status(cudaFuncSetAttribute(mul, cudaFuncAttributePreferredSharedMemoryCarveout, percent));
}

PROBE(shape, suggested_block) {
    int grid, block;
    status(cudaOccupancyMaxPotentialBlockSize(&grid, &block, empty, 30000, 700));
    note("%d %d", grid, block);
}

PROBE(shape, device_out_of_range) {
    int value;
    status(cudaSetDevice(99));
    status(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, -1));
    status(cudaDeviceGetAttribute(&value, (cudaDeviceAttr)9999, 0));
}

PROBE(shape, bad_array_formats) {
    cudaArray_t a;
    for (cudaChannelFormatDesc d :
         {cudaChannelFormatDesc{8, 8, 8, 0, cudaChannelFormatKindUnsigned},
          {8, 0, 0, 0, cudaChannelFormatKindFloat},
          {16, 8, 0, 0, cudaChannelFormatKindSigned}})
        status(cudaMallocArray(&a, &d, 4, 4));
}

PROBE(blocking, memset_2d) {
    char *p = on_device();
    WAITS(0, cudaMemset2D(p, 64, 0, 32, 2));
}

PROBE(blocking, create_stream) {
    cudaStream_t s;
    WAITS(0, cudaStreamCreate(&s));
}

PROBE(blocking, malloc_host) {
    void *p;
    WAITS(0, cudaMallocHost(&p, 64));
}

PROBE(blocking, copy_2d_back) {
    char *p = on_device(), *h = pageable();
    auto s = new_stream();
    WAITS(s, cudaMemcpy2DAsync(h, 64, p, 64, 32, 2, D2H, s));
}

PROBE(blocking, destroy_event) {
    auto e = new_event();
    WAITS(0, (cudaEventRecord(e), cudaEventDestroy(e)));
}

PROBE(blocking, trim_pool) {
    auto pool = new_pool();
    WAITS(0, cudaMemPoolTrimTo(pool, 0));
}
