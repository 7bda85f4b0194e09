// Executable graphs. Each chain of nodes gets a stream of its own, a lane, and an edge between
// lanes is an event. So branches run side by side, and observers see the order that the edges give.
#include "cudart/graph.h"
#include "cudart/handles.h"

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

static cudaError_t sort_all(struct graph *graph, bool conditional) {
    REQUIRE(graph_sort(graph), "the graph's edges form a cycle");
    FOR_EACH_ITEM (item, &graph->nodes) {
        const struct node *node = *item;
        REQUIRE(!conditional || may_be_conditional(node->type),
                "a conditional's body cannot hold a node of type %d", node->type);
        FOR_EACH_ITEM (body, &node->bodies)
            TRY(sort_all(*body, conditional || node->type == cudaGraphNodeTypeConditional));
    }
    return cudaSuccess;
}

static void assign_lanes(struct graph *graph) {
    const struct node *tails[MAX_LANES] = {0};
    unsigned chains = 0;
    FOR_EACH_ITEM (item, &graph->order) {
        struct node *node = *item;
        const struct node *continued = NULL;
        FOR_EACH_ITEM (dependency, &node->dependencies)
            if (!continued && tails[(*dependency)->lane] == *dependency) continued = *dependency;
        node->lane = continued ? continued->lane : chains++ % MAX_LANES;
        tails[node->lane] = node;
        FOR_EACH_ITEM (dependency, &node->dependencies)
            (*dependency)->awaited_by_other_lane |= (*dependency)->lane != node->lane;
        if (node->type == cudaGraphNodeTypeGraph) assign_lanes(node->bodies.items[0]);
    }
    LIST_PUSH(NULL, &graph->lanes, NULL);
    while (graph->lanes.count < min_u64(chains, MAX_LANES))
        LIST_PUSH(NULL, &graph->lanes, stream_create(runtime.streams, false));
}

static cudaError_t make_ready(const struct graph *graph, struct graph **ready) {
    *ready = graph_copy(graph, false);
    cudaError_t code = sort_all(*ready, false);
    if (code)
        graph_destroy(*ready);
    else
        assign_lanes(*ready);
    return code;
}

static void follow(struct stream *later, struct stream *earlier) {
    struct stream_mark *mark = stream_mark(earlier);
    stream_await(later, mark);
    mark_release(mark);
}

static void submit_graph(struct graph *graph, struct stream *queue);

static void submit_node(struct node *node, struct stream *lane) {
    FOR_EACH_ITEM (dependency, &node->dependencies)
        if ((*dependency)->lane != node->lane) stream_await(lane, (*dependency)->mark);
    struct event *event = node->event ? handle_find(HANDLE_EVENT, node->event) : NULL;
    if (node->type == cudaGraphNodeTypeGraph)
        submit_graph(node->bodies.items[0], lane);
    else if (node->type == cudaGraphNodeTypeConditional)
        operation_submit(lane, conditional_prepare(node), false);
    else if (event)
        (node->type == cudaGraphNodeTypeEventRecord ? event_record : event_await)(event, lane);
    else if (node->operation && !node->disabled)
        operation_submit(lane, operation_copy(node->operation), false);
    node->mark = node->awaited_by_other_lane ? stream_mark(lane) : NULL;
}

static void submit_graph(struct graph *graph, struct stream *queue) {
    struct stream **lanes = graph->lanes.items;
    lanes[0] = queue;
    for (size_t i = 1; i < graph->lanes.count; i++) follow(lanes[i], queue);
    FOR_EACH_ITEM (node, &graph->order) submit_node(*node, lanes[(*node)->lane]);
    FOR_EACH_ITEM (node, &graph->order) mark_release((*node)->mark);
    for (size_t i = 1; i < graph->lanes.count; i++) follow(queue, lanes[i]);
}

static bool destroy_lanes_and_find_holdings(struct graph *graph) {
    bool holds = graph->holdings.count;
    for (size_t i = 1; i < graph->lanes.count; i++) stream_destroy(graph->lanes.items[i]);
    FOR_EACH_ITEM (node, &graph->nodes)
        FOR_EACH_ITEM (body, &(*node)->bodies) holds |= destroy_lanes_and_find_holdings(*body);
    return holds;
}

struct disposal {
    struct operation operation;
    struct graph *graph;
};

static void run_disposal(struct operation *operation, const struct work_order *order) {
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
    struct disposal *disposal = operation_create(&disposal_kind, sizeof *disposal);
    disposal->graph = graph;
    struct stream *queue = stream_create(runtime.streams, false);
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

void executables_reset(void) {
    handles_visit(HANDLE_EXECUTABLE, destroy);
}

static cudaError_t instantiate(cudaGraphExec_t *result, cudaGraph_t handle,
                               unsigned long long flags) {
    LOCK_GRAPHS();
    struct graph *graph, *ready;
    REQUIRE_POINTER(result);
    TRY(graph_get(handle, &graph));
    if (flags & cudaGraphInstantiateFlagDeviceLaunch)
        return fail_unsupported("graphs that kernels launch", "launch the graph from the host");
    TRY(make_ready(graph, &ready));
    struct executable *executable = allocate_zeroed(1, sizeof *executable);
    executable->graph = ready;
    executable->flags = flags & ~(unsigned long long)cudaGraphInstantiateFlagUpload;
    *result = executable->handle = handle_create(HANDLE_EXECUTABLE, executable);
    return cudaSuccess;
}

cudaError_t api_cudaGraphInstantiate(cudaGraphExec_t *result, cudaGraph_t graph,
                                     unsigned long long flags) {
    ENTER();
    return instantiate(result, graph, flags);
}

cudaError_t api_cudaGraphInstantiateWithFlags(cudaGraphExec_t *result, cudaGraph_t graph,
                                              unsigned long long flags) {
    ENTER();
    return instantiate(result, graph, flags);
}

cudaError_t api_cudaGraphInstantiateWithParams(cudaGraphExec_t *result, cudaGraph_t graph,
                                               cudaGraphInstantiateParams *parameters) {
    ENTER();
    REQUIRE_POINTER(parameters);
    cudaError_t code = instantiate(result, graph, parameters->flags);
    parameters->errNode_out = NULL;
    parameters->result_out = code ? cudaGraphInstantiateError : cudaGraphInstantiateSuccess;
    return code;
}

// Begins a call on `executable`, which `handle` names.
#define ENTER_WITH_EXECUTABLE()                                                                    \
    ENTER();                                                                                       \
    LOCK_GRAPHS();                                                                                 \
    struct executable *executable;                                                                 \
    TRY(handle_get(HANDLE_EXECUTABLE, handle, &executable))

cudaError_t api_cudaGraphExecDestroy(cudaGraphExec_t handle) {
    ENTER_WITH_EXECUTABLE();
    destroy(executable);
    return cudaSuccess;
}

cudaError_t api_cudaGraphExecGetFlags(cudaGraphExec_t handle, unsigned long long *result) {
    ENTER_WITH_EXECUTABLE();
    REQUIRE_POINTER(result);
    *result = executable->flags;
    return cudaSuccess;
}

cudaError_t api_cudaGraphUpload(cudaGraphExec_t handle, cudaStream_t stream_handle) {
    ENTER_WITH_EXECUTABLE();
    struct user_stream *stream;
    return stream_get_uncaptured(stream_handle, &stream);
}

cudaError_t api_cudaGraphLaunch(cudaGraphExec_t handle, cudaStream_t stream_handle) {
    ENTER_WITH_EXECUTABLE();
    struct user_stream *stream;
    TRY(stream_get_uncaptured(stream_handle, &stream));
    if (!(executable->flags & cudaGraphInstantiateFlagAutoFreeOnLaunch))
        TRY(graph_check_memory_free(executable->graph));
    if (executable->last_launch) stream_await(stream->queue, executable->last_launch);
    conditions_submit_defaults(executable->graph, stream->queue);
    submit_graph(executable->graph, stream->queue);
    mark_release(executable->last_launch);
    executable->last_launch = stream_mark(stream->queue);
    return cudaSuccess;
}

cudaError_t executable_node_get(cudaGraphExec_t handle, cudaGraphNode_t origin,
                                struct node **node) {
    struct executable *executable;
    TRY(handle_get(HANDLE_EXECUTABLE, handle, &executable));
    *node = origin ? node_find_copy(executable->graph, origin) : NULL;
    REQUIRE(*node, "the executable was not made from that node's graph");
    return cudaSuccess;
}

cudaError_t api_cudaGraphNodeSetEnabled(cudaGraphExec_t executable, cudaGraphNode_t origin,
                                        unsigned enabled) {
    ENTER();
    LOCK_GRAPHS();
    struct node *node;
    TRY(executable_node_get(executable, origin, &node));
    REQUIRE(node->type <= cudaGraphNodeTypeMemset,
            "only kernels, copies and memsets can be disabled");
    node->disabled = !enabled;
    return cudaSuccess;
}

cudaError_t api_cudaGraphNodeGetEnabled(cudaGraphExec_t executable, cudaGraphNode_t origin,
                                        unsigned *result) {
    ENTER();
    LOCK_GRAPHS();
    struct node *node;
    REQUIRE_POINTER(result);
    TRY(executable_node_get(executable, origin, &node));
    *result = !node->disabled;
    return cudaSuccess;
}

static bool differs(cudaGraphExecUpdateResultInfo *difference,
                    enum cudaGraphExecUpdateResult result, const struct node *node) {
    *difference = (cudaGraphExecUpdateResultInfo){result, node ? node->handle : NULL, NULL};
    return true;
}

// Nodes are paired in the order of their creation, and so are their dependencies.
static bool find_difference(const struct graph *old, const struct graph *graph,
                            cudaGraphExecUpdateResultInfo *difference) {
    const enum cudaGraphExecUpdateResult shape = cudaGraphExecUpdateErrorTopologyChanged;
    if (old->nodes.count != graph->nodes.count) return differs(difference, shape, NULL);
    FOR_EACH_ITEM (item, &graph->nodes) {
        const struct node *node = *item, *was = old->nodes.items[node->index];
        if (node->dependencies.count != was->dependencies.count)
            return differs(difference, shape, node);
        for (size_t i = 0; i < node->dependencies.count; i++)
            if (node->dependencies.items[i]->index != was->dependencies.items[i]->index)
                return differs(difference, shape, node);
        if (node->type != was->type)
            return differs(difference, cudaGraphExecUpdateErrorNodeTypeChanged, node);
        if (node->bodies.count != was->bodies.count) return differs(difference, shape, node);
        for (size_t i = 0; i < node->bodies.count; i++)
            if (find_difference(was->bodies.items[i], node->bodies.items[i], difference))
                return true;
    }
    return false;
}

// The old holdings stay too, since a launch may still use them.
static void update(struct graph *old, const struct graph *graph) {
    FOR_EACH_ITEM (holding, &graph->holdings) {
        bool held = false;
        FOR_EACH_ITEM (other, &old->holdings) held |= *other == *holding;
        if (!held) graph_hold(old, *holding);
    }
    old->conditions.count = 0;
    FOR_EACH_ITEM (condition, &graph->conditions) LIST_PUSH(NULL, &old->conditions, *condition);
    FOR_EACH_ITEM (item, &graph->nodes) {
        const struct node *node = *item;
        struct node *kept = old->nodes.items[node->index];
        free(kept->operation);
        kept->operation = node->operation ? operation_copy(node->operation) : NULL;
        kept->event = node->event;
        kept->conditional.handle = node->conditional.handle;
        kept->conditional.type = node->conditional.type;
        for (size_t i = 0; i < node->bodies.count; i++)
            update(kept->bodies.items[i], node->bodies.items[i]);
    }
}

cudaError_t executable_set_child(struct node *node, const struct graph *graph) {
    cudaGraphExecUpdateResultInfo difference;
    REQUIRE(!find_difference(node->bodies.items[0], graph, &difference),
            "the new child graph has another shape than the old");
    update(node->bodies.items[0], graph);
    return cudaSuccess;
}

// A refusal is an answer that programs expect, not a mistake, so observers do not hear of it.
cudaError_t api_cudaGraphExecUpdate(cudaGraphExec_t handle, cudaGraph_t graph_handle,
                                    cudaGraphExecUpdateResultInfo *result) {
    ENTER_WITH_EXECUTABLE();
    struct graph *graph;
    REQUIRE_POINTER(result);
    *result = (cudaGraphExecUpdateResultInfo){.result = cudaGraphExecUpdateError};
    TRY(graph_get(graph_handle, &graph));
    if (find_difference(executable->graph, graph, result))
        return calling_thread.last_error = cudaErrorGraphExecUpdateFailure;
    result->result = cudaGraphExecUpdateSuccess;
    update(executable->graph, graph);
    return cudaSuccess;
}
