// What the APIs call for graphs. Each does as CUDA's function of that name.
#pragma once

#include "runtime/call.h"

// dot.c
cuda_status runtime_graph_debug_dot_print(struct call *call, cudaGraph_t handle, const char *path,
                                          unsigned flags);

// graph.c
cuda_status runtime_graph_create(struct call *call, cudaGraph_t *result, unsigned flags);
cuda_status runtime_graph_destroy(struct call *call, cudaGraph_t handle);
cuda_status runtime_graph_clone(struct call *call, cudaGraph_t *result, cudaGraph_t handle);
cuda_status runtime_graph_node_find_in_clone(struct call *call, cudaGraphNode_t *result,
                                             cudaGraphNode_t original, cudaGraph_t handle);
cuda_status runtime_graph_destroy_node(struct call *call, cudaGraphNode_t handle);
cuda_status runtime_graph_list_nodes(struct call *call, cudaGraph_t handle, cudaGraphNode_t *result,
                                     size_t *count, bool roots_only);
cuda_status runtime_graph_get_edges(struct call *call, cudaGraph_t handle, cudaGraphNode_t *from,
                                    cudaGraphNode_t *to, cudaGraphEdgeData *edges, size_t *count);
cuda_status runtime_graph_list_neighbors(struct call *call, cudaGraphNode_t handle,
                                         cudaGraphNode_t *result, cudaGraphEdgeData *edges,
                                         size_t *count, bool later);
cuda_status runtime_graph_change_edges(struct call *call, cudaGraph_t handle,
                                       const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                                       const cudaGraphEdgeData *edges, size_t count, bool adds);

// Where parameters go: to a new node, to a graph's node or to an executable's.
struct node_place {
    enum { NEW_NODE, GRAPH_NODE, EXECUTABLE_NODE } kind;
    cudaGraphNode_t *result;
    cudaGraph_t graph;
    const cudaGraphNode_t *dependencies;
    size_t count;
    cudaGraphExec_t executable;
    cudaGraphNode_t node;
};

static inline struct node_place place_added(cudaGraphNode_t *result, cudaGraph_t graph,
                                            const cudaGraphNode_t *dependencies, size_t count) {
    return (struct node_place){NEW_NODE, result, graph, dependencies, .count = count};
}

static inline struct node_place place_in_graph(cudaGraphNode_t node) {
    return (struct node_place){GRAPH_NODE, .node = node};
}

static inline struct node_place place_in_executable(cudaGraphExec_t executable,
                                                    cudaGraphNode_t node) {
    return (struct node_place){EXECUTABLE_NODE, .executable = executable, .node = node};
}

// conditions.c
cuda_status runtime_graph_conditional_handle_create(struct call *call,
                                                    cudaGraphConditionalHandle *result,
                                                    cudaGraph_t handle, unsigned default_value,
                                                    unsigned flags);

// executables.c
cuda_status runtime_graph_instantiate(struct call *call, cudaGraphExec_t *result, cudaGraph_t graph,
                                      unsigned long long flags);
cuda_status runtime_graph_instantiate_with_params(struct call *call, cudaGraphExec_t *result,
                                                  cudaGraph_t graph,
                                                  cudaGraphInstantiateParams *parameters);
cuda_status runtime_graph_exec_destroy(struct call *call, cudaGraphExec_t handle);
cuda_status runtime_graph_exec_get_flags(struct call *call, cudaGraphExec_t handle,
                                         unsigned long long *result);
cuda_status runtime_graph_upload(struct call *call, cudaGraphExec_t handle,
                                 cudaStream_t stream_handle);
cuda_status runtime_graph_launch(struct call *call, cudaGraphExec_t handle,
                                 cudaStream_t stream_handle);
cuda_status runtime_graph_node_set_enabled(struct call *call, cudaGraphExec_t executable,
                                           cudaGraphNode_t origin, unsigned enabled);
cuda_status runtime_graph_node_get_enabled(struct call *call, cudaGraphExec_t executable,
                                           cudaGraphNode_t origin, unsigned *result);
cuda_status runtime_graph_exec_update(struct call *call, cudaGraphExec_t handle,
                                      cudaGraph_t graph_handle,
                                      cudaGraphExecUpdateResultInfo *result);

// memory_nodes.c
cuda_status runtime_device_graph_mem_trim(struct call *call, int device);
cuda_status runtime_device_get_graph_mem_attribute(struct call *call, int device,
                                                   enum cudaGraphMemAttributeType attribute,
                                                   void *result);
cuda_status runtime_device_set_graph_mem_attribute(struct call *call, int device,
                                                   enum cudaGraphMemAttributeType attribute,
                                                   void *value);

// nodes.c
cuda_status runtime_graph_add_node(struct call *call, cudaGraphNode_t *result, cudaGraph_t graph,
                                   const cudaGraphNode_t *dependencies,
                                   const cudaGraphEdgeData *edges, size_t count,
                                   struct cudaGraphNodeParams *parameters);
cuda_status runtime_graph_put_node(struct call *call, struct node_place place,
                                   struct cudaGraphNodeParams *parameters);
cuda_status runtime_graph_node_get_type(struct call *call, cudaGraphNode_t handle,
                                        enum cudaGraphNodeType *result);
cuda_status runtime_graph_kernel_node_get_params(struct call *call, cudaGraphNode_t handle,
                                                 struct cudaKernelNodeParams *result);
cuda_status runtime_graph_memcpy_node_get_params(struct call *call, cudaGraphNode_t handle,
                                                 struct cudaMemcpy3DParms *result);
cuda_status runtime_graph_memset_node_get_params(struct call *call, cudaGraphNode_t handle,
                                                 struct cudaMemsetParams *result);
cuda_status runtime_graph_host_node_get_params(struct call *call, cudaGraphNode_t handle,
                                               struct cudaHostNodeParams *result);
cuda_status runtime_graph_child_graph_node_get_graph(struct call *call, cudaGraphNode_t handle,
                                                     cudaGraph_t *result);
cuda_status runtime_graph_event_record_node_get_event(struct call *call, cudaGraphNode_t handle,
                                                      cudaEvent_t *result);
cuda_status runtime_graph_event_wait_node_get_event(struct call *call, cudaGraphNode_t handle,
                                                    cudaEvent_t *result);
cuda_status runtime_graph_mem_alloc_node_get_params(struct call *call, cudaGraphNode_t handle,
                                                    struct cudaMemAllocNodeParams *result);
cuda_status runtime_graph_mem_free_node_get_params(struct call *call, cudaGraphNode_t handle,
                                                   void *result);
cuda_status runtime_graph_kernel_node_get_attribute(struct call *call, cudaGraphNode_t handle,
                                                    cudaLaunchAttributeID id,
                                                    cudaLaunchAttributeValue *result);
cuda_status runtime_graph_kernel_node_set_attribute(struct call *call, cudaGraphNode_t handle,
                                                    cudaLaunchAttributeID id,
                                                    const cudaLaunchAttributeValue *value);
cuda_status runtime_graph_kernel_node_copy_attributes(struct call *call, cudaGraphNode_t to,
                                                      cudaGraphNode_t from);

// user_objects.c
cuda_status runtime_user_object_create(struct call *call, cudaUserObject_t *result, void *pointer,
                                       cudaHostFn_t destructor, unsigned count, unsigned flags);
cuda_status runtime_user_object_retain(struct call *call, cudaUserObject_t handle, unsigned count);
cuda_status runtime_user_object_release(struct call *call, cudaUserObject_t handle, unsigned count);
cuda_status runtime_graph_retain_user_object(struct call *call, cudaGraph_t graph_handle,
                                             cudaUserObject_t handle, unsigned count,
                                             unsigned flags);
cuda_status runtime_graph_release_user_object(struct call *call, cudaGraph_t graph_handle,
                                              cudaUserObject_t handle, unsigned count);
