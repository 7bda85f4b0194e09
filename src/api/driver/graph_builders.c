// Graph nodes by type. Each call spells its arguments as the general parameters.
#include "api/driver/driver.h"
#include "runtime/graph/calls.h"
#include "runtime/memory/arrays.h"

#include <string.h>

// A node's copy counts an array's elements along x, where the driver counts bytes.
static cuda_status scale_copy(struct call *call, struct cudaMemcpy3DParms *copy, bool to_elements) {
    struct array *array;
    if (!copy->srcArray && !copy->dstArray) return cudaSuccess;
    TRY(array_get(call, copy->srcArray ? copy->srcArray : copy->dstArray, &array));
    size_t *counts[] = {&copy->extent.width, copy->srcArray ? &copy->srcPos.x : NULL,
                        copy->dstArray ? &copy->dstPos.x : NULL};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (counts[i])
            *counts[i] =
                to_elements ? *counts[i] / array->element_bytes : *counts[i] * array->element_bytes;
    return cudaSuccess;
}

// The two APIs lay out all but copies alike. `edges` may be null.
static cuda_status put_with_edges(struct call *call, struct node_place place,
                                  const CUgraphEdgeData *edges, CUgraphNodeParams *given) {
    struct cudaGraphNodeParams node;
    REQUIRE_POINTER(given);
    memcpy(&node, AS(struct cudaGraphNodeParams, given), sizeof node);
    if (given->type == CU_GRAPH_NODE_TYPE_KERNEL && !given->kernel.func)
        node.kernel.func = given->kernel.kern;
    if (given->type == CU_GRAPH_NODE_TYPE_MEMCPY) {
        TRY(driver_read_copy(call, &given->memcpy.copyParams, &node.memcpy.copyParams));
        TRY(scale_copy(call, &node.memcpy.copyParams, true));
    }
    TRY(edges ? runtime_graph_add_node(call, place.result, place.graph, place.dependencies,
                                       AS(const cudaGraphEdgeData, edges), place.count, &node)
              : runtime_graph_put_node(call, place, &node));
    if (given->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        given->alloc.dptr = (CUdeviceptr)node.alloc.dptr;
    if (given->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        given->conditional.phGraph_out = node.conditional.phGraph_out;
    return cudaSuccess;
}

// Each type's own parameters are how the general ones begin.
static cuda_status put(struct call *call, struct node_place place, CUgraphNodeType type,
                       const void *parameters, size_t size) {
    CUgraphNodeParams node = {.type = type};
    REQUIRE_POINTER(parameters);
    memcpy(type == CU_GRAPH_NODE_TYPE_MEMCPY ? (void *)&node.memcpy.copyParams : &node.kernel,
           parameters, size);
    TRY(put_with_edges(call, place, NULL, &node));
    if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        ((CUDA_MEM_ALLOC_NODE_PARAMS *)parameters)->dptr = node.alloc.dptr;
    return cudaSuccess;
}

static cuda_status get_kernel(struct call *call, CUgraphNode node,
                              CUDA_KERNEL_NODE_PARAMS *result) {
    struct cudaKernelNodeParams kernel;
    REQUIRE_POINTER(result);
    TRY(runtime_graph_kernel_node_get_params(call, node, &kernel));
    *result = (CUDA_KERNEL_NODE_PARAMS){.kern = kernel.func, (CUcontext)call->context};
    memcpy(result, &kernel, sizeof kernel);
    return cudaSuccess;
}

static cuda_status get_copy(struct call *call, CUgraphNode node, CUDA_MEMCPY3D *result) {
    struct cudaMemcpy3DParms copy;
    REQUIRE_POINTER(result);
    TRY(runtime_graph_memcpy_node_get_params(call, node, &copy));
    TRY(scale_copy(call, &copy, false));
    bool is_unified = copy.kind == cudaMemcpyDefault;
    *result =
        (CUDA_MEMCPY3D){copy.srcPos.x,
                        copy.srcPos.y,
                        copy.srcPos.z,
                        0,
                        copy.srcArray ? CU_MEMORYTYPE_ARRAY
                        : is_unified  ? CU_MEMORYTYPE_UNIFIED
                                      : CU_MEMORYTYPE_HOST + !!(copy.kind & cudaMemcpyDeviceToHost),
                        copy.srcPtr.ptr,
                        (CUdeviceptr)copy.srcPtr.ptr,
                        (CUarray)copy.srcArray,
                        NULL,
                        copy.srcPtr.pitch,
                        copy.srcPtr.ysize,
                        copy.dstPos.x,
                        copy.dstPos.y,
                        copy.dstPos.z,
                        0,
                        copy.dstArray ? CU_MEMORYTYPE_ARRAY
                        : is_unified  ? CU_MEMORYTYPE_UNIFIED
                                      : CU_MEMORYTYPE_HOST + !!(copy.kind & cudaMemcpyHostToDevice),
                        copy.dstPtr.ptr,
                        (CUdeviceptr)copy.dstPtr.ptr,
                        (CUarray)copy.dstArray,
                        NULL,
                        copy.dstPtr.pitch,
                        copy.dstPtr.ysize,
                        copy.extent.width,
                        copy.extent.height,
                        copy.extent.depth};
    return cudaSuccess;
}

#define UNWRAPPED(...) __VA_ARGS__
#define PUT(place, type, pointer)                                                                  \
    put(call, place, CU_GRAPH_NODE_TYPE_##type, pointer, sizeof *(pointer))
#define NEW_NODE_PARAMETERS CUgraphNode *result, CUgraph graph, const CUgraphNode *dependencies
#define ADDED place_added(result, graph, dependencies, count)

// Each defines one call. `parameters` follow those that name the place.
#define ADD_CALL(name, type, parameters, pointer)                                                  \
    NEWEST_ROW(name, #name, NEEDS_CONTEXT, false,                                                  \
               (NEW_NODE_PARAMETERS, size_t count, UNWRAPPED parameters),                          \
               PUT(ADDED, type, pointer))
#define SET_CALL(name, type, parameters, pointer)                                                  \
    NEWEST_ROW(name, #name, NEEDS_CONTEXT, false, (CUgraphNode node, UNWRAPPED parameters),        \
               PUT(place_in_graph(node), type, pointer))
#define EXECUTABLE_CALL(name, type, parameters, pointer)                                           \
    NEWEST_ROW(name, #name, NEEDS_CONTEXT, false,                                                  \
               (CUgraphExec executable, CUgraphNode node, UNWRAPPED parameters),                   \
               PUT(place_in_executable(executable, node), type, pointer))
#define ANY_CONTEXT CUcontext context __attribute__((unused))

ADD_CALL(cuGraphAddKernelNode, KERNEL, (const CUDA_KERNEL_NODE_PARAMS *kernel), kernel);
SET_CALL(cuGraphKernelNodeSetParams, KERNEL, (const CUDA_KERNEL_NODE_PARAMS *kernel), kernel);
EXECUTABLE_CALL(cuGraphExecKernelNodeSetParams, KERNEL, (const CUDA_KERNEL_NODE_PARAMS *kernel),
                kernel);
ADD_CALL(cuGraphAddMemcpyNode, MEMCPY, (const CUDA_MEMCPY3D *copy, ANY_CONTEXT), copy);
SET_CALL(cuGraphMemcpyNodeSetParams, MEMCPY, (const CUDA_MEMCPY3D *copy), copy);
EXECUTABLE_CALL(cuGraphExecMemcpyNodeSetParams, MEMCPY, (const CUDA_MEMCPY3D *copy, ANY_CONTEXT),
                copy);
ADD_CALL(cuGraphAddMemsetNode, MEMSET, (const CUDA_MEMSET_NODE_PARAMS *fill, ANY_CONTEXT), fill);
SET_CALL(cuGraphMemsetNodeSetParams, MEMSET, (const CUDA_MEMSET_NODE_PARAMS *fill), fill);
EXECUTABLE_CALL(cuGraphExecMemsetNodeSetParams, MEMSET,
                (const CUDA_MEMSET_NODE_PARAMS *fill, ANY_CONTEXT), fill);
ADD_CALL(cuGraphAddHostNode, HOST, (const CUDA_HOST_NODE_PARAMS *host), host);
SET_CALL(cuGraphHostNodeSetParams, HOST, (const CUDA_HOST_NODE_PARAMS *host), host);
EXECUTABLE_CALL(cuGraphExecHostNodeSetParams, HOST, (const CUDA_HOST_NODE_PARAMS *host), host);
ADD_CALL(cuGraphAddChildGraphNode, GRAPH, (CUgraph child), &child);
EXECUTABLE_CALL(cuGraphExecChildGraphNodeSetParams, GRAPH, (CUgraph child), &child);
ADD_CALL(cuGraphAddEventRecordNode, EVENT_RECORD, (CUevent event), &event);
SET_CALL(cuGraphEventRecordNodeSetEvent, EVENT_RECORD, (CUevent event), &event);
EXECUTABLE_CALL(cuGraphExecEventRecordNodeSetEvent, EVENT_RECORD, (CUevent event), &event);
ADD_CALL(cuGraphAddEventWaitNode, WAIT_EVENT, (CUevent event), &event);
SET_CALL(cuGraphEventWaitNodeSetEvent, WAIT_EVENT, (CUevent event), &event);
EXECUTABLE_CALL(cuGraphExecEventWaitNodeSetEvent, WAIT_EVENT, (CUevent event), &event);
ADD_CALL(cuGraphAddMemAllocNode, MEM_ALLOC, (CUDA_MEM_ALLOC_NODE_PARAMS * allocation), allocation);
ADD_CALL(cuGraphAddMemFreeNode, MEM_FREE, (CUdeviceptr pointer), &pointer);
ENTRY_BY_HANDLE(cuGraphAddEmptyNode, (NEW_NODE_PARAMETERS, size_t count),
                put(call, ADDED, CU_GRAPH_NODE_TYPE_EMPTY, "", 0));
ENTRY_BY_HANDLE(cuGraphAddNode,
                (NEW_NODE_PARAMETERS, const CUgraphEdgeData *edges, size_t count,
                 CUgraphNodeParams *parameters),
                put_with_edges(call, ADDED, edges, parameters));
OLDER(cuGraphAddNode, (NEW_NODE_PARAMETERS, size_t count, CUgraphNodeParams *parameters),
      put_with_edges(call, ADDED, NULL, parameters));
ENTRY_BY_HANDLE(cuGraphNodeSetParams, (CUgraphNode node, CUgraphNodeParams *parameters),
                put_with_edges(call, place_in_graph(node), NULL, parameters));
ENTRY_BY_HANDLE(cuGraphExecNodeSetParams,
                (CUgraphExec executable, CUgraphNode node, CUgraphNodeParams *parameters),
                put_with_edges(call, place_in_executable(executable, node), NULL, parameters));
ENTRY_BY_HANDLE(cuGraphKernelNodeGetParams, (CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *result),
                get_kernel(call, node, result));
ENTRY_BY_HANDLE(cuGraphMemcpyNodeGetParams, (CUgraphNode node, CUDA_MEMCPY3D *result),
                get_copy(call, node, result));
