// Graphs.
#include "api/driver/driver.h"
#include "runtime/graph/calls.h"

ENTRY_BY_HANDLE(cuGraphCreate, (CUgraph * result, unsigned flags),
                runtime_graph_create(call, result, flags));
ENTRY_BY_HANDLE(cuGraphDestroy, (CUgraph graph), runtime_graph_destroy(call, graph));
ENTRY_BY_HANDLE(cuGraphClone, (CUgraph * result, CUgraph graph),
                runtime_graph_clone(call, result, graph));
ENTRY_BY_HANDLE(cuGraphNodeFindInClone, (CUgraphNode * result, CUgraphNode original, CUgraph clone),
                runtime_graph_node_find_in_clone(call, result, original, clone));
ENTRY_BY_HANDLE(cuGraphDestroyNode, (CUgraphNode node), runtime_graph_destroy_node(call, node));
ENTRY_BY_HANDLE(cuGraphGetNodes, (CUgraph graph, CUgraphNode *result, size_t *count),
                runtime_graph_list_nodes(call, graph, result, count, false));
ENTRY_BY_HANDLE(cuGraphGetRootNodes, (CUgraph graph, CUgraphNode *result, size_t *count),
                runtime_graph_list_nodes(call, graph, result, count, true));
ENTRY_BY_HANDLE(cuGraphGetEdges,
                (CUgraph graph, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *edges,
                 size_t *count),
                runtime_graph_get_edges(call, graph, from, to, AS(cudaGraphEdgeData, edges),
                                        count));
ENTRY_BY_HANDLE(cuGraphNodeGetDependencies,
                (CUgraphNode node, CUgraphNode *result, CUgraphEdgeData *edges, size_t *count),
                runtime_graph_list_neighbors(call, node, result, AS(cudaGraphEdgeData, edges),
                                             count, false));
ENTRY_BY_HANDLE(cuGraphNodeGetDependentNodes,
                (CUgraphNode node, CUgraphNode *result, CUgraphEdgeData *edges, size_t *count),
                runtime_graph_list_neighbors(call, node, result, AS(cudaGraphEdgeData, edges),
                                             count, true));
ENTRY_BY_HANDLE(cuGraphAddDependencies,
                (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                 const CUgraphEdgeData *edges, size_t count),
                runtime_graph_change_edges(call, graph, from, to,
                                           AS(const cudaGraphEdgeData, edges), count, true));
ENTRY_BY_HANDLE(cuGraphRemoveDependencies,
                (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                 const CUgraphEdgeData *edges, size_t count),
                runtime_graph_change_edges(call, graph, from, to,
                                           AS(const cudaGraphEdgeData, edges), count, false));
ENTRY_BY_HANDLE(cuGraphDebugDotPrint, (CUgraph graph, const char *path, unsigned flags),
                runtime_graph_debug_dot_print(call, graph, path, flags));
ENTRY_BY_HANDLE(cuGraphConditionalHandleCreate,
                (CUgraphConditionalHandle * result, CUgraph graph, CUcontext context,
                 unsigned value, unsigned flags),
                runtime_graph_conditional_handle_create(call,
                                                        AS(cudaGraphConditionalHandle, result),
                                                        graph, value, ((void)context, flags)));
ENTRY_BY_HANDLE(cuGraphNodeGetType, (CUgraphNode node, CUgraphNodeType *result),
                runtime_graph_node_get_type(call, node, AS(enum cudaGraphNodeType, result)));
ENTRY_BY_HANDLE(cuGraphMemsetNodeGetParams, (CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *result),
                runtime_graph_memset_node_get_params(call, node,
                                                     AS(struct cudaMemsetParams, result)));
ENTRY_BY_HANDLE(cuGraphHostNodeGetParams, (CUgraphNode node, CUDA_HOST_NODE_PARAMS *result),
                runtime_graph_host_node_get_params(call, node,
                                                   AS(struct cudaHostNodeParams, result)));
ENTRY_BY_HANDLE(cuGraphChildGraphNodeGetGraph, (CUgraphNode node, CUgraph *result),
                runtime_graph_child_graph_node_get_graph(call, node, result));
ENTRY_BY_HANDLE(cuGraphEventRecordNodeGetEvent, (CUgraphNode node, CUevent *result),
                runtime_graph_event_record_node_get_event(call, node, result));
ENTRY_BY_HANDLE(cuGraphEventWaitNodeGetEvent, (CUgraphNode node, CUevent *result),
                runtime_graph_event_wait_node_get_event(call, node, result));
ENTRY_BY_HANDLE(cuGraphMemAllocNodeGetParams,
                (CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *result),
                runtime_graph_mem_alloc_node_get_params(call, node,
                                                        AS(struct cudaMemAllocNodeParams, result)));
ENTRY_BY_HANDLE(cuGraphMemFreeNodeGetParams, (CUgraphNode node, CUdeviceptr *result),
                runtime_graph_mem_free_node_get_params(call, node, result));
ENTRY_BY_HANDLE(cuGraphKernelNodeGetAttribute,
                (CUgraphNode node, CUkernelNodeAttrID id, CUkernelNodeAttrValue *value),
                runtime_graph_kernel_node_get_attribute(call, node, (cudaLaunchAttributeID)id,
                                                        AS(cudaLaunchAttributeValue, value)));
ENTRY_BY_HANDLE(cuGraphKernelNodeSetAttribute,
                (CUgraphNode node, CUkernelNodeAttrID id, const CUkernelNodeAttrValue *value),
                runtime_graph_kernel_node_set_attribute(call, node, (cudaLaunchAttributeID)id,
                                                        AS(const cudaLaunchAttributeValue, value)));
ENTRY_BY_HANDLE(cuGraphKernelNodeCopyAttributes, (CUgraphNode target, CUgraphNode source),
                runtime_graph_kernel_node_copy_attributes(call, target, source));
ENTRY_BY_HANDLE(cuGraphInstantiateWithFlags,
                (CUgraphExec * result, CUgraph graph, unsigned long long flags),
                runtime_graph_instantiate(call, result, graph, flags));
ENTRY_BY_HANDLE(cuGraphInstantiateWithParams,
                (CUgraphExec * result, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *parameters),
                runtime_graph_instantiate_with_params(call, result, graph,
                                                      AS(cudaGraphInstantiateParams, parameters)));
ENTRY_BY_HANDLE(cuGraphExecDestroy, (CUgraphExec executable),
                runtime_graph_exec_destroy(call, executable));
ENTRY_BY_HANDLE(cuGraphExecGetFlags, (CUgraphExec executable, cuuint64_t *result),
                runtime_graph_exec_get_flags(call, executable, AS(unsigned long long, result)));
ENTRY_BY_HANDLE(cuGraphUpload, (CUgraphExec executable, CUstream stream),
                runtime_graph_upload(call, executable, stream));
ENTRY_BY_HANDLE(cuGraphLaunch, (CUgraphExec executable, CUstream stream),
                runtime_graph_launch(call, executable, stream));
ENTRY_BY_HANDLE(cuGraphExecUpdate,
                (CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo *result),
                runtime_graph_exec_update(call, executable, graph,
                                          AS(cudaGraphExecUpdateResultInfo, result)));
ENTRY_BY_HANDLE(cuGraphNodeSetEnabled, (CUgraphExec executable, CUgraphNode node, unsigned enabled),
                runtime_graph_node_set_enabled(call, executable, node, enabled));
ENTRY_BY_HANDLE(cuGraphNodeGetEnabled, (CUgraphExec executable, CUgraphNode node, unsigned *result),
                runtime_graph_node_get_enabled(call, executable, node, result));
ENTRY_BY_HANDLE(cuGraphRetainUserObject,
                (CUgraph graph, CUuserObject object, unsigned count, unsigned flags),
                runtime_graph_retain_user_object(call, graph, object, count, flags));
ENTRY_BY_HANDLE(cuGraphReleaseUserObject, (CUgraph graph, CUuserObject object, unsigned count),
                runtime_graph_release_user_object(call, graph, object, count));

OLDER(cuGraphGetEdges, (CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count),
      runtime_graph_get_edges(call, graph, from, to, NULL, count));
OLDER(cuGraphNodeGetDependencies, (CUgraphNode node, CUgraphNode *result, size_t *count),
      runtime_graph_list_neighbors(call, node, result, NULL, count, false));
OLDER(cuGraphNodeGetDependentNodes, (CUgraphNode node, CUgraphNode *result, size_t *count),
      runtime_graph_list_neighbors(call, node, result, NULL, count, true));
OLDER(cuGraphAddDependencies,
      (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count),
      runtime_graph_change_edges(call, graph, from, to, NULL, count, true));
OLDER(cuGraphRemoveDependencies,
      (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count),
      runtime_graph_change_edges(call, graph, from, to, NULL, count, false));

ENTRY_BY_HANDLE(cuUserObjectCreate,
                (CUuserObject * result, void *pointer, CUhostFn destructor, unsigned count,
                 unsigned flags),
                runtime_user_object_create(call, result, pointer, destructor, count, flags));
ENTRY_BY_HANDLE(cuUserObjectRetain, (CUuserObject object, unsigned count),
                runtime_user_object_retain(call, object, count));
ENTRY_BY_HANDLE(cuUserObjectRelease, (CUuserObject object, unsigned count),
                runtime_user_object_release(call, object, count));
ENTRY_BY_HANDLE(cuDeviceGraphMemTrim, (CUdevice device),
                runtime_device_graph_mem_trim(call, device));
ENTRY_BY_HANDLE(cuDeviceGetGraphMemAttribute,
                (CUdevice device, CUgraphMem_attribute attribute, void *value),
                runtime_device_get_graph_mem_attribute(call, device,
                                                       (enum cudaGraphMemAttributeType)attribute,
                                                       value));
ENTRY_BY_HANDLE(cuDeviceSetGraphMemAttribute,
                (CUdevice device, CUgraphMem_attribute attribute, void *value),
                runtime_device_set_graph_mem_attribute(call, device,
                                                       (enum cudaGraphMemAttributeType)attribute,
                                                       value));
