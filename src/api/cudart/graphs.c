// Graphs.
#include "api/cudart/cudart.h"
#include "runtime/graph/calls.h"

ENTRY(cudaGraphDebugDotPrint, (cudaGraph_t handle, const char *path, unsigned flags),
      runtime_graph_debug_dot_print(call, handle, path, flags));

ENTRY_NEEDING(NEEDS_MEMORY, cudaGraphCreate, (cudaGraph_t * result, unsigned flags),
              runtime_graph_create(call, result, flags));
ENTRY(cudaGraphDestroy, (cudaGraph_t handle), runtime_graph_destroy(call, handle));
ENTRY(cudaGraphClone, (cudaGraph_t * result, cudaGraph_t handle),
      runtime_graph_clone(call, result, handle));
ENTRY(cudaGraphNodeFindInClone,
      (cudaGraphNode_t * result, cudaGraphNode_t original, cudaGraph_t handle),
      runtime_graph_node_find_in_clone(call, result, original, handle));
ENTRY(cudaGraphDestroyNode, (cudaGraphNode_t handle), runtime_graph_destroy_node(call, handle));
ENTRY(cudaGraphGetNodes, (cudaGraph_t graph, cudaGraphNode_t *result, size_t *count),
      runtime_graph_list_nodes(call, graph, result, count, false));
ENTRY(cudaGraphGetRootNodes, (cudaGraph_t graph, cudaGraphNode_t *result, size_t *count),
      runtime_graph_list_nodes(call, graph, result, count, true));
ENTRY(cudaGraphGetEdges,
      (cudaGraph_t handle, cudaGraphNode_t *from, cudaGraphNode_t *to, cudaGraphEdgeData *edges,
       size_t *count),
      runtime_graph_get_edges(call, handle, from, to, edges, count));
ENTRY(cudaGraphNodeGetDependencies,
      (cudaGraphNode_t node, cudaGraphNode_t *result, cudaGraphEdgeData *edges, size_t *count),
      runtime_graph_list_neighbors(call, node, result, edges, count, false));
ENTRY(cudaGraphNodeGetDependentNodes,
      (cudaGraphNode_t node, cudaGraphNode_t *result, cudaGraphEdgeData *edges, size_t *count),
      runtime_graph_list_neighbors(call, node, result, edges, count, true));
ENTRY(cudaGraphAddDependencies,
      (cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
       const cudaGraphEdgeData *edges, size_t count),
      runtime_graph_change_edges(call, graph, from, to, edges, count, true));
ENTRY(cudaGraphRemoveDependencies,
      (cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
       const cudaGraphEdgeData *edges, size_t count),
      runtime_graph_change_edges(call, graph, from, to, edges, count, false));

ENTRY(cudaGraphConditionalHandleCreate,
      (cudaGraphConditionalHandle * result, cudaGraph_t handle, unsigned default_value,
       unsigned flags),
      runtime_graph_conditional_handle_create(call, result, handle, default_value, flags));

ENTRY(cudaGraphInstantiate, (cudaGraphExec_t * result, cudaGraph_t graph, unsigned long long flags),
      runtime_graph_instantiate(call, result, graph, flags));
ENTRY(cudaGraphInstantiateWithFlags,
      (cudaGraphExec_t * result, cudaGraph_t graph, unsigned long long flags),
      runtime_graph_instantiate(call, result, graph, flags));
ENTRY(cudaGraphInstantiateWithParams,
      (cudaGraphExec_t * result, cudaGraph_t graph, cudaGraphInstantiateParams *parameters),
      runtime_graph_instantiate_with_params(call, result, graph, parameters));
ENTRY(cudaGraphExecDestroy, (cudaGraphExec_t handle), runtime_graph_exec_destroy(call, handle));
ENTRY(cudaGraphExecGetFlags, (cudaGraphExec_t handle, unsigned long long *result),
      runtime_graph_exec_get_flags(call, handle, result));
ENTRY(cudaGraphUpload, (cudaGraphExec_t handle, cudaStream_t stream_handle),
      runtime_graph_upload(call, handle, stream_handle));
ENTRY(cudaGraphLaunch, (cudaGraphExec_t handle, cudaStream_t stream_handle),
      runtime_graph_launch(call, handle, stream_handle));
ENTRY(cudaGraphNodeSetEnabled,
      (cudaGraphExec_t executable, cudaGraphNode_t origin, unsigned enabled),
      runtime_graph_node_set_enabled(call, executable, origin, enabled));
ENTRY(cudaGraphNodeGetEnabled,
      (cudaGraphExec_t executable, cudaGraphNode_t origin, unsigned *result),
      runtime_graph_node_get_enabled(call, executable, origin, result));
ENTRY(cudaGraphExecUpdate,
      (cudaGraphExec_t handle, cudaGraph_t graph_handle, cudaGraphExecUpdateResultInfo *result),
      runtime_graph_exec_update(call, handle, graph_handle, result));

ENTRY(cudaDeviceGraphMemTrim, (int device), runtime_device_graph_mem_trim(call, device));
ENTRY(cudaDeviceGetGraphMemAttribute,
      (int device, enum cudaGraphMemAttributeType attribute, void *result),
      runtime_device_get_graph_mem_attribute(call, device, attribute, result));
ENTRY(cudaDeviceSetGraphMemAttribute,
      (int device, enum cudaGraphMemAttributeType attribute, void *value),
      runtime_device_set_graph_mem_attribute(call, device, attribute, value));

ENTRY(cudaGraphNodeGetType, (cudaGraphNode_t handle, enum cudaGraphNodeType *result),
      runtime_graph_node_get_type(call, handle, result));
ENTRY(cudaGraphKernelNodeGetParams, (cudaGraphNode_t handle, struct cudaKernelNodeParams *result),
      runtime_graph_kernel_node_get_params(call, handle, result));
ENTRY(cudaGraphMemcpyNodeGetParams, (cudaGraphNode_t handle, struct cudaMemcpy3DParms *result),
      runtime_graph_memcpy_node_get_params(call, handle, result));
ENTRY(cudaGraphMemsetNodeGetParams, (cudaGraphNode_t handle, struct cudaMemsetParams *result),
      runtime_graph_memset_node_get_params(call, handle, result));
ENTRY(cudaGraphHostNodeGetParams, (cudaGraphNode_t handle, struct cudaHostNodeParams *result),
      runtime_graph_host_node_get_params(call, handle, result));
ENTRY(cudaGraphChildGraphNodeGetGraph, (cudaGraphNode_t handle, cudaGraph_t *result),
      runtime_graph_child_graph_node_get_graph(call, handle, result));
ENTRY(cudaGraphEventRecordNodeGetEvent, (cudaGraphNode_t handle, cudaEvent_t *result),
      runtime_graph_event_record_node_get_event(call, handle, result));
ENTRY(cudaGraphEventWaitNodeGetEvent, (cudaGraphNode_t handle, cudaEvent_t *result),
      runtime_graph_event_wait_node_get_event(call, handle, result));
ENTRY(cudaGraphMemAllocNodeGetParams,
      (cudaGraphNode_t handle, struct cudaMemAllocNodeParams *result),
      runtime_graph_mem_alloc_node_get_params(call, handle, result));
ENTRY(cudaGraphMemFreeNodeGetParams, (cudaGraphNode_t handle, void *result),
      runtime_graph_mem_free_node_get_params(call, handle, result));
ENTRY(cudaGraphKernelNodeGetAttribute,
      (cudaGraphNode_t handle, cudaLaunchAttributeID id, cudaLaunchAttributeValue *result),
      runtime_graph_kernel_node_get_attribute(call, handle, id, result));
ENTRY(cudaGraphKernelNodeSetAttribute,
      (cudaGraphNode_t handle, cudaLaunchAttributeID id, const cudaLaunchAttributeValue *value),
      runtime_graph_kernel_node_set_attribute(call, handle, id, value));
ENTRY(cudaGraphKernelNodeCopyAttributes, (cudaGraphNode_t to, cudaGraphNode_t from),
      runtime_graph_kernel_node_copy_attributes(call, to, from));

ENTRY(cudaUserObjectCreate,
      (cudaUserObject_t * result, void *pointer, cudaHostFn_t destructor, unsigned count,
       unsigned flags),
      runtime_user_object_create(call, result, pointer, destructor, count, flags));
ENTRY(cudaUserObjectRetain, (cudaUserObject_t handle, unsigned count),
      runtime_user_object_retain(call, handle, count));
ENTRY(cudaUserObjectRelease, (cudaUserObject_t handle, unsigned count),
      runtime_user_object_release(call, handle, count));
ENTRY(cudaGraphRetainUserObject,
      (cudaGraph_t graph_handle, cudaUserObject_t handle, unsigned count, unsigned flags),
      runtime_graph_retain_user_object(call, graph_handle, handle, count, flags));
ENTRY(cudaGraphReleaseUserObject,
      (cudaGraph_t graph_handle, cudaUserObject_t handle, unsigned count),
      runtime_graph_release_user_object(call, graph_handle, handle, count));
