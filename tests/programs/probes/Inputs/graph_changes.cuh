// Updates of graphs, and their edges and memory.
#pragma once

#include "probe.cuh"

PROBE(graph2, clone_memory_nodes) {
    cudaGraph_t c;
    status(cudaGraphClone(&c, memory_graph()));
}

PROBE(graph2, destroy_node_beside_memory_nodes) {
    auto g = memory_graph();
    status(cudaGraphDestroyNode(node_of(g, 1)));
    status(cudaGraphDestroyNode(node_of(g, 0)));
}

PROBE(graph2, destroy_conditional) {
    auto g = new_graph();
    add_conditional(g, new_condition(g));
    status(cudaGraphDestroyNode(node_of(g)));
}

PROBE(graph2, memory_node_in_child) {
    auto g = new_graph();
    cudaGraphNode_t n, m;
    cudaGraphAddChildGraphNode(&n, g, 0, 0, new_graph());
    cudaGraph_t c;
    cudaGraphChildGraphNodeGetGraph(n, &c);
    cudaMemAllocNodeParams p = {};
    p.bytesize = 64;
    p.poolProps.allocType = cudaMemAllocationTypePinned;
    p.poolProps.location = GPU;
    status(cudaGraphAddMemAllocNode(&m, c, 0, 0, &p));
    cudaGraphExec_t x;
    status(cudaGraphInstantiate(&x, c, 0));
    status(cudaGraphDestroy(c));
}

PROBE(graph2, free_in_two_graphs) {
    void *p;
    memory_graph(false, &p);
    cudaGraphNode_t n;
    status(cudaGraphAddMemFreeNode(&n, new_graph(), 0, 0, p));
    status(cudaGraphAddMemFreeNode(&n, new_graph(), 0, 0, p));
}

PROBE(graph2, free_outside_what_is_freed_inside) {
    void *p;
    memory_graph(true, &p);
    cudaGraphNode_t n;
    status(cudaGraphAddMemFreeNode(&n, new_graph(), 0, 0, p));
}

PROBE(graph2, relaunch_unfreed) {
    auto x = instantiated(memory_graph(false));
    status(cudaGraphLaunch(x, capturing));
    status(cudaGraphLaunch(x, capturing));
}

PROBE(graph2, update_copy_kind) {
    char *d = on_device(), *h = pinned();
    update(CAPTURED(cudaMemcpyAsync(d, h, 64, H2D, capturing)),
           CAPTURED(cudaMemcpyAsync(h, d, 64, D2H, capturing)));
}

PROBE(graph2, update_copy_pageable) {
    char *d = on_device(), *h = pinned();
    update(CAPTURED(cudaMemcpyAsync(d, h, 64, H2D, capturing)),
           CAPTURED(cudaMemcpyAsync(d, pageable(), 64, H2D, capturing)));
}

PROBE(graph2, update_copy_2d_same) {
    char *d = on_device(), *h = pinned();
    auto a = CAPTURED(cudaMemcpy2DAsync(d, 64, h, 64, 16, 4, H2D, capturing));
    update(a, CAPTURED(cudaMemcpy2DAsync(d, 64, h, 64, 16, 4, H2D, capturing)));
    update(a, CAPTURED(cudaMemcpy2DAsync(d + 512, 64, h, 64, 16, 4, H2D, capturing)));
}

PROBE(graph2, update_memset) {
    char *d = on_device();
    auto a = CAPTURED(cudaMemset2DAsync(d, 64, 1, 16, 4, capturing));
    update(a, CAPTURED(cudaMemset2DAsync(d + 512, 64, 2, 16, 4, capturing)));
    update(CAPTURED(cudaMemsetAsync(d, 1, 64, capturing)),
           CAPTURED(cudaMemsetAsync(d, 1, 256, capturing)));
}

PROBE(graph2, update_more_nodes) {
    auto a = new_graph(), b = new_graph();
    empty_node(a);
    empty_node(b);
    empty_node(b);
    update(a, b);
}

PROBE(graph2, update_other_dependency) {
    auto a = new_graph(), b = new_graph();
    cudaGraphNode_t n[2] = {empty_node(a), empty_node(a)};
    auto m = empty_node(a, n, 2);
    empty_node(a, n, 1);
    n[0] = empty_node(b);
    n[1] = empty_node(b);
    m = empty_node(b, n, 2);
    empty_node(b, n + 1, 1);
    update(a, b);
}

PROBE(graph2, update_conditional) {
    auto a = new_graph(), b = new_graph();
    cudaGraph_t c;
    add_conditional(a, new_condition(a), &c);
    empty_node(c);
    add_conditional(b, new_condition(b), &c);
    empty_node(c);
    update(a, b);
}

PROBE(graph2, exec_copy_2d_address) {
    char *d = on_device(), *h = pinned();
    auto g = CAPTURED(cudaMemcpy2DAsync(d, 64, h, 64, 16, 4, H2D, capturing));
    auto c = box_copy(d + 512, 64, 8, h, 64, 8, 16, 4, 1);
    status(cudaGraphExecMemcpyNodeSetParams(instantiated(g), node_of(g), &c));
}

PROBE(graph2, exec_memset_2d_value) {
    char *d = on_device();
    auto g = CAPTURED(cudaMemset2DAsync(d, 64, 1, 16, 4, capturing));
    cudaMemsetParams m = {d + 512, 64, 2, 1, 16, 4};
    status(cudaGraphExecMemsetNodeSetParams(instantiated(g), node_of(g), &m));
}

PROBE(graph2, exec_other_function) {
    int *d = on_device<int>();
    auto g = new_graph();
    auto n = kernel_node(g, (void *)add, d, 1);
    int v = 2;
    void *a[] = {&d, &v};
    cudaKernelNodeParams k = {(void *)mul, 1, 1, 0, a, 0};
    status(cudaGraphExecKernelNodeSetParams(instantiated(g), n, &k));
}

PROBE(graph2, exec_after_node_destroyed) {
    int *d = on_device<int>();
    auto g = new_graph();
    auto n = kernel_node(g, (void *)add, d, 1);
    auto x = instantiated(g);
    cudaGraphDestroy(g);
    status(cudaGraphLaunch(x, 0));
    note("%d", value_at(d));
}

PROBE(graph2, arguments_outlive_set) {
    int *d = on_device<int>();
    auto g = new_graph();
    auto n = kernel_node(g, (void *)add, d, 7);
    cudaKernelNodeParams k;
    cudaGraphKernelNodeGetParams(n, &k);
    status(cudaGraphKernelNodeSetParams(n, &k));
    k.gridDim = 1;
    status(cudaGraphKernelNodeSetParams(n, &k));
    status(cudaGraphExecKernelNodeSetParams(instantiated(g), n, &k));
    note("%d", *(int *)k.kernelParams[1]);
}

PROBE(graph2, bad_kernel_node) {
    int *d = 0, v = 0;
    void *a[] = {&d, &v};
    cudaKernelNodeParams k = {(void *)add, 1, 2048, 0, a, 0};
    cudaGraphNode_t n;
    status(cudaGraphAddKernelNode(&n, new_graph(), 0, 0, &k));
    k.blockDim = 1;
    k.kernelParams = 0;
    status(cudaGraphAddKernelNode(&n, new_graph(), 0, 0, &k));
    k.func = 0;
    status(cudaGraphAddKernelNode(&n, new_graph(), 0, 0, &k));
}

PROBE(graph2, memset_node_past_end) {
    cudaMemsetParams m = {on_device(), 0, 1, 1, 1 << 20, 1};
    cudaGraphNode_t n;
    auto g = new_graph();
    status(cudaGraphAddMemsetNode(&n, g, 0, 0, &m));
    m.width = 4;
    m.value = 0x100;
    status(cudaGraphAddMemsetNode(&n, g, 0, 0, &m));
    m.value = 1;
    m.dst = pageable();
    status(cudaGraphAddMemsetNode(&n, g, 0, 0, &m));
}

PROBE(graph2, copy_node_pageable) {
    cudaGraphNode_t n;
    status(cudaGraphAddMemcpyNode1D(&n, new_graph(), 0, 0, pageable(), on_device(), 16, D2H));
    status(cudaGraphAddMemcpyNode1D(&n, new_graph(), 0, 0, pageable(), pageable(), 16, H2H));
}

PROBE(graph2, repeated_dependency) {
    auto g = new_graph();
    cudaGraphNode_t d[2] = {empty_node(g)}, n;
    d[1] = d[0];
    status(cudaGraphAddEmptyNode(&n, g, d, 2));
    d[1] = empty_node(new_graph());
    status(cudaGraphAddEmptyNode(&n, g, d, 2));
}

PROBE(graph2, edges_all_or_none) {
    auto g = new_graph();
    cudaGraphNode_t f[2] = {empty_node(g), empty_node(g)}, t[2] = {f[1], f[1]};
    status(cudaGraphAddDependencies(g, f, t, 0, 2));
    size_t c = 0;
    cudaGraphGetEdges(g, 0, 0, 0, &c);
    note("%zu", c);
}

PROBE(graph2, zero_room) {
    auto g = new_graph();
    auto a = empty_node(g), b = empty_node(g, &a, 1);
    cudaGraphNode_t n;
    size_t c = 0;
    status(cudaGraphGetRootNodes(g, &n, &c));
    c = 0;
    status(cudaGraphGetEdges(g, &n, &n, 0, &c));
    c = 0;
    status(cudaGraphNodeGetDependencies(b, &n, 0, &c));
}

PROBE(graph2, typed_edge) {
    auto g = new_graph();
    int *d = on_device<int>();
    cudaGraphNode_t a = kernel_node(g, (void *)add, d, 1), b = kernel_node(g, (void *)add, d, 1), n;
    cudaGraphEdgeData e = {};
    e.type = 1;
    e.from_port = 1;
    status(cudaGraphAddDependencies(g, &a, &b, &e, 1));
    size_t c = 1;
    status(cudaGraphNodeGetDependencies(b, &n, 0, &c));
    status(cudaGraphNodeGetDependencies(b, 0, 0, &c));
    status(cudaGraphRemoveDependencies(g, &a, &b, 0, 1));
    status(cudaGraphRemoveDependencies(g, &a, &b, &e, 1));
}

PROBE(graph2, node_attribute_ids) {
    auto n = kernel_node(new_graph(), (void *)add, 0, 1);
    cudaLaunchAttributeValue v;
    for (int id = 0; id < 17; id++)
        note("%d:%d", id, cudaGraphKernelNodeGetAttribute(n, (cudaLaunchAttributeID)id, &v));
}

PROBE(graph2, instantiate_flags) {
    for (int f : {1, 2, 8, 9}) {
        cudaGraphExec_t x = 0;
        unsigned long long r = 99;
        if (!status(cudaGraphInstantiate(&x, new_graph(), f))) cudaGraphExecGetFlags(x, &r);
        note("%llu", r);
    }
}

PROBE(graph2, launch_after_event_destroyed) {
    auto e = new_event();
    auto g = new_graph();
    cudaGraphNode_t n;
    cudaGraphAddEventRecordNode(&n, g, 0, 0, e);
    auto x = instantiated(g);
    cudaEventDestroy(e);
    status(cudaGraphLaunch(x, 0));
}

PROBE(graph2, user_object) {
    cudaUserObject_t u;
    status(cudaUserObjectCreate(&u, 0, nop, 1, 0));
    status(cudaUserObjectCreate(&u, 0, nop, 1, 1));
    status(cudaUserObjectRetain(u, 0));
    status(cudaGraphRetainUserObject(new_graph(), u, 0, 0));
    status(cudaGraphRetainUserObject(new_graph(), u, 1, 8));
    status(cudaGraphReleaseUserObject(new_graph(), u, 1));
}
