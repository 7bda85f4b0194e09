// Executable graphs. Each chain of nodes gets a stream of its own, a lane, and an edge between
// lanes is an event. So branches run side by side, and observers see the order that the edges give.
#include "runtime/graph/calls.h"
#include "runtime/graph/graph.h"
#include "runtime/handles.h"

#include <stdlib.h>

enum { MAX_LANES = 64 };

struct executable {
    cudaGraphExec_t handle;
    struct graph *graph;
    unsigned long long flags;
    struct stream_mark *last_launch; // launches of one executable never overlap
};

static bool may_be_conditional(enum cudaGraphNodeType type) {
    return type <= cudaGraphNodeTypeMemset || type == cudaGraphNodeTypeGraph ||
           type == cudaGraphNodeTypeEmpty || type == cudaGraphNodeTypeConditional;
}

static cuda_status sort_all(struct call *call, struct graph *graph, bool conditional,
                            cudaGraphInstantiateResult *cause) {
    *cause = cudaGraphInstantiateConditionalHandleUnused;
    FOR_EACH_ITEM (condition, &graph->conditions)
        REQUIRE((*condition)->has_node, "a conditional handle has no node");
    *cause = cudaGraphInstantiateInvalidStructure;
    REQUIRE(graph_sort(graph), "the graph's edges form a cycle");
    FOR_EACH_ITEM (item, &graph->nodes) {
        const struct graph_node *node = *item;
        *cause = cudaGraphInstantiateNodeOperationNotSupported;
        REQUIRE(!conditional || may_be_conditional(node->type),
                "a conditional's body cannot hold a node of type %d", node->type);
        FOR_EACH_ITEM (body, &node->bodies)
            TRY(sort_all(call, *body, conditional || node->type == cudaGraphNodeTypeConditional,
                         cause));
    }
    *cause = cudaGraphInstantiateSuccess;
    return cudaSuccess;
}

static void assign_lanes(struct context *context, struct graph *graph) {
    graph->context = context;
    const struct graph_node *tails[MAX_LANES] = {0};
    unsigned chains = 0;
    FOR_EACH_ITEM (item, &graph->order) {
        struct graph_node *node = *item;
        const struct graph_node *continued = NULL;
        FOR_EACH_ITEM (dependency, &node->dependencies)
            if (!continued && tails[(*dependency)->lane] == *dependency) continued = *dependency;
        node->lane = continued ? continued->lane : chains++ % MAX_LANES;
        tails[node->lane] = node;
        FOR_EACH_ITEM (dependency, &node->dependencies)
            (*dependency)->awaited_by_other_lane |= (*dependency)->lane != node->lane;
        if (node->type == cudaGraphNodeTypeGraph) assign_lanes(context, node->bodies.items[0]);
    }
    LIST_PUSH(NULL, &graph->lanes, NULL);
    while (graph->lanes.count < min_u64(chains, MAX_LANES))
        LIST_PUSH(NULL, &graph->lanes, stream_create(context->default_queue, false));
}

static void submit_graph(struct call *call, struct graph *graph, struct stream *queue);

static void submit_node(struct call *call, struct graph_node *node, struct stream *lane) {
    FOR_EACH_ITEM (dependency, &node->dependencies)
        if ((*dependency)->lane != node->lane) stream_await(lane, (*dependency)->mark);
    struct event *event = node->event ? handle_find(HANDLE_EVENT, node->event) : NULL;
    if (node->type == cudaGraphNodeTypeGraph)
        submit_graph(call, node->bodies.items[0], lane);
    else if (node->type == cudaGraphNodeTypeConditional)
        operation_submit(lane, conditional_prepare(call, node), false);
    else if (event)
        (node->type == cudaGraphNodeTypeEventRecord ? event_record : event_await)(event, lane);
    else if (node->operation && !node->disabled)
        operation_submit(lane, operation_copy(node->operation), false);
    node->mark = node->awaited_by_other_lane ? stream_mark(lane) : NULL;
}

static void submit_graph(struct call *call, struct graph *graph, struct stream *queue) {
    struct stream **lanes = graph->lanes.items;
    lanes[0] = queue;
    for (size_t i = 1; i < graph->lanes.count; i++) stream_follow(lanes[i], queue);
    FOR_EACH_ITEM (node, &graph->order) submit_node(call, *node, lanes[(*node)->lane]);
    FOR_EACH_ITEM (node, &graph->order) mark_release((*node)->mark);
    for (size_t i = 1; i < graph->lanes.count; i++) stream_follow(queue, lanes[i]);
}

static bool destroy_lanes_and_find_holdings(struct graph *graph) {
    bool holds = graph->holdings.count;
    for (size_t i = 1; i < graph->lanes.count; i++) stream_destroy(graph->lanes.items[i]);
    FOR_EACH_ITEM (node, &graph->nodes)
        FOR_EACH_ITEM (body, &(*node)->bodies) holds |= destroy_lanes_and_find_holdings(*body);
    return holds;
}

struct disposal {
    struct stream_operation operation;
    struct graph *graph;
};

static void run_disposal(struct stream_operation *operation, const struct work_order *order) {
    (void)order;
    graph_destroy(((struct disposal *)operation)->graph);
}

static const struct operation_kind disposal_kind = {cudaGraphNodeTypeEmpty, run_disposal,
                                                    .runs_after_fault = true};

// A launch has copies of the operations, but needs the graph's holdings until it ends.
static void dispose(const struct executable *executable, struct graph *graph) {
    if (!destroy_lanes_and_find_holdings(graph) || !executable->last_launch) {
        graph_destroy(graph);
        return;
    }
    struct disposal *disposal = allocate_zeroed(1, sizeof *disposal);
    *disposal =
        (struct disposal){{.kind = &disposal_kind, sizeof *disposal, graph->context}, graph};
    struct stream *queue = stream_create(graph->context->default_queue, false);
    stream_await(queue, executable->last_launch);
    operation_submit(queue, &disposal->operation, false);
    stream_destroy(queue);
}

static void destroy(void *object) {
    struct executable *executable = object;
    handle_destroy(executable->handle);
    dispose(executable, executable->graph);
    mark_release(executable->last_launch);
    free(executable);
}

void executables_reset(struct context *context) {
    LOCK_GRAPHS();
    handles_visit(context, HANDLE_EXECUTABLE, destroy);
}

static cuda_status instantiate(struct call *call, cudaGraphExec_t *result, cudaGraph_t handle,
                               unsigned long long flags, cudaGraphInstantiateResult *cause) {
    LOCK_GRAPHS();
    struct graph *graph;
    *cause = cudaGraphInstantiateError;
    REQUIRE_POINTER(result);
    REQUIRE(flags < 2 * cudaGraphInstantiateFlagUseNodePriority,
            "%#llx is not a set of this call's flags", flags);
    TRY(graph_get(call, handle, &graph));
    TRY(check_safe_during_capture(call));
    if (flags & cudaGraphInstantiateFlagDeviceLaunch)
        return fail_unsupported(call, "graphs that kernels launch",
                                "launch the graph from the host");
    REQUIRE_ELSE(cudaErrorNotSupported, !graph->parent, "the graph belongs to a node");
    REQUIRE_ELSE(cudaErrorNotSupported,
                 !handle_find(HANDLE_EXECUTABLE, graph->executable) || !graph_is_unique(graph),
                 "a graph with memory or conditional nodes has one executable at a time");
    struct graph *ready = graph_copy(graph, false);
    cuda_status code = sort_all(call, ready, false, cause);
    if (code) {
        graph_destroy(ready);
        return code;
    }
    assign_lanes(call->context, ready);
    struct executable *executable = allocate_zeroed(1, sizeof *executable);
    executable->graph = ready;
    executable->flags = flags & cudaGraphInstantiateFlagAutoFreeOnLaunch;
    executable->handle = handle_create(call->context, HANDLE_EXECUTABLE, executable);
    *result = graph->executable = executable->handle;
    return cudaSuccess;
}

cuda_status runtime_graph_instantiate(struct call *call, cudaGraphExec_t *result, cudaGraph_t graph,
                                      unsigned long long flags) {
    cudaGraphInstantiateResult cause;
    REQUIRE(!(flags & cudaGraphInstantiateFlagUpload),
            "an upload needs a stream: use the call with parameters");
    return instantiate(call, result, graph, flags, &cause);
}

cuda_status runtime_graph_instantiate_with_params(struct call *call, cudaGraphExec_t *result,
                                                  cudaGraph_t graph,
                                                  cudaGraphInstantiateParams *parameters) {
    REQUIRE_POINTER(parameters);
    parameters->errNode_out = NULL;
    return instantiate(call, result, graph, parameters->flags, &parameters->result_out);
}

cuda_status runtime_graph_exec_destroy(struct call *call, cudaGraphExec_t handle) {
    LOCK_GRAPHS();
    struct executable *executable;
    TRY(handle_get(call, HANDLE_EXECUTABLE, handle, &executable));
    TRY(check_safe_during_capture(call));
    destroy(executable);
    return cudaSuccess;
}

cuda_status runtime_graph_exec_get_flags(struct call *call, cudaGraphExec_t handle,
                                         unsigned long long *result) {
    LOCK_GRAPHS();
    struct executable *executable;
    TRY(handle_get(call, HANDLE_EXECUTABLE, handle, &executable));
    REQUIRE_POINTER(result);
    *result = executable->flags;
    return cudaSuccess;
}

cuda_status runtime_graph_upload(struct call *call, cudaGraphExec_t handle,
                                 cudaStream_t stream_handle) {
    LOCK_GRAPHS();
    struct executable *executable;
    TRY(handle_get(call, HANDLE_EXECUTABLE, handle, &executable));
    struct user_stream *stream;
    return stream_get_uncaptured(call, stream_handle, &stream);
}

cuda_status runtime_graph_launch(struct call *call, cudaGraphExec_t handle,
                                 cudaStream_t stream_handle) {
    LOCK_GRAPHS();
    struct executable *executable;
    TRY(handle_get(call, HANDLE_EXECUTABLE, handle, &executable));
    struct user_stream *stream;
    TRY(stream_get_uncaptured(call, stream_handle, &stream));
    TRY(graph_check_memory(call, executable->graph,
                           executable->flags & cudaGraphInstantiateFlagAutoFreeOnLaunch));
    if (executable->last_launch) stream_await(stream->queue, executable->last_launch);
    conditions_submit_defaults(call, executable->graph, stream->queue);
    submit_graph(call, executable->graph, stream->queue);
    mark_release(executable->last_launch);
    executable->last_launch = stream_mark(stream->queue);
    return cudaSuccess;
}

cuda_status executable_node_get(struct call *call, cudaGraphExec_t handle, cudaGraphNode_t origin,
                                struct graph_node **node) {
    struct executable *executable;
    TRY(handle_get(call, HANDLE_EXECUTABLE, handle, &executable));
    *node = origin ? node_find_copy(executable->graph, origin) : NULL;
    REQUIRE(*node, "the executable was not made from that node's graph");
    return cudaSuccess;
}

cuda_status runtime_graph_node_set_enabled(struct call *call, cudaGraphExec_t executable,
                                           cudaGraphNode_t origin, unsigned enabled) {
    LOCK_GRAPHS();
    struct graph_node *node;
    TRY(executable_node_get(call, executable, origin, &node));
    REQUIRE(node->type <= cudaGraphNodeTypeMemset,
            "only kernels, copies and memsets can be disabled");
    node->disabled = !enabled;
    return cudaSuccess;
}

cuda_status runtime_graph_node_get_enabled(struct call *call, cudaGraphExec_t executable,
                                           cudaGraphNode_t origin, unsigned *result) {
    LOCK_GRAPHS();
    struct graph_node *node;
    REQUIRE_POINTER(result);
    TRY(executable_node_get(call, executable, origin, &node));
    REQUIRE(node->type <= cudaGraphNodeTypeMemset,
            "only kernels, copies and memsets can be disabled");
    *result = !node->disabled;
    return cudaSuccess;
}

// A refusal is an answer that programs expect, not a mistake, so observers do not hear of it.
cuda_status runtime_graph_exec_update(struct call *call, cudaGraphExec_t handle,
                                      cudaGraph_t graph_handle,
                                      cudaGraphExecUpdateResultInfo *result) {
    LOCK_GRAPHS();
    struct executable *executable;
    TRY(handle_get(call, HANDLE_EXECUTABLE, handle, &executable));
    struct graph *graph;
    REQUIRE_POINTER(result);
    *result = (cudaGraphExecUpdateResultInfo){.result = cudaGraphExecUpdateError};
    TRY(graph_get(call, graph_handle, &graph));
    *result = graph_update(executable->graph, graph);
    return result->result ? cudaErrorGraphExecUpdateFailure : cudaSuccess;
}
