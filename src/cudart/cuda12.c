// Adapts CUDA 12's signatures to CUDA 13's, which mostly took over those of 12's "_v2" names.
#include "cudart/cuda12.h"

#include "cudart/device.h"

#include <string.h>

enum { NEWEST_CUDA_12 = 12090 };

static cudaError_t get_properties(void *result, int device) {
    name_call("cudaGetDeviceProperties");
    return device_properties(result, device, 12);
}

static cudaError_t get_version(int *result) {
    TRY(api_cudaRuntimeGetVersion(result));
    *result = NEWEST_CUDA_12;
    return cudaSuccess;
}

static struct cudaMemLocation location_of(int device) {
    if (device == cudaCpuDeviceId) return (struct cudaMemLocation){cudaMemLocationTypeHost, 0};
    return (struct cudaMemLocation){cudaMemLocationTypeDevice, device};
}

static cudaError_t advise(const void *pointer, size_t size, enum cudaMemoryAdvise kind,
                          int device) {
    return api_cudaMemAdvise(pointer, size, kind, location_of(device));
}

static cudaError_t prefetch(const void *pointer, size_t size, int device, cudaStream_t stream) {
    return api_cudaMemPrefetchAsync(pointer, size, location_of(device), 0, stream);
}

static cudaError_t copy_batch(void **targets, const void **sources, size_t *sizes, size_t count,
                              struct cudaMemcpyAttributes *attributes, size_t *indices,
                              size_t attribute_count, size_t *failed, cudaStream_t stream) {
    if (failed) *failed = SIZE_MAX;
    return api_cudaMemcpyBatchAsync(targets, sources, sizes, count, attributes, indices,
                                    attribute_count, stream);
}

static cudaError_t get_capture(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                               unsigned long long *id, cudaGraph_t *graph,
                               const cudaGraphNode_t **dependencies, size_t *count) {
    return api_cudaStreamGetCaptureInfo(stream, status, id, graph, dependencies, NULL, count);
}

static cudaError_t get_capture_id(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                  unsigned long long *id) {
    return get_capture(stream, status, id, NULL, NULL, NULL);
}

static cudaError_t update_capture(cudaStream_t stream, cudaGraphNode_t *nodes, size_t count,
                                  unsigned flags) {
    return api_cudaStreamUpdateCaptureDependencies(stream, nodes, NULL, count, flags);
}

static cudaError_t get_edges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to,
                             size_t *count) {
    return api_cudaGraphGetEdges(graph, from, to, NULL, count);
}

static cudaError_t get_dependencies(cudaGraphNode_t node, cudaGraphNode_t *result, size_t *count) {
    return api_cudaGraphNodeGetDependencies(node, result, NULL, count);
}

static cudaError_t get_dependents(cudaGraphNode_t node, cudaGraphNode_t *result, size_t *count) {
    return api_cudaGraphNodeGetDependentNodes(node, result, NULL, count);
}

static cudaError_t add_edges(cudaGraph_t graph, const cudaGraphNode_t *from,
                             const cudaGraphNode_t *to, size_t count) {
    return api_cudaGraphAddDependencies(graph, from, to, NULL, count);
}

static cudaError_t remove_edges(cudaGraph_t graph, const cudaGraphNode_t *from,
                                const cudaGraphNode_t *to, size_t count) {
    return api_cudaGraphRemoveDependencies(graph, from, to, NULL, count);
}

static cudaError_t add_node(cudaGraphNode_t *result, cudaGraph_t graph,
                            const cudaGraphNode_t *dependencies, size_t count,
                            struct cudaGraphNodeParams *parameters) {
    return api_cudaGraphAddNode(result, graph, dependencies, NULL, count, parameters);
}

#define ENTRY(name, function)                                                                      \
    { #name, (cudart_function *)(function) }

static const struct {
    const char *name;
    cudart_function *function;
} entries[] = {
    ENTRY(cudaEventElapsedTime_v2, api_cudaEventElapsedTime),
    ENTRY(cudaGetDeviceProperties, get_properties),
    ENTRY(cudaGetDeviceProperties_v2, get_properties),
    ENTRY(cudaGraphAddDependencies, add_edges),
    ENTRY(cudaGraphAddDependencies_v2, api_cudaGraphAddDependencies),
    ENTRY(cudaGraphAddNode, add_node),
    ENTRY(cudaGraphAddNode_v2, api_cudaGraphAddNode),
    ENTRY(cudaGraphGetEdges, get_edges),
    ENTRY(cudaGraphGetEdges_v2, api_cudaGraphGetEdges),
    ENTRY(cudaGraphNodeGetDependencies, get_dependencies),
    ENTRY(cudaGraphNodeGetDependencies_v2, api_cudaGraphNodeGetDependencies),
    ENTRY(cudaGraphNodeGetDependentNodes, get_dependents),
    ENTRY(cudaGraphNodeGetDependentNodes_v2, api_cudaGraphNodeGetDependentNodes),
    ENTRY(cudaGraphRemoveDependencies, remove_edges),
    ENTRY(cudaGraphRemoveDependencies_v2, api_cudaGraphRemoveDependencies),
    ENTRY(cudaMemAdvise, advise),
    ENTRY(cudaMemAdvise_v2, api_cudaMemAdvise),
    ENTRY(cudaMemPrefetchAsync, prefetch),
    ENTRY(cudaMemPrefetchAsync_v2, api_cudaMemPrefetchAsync),
    ENTRY(cudaMemcpyBatchAsync, copy_batch),
    ENTRY(cudaRuntimeGetVersion, get_version),
    ENTRY(cudaStreamGetCaptureInfo, get_capture_id),
    ENTRY(cudaStreamGetCaptureInfo_v2, get_capture),
    ENTRY(cudaStreamGetCaptureInfo_v3, api_cudaStreamGetCaptureInfo),
    ENTRY(cudaStreamUpdateCaptureDependencies, update_capture),
    ENTRY(cudaStreamUpdateCaptureDependencies_v2, api_cudaStreamUpdateCaptureDependencies),
    ENTRY(cudaThreadExit, api_cudaDeviceReset),
    ENTRY(cudaThreadGetCacheConfig, api_cudaDeviceGetCacheConfig),
    ENTRY(cudaThreadGetLimit, api_cudaDeviceGetLimit),
    ENTRY(cudaThreadSetCacheConfig, api_cudaDeviceSetCacheConfig),
    ENTRY(cudaThreadSetLimit, api_cudaDeviceSetLimit),
    ENTRY(cudaThreadSynchronize, api_cudaDeviceSynchronize),
};

cudart_function *cuda12_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (strcmp(entries[i].name, name) == 0) return entries[i].function;
    return NULL;
}
