// Only in CUDA 12. CUDA 13 mostly took over the signatures of 12's "_v2" names.
#include "api/cudart/cudart.h"

#define NEWER(name) ((__typeof__(name) *)api_find(#name, 13))
#define ADAPTED(name, function) ENTRY_ROW(name, #name, function, 12)
#define RENAMED(name, newer) ENTRY_ALIAS(name, #newer, 12)

CUDART_FUNCTION(get_properties, "cudaGetDeviceProperties", NEEDS_DESCRIPTION,
                (void *result, int device), cudart_device_properties(call, result, device, 12))

static cudaError_t get_version(int *result) {
    TRY(NEWER(cudaRuntimeGetVersion)(result));
    *result = NEWEST_CUDA_12;
    return cudaSuccess;
}

static struct cudaMemLocation location_of(int device) {
    if (device == cudaCpuDeviceId) return (struct cudaMemLocation){cudaMemLocationTypeHost, 0};
    return (struct cudaMemLocation){cudaMemLocationTypeDevice, device};
}

static cudaError_t advise(const void *pointer, size_t size, enum cudaMemoryAdvise kind,
                          int device) {
    return NEWER(cudaMemAdvise)(pointer, size, kind, location_of(device));
}

static cudaError_t prefetch(const void *pointer, size_t size, int device, cudaStream_t stream) {
    return NEWER(cudaMemPrefetchAsync)(pointer, size, location_of(device), 0, stream);
}

static cudaError_t copy_batch_12(void **targets, const void **sources, size_t *sizes, size_t count,
                                 struct cudaMemcpyAttributes *attributes, size_t *indices,
                                 size_t attribute_count, size_t *failed, cudaStream_t stream) {
    if (failed) *failed = SIZE_MAX;
    return NEWER(cudaMemcpyBatchAsync)(targets, sources, sizes, count, attributes, indices,
                                       attribute_count, stream);
}

static cudaError_t get_capture(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                               unsigned long long *id, cudaGraph_t *graph,
                               const cudaGraphNode_t **dependencies, size_t *count) {
    return NEWER(cudaStreamGetCaptureInfo)(stream, status, id, graph, dependencies, NULL, count);
}

static cudaError_t get_capture_id(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                  unsigned long long *id) {
    return get_capture(stream, status, id, NULL, NULL, NULL);
}

static cudaError_t update_capture(cudaStream_t stream, cudaGraphNode_t *nodes, size_t count,
                                  unsigned flags) {
    return NEWER(cudaStreamUpdateCaptureDependencies)(stream, nodes, NULL, count, flags);
}

static cudaError_t get_edges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to,
                             size_t *count) {
    return NEWER(cudaGraphGetEdges)(graph, from, to, NULL, count);
}

static cudaError_t get_dependencies(cudaGraphNode_t node, cudaGraphNode_t *result, size_t *count) {
    return NEWER(cudaGraphNodeGetDependencies)(node, result, NULL, count);
}

static cudaError_t get_dependents(cudaGraphNode_t node, cudaGraphNode_t *result, size_t *count) {
    return NEWER(cudaGraphNodeGetDependentNodes)(node, result, NULL, count);
}

static cudaError_t add_edges(cudaGraph_t graph, const cudaGraphNode_t *from,
                             const cudaGraphNode_t *to, size_t count) {
    return NEWER(cudaGraphAddDependencies)(graph, from, to, NULL, count);
}

static cudaError_t remove_edges(cudaGraph_t graph, const cudaGraphNode_t *from,
                                const cudaGraphNode_t *to, size_t count) {
    return NEWER(cudaGraphRemoveDependencies)(graph, from, to, NULL, count);
}

static cudaError_t add_node(cudaGraphNode_t *result, cudaGraph_t graph,
                            const cudaGraphNode_t *dependencies, size_t count,
                            struct cudaGraphNodeParams *parameters) {
    return NEWER(cudaGraphAddNode)(result, graph, dependencies, NULL, count, parameters);
}

RENAMED(cudaEventElapsedTime_v2, cudaEventElapsedTime);
ADAPTED(cudaGetDeviceProperties, get_properties);
ADAPTED(cudaGetDeviceProperties_v2, get_properties);
ADAPTED(cudaGraphAddDependencies, add_edges);
RENAMED(cudaGraphAddDependencies_v2, cudaGraphAddDependencies);
ADAPTED(cudaGraphAddNode, add_node);
RENAMED(cudaGraphAddNode_v2, cudaGraphAddNode);
ADAPTED(cudaGraphGetEdges, get_edges);
RENAMED(cudaGraphGetEdges_v2, cudaGraphGetEdges);
ADAPTED(cudaGraphNodeGetDependencies, get_dependencies);
RENAMED(cudaGraphNodeGetDependencies_v2, cudaGraphNodeGetDependencies);
ADAPTED(cudaGraphNodeGetDependentNodes, get_dependents);
RENAMED(cudaGraphNodeGetDependentNodes_v2, cudaGraphNodeGetDependentNodes);
ADAPTED(cudaGraphRemoveDependencies, remove_edges);
RENAMED(cudaGraphRemoveDependencies_v2, cudaGraphRemoveDependencies);
ADAPTED(cudaMemAdvise, advise);
RENAMED(cudaMemAdvise_v2, cudaMemAdvise);
ADAPTED(cudaMemPrefetchAsync, prefetch);
RENAMED(cudaMemPrefetchAsync_v2, cudaMemPrefetchAsync);
ADAPTED(cudaMemcpyBatchAsync, copy_batch_12);
ADAPTED(cudaRuntimeGetVersion, get_version);
ADAPTED(cudaStreamGetCaptureInfo, get_capture_id);
ADAPTED(cudaStreamGetCaptureInfo_v2, get_capture);
RENAMED(cudaStreamGetCaptureInfo_v3, cudaStreamGetCaptureInfo);
ADAPTED(cudaStreamUpdateCaptureDependencies, update_capture);
RENAMED(cudaStreamUpdateCaptureDependencies_v2, cudaStreamUpdateCaptureDependencies);
RENAMED(cudaThreadExit, cudaDeviceReset);
RENAMED(cudaThreadGetCacheConfig, cudaDeviceGetCacheConfig);
RENAMED(cudaThreadGetLimit, cudaDeviceGetLimit);
RENAMED(cudaThreadSetCacheConfig, cudaDeviceSetCacheConfig);
RENAMED(cudaThreadSetLimit, cudaDeviceSetLimit);
RENAMED(cudaThreadSynchronize, cudaDeviceSynchronize);
