// What a node does: set from CUDA's general parameters, and read back.
#include "cudart/graph.h"
#include "cudart/handles.h"
#include "cudart/launch.h"
#include "cudart/transfers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cudaError_t prepare_kernel(const struct node *node,
                                  const struct cudaKernelNodeParamsV2 *kernel,
                                  struct operation **operation) {
    if (kernel->extra)
        return fail_unsupported("arguments packed in `extra`", "pass them in `kernelParams`");
    const struct launch_operation *old = (struct launch_operation *)node->operation;
    return launch_operation_prepare(
        &(struct launch_request){kernel->func, kernel->gridDim, kernel->blockDim,
                                 kernel->sharedMemBytes, kernel->kernelParams,
                                 old && old->cooperative},
        operation);
}

static cudaError_t prepare_operation(struct node *node, struct cudaGraphNodeParams *parameters,
                                     struct operation **operation) {
    const struct cudaMemsetParamsV2 *fill = &parameters->memset;
    switch (parameters->type) {
    case cudaGraphNodeTypeKernel: return prepare_kernel(node, &parameters->kernel, operation);
    case cudaGraphNodeTypeMemcpy:
        return copy_prepare(&parameters->memcpy.copyParams, IN_ELEMENTS, operation);
    case cudaGraphNodeTypeMemset:
        return fill_prepare(&(struct cudaMemsetParams){fill->dst, fill->pitch, fill->value,
                                                       fill->elementSize, fill->width,
                                                       fill->height},
                            1, 0, operation);
    case cudaGraphNodeTypeHost:
        return callback_prepare(parameters->host.fn, parameters->host.userData, operation);
    case cudaGraphNodeTypeMemAlloc:
        return graph_allocation_prepare(node, parameters->alloc.bytesize, &parameters->alloc.dptr,
                                        operation);
    case cudaGraphNodeTypeMemFree:
        return graph_free_prepare(node->graph, parameters->free.dptr, operation);
    case cudaGraphNodeTypeExtSemaphoreSignal:
    case cudaGraphNodeTypeExtSemaphoreWait:
        return fail_unsupported("external semaphores", "run this program on a GPU");
    default: return fail(cudaErrorInvalidValue, "%d is not a type of node", parameters->type);
    }
}

static void add_body(struct node *node, struct graph *body) {
    body->is_body = true;
    LIST_PUSH(NULL, &node->bodies, body);
}

static cudaError_t set_child(struct node *node, const struct cudaChildGraphNodeParams *child) {
    struct graph *graph;
    TRY(graph_get(child->graph, &graph));
    if (!node->handle) return executable_set_child(node, graph);
    REQUIRE(!node->bodies.count, "a child graph cannot be replaced");
    bool moves = child->ownership == cudaGraphChildGraphOwnershipMove;
    REQUIRE(graph != node->graph && !(moves && graph->is_body), "that graph cannot become a child");
    add_body(node, moves ? graph : graph_copy(graph, true));
    return cudaSuccess;
}

static cudaError_t set_conditional(struct node *node,
                                   struct cudaConditionalNodeParams *conditional) {
    static const unsigned most_bodies[] = {[cudaGraphCondTypeIf] = 2,
                                           [cudaGraphCondTypeWhile] = 1,
                                           [cudaGraphCondTypeSwitch] = 1 << 16};
    REQUIRE(!node->bodies.count, "a conditional node cannot be changed");
    REQUIRE(conditional->type < COUNT_OF(most_bodies) && conditional->size &&
                conditional->size <= most_bodies[conditional->type],
            "a conditional node of type %d cannot have %u bodies", conditional->type,
            conditional->size);
    const struct allocation *value = memory_find(runtime.memory, conditional->handle);
    REQUIRE(value && !value->freed && value->kind == MEMORY_INTERNAL,
            "the handle is not from cudaGraphConditionalHandleCreate");
    conditional->phGraph_out = allocate_zeroed(conditional->size, sizeof(cudaGraph_t));
    node->conditional = *conditional;
    for (unsigned i = 0; i < conditional->size; i++) {
        add_body(node, graph_create(true));
        conditional->phGraph_out[i] = node->bodies.items[i]->handle;
    }
    return cudaSuccess;
}

static cudaError_t set_event(struct node *node, cudaEvent_t handle) {
    REQUIRE(handle_find(HANDLE_EVENT, handle),
            "the event was never created, or has been destroyed");
    node->event = handle;
    return cudaSuccess;
}

cudaError_t node_set(struct node *node, struct cudaGraphNodeParams *parameters) {
    REQUIRE_POINTER(parameters);
    REQUIRE(parameters->type == node->type, "the node is of type %d, not %d", node->type,
            parameters->type);
    switch (node->type) {
    case cudaGraphNodeTypeEmpty: return cudaSuccess;
    case cudaGraphNodeTypeGraph: return set_child(node, &parameters->graph);
    case cudaGraphNodeTypeConditional: return set_conditional(node, &parameters->conditional);
    case cudaGraphNodeTypeWaitEvent: return set_event(node, parameters->eventWait.event);
    case cudaGraphNodeTypeEventRecord: return set_event(node, parameters->eventRecord.event);
    default: break;
    }
    struct operation *operation;
    TRY(prepare_operation(node, parameters, &operation));
    free(node->operation);
    node->operation = operation;
    return cudaSuccess;
}

cudaError_t node_add(struct graph *graph, const cudaGraphNode_t *dependencies, size_t count,
                     struct cudaGraphNodeParams *parameters, struct node **node) {
    REQUIRE_POINTER(parameters);
    TRY(node_create(graph, dependencies, count, node));
    (*node)->type = parameters->type;
    cudaError_t code = node_set(*node, parameters);
    if (code) node_destroy(*node);
    return code;
}

static cudaError_t get_typed(cudaGraphNode_t handle, enum cudaGraphNodeType type,
                             const void *result, struct node **node) {
    REQUIRE_POINTER(result);
    TRY(node_get(handle, node));
    REQUIRE((*node)->type == type, "the node is of type %d, not %d", (*node)->type, type);
    return cudaSuccess;
}

// Begins a call that reads from `node`, which must be of the type, into `result`.
#define ENTER_READING(type)                                                                        \
    ENTER();                                                                                       \
    LOCK_GRAPHS();                                                                                 \
    struct node *node;                                                                             \
    TRY(get_typed(handle, type, result, &node))

cudaError_t api_cudaGraphNodeGetType(cudaGraphNode_t handle, enum cudaGraphNodeType *result) {
    ENTER();
    LOCK_GRAPHS();
    struct node *node;
    REQUIRE_POINTER(result);
    TRY(node_get(handle, &node));
    *result = node->type;
    return cudaSuccess;
}

cudaError_t api_cudaGraphKernelNodeGetParams(cudaGraphNode_t handle,
                                             struct cudaKernelNodeParams *result) {
    ENTER_READING(cudaGraphNodeTypeKernel);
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

cudaError_t api_cudaGraphMemcpyNodeGetParams(cudaGraphNode_t handle,
                                             struct cudaMemcpy3DParms *result) {
    ENTER_READING(cudaGraphNodeTypeMemcpy);
    *result = ((struct transfer_operation *)node->operation)->copy;
    return cudaSuccess;
}

cudaError_t api_cudaGraphMemsetNodeGetParams(cudaGraphNode_t handle,
                                             struct cudaMemsetParams *result) {
    ENTER_READING(cudaGraphNodeTypeMemset);
    *result = ((struct transfer_operation *)node->operation)->fill;
    return cudaSuccess;
}

cudaError_t api_cudaGraphHostNodeGetParams(cudaGraphNode_t handle,
                                           struct cudaHostNodeParams *result) {
    ENTER_READING(cudaGraphNodeTypeHost);
    const struct callback *callback = (struct callback *)node->operation;
    *result = (struct cudaHostNodeParams){callback->function, callback->argument};
    return cudaSuccess;
}

cudaError_t api_cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t handle, cudaGraph_t *result) {
    ENTER_READING(cudaGraphNodeTypeGraph);
    *result = node->bodies.items[0]->handle;
    return cudaSuccess;
}

cudaError_t api_cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t handle, cudaEvent_t *result) {
    ENTER_READING(cudaGraphNodeTypeEventRecord);
    *result = node->event;
    return cudaSuccess;
}

cudaError_t api_cudaGraphEventWaitNodeGetEvent(cudaGraphNode_t handle, cudaEvent_t *result) {
    ENTER_READING(cudaGraphNodeTypeWaitEvent);
    *result = node->event;
    return cudaSuccess;
}

cudaError_t api_cudaGraphMemAllocNodeGetParams(cudaGraphNode_t handle,
                                               struct cudaMemAllocNodeParams *result) {
    ENTER_READING(cudaGraphNodeTypeMemAlloc);
    const struct allocation *allocation = graph_memory_of(node->operation);
    *result = (struct cudaMemAllocNodeParams){
        .poolProps = {cudaMemAllocationTypePinned, .location = {cudaMemLocationTypeDevice, 0}},
        .bytesize = allocation->size,
        .dptr = (void *)allocation->address};
    return cudaSuccess;
}

cudaError_t api_cudaGraphMemFreeNodeGetParams(cudaGraphNode_t handle, void *result) {
    ENTER_READING(cudaGraphNodeTypeMemFree);
    *(void **)result = (void *)graph_memory_of(node->operation)->address;
    return cudaSuccess;
}

static cudaError_t attribute_of(struct node *node, cudaLaunchAttributeID id,
                                cudaLaunchAttributeValue **value) {
    REQUIRE((unsigned)id < ATTRIBUTE_COUNT, "%d is not a launch's attribute", id);
    if (!node->attributes) node->attributes = allocate_zeroed(ATTRIBUTE_COUNT, sizeof **value);
    node->attributes[cudaLaunchAttributeCooperative].cooperative =
        ((struct launch_operation *)node->operation)->cooperative;
    *value = &node->attributes[id];
    return cudaSuccess;
}

cudaError_t api_cudaGraphKernelNodeGetAttribute(cudaGraphNode_t handle, cudaLaunchAttributeID id,
                                                cudaLaunchAttributeValue *result) {
    ENTER_READING(cudaGraphNodeTypeKernel);
    cudaLaunchAttributeValue *value;
    TRY(attribute_of(node, id, &value));
    *result = *value;
    return cudaSuccess;
}

static cudaError_t set_attribute(struct node *node, cudaLaunchAttributeID id,
                                 cudaLaunchAttributeValue value) {
    cudaLaunchAttributeValue *kept;
    TRY(attribute_of(node, id, &kept));
    struct launch_operation *operation = (struct launch_operation *)node->operation;
    TRY(launch_apply_attribute(id, &value, &operation->cooperative));
    *kept = value;
    return operation->cooperative ? launch_check_shape(operation) : cudaSuccess;
}

cudaError_t api_cudaGraphKernelNodeSetAttribute(cudaGraphNode_t handle, cudaLaunchAttributeID id,
                                                const cudaLaunchAttributeValue *value) {
    ENTER();
    LOCK_GRAPHS();
    struct node *node;
    TRY(get_typed(handle, cudaGraphNodeTypeKernel, value, &node));
    return set_attribute(node, id, *value);
}

cudaError_t api_cudaGraphKernelNodeCopyAttributes(cudaGraphNode_t to, cudaGraphNode_t from) {
    ENTER();
    LOCK_GRAPHS();
    struct node *target, *source;
    TRY(get_typed(to, cudaGraphNodeTypeKernel, to, &target));
    TRY(get_typed(from, cudaGraphNodeTypeKernel, from, &source));
    for (cudaLaunchAttributeID id = 0; (unsigned)id < ATTRIBUTE_COUNT; id++) {
        cudaLaunchAttributeValue *value;
        TRY(attribute_of(source, id, &value));
        TRY(set_attribute(target, id, *value));
    }
    return cudaSuccess;
}

static void write_graph(FILE *file, const struct graph *graph) {
    static const char *const labels[cudaGraphNodeTypeCount] = {
        "KERNEL",
        "MEMCPY",
        "MEMSET",
        "HOST",
        "GRAPH",
        "EMPTY",
        "EVENT_WAIT",
        "EVENT_RECORD",
        [cudaGraphNodeTypeMemAlloc] = "MEM_ALLOC",
        "MEM_FREE",
        [cudaGraphNodeTypeConditional] = "CONDITIONAL"};
    fprintf(file, "subgraph \"cluster_%p\" {\n", (void *)graph->handle);
    FOR_EACH_ITEM (item, &graph->nodes) {
        const struct node *node = *item;
        fprintf(file, "\"%p\" [label=\"%zu\\n%s\"];\n", (void *)node->handle, node->index,
                node->type == cudaGraphNodeTypeKernel
                    ? ((struct launch_operation *)node->operation)->launch.kernel
                    : labels[node->type]);
        FOR_EACH_ITEM (dependency, &node->dependencies)
            fprintf(file, "\"%p\" -> \"%p\";\n", (void *)(*dependency)->handle,
                    (void *)node->handle);
        FOR_EACH_ITEM (body, &node->bodies) write_graph(file, *body);
    }
    fputs("}\n", file);
}

cudaError_t api_cudaGraphDebugDotPrint(cudaGraph_t handle, const char *path, unsigned flags) {
    ENTER();
    LOCK_GRAPHS();
    struct graph *graph;
    (void)flags;
    REQUIRE_POINTER(path);
    TRY(graph_get(handle, &graph));
    FILE *file = fopen(path, "we");
    if (file) {
        fputs("digraph dot {\n", file);
        write_graph(file, graph);
        fputs("}\n", file);
    }
    if (file && fclose(file) == 0) return cudaSuccess;
    return fail(cudaErrorOperatingSystem, "%s cannot be written", path);
}
