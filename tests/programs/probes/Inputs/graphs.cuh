// What graphs allow.
#pragma once

#include "probe.cuh"

PROBE(graph, instantiate_memory_nodes_twice) {
    auto g = memory_graph();
    cudaGraphExec_t x;
    status(cudaGraphInstantiate(&x, g, 0));
    status(cudaGraphInstantiate(&x, g, 0));
}

PROBE(graph, child_with_memory_nodes) {
    cudaGraphNode_t n;
    status(cudaGraphAddChildGraphNode(&n, new_graph(), 0, 0, memory_graph()));
}

PROBE(graph, remove_edge_beside_memory_nodes) {
    auto g = memory_graph();
    auto a = node_of(g, 0), b = node_of(g, 1);
    status(cudaGraphRemoveDependencies(g, &a, &b, 0, 1));
}

PROBE(graph, update_memory_nodes) {
    auto a = memory_graph(), b = memory_graph();
    update(a, b);
}

PROBE(graph, free_node_twice) {
    void *p;
    auto g = memory_graph(true, &p);
    cudaGraphNode_t n, l = node_of(g, 2);
    status(cudaGraphAddMemFreeNode(&n, g, &l, 1, p));
}

PROBE(graph, free_graph_launched_twice) {
    void *p;
    auto a = instantiated(memory_graph(false, &p));
    auto g = new_graph();
    cudaGraphNode_t n;
    status(cudaGraphAddMemFreeNode(&n, g, 0, 0, p));
    auto b = instantiated(g);
    status(cudaGraphLaunch(a, capturing));
    status(cudaGraphLaunch(b, capturing));
    status(cudaGraphLaunch(b, capturing));
}

PROBE(graph, alloc_node_no_properties) {
    cudaMemAllocNodeParams p = {};
    p.bytesize = 64;
    cudaGraphNode_t n;
    status(cudaGraphAddMemAllocNode(&n, new_graph(), 0, 0, &p));
}

PROBE(graph, memory_attributes_before_launch) {
    void *p;
    memory_graph(false, &p);
    note_pointer(p);
}

PROBE(graph, copy_before_allocation) {
    void *p;
    memory_graph(false, &p);
    int v;
    status(cudaMemcpy(&v, p, 4, D2H));
}

PROBE(graph, clone_conditional) {
    auto g = new_graph();
    status(add_conditional(g, new_condition(g)));
    cudaGraph_t c;
    status(cudaGraphClone(&c, g));
}

PROBE(graph, child_with_conditional) {
    auto g = new_graph();
    add_conditional(g, new_condition(g));
    cudaGraphNode_t n;
    status(cudaGraphAddChildGraphNode(&n, new_graph(), 0, 0, g));
}

PROBE(graph, conditional_instantiated_twice) {
    auto g = new_graph();
    cudaGraph_t b;
    add_conditional(g, new_condition(g), &b);
    kernel_node(b, (void *)add, on_device<int>(), 1);
    cudaGraphExec_t x;
    status(cudaGraphInstantiate(&x, g, 0));
    status(cudaGraphInstantiate(&x, g, 0));
}

PROBE(graph, conditional_handle_unused) {
    auto g = new_graph();
    new_condition(g);
    empty_node(g);
    cudaGraphExec_t x;
    cudaGraphInstantiateParams p = {};
    status(cudaGraphInstantiateWithParams(&x, g, &p));
    note("%d", p.result_out);
}

PROBE(graph, conditional_handle_twice) {
    auto g = new_graph();
    auto h = new_condition(g);
    status(add_conditional(g, h));
    status(add_conditional(g, h));
}

PROBE(graph, conditional_handle_of_other_graph) {
    auto g = new_graph();
    status(add_conditional(g, new_condition(new_graph())));
    cudaGraphExec_t x;
    status(cudaGraphInstantiate(&x, g, 0));
}

PROBE(graph, conditional_host_node) {
    auto g = new_graph();
    cudaGraph_t b;
    add_conditional(g, new_condition(g), &b);
    cudaHostNodeParams h = {nop, 0};
    cudaGraphNode_t n;
    status(cudaGraphAddHostNode(&n, b, 0, 0, &h));
    cudaGraphExec_t x;
    status(cudaGraphInstantiate(&x, g, 0));
}

PROBE(graph, update_function) {
    int *d = on_device<int>();
    auto a = new_graph(), b = new_graph();
    kernel_node(a, (void *)add, d, 1);
    kernel_node(b, (void *)mul, d, 1);
    update(a, b);
}

PROBE(graph, update_copy_size) {
    char *d = on_device(), *h = pinned();
    auto a = CAPTURED(cudaMemcpyAsync(d, h, 64, H2D, capturing));
    auto b = CAPTURED(cudaMemcpyAsync(d, h, 128, H2D, capturing));
    update(a, b);
}

PROBE(graph, update_copy_2d) {
    char *d = on_device(), *h = pinned();
    auto a = CAPTURED(cudaMemcpy2DAsync(d, 64, h, 64, 16, 4, H2D, capturing));
    auto b = CAPTURED(cudaMemcpy2DAsync(d, 64, h, 64, 16, 5, H2D, capturing));
    update(a, b);
}

PROBE(graph, update_memset_2d) {
    char *d = on_device();
    auto a = CAPTURED(cudaMemset2DAsync(d, 64, 1, 16, 4, capturing));
    auto b = CAPTURED(cudaMemset2DAsync(d, 64, 1, 16, 5, capturing));
    update(a, b);
}

PROBE(graph, update_cooperative) {
    auto a = CAPTURED(empty<<<1, 1, 0, capturing>>>());
    auto b = CAPTURED(launch_with(attribute(cudaLaunchAttributeCooperative, 1), capturing));
    update(a, b);
}

PROBE(graph, update_type) {
    char *d = on_device();
    auto a = CAPTURED(empty<<<1, 1, 0, capturing>>>());
    auto b = CAPTURED(cudaMemsetAsync(d, 0, 4, capturing));
    update(a, b);
}

PROBE(graph, update_other_creation_order) {
    int *d = on_device<int>();
    auto a = new_graph(), b = new_graph();
    auto f = kernel_node(a, (void *)add, d, 1);
    kernel_node(a, (void *)mul, d, 2, &f, 1);
    auto s = kernel_node(b, (void *)mul, d, 5);
    f = kernel_node(b, (void *)add, d, 3);
    cudaGraphAddDependencies(b, &f, &s, 0, 1);
    update(a, b);
}

PROBE(graph, update_edge_changed) {
    int *d = on_device<int>();
    auto a = new_graph(), b = new_graph();
    auto f = kernel_node(a, (void *)add, d, 1);
    kernel_node(a, (void *)add, d, 2, &f, 1);
    kernel_node(b, (void *)add, d, 5);
    kernel_node(b, (void *)add, d, 3);
    update(a, b);
}

PROBE(graph, update_keeps_disabled) {
    int *d = on_device<int>();
    auto a = new_graph();
    auto m = kernel_node(a, (void *)add, d, 1);
    auto x = instantiated(a);
    cudaGraphNodeSetEnabled(x, m, 0);
    cudaGraphExecUpdateResultInfo r;
    status(cudaGraphExecUpdate(x, a, &r));
    cudaGraphLaunch(x, 0);
    note("%d", value_at(d));
}

PROBE(graph, exec_copy_changes_kind) {
    char *d = on_device(), *h = pinned();
    auto g = CAPTURED(cudaMemcpyAsync(d, h, 64, H2D, capturing));
    auto x = instantiated(g);
    status(cudaGraphExecMemcpyNodeSetParams1D(x, node_of(g), h, d, 64, D2H));
}

PROBE(graph, exec_copy_to_zero) {
    char *d = on_device(), *h = pinned();
    auto g = CAPTURED(cudaMemcpyAsync(d, h, 64, H2D, capturing));
    auto x = instantiated(g);
    status(cudaGraphExecMemcpyNodeSetParams1D(x, node_of(g), d, h, 0, H2D));
}

PROBE(graph, exec_copy_2d) {
    char *d = on_device(), *h = pinned();
    auto g = CAPTURED(cudaMemcpy2DAsync(d, 64, h, 64, 16, 4, H2D, capturing));
    auto x = instantiated(g);
    auto c = box_copy(d, 64, 8, h, 64, 8, 16, 5, 1);
    status(cudaGraphExecMemcpyNodeSetParams(x, node_of(g), &c));
}

PROBE(graph, exec_memset_2d) {
    char *d = on_device();
    auto g = CAPTURED(cudaMemset2DAsync(d, 64, 1, 16, 4, capturing));
    auto x = instantiated(g);
    cudaMemsetParams m = {d, 64, 1, 1, 16, 5};
    status(cudaGraphExecMemsetNodeSetParams(x, node_of(g), &m));
}

PROBE(graph, zero_copy_node) {
    char *d = on_device();
    cudaGraphNode_t n;
    status(cudaGraphAddMemcpyNode1D(&n, new_graph(), 0, 0, d, d + 64, 0, D2D));
}

PROBE(graph, zero_memset_node) {
    cudaMemsetParams m = {on_device(), 0, 1, 1, 0, 1};
    cudaGraphNode_t n;
    status(cudaGraphAddMemsetNode(&n, new_graph(), 0, 0, &m));
}

PROBE(graph, memset_height_zero) {
    int *d = on_device<int>();
    cudaMemsetParams m = {d, 0, 1, 4, 4, 0};
    cudaGraphNode_t n;
    status(cudaGraphAddMemsetNode(&n, new_graph(), 0, 0, &m));
}

PROBE(graph, memset_small_pitch_one_row) {
    int *d = on_device<int>();
    cudaMemsetParams m = {d, 4, 1, 4, 16, 1};
    cudaGraphNode_t n;
    status(cudaGraphAddMemsetNode(&n, new_graph(), 0, 0, &m));
}

PROBE(graph, memset_misaligned) {
    cudaMemsetParams m = {on_device() + 1, 0, 1, 4, 4, 1};
    cudaGraphNode_t n;
    status(cudaGraphAddMemsetNode(&n, new_graph(), 0, 0, &m));
}

PROBE(graph, instantiate_unknown_flag) {
    cudaGraphExec_t x;
    status(cudaGraphInstantiate(&x, new_graph(), 1 << 10));
}

PROBE(graph, cycle_result) {
    auto g = new_graph();
    auto a = empty_node(g), b = empty_node(g, &a, 1);
    status(cudaGraphAddDependencies(g, &b, &a, 0, 1));
    cudaGraphExec_t x;
    cudaGraphInstantiateParams p = {};
    status(cudaGraphInstantiateWithParams(&x, g, &p));
    note("%d", p.result_out);
}

PROBE(graph, edge_data_on_empty_nodes) {
    auto g = new_graph();
    cudaGraphNode_t a = empty_node(g), b = empty_node(g);
    cudaGraphEdgeData e = {};
    e.type = cudaGraphDependencyTypeProgrammatic;
    e.from_port = 1;
    status(cudaGraphAddDependencies(g, &a, &b, &e, 1));
}

PROBE(graph, edge_order) {
    auto g = new_graph();
    cudaGraphNode_t n[3] = {empty_node(g), empty_node(g), empty_node(g)};
    cudaGraphAddDependencies(g, n + 1, n + 2, 0, 1);
    cudaGraphAddDependencies(g, n, n + 2, 0, 1);
    cudaGraphAddDependencies(g, n, n + 1, 0, 1);
    cudaGraphNode_t f[3], t[3];
    size_t c = 3;
    cudaGraphGetEdges(g, f, t, 0, &c);
    for (int i = 0; i < 3; i++)
        note("%d>%d", (f[i] == n[1]) + 2 * (f[i] == n[2]), (t[i] == n[1]) + 2 * (t[i] == n[2]));
}

PROBE(graph, get_nodes_zero_room) {
    auto g = new_graph();
    empty_node(g);
    cudaGraphNode_t n;
    size_t c = 0;
    status(cudaGraphGetNodes(g, &n, &c));
    note("%zu", c);
}

PROBE(graph, enabled_of_empty_node) {
    auto g = new_graph();
    auto n = empty_node(g);
    unsigned v;
    status(cudaGraphNodeGetEnabled(instantiated(g), n, &v));
}

PROBE(graph, replace_child) {
    auto g = new_graph(), c = new_graph();
    empty_node(c);
    cudaGraphNode_t n;
    cudaGraphAddChildGraphNode(&n, g, 0, 0, c);
    cudaGraphNodeParams p = {cudaGraphNodeTypeGraph};
    p.graph.graph = c;
    status(cudaGraphNodeSetParams(n, &p));
}

PROBE(graph, reserved_not_zero) {
    cudaGraphNodeParams p = {cudaGraphNodeTypeEmpty};
    p.reserved2 = 1;
    cudaGraphNode_t n;
    status(cudaGraphAddNode(&n, new_graph(), 0, 0, 0, &p));
}

PROBE(graph, set_params_from_own_get) {
    int *d = on_device<int>();
    auto g = new_graph();
    auto n = kernel_node(g, (void *)add, d, 7);
    cudaKernelNodeParams k;
    cudaGraphKernelNodeGetParams(n, &k);
    status(cudaGraphKernelNodeSetParams(n, &k));
    cudaGraphLaunch(instantiated(g), 0);
    note("%d", value_at(d));
}

PROBE(graph, copy_attributes_direction) {
    auto g = new_graph();
    auto a = kernel_node(g, (void *)add, 0, 7), b = kernel_node(g, (void *)add, 0, 7);
    cudaLaunchAttributeValue v = {};
    v.priority = -1;
    cudaGraphKernelNodeSetAttribute(a, cudaLaunchAttributePriority, &v);
    v.priority = -2;
    cudaGraphKernelNodeSetAttribute(b, cudaLaunchAttributePriority, &v);
    status(cudaGraphKernelNodeCopyAttributes(a, b));
    for (auto n : {a, b}) {
        cudaGraphKernelNodeGetAttribute(n, cudaLaunchAttributePriority, &v);
        note("%d", v.priority);
    }
}

PROBE(graph, event_node_null) {
    cudaGraphNode_t n;
    status(cudaGraphAddEventRecordNode(&n, new_graph(), 0, 0, 0));
}

PROBE(graph, destroy_null) {
    status(cudaGraphDestroy(0));
    status(cudaGraphExecDestroy(0));
    status(cudaGraphLaunch(0, 0));
}

PROBE(graph, update_two_roots_swapped) {
    int *d = on_device<int>();
    auto a = new_graph(), b = new_graph();
    auto f = kernel_node(a, (void *)add, d, 1);
    kernel_node(a, (void *)add, d + 1, 1);
    kernel_node(a, (void *)mul, d, 2, &f, 1);
    f = kernel_node(b, (void *)add, d, 3);
    kernel_node(b, (void *)mul, d, 5, &f, 1);
    kernel_node(b, (void *)add, d + 1, 1);
    update(a, b);
}

PROBE(graph, update_memory_nodes_same_graph) {
    auto a = memory_graph();
    update(a, a);
}

PROBE(graph, instantiate_again_after_destroy) {
    auto g = memory_graph();
    cudaGraphExecDestroy(instantiated(g));
    cudaGraphExec_t x;
    status(cudaGraphInstantiate(&x, g, 0));
}
