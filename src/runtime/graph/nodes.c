// What a node does: set from CUDA's general parameters, and read back.
#include "runtime/graph/calls.h"
#include "runtime/graph/graph.h"
#include "runtime/handles.h"
#include "runtime/launch/launch.h"
#include "runtime/memory/transfers.h"

#include <stdlib.h>
#include <string.h>

static cuda_status prepare_kernel(struct call *call, const struct graph_node *node,
                                  const struct cudaKernelNodeParamsV2 *kernel,
                                  struct stream_operation **operation) {
    const struct launch_operation *old = (struct launch_operation *)node->operation;
    struct launch_request request = {kernel->func,         kernel->gridDim,
                                     kernel->blockDim,     kernel->sharedMemBytes,
                                     kernel->kernelParams, .extra = kernel->extra};
    if (old) request.options = old->options;
    return launch_operation_prepare(call, &request, operation);
}

static cuda_status prepare_operation(struct call *call, struct graph_node *node,
                                     struct cudaGraphNodeParams *parameters,
                                     struct stream_operation **operation) {
    const struct cudaMemsetParamsV2 *fill = &parameters->memset;
    switch (parameters->type) {
    case cudaGraphNodeTypeKernel: return prepare_kernel(call, node, &parameters->kernel, operation);
    case cudaGraphNodeTypeMemcpy:
        return copy_prepare(call, &parameters->memcpy.copyParams, IN_ELEMENTS, operation);
    case cudaGraphNodeTypeMemset:
        return fill_prepare(call,
                            &(struct cudaMemsetParams){fill->dst, fill->pitch, fill->value,
                                                       fill->elementSize, fill->width,
                                                       fill->height},
                            operation);
    case cudaGraphNodeTypeHost:
        return callback_prepare(call, parameters->host.fn, parameters->host.userData, operation);
    case cudaGraphNodeTypeMemAlloc:
        return graph_allocation_prepare(call, node, &parameters->alloc, operation);
    case cudaGraphNodeTypeMemFree:
        return graph_free_prepare(call, node->graph, parameters->free.dptr, operation);
    case cudaGraphNodeTypeExtSemaphoreSignal:
    case cudaGraphNodeTypeExtSemaphoreWait:
        return fail_unsupported(call, "external semaphores", "run this program on a GPU");
    default: return fail(call, cudaErrorInvalidValue, "%d is not a type of node", parameters->type);
    }
}

static void add_body(struct graph_node *node, struct graph *body) {
    body->parent = node->graph;
    LIST_PUSH(NULL, &node->bodies, body);
}

static cuda_status set_child(struct call *call, struct graph_node *node,
                             const struct cudaChildGraphNodeParams *child) {
    struct graph *graph;
    TRY(graph_get(call, child->graph, &graph));
    if (!node->handle) {
        REQUIRE(!graph_update(node->bodies.items[0], graph).result,
                "the new child graph has another shape than the old");
        return cudaSuccess;
    }
    bool moves = child->ownership == cudaGraphChildGraphOwnershipMove;
    REQUIRE(graph != node->graph && !(moves && graph->parent), "that graph cannot become a child");
    REQUIRE_ELSE(cudaErrorNotSupported,
                 moves ? !graph_has(graph, cudaGraphNodeTypeConditional) : !graph_is_unique(graph),
                 "a child graph has no conditional nodes, and memory nodes only if it is moved");
    struct graph *body = moves ? graph : graph_copy(graph, true);
    if (node->bodies.count) graph_destroy(node->bodies.items[--node->bodies.count]);
    add_body(node, body);
    return cudaSuccess;
}

static cuda_status set_conditional(struct call *call, struct graph_node *node,
                                   struct cudaConditionalNodeParams *conditional) {
    static const unsigned most_bodies[] = {[cudaGraphCondTypeIf] = 2,
                                           [cudaGraphCondTypeWhile] = 1,
                                           [cudaGraphCondTypeSwitch] = 1 << 16};
    REQUIRE(!node->bodies.count, "a conditional node cannot be changed");
    REQUIRE(conditional->type < COUNT_OF(most_bodies) && conditional->size &&
                conditional->size <= most_bodies[conditional->type],
            "a conditional node of type %d cannot have %u bodies", conditional->type,
            conditional->size);
    struct condition *condition = condition_find(node->graph, conditional->handle);
    REQUIRE(condition,
            "the handle was not made for this graph by cudaGraphConditionalHandleCreate");
    REQUIRE(!condition->has_node, "the handle belongs to another conditional node");
    condition->has_node = true;
    conditional->phGraph_out = allocate_zeroed(conditional->size, sizeof(cudaGraph_t));
    node->conditional = *conditional;
    for (unsigned i = 0; i < conditional->size; i++) {
        add_body(node, graph_create(call->context, true));
        conditional->phGraph_out[i] = node->bodies.items[i]->handle;
    }
    return cudaSuccess;
}

static cuda_status set_event(struct call *call, struct graph_node *node, cudaEvent_t handle) {
    REQUIRE(handle_find(HANDLE_EVENT, handle),
            "the event was never created, or has been destroyed");
    node->event = handle;
    return cudaSuccess;
}

static cuda_status check_change(struct call *call, const struct graph_node *node,
                                const struct stream_operation *operation) {
    if (node->type != cudaGraphNodeTypeMemcpy && node->type != cudaGraphNodeTypeMemset)
        return cudaSuccess;
    REQUIRE(transfer_size(&((const struct transfer_operation *)operation)->transfer),
            "the node would move no bytes");
    REQUIRE(node->handle || transfer_may_become(node->operation, operation),
            "an executable's transfer keeps its kinds of memory, and its rows if it has several");
    return cudaSuccess;
}

cuda_status node_set(struct call *call, struct graph_node *node,
                     struct cudaGraphNodeParams *parameters) {
    REQUIRE_POINTER(parameters);
    REQUIRE(!parameters->reserved2, "the reserved fields must be zero");
    REQUIRE(parameters->type == node->type, "the node is of type %d, not %d", node->type,
            parameters->type);
    switch (node->type) {
    case cudaGraphNodeTypeEmpty: return cudaSuccess;
    case cudaGraphNodeTypeGraph: return set_child(call, node, &parameters->graph);
    case cudaGraphNodeTypeConditional: return set_conditional(call, node, &parameters->conditional);
    case cudaGraphNodeTypeWaitEvent: return set_event(call, node, parameters->eventWait.event);
    case cudaGraphNodeTypeEventRecord: return set_event(call, node, parameters->eventRecord.event);
    default: break;
    }
    struct stream_operation *operation;
    TRY(prepare_operation(call, node, parameters, &operation));
    transfer_keep(operation);
    cuda_status code = check_change(call, node, operation);
    // The program may hold pointers into the old one, from cudaGraphKernelNodeGetParams.
    bool fits = node->operation && node->operation->size == operation->size;
    if (!code && fits) memcpy(node->operation, operation, operation->size);
    free(code || fits ? operation : node->operation);
    if (!code && !fits) node->operation = operation;
    return code;
}

cuda_status node_add(struct call *call, struct graph *graph, const cudaGraphNode_t *dependencies,
                     size_t count, struct cudaGraphNodeParams *parameters,
                     struct graph_node **node) {
    REQUIRE_POINTER(parameters);
    TRY(node_create(call, graph, dependencies, count, node));
    (*node)->type = parameters->type;
    cuda_status code = node_set(call, *node, parameters);
    if (code) node_destroy(*node);
    return code;
}

static cuda_status get_typed(struct call *call, cudaGraphNode_t handle, enum cudaGraphNodeType type,
                             const void *result, struct graph_node **node) {
    REQUIRE_POINTER(result);
    TRY(node_get(call, handle, node));
    REQUIRE((*node)->type == type, "the node is of type %d, not %d", (*node)->type, type);
    return cudaSuccess;
}

cuda_status runtime_graph_node_get_type(struct call *call, cudaGraphNode_t handle,
                                        enum cudaGraphNodeType *result) {
    LOCK_GRAPHS();
    struct graph_node *node;
    REQUIRE_POINTER(result);
    TRY(node_get(call, handle, &node));
    *result = node->type;
    return cudaSuccess;
}

cuda_status runtime_graph_kernel_node_get_params(struct call *call, cudaGraphNode_t handle,
                                                 struct cudaKernelNodeParams *result) {
    LOCK_GRAPHS();
    struct graph_node *node;
    TRY(get_typed(call, handle, cudaGraphNodeTypeKernel, result, &node));
    struct launch_operation *operation = (struct launch_operation *)node->operation;
    const struct host_kernel *kernel = &operation->kernel->host;
    size_t count = kernel->function->parameters.count;
    node->argument_pointers = reallocate(node->argument_pointers, count, sizeof(void *));
    for (size_t i = 0; i < count; i++)
        node->argument_pointers[i] = operation->arguments + kernel->parameters[i]->offset;
    *result =
        (struct cudaKernelNodeParams){.func = (void *)operation->kernel->stub,
                                      .sharedMemBytes = operation->launch.dynamic_shared_bytes,
                                      .kernelParams = node->argument_pointers};
    memcpy(&result->gridDim, operation->launch.grid, sizeof result->gridDim);
    memcpy(&result->blockDim, operation->launch.block, sizeof result->blockDim);
    return cudaSuccess;
}

cuda_status runtime_graph_memcpy_node_get_params(struct call *call, cudaGraphNode_t handle,
                                                 struct cudaMemcpy3DParms *result) {
    LOCK_GRAPHS();
    struct graph_node *node;
    TRY(get_typed(call, handle, cudaGraphNodeTypeMemcpy, result, &node));
    *result = ((struct transfer_operation *)node->operation)->copy;
    return cudaSuccess;
}

cuda_status runtime_graph_memset_node_get_params(struct call *call, cudaGraphNode_t handle,
                                                 struct cudaMemsetParams *result) {
    LOCK_GRAPHS();
    struct graph_node *node;
    TRY(get_typed(call, handle, cudaGraphNodeTypeMemset, result, &node));
    *result = ((struct transfer_operation *)node->operation)->fill;
    return cudaSuccess;
}

cuda_status runtime_graph_host_node_get_params(struct call *call, cudaGraphNode_t handle,
                                               struct cudaHostNodeParams *result) {
    LOCK_GRAPHS();
    struct graph_node *node;
    TRY(get_typed(call, handle, cudaGraphNodeTypeHost, result, &node));
    const struct callback *callback = (struct callback *)node->operation;
    *result = (struct cudaHostNodeParams){callback->function, callback->argument};
    return cudaSuccess;
}

cuda_status runtime_graph_child_graph_node_get_graph(struct call *call, cudaGraphNode_t handle,
                                                     cudaGraph_t *result) {
    LOCK_GRAPHS();
    struct graph_node *node;
    TRY(get_typed(call, handle, cudaGraphNodeTypeGraph, result, &node));
    *result = node->bodies.items[0]->handle;
    return cudaSuccess;
}

cuda_status runtime_graph_event_record_node_get_event(struct call *call, cudaGraphNode_t handle,
                                                      cudaEvent_t *result) {
    LOCK_GRAPHS();
    struct graph_node *node;
    TRY(get_typed(call, handle, cudaGraphNodeTypeEventRecord, result, &node));
    *result = node->event;
    return cudaSuccess;
}

cuda_status runtime_graph_event_wait_node_get_event(struct call *call, cudaGraphNode_t handle,
                                                    cudaEvent_t *result) {
    LOCK_GRAPHS();
    struct graph_node *node;
    TRY(get_typed(call, handle, cudaGraphNodeTypeWaitEvent, result, &node));
    *result = node->event;
    return cudaSuccess;
}

cuda_status runtime_graph_mem_alloc_node_get_params(struct call *call, cudaGraphNode_t handle,
                                                    struct cudaMemAllocNodeParams *result) {
    LOCK_GRAPHS();
    struct graph_node *node;
    TRY(get_typed(call, handle, cudaGraphNodeTypeMemAlloc, result, &node));
    const struct allocation *allocation = graph_memory_of(node->operation);
    *result = (struct cudaMemAllocNodeParams){
        .poolProps = {cudaMemAllocationTypePinned,
                      .location = {cudaMemLocationTypeDevice, (int)allocation->device}},
        .bytesize = allocation->size,
        .dptr = (void *)allocation->address};
    return cudaSuccess;
}

cuda_status runtime_graph_mem_free_node_get_params(struct call *call, cudaGraphNode_t handle,
                                                   void *result) {
    LOCK_GRAPHS();
    struct graph_node *node;
    TRY(get_typed(call, handle, cudaGraphNodeTypeMemFree, result, &node));
    *(void **)result = (void *)graph_memory_of(node->operation)->address;
    return cudaSuccess;
}

static bool is_node_attribute(cudaLaunchAttributeID id) {
    const uint32_t all =
        1 << cudaLaunchAttributeAccessPolicyWindow | 1 << cudaLaunchAttributeCooperative |
        1 << cudaLaunchAttributeClusterDimension |
        1 << cudaLaunchAttributeClusterSchedulingPolicyPreference |
        1 << cudaLaunchAttributePriority | 1 << cudaLaunchAttributeMemSyncDomainMap |
        1 << cudaLaunchAttributeMemSyncDomain | 1 << cudaLaunchAttributeDeviceUpdatableKernelNode |
        1 << cudaLaunchAttributePreferredSharedMemoryCarveout;
    return (unsigned)id < ATTRIBUTE_COUNT && all >> id & 1;
}

static cuda_status attribute_of(struct call *call, struct graph_node *node,
                                cudaLaunchAttributeID id, cudaLaunchAttributeValue **value) {
    REQUIRE(is_node_attribute(id), "%d is not a kernel node's attribute", id);
    const struct launch_options *options = &((struct launch_operation *)node->operation)->options;
    cudaLaunchAttributeValue *attributes = node_attributes(node);
    attributes[cudaLaunchAttributeCooperative].cooperative = options->cooperative;
    memcpy(&attributes[cudaLaunchAttributeClusterDimension].clusterDim, options->cluster,
           sizeof options->cluster);
    *value = &attributes[id];
    return cudaSuccess;
}

cuda_status runtime_graph_kernel_node_get_attribute(struct call *call, cudaGraphNode_t handle,
                                                    cudaLaunchAttributeID id,
                                                    cudaLaunchAttributeValue *result) {
    LOCK_GRAPHS();
    struct graph_node *node;
    TRY(get_typed(call, handle, cudaGraphNodeTypeKernel, result, &node));
    cudaLaunchAttributeValue *value;
    TRY(attribute_of(call, node, id, &value));
    *result = *value;
    return cudaSuccess;
}

static cuda_status set_attribute(struct call *call, struct graph_node *node,
                                 cudaLaunchAttributeID id, cudaLaunchAttributeValue value) {
    cudaLaunchAttributeValue *kept;
    TRY(attribute_of(call, node, id, &kept));
    struct launch_operation *operation = (struct launch_operation *)node->operation;
    TRY(launch_apply_attribute(call, id, &value, &operation->options));
    *kept = value;
    return launch_check_shape(call, operation);
}

cuda_status runtime_graph_kernel_node_set_attribute(struct call *call, cudaGraphNode_t handle,
                                                    cudaLaunchAttributeID id,
                                                    const cudaLaunchAttributeValue *value) {
    LOCK_GRAPHS();
    struct graph_node *node;
    TRY(get_typed(call, handle, cudaGraphNodeTypeKernel, value, &node));
    return set_attribute(call, node, id, *value);
}

cuda_status runtime_graph_kernel_node_copy_attributes(struct call *call, cudaGraphNode_t to,
                                                      cudaGraphNode_t from) {
    LOCK_GRAPHS();
    struct graph_node *target, *source;
    TRY(get_typed(call, to, cudaGraphNodeTypeKernel, to, &target));
    TRY(get_typed(call, from, cudaGraphNodeTypeKernel, from, &source));
    for (cudaLaunchAttributeID id = 0; (unsigned)id < ATTRIBUTE_COUNT; id++) {
        cudaLaunchAttributeValue *value;
        if (!is_node_attribute(id)) continue;
        TRY(attribute_of(call, source, id, &value));
        TRY(set_attribute(call, target, id, *value));
    }
    return cudaSuccess;
}

cuda_status runtime_graph_put_node(struct call *call, struct node_place place,
                                   struct cudaGraphNodeParams *parameters) {
    LOCK_GRAPHS();
    struct graph *graph;
    struct graph_node *node;
    if (place.kind != NEW_NODE) {
        TRY(place.kind == GRAPH_NODE
                ? node_get(call, place.node, &node)
                : executable_node_get(call, place.executable, place.node, &node));
        REQUIRE(node->type != cudaGraphNodeTypeMemAlloc && node->type != cudaGraphNodeTypeMemFree,
                "a memory node cannot be changed");
        return node_set(call, node, parameters);
    }
    REQUIRE(place.result, "the argument for the result is null");
    TRY(graph_get(call, place.graph, &graph));
    TRY(node_add(call, graph, place.dependencies, place.count, parameters, &node));
    *place.result = node->handle;
    return cudaSuccess;
}

cuda_status runtime_graph_add_node(struct call *call, cudaGraphNode_t *result, cudaGraph_t graph,
                                   const cudaGraphNode_t *dependencies,
                                   const cudaGraphEdgeData *edges, size_t count,
                                   struct cudaGraphNodeParams *parameters) {
    LOCK_GRAPHS();
    TRY(runtime_graph_put_node(call, place_added(result, graph, dependencies, count), parameters));
    struct graph_node *node = handle_find(HANDLE_NODE, *result);
    cuda_status code = cudaSuccess;
    for (size_t i = 0; edges && i < count && !code; i++)
        code = node_set_edge(call, node, i, edges[i]);
    if (code) node_destroy(node);
    return code;
}
