// The calls that add or change one type of node. Each spells its arguments as the general
// parameters, for one of three places: a new node, a graph's node or an executable's.
#include "cudart/graph.h"
#include "cudart/transfers.h"

struct place {
    enum { NEW_NODE, GRAPH_NODE, EXECUTABLE_NODE } kind;
    cudaGraphNode_t *result;
    cudaGraph_t graph;
    const cudaGraphNode_t *dependencies;
    size_t count;
    cudaGraphExec_t executable;
    cudaGraphNode_t node;
};

static struct place added(cudaGraphNode_t *result, cudaGraph_t graph,
                          const cudaGraphNode_t *dependencies, size_t count) {
    return (struct place){NEW_NODE, result, graph, dependencies, .count = count};
}

static struct place in_graph(cudaGraphNode_t node) {
    return (struct place){GRAPH_NODE, .node = node};
}

static struct place in_executable(cudaGraphExec_t executable, cudaGraphNode_t node) {
    return (struct place){EXECUTABLE_NODE, .executable = executable, .node = node};
}

static cudaError_t put(struct place place, struct cudaGraphNodeParams *parameters) {
    LOCK_GRAPHS();
    struct graph *graph;
    struct node *node;
    if (place.kind != NEW_NODE) {
        TRY(place.kind == GRAPH_NODE ? node_get(place.node, &node)
                                     : executable_node_get(place.executable, place.node, &node));
        REQUIRE(node->type != cudaGraphNodeTypeMemAlloc && node->type != cudaGraphNodeTypeMemFree,
                "a memory node cannot be changed");
        return node_set(node, parameters);
    }
    REQUIRE(place.result, "the argument for the result is null");
    TRY(graph_get(place.graph, &graph));
    TRY(node_add(graph, place.dependencies, place.count, parameters, &node));
    *place.result = node->handle;
    return cudaSuccess;
}

static cudaError_t put_kernel(struct place place, const struct cudaKernelNodeParams *parameters) {
    REQUIRE_POINTER(parameters);
    struct cudaKernelNodeParams given = *parameters;
    return put(place, &(struct cudaGraphNodeParams){cudaGraphNodeTypeKernel,
                                                    .kernel = {given.func, given.gridDim,
                                                               given.blockDim, given.sharedMemBytes,
                                                               given.kernelParams, given.extra}});
}

static cudaError_t put_copy(struct place place, const struct cudaMemcpy3DParms *parameters) {
    REQUIRE_POINTER(parameters);
    return put(place, &(struct cudaGraphNodeParams){cudaGraphNodeTypeMemcpy,
                                                    .memcpy = {.copyParams = *parameters}});
}

static cudaError_t put_linear_copy(struct place place, void *target, const void *source,
                                   size_t size, enum cudaMemcpyKind kind) {
    struct cudaMemcpy3DParms copy = linear_copy(target, source, size, kind);
    return put_copy(place, &copy);
}

static cudaError_t put_copy_to_symbol(struct place place, const void *symbol, const void *source,
                                      size_t size, size_t offset, enum cudaMemcpyKind kind) {
    void *target;
    TRY(symbol_bytes(symbol, offset, size, kind, cudaMemcpyHostToDevice, &target));
    return put_linear_copy(place, target, source, size, kind);
}

static cudaError_t put_copy_from_symbol(struct place place, void *target, const void *symbol,
                                        size_t size, size_t offset, enum cudaMemcpyKind kind) {
    void *source;
    TRY(symbol_bytes(symbol, offset, size, kind, cudaMemcpyDeviceToHost, &source));
    return put_linear_copy(place, target, source, size, kind);
}

static cudaError_t put_fill(struct place place, const struct cudaMemsetParams *parameters) {
    REQUIRE_POINTER(parameters);
    struct cudaMemsetParams given = *parameters;
    return put(place, &(struct cudaGraphNodeParams){cudaGraphNodeTypeMemset,
                                                    .memset = {given.dst, given.pitch, given.value,
                                                               given.elementSize, given.width,
                                                               given.height}});
}

static cudaError_t put_host(struct place place, const struct cudaHostNodeParams *parameters) {
    REQUIRE_POINTER(parameters);
    return put(place, &(struct cudaGraphNodeParams){
                          cudaGraphNodeTypeHost, .host = {parameters->fn, parameters->userData}});
}

static cudaError_t put_child(struct place place, cudaGraph_t child) {
    return put(place,
               &(struct cudaGraphNodeParams){cudaGraphNodeTypeGraph, .graph = {.graph = child}});
}

static cudaError_t put_record(struct place place, cudaEvent_t event) {
    return put(place,
               &(struct cudaGraphNodeParams){cudaGraphNodeTypeEventRecord, .eventRecord = {event}});
}

static cudaError_t put_wait(struct place place, cudaEvent_t event) {
    return put(place,
               &(struct cudaGraphNodeParams){cudaGraphNodeTypeWaitEvent, .eventWait = {event}});
}

static cudaError_t put_allocation(struct place place, struct cudaMemAllocNodeParams *parameters) {
    REQUIRE_POINTER(parameters);
    struct cudaGraphNodeParams node = {cudaGraphNodeTypeMemAlloc,
                                       .alloc = {.bytesize = parameters->bytesize}};
    TRY(put(place, &node));
    parameters->dptr = node.alloc.dptr;
    return cudaSuccess;
}

static cudaError_t put_free(struct place place, void *pointer) {
    return put(place, &(struct cudaGraphNodeParams){cudaGraphNodeTypeMemFree, .free = {pointer}});
}

#define UNWRAPPED(...) __VA_ARGS__

// Each defines one call. `parameters` follow those that name the place.
#define ADD_CALL(name, putter, parameters, ...)                                                    \
    cudaError_t api_##name(cudaGraphNode_t *result, cudaGraph_t graph,                             \
                           const cudaGraphNode_t *dependencies, size_t count,                      \
                           UNWRAPPED parameters) {                                                 \
        ENTER();                                                                                   \
        return putter(added(result, graph, dependencies, count), __VA_ARGS__);                     \
    }
#define SET_CALL(name, putter, parameters, ...)                                                    \
    cudaError_t api_##name(cudaGraphNode_t node, UNWRAPPED parameters) {                           \
        ENTER();                                                                                   \
        return putter(in_graph(node), __VA_ARGS__);                                                \
    }
#define EXECUTABLE_CALL(name, putter, parameters, ...)                                             \
    cudaError_t api_##name(cudaGraphExec_t executable, cudaGraphNode_t node,                       \
                           UNWRAPPED parameters) {                                                 \
        ENTER();                                                                                   \
        return putter(in_executable(executable, node), __VA_ARGS__);                               \
    }
#define CALLS(add_name, set_name, executable_name, ...)                                            \
    ADD_CALL(add_name, __VA_ARGS__)                                                                \
    SET_CALL(set_name, __VA_ARGS__)                                                                \
    EXECUTABLE_CALL(executable_name, __VA_ARGS__)

// clang-format off
CALLS(cudaGraphAddKernelNode, cudaGraphKernelNodeSetParams, cudaGraphExecKernelNodeSetParams,
      put_kernel, (const struct cudaKernelNodeParams *parameters), parameters)
CALLS(cudaGraphAddMemcpyNode, cudaGraphMemcpyNodeSetParams, cudaGraphExecMemcpyNodeSetParams,
      put_copy, (const struct cudaMemcpy3DParms *parameters), parameters)
CALLS(cudaGraphAddMemcpyNode1D, cudaGraphMemcpyNodeSetParams1D, cudaGraphExecMemcpyNodeSetParams1D,
      put_linear_copy, (void *target, const void *source, size_t size, enum cudaMemcpyKind kind),
      target, source, size, kind)
CALLS(cudaGraphAddMemcpyNodeToSymbol, cudaGraphMemcpyNodeSetParamsToSymbol,
      cudaGraphExecMemcpyNodeSetParamsToSymbol, put_copy_to_symbol,
      (const void *symbol, const void *source, size_t size, size_t at, enum cudaMemcpyKind kind),
      symbol, source, size, at, kind)
CALLS(cudaGraphAddMemcpyNodeFromSymbol, cudaGraphMemcpyNodeSetParamsFromSymbol,
      cudaGraphExecMemcpyNodeSetParamsFromSymbol, put_copy_from_symbol,
      (void *target, const void *symbol, size_t size, size_t at, enum cudaMemcpyKind kind),
      target, symbol, size, at, kind)
CALLS(cudaGraphAddMemsetNode, cudaGraphMemsetNodeSetParams, cudaGraphExecMemsetNodeSetParams,
      put_fill, (const struct cudaMemsetParams *parameters), parameters)
CALLS(cudaGraphAddHostNode, cudaGraphHostNodeSetParams, cudaGraphExecHostNodeSetParams,
      put_host, (const struct cudaHostNodeParams *parameters), parameters)
CALLS(cudaGraphAddEventRecordNode, cudaGraphEventRecordNodeSetEvent,
      cudaGraphExecEventRecordNodeSetEvent, put_record, (cudaEvent_t event), event)
CALLS(cudaGraphAddEventWaitNode, cudaGraphEventWaitNodeSetEvent, cudaGraphExecEventWaitNodeSetEvent,
      put_wait, (cudaEvent_t event), event)
ADD_CALL(cudaGraphAddChildGraphNode, put_child, (cudaGraph_t child), child)
EXECUTABLE_CALL(cudaGraphExecChildGraphNodeSetParams, put_child, (cudaGraph_t child), child)
ADD_CALL(cudaGraphAddMemAllocNode, put_allocation, (struct cudaMemAllocNodeParams *parameters),
         parameters)
ADD_CALL(cudaGraphAddMemFreeNode, put_free, (void *pointer), pointer)
SET_CALL(cudaGraphNodeSetParams, put, (struct cudaGraphNodeParams *parameters), parameters)
EXECUTABLE_CALL(cudaGraphExecNodeSetParams, put, (struct cudaGraphNodeParams *parameters),
                parameters)

cudaError_t api_cudaGraphAddEmptyNode(cudaGraphNode_t *result, cudaGraph_t graph,
                                      const cudaGraphNode_t *dependencies, size_t count) {
    // clang-format on
    ENTER();
    return put(added(result, graph, dependencies, count),
               &(struct cudaGraphNodeParams){.type = cudaGraphNodeTypeEmpty});
}

cudaError_t api_cudaGraphAddNode(cudaGraphNode_t *result, cudaGraph_t graph,
                                 const cudaGraphNode_t *dependencies,
                                 const cudaGraphEdgeData *edges, size_t count,
                                 struct cudaGraphNodeParams *parameters) {
    ENTER();
    (void)edges;
    return put(added(result, graph, dependencies, count), parameters);
}
