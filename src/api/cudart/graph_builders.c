// Graph nodes by type. Each call spells its arguments as the general parameters.
#include "api/cudart/cudart.h"
#include "runtime/graph/calls.h"
#include "runtime/memory/transfers.h"

static cuda_status put_kernel(struct call *call, struct node_place place,
                              const struct cudaKernelNodeParams *parameters) {
    REQUIRE_POINTER(parameters);
    struct cudaKernelNodeParams given = *parameters;
    return runtime_graph_put_node(
        call, place,
        &(struct cudaGraphNodeParams){cudaGraphNodeTypeKernel,
                                      .kernel = {given.func, given.gridDim, given.blockDim,
                                                 given.sharedMemBytes, given.kernelParams,
                                                 given.extra}});
}

static cuda_status put_copy(struct call *call, struct node_place place,
                            const struct cudaMemcpy3DParms *parameters) {
    REQUIRE_POINTER(parameters);
    return runtime_graph_put_node(
        call, place,
        &(struct cudaGraphNodeParams){cudaGraphNodeTypeMemcpy,
                                      .memcpy = {.copyParams = *parameters}});
}

static cuda_status put_linear_copy(struct call *call, struct node_place place, void *target,
                                   const void *source, size_t size, enum cudaMemcpyKind kind) {
    struct cudaMemcpy3DParms copy = linear_copy(target, source, size, kind);
    return put_copy(call, place, &copy);
}

static cuda_status put_copy_to_symbol(struct call *call, struct node_place place,
                                      const void *symbol, const void *source, size_t size,
                                      size_t offset, enum cudaMemcpyKind kind) {
    void *target;
    TRY(symbol_bytes(call, symbol, offset, size, kind, cudaMemcpyHostToDevice, &target));
    return put_linear_copy(call, place, target, source, size, kind);
}

static cuda_status put_copy_from_symbol(struct call *call, struct node_place place, void *target,
                                        const void *symbol, size_t size, size_t offset,
                                        enum cudaMemcpyKind kind) {
    void *source;
    TRY(symbol_bytes(call, symbol, offset, size, kind, cudaMemcpyDeviceToHost, &source));
    return put_linear_copy(call, place, target, source, size, kind);
}

static cuda_status put_fill(struct call *call, struct node_place place,
                            const struct cudaMemsetParams *parameters) {
    REQUIRE_POINTER(parameters);
    struct cudaMemsetParams given = *parameters;
    return runtime_graph_put_node(
        call, place,
        &(struct cudaGraphNodeParams){cudaGraphNodeTypeMemset,
                                      .memset = {given.dst, given.pitch, given.value,
                                                 given.elementSize, given.width, given.height}});
}

static cuda_status put_host(struct call *call, struct node_place place,
                            const struct cudaHostNodeParams *parameters) {
    REQUIRE_POINTER(parameters);
    return runtime_graph_put_node(
        call, place,
        &(struct cudaGraphNodeParams){cudaGraphNodeTypeHost,
                                      .host = {parameters->fn, parameters->userData}});
}

static cuda_status put_child(struct call *call, struct node_place place, cudaGraph_t child) {
    return runtime_graph_put_node(
        call, place,
        &(struct cudaGraphNodeParams){cudaGraphNodeTypeGraph, .graph = {.graph = child}});
}

static cuda_status put_record(struct call *call, struct node_place place, cudaEvent_t event) {
    return runtime_graph_put_node(
        call, place,
        &(struct cudaGraphNodeParams){cudaGraphNodeTypeEventRecord, .eventRecord = {event}});
}

static cuda_status put_wait(struct call *call, struct node_place place, cudaEvent_t event) {
    return runtime_graph_put_node(
        call, place,
        &(struct cudaGraphNodeParams){cudaGraphNodeTypeWaitEvent, .eventWait = {event}});
}

static cuda_status put_allocation(struct call *call, struct node_place place,
                                  struct cudaMemAllocNodeParams *parameters) {
    REQUIRE_POINTER(parameters);
    struct cudaGraphNodeParams node = {
        cudaGraphNodeTypeMemAlloc,
        .alloc = {parameters->poolProps, .bytesize = parameters->bytesize}};
    TRY(runtime_graph_put_node(call, place, &node));
    parameters->dptr = node.alloc.dptr;
    return cudaSuccess;
}

static cuda_status put_free(struct call *call, struct node_place place, void *pointer) {
    return runtime_graph_put_node(
        call, place, &(struct cudaGraphNodeParams){cudaGraphNodeTypeMemFree, .free = {pointer}});
}

#define UNWRAPPED(...) __VA_ARGS__

// Each defines one call. `parameters` follow those that name the place.
#define ADD_CALL(name, putter, parameters, ...)                                                    \
    ENTRY(name,                                                                                    \
          (cudaGraphNode_t * result, cudaGraph_t graph, const cudaGraphNode_t *dependencies,       \
           size_t count, UNWRAPPED parameters),                                                    \
          putter(call, place_added(result, graph, dependencies, count), __VA_ARGS__))
#define SET_CALL(name, putter, parameters, ...)                                                    \
    ENTRY(name, (cudaGraphNode_t node, UNWRAPPED parameters),                                      \
          putter(call, place_in_graph(node), __VA_ARGS__))
#define EXECUTABLE_CALL(name, putter, parameters, ...)                                             \
    ENTRY(name, (cudaGraphExec_t executable, cudaGraphNode_t node, UNWRAPPED parameters),          \
          putter(call, place_in_executable(executable, node), __VA_ARGS__))
#define CALLS(add_name, set_name, executable_name, ...)                                            \
    ADD_CALL(add_name, __VA_ARGS__);                                                               \
    SET_CALL(set_name, __VA_ARGS__);                                                               \
    EXECUTABLE_CALL(executable_name, __VA_ARGS__)

CALLS(cudaGraphAddKernelNode, cudaGraphKernelNodeSetParams, cudaGraphExecKernelNodeSetParams,
      put_kernel, (const struct cudaKernelNodeParams *parameters), parameters);
CALLS(cudaGraphAddMemcpyNode, cudaGraphMemcpyNodeSetParams, cudaGraphExecMemcpyNodeSetParams,
      put_copy, (const struct cudaMemcpy3DParms *parameters), parameters);
CALLS(cudaGraphAddMemcpyNode1D, cudaGraphMemcpyNodeSetParams1D, cudaGraphExecMemcpyNodeSetParams1D,
      put_linear_copy, (void *target, const void *source, size_t size, enum cudaMemcpyKind kind),
      target, source, size, kind);
CALLS(cudaGraphAddMemcpyNodeToSymbol, cudaGraphMemcpyNodeSetParamsToSymbol,
      cudaGraphExecMemcpyNodeSetParamsToSymbol, put_copy_to_symbol,
      (const void *symbol, const void *source, size_t size, size_t at, enum cudaMemcpyKind kind),
      symbol, source, size, at, kind);
CALLS(cudaGraphAddMemcpyNodeFromSymbol, cudaGraphMemcpyNodeSetParamsFromSymbol,
      cudaGraphExecMemcpyNodeSetParamsFromSymbol, put_copy_from_symbol,
      (void *target, const void *symbol, size_t size, size_t at, enum cudaMemcpyKind kind), target,
      symbol, size, at, kind);
CALLS(cudaGraphAddMemsetNode, cudaGraphMemsetNodeSetParams, cudaGraphExecMemsetNodeSetParams,
      put_fill, (const struct cudaMemsetParams *parameters), parameters);
CALLS(cudaGraphAddHostNode, cudaGraphHostNodeSetParams, cudaGraphExecHostNodeSetParams, put_host,
      (const struct cudaHostNodeParams *parameters), parameters);
CALLS(cudaGraphAddEventRecordNode, cudaGraphEventRecordNodeSetEvent,
      cudaGraphExecEventRecordNodeSetEvent, put_record, (cudaEvent_t event), event);
CALLS(cudaGraphAddEventWaitNode, cudaGraphEventWaitNodeSetEvent, cudaGraphExecEventWaitNodeSetEvent,
      put_wait, (cudaEvent_t event), event);
ADD_CALL(cudaGraphAddChildGraphNode, put_child, (cudaGraph_t child), child);
EXECUTABLE_CALL(cudaGraphExecChildGraphNodeSetParams, put_child, (cudaGraph_t child), child);
ADD_CALL(cudaGraphAddMemAllocNode, put_allocation, (struct cudaMemAllocNodeParams * parameters),
         parameters);
ADD_CALL(cudaGraphAddMemFreeNode, put_free, (void *pointer), pointer);
SET_CALL(cudaGraphNodeSetParams, runtime_graph_put_node, (struct cudaGraphNodeParams * parameters),
         parameters);
EXECUTABLE_CALL(cudaGraphExecNodeSetParams, runtime_graph_put_node,
                (struct cudaGraphNodeParams * parameters), parameters);

ENTRY(cudaGraphAddEmptyNode,
      (cudaGraphNode_t * result, cudaGraph_t graph, const cudaGraphNode_t *dependencies,
       size_t count),
      runtime_graph_put_node(call, place_added(result, graph, dependencies, count),
                             &(struct cudaGraphNodeParams){.type = cudaGraphNodeTypeEmpty}));
ENTRY(cudaGraphAddNode,
      (cudaGraphNode_t * result, cudaGraph_t graph, const cudaGraphNode_t *dependencies,
       const cudaGraphEdgeData *edges, size_t count, struct cudaGraphNodeParams *parameters),
      runtime_graph_add_node(call, result, graph, dependencies, edges, count, parameters));
