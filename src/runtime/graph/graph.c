// The shape of graphs: making, copying and destroying them, and the calls on their edges.
#include "runtime/graph/graph.h"
#include "runtime/graph/calls.h"

#include "runtime/handles.h"

#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

int graphs_lock(void) {
    return pthread_mutex_lock(&lock);
}

void graphs_unlock(const int *held) {
    (void)held;
    pthread_mutex_unlock(&lock);
}

void holding_release(struct holding *holding) {
    if (--holding->references == 0) holding->destroy(holding);
}

void graph_hold(struct graph *graph, struct holding *holding) {
    holding->references++;
    LIST_PUSH(NULL, &graph->holdings, holding);
}

struct graph *graph_create(struct context *context, bool visible) {
    struct graph *graph = allocate_zeroed(1, sizeof *graph);
    graph->context = context;
    if (visible) graph->handle = handle_create(NULL, HANDLE_GRAPH, graph);
    return graph;
}

cuda_status graph_get(struct call *call, cudaGraph_t handle, struct graph **graph) {
    return handle_get(call, HANDLE_GRAPH, handle, graph);
}

cuda_status node_get(struct call *call, cudaGraphNode_t handle, struct graph_node **node) {
    return handle_get(call, HANDLE_NODE, handle, node);
}

static cuda_status get_member(struct call *call, const struct graph *graph, cudaGraphNode_t handle,
                              struct graph_node **node) {
    TRY(node_get(call, handle, node));
    REQUIRE((*node)->graph == graph, "a node belongs to another graph");
    return cudaSuccess;
}

static struct graph_node *append_node(struct graph *graph) {
    struct graph_node *node = allocate_zeroed(1, sizeof *node);
    node->graph = graph;
    node->index = graph->nodes.count;
    node->type = cudaGraphNodeTypeEmpty;
    if (graph->handle) node->handle = handle_create(NULL, HANDLE_NODE, node);
    LIST_PUSH(NULL, &graph->nodes, node);
    return node;
}

static void free_node(struct graph_node *node) {
    handle_destroy(node->handle);
    FOR_EACH_ITEM (body, &node->bodies) graph_destroy(*body);
    free(node->bodies.items);
    free(node->dependencies.items);
    free(node->dependents.items);
    free(node->edges.items);
    free(node->operation);
    free(node->conditional.phGraph_out);
    free(node->argument_pointers);
    free(node->attributes);
    free(node);
}

static size_t index_in(const node_list *nodes, const struct graph_node *node) {
    size_t index = 0;
    while (index < nodes->count && nodes->items[index] != node) index++;
    return index;
}

static bool has_edge(const struct graph_node *from, const struct graph_node *to) {
    return index_in(&to->dependencies, from) < to->dependencies.count;
}

static void remove_edge(struct graph_node *from, struct graph_node *to) {
    size_t index = index_in(&to->dependencies, from);
    LIST_REMOVE(&to->dependencies, index);
    LIST_REMOVE(&to->edges, index);
    index = index_in(&from->dependents, to);
    LIST_REMOVE(&from->dependents, index);
}

static bool is_plain(cudaGraphEdgeData edge) {
    return !edge.from_port && !edge.to_port && !edge.type;
}

// An edge's data can only let a kernel start early, so a full dependency satisfies it.
cuda_status node_set_edge(struct call *call, struct graph_node *node, size_t index,
                          cudaGraphEdgeData edge) {
    bool joins_kernels = node->dependencies.items[index]->type == cudaGraphNodeTypeKernel &&
                         (!edge.type || node->type == cudaGraphNodeTypeKernel);
    REQUIRE(is_plain(edge) || joins_kernels,
            "only an edge between kernels can have a port or a type");
    node->edges.items[index] = edge;
    return cudaSuccess;
}

static void join(struct graph_node *from, struct graph_node *to, cudaGraphEdgeData edge) {
    LIST_PUSH(NULL, &to->dependencies, from);
    LIST_PUSH(NULL, &to->edges, edge);
    LIST_PUSH(NULL, &from->dependents, to);
}

static cuda_status add_edge(struct call *call, cudaGraphNode_t from_handle, struct graph_node *to) {
    struct graph_node *from;
    TRY(get_member(call, to->graph, from_handle, &from));
    REQUIRE(from != to && !has_edge(from, to), "an edge is repeated, or joins a node to itself");
    join(from, to, (cudaGraphEdgeData){0});
    return cudaSuccess;
}

cudaLaunchAttributeValue *node_attributes(struct graph_node *node) {
    if (!node->attributes)
        node->attributes = allocate_zeroed(ATTRIBUTE_COUNT, sizeof *node->attributes);
    return node->attributes;
}

void node_destroy(struct graph_node *node) {
    node_list *nodes = &node->graph->nodes;
    while (node->dependents.count) remove_edge(node, node->dependents.items[0]);
    while (node->dependencies.count) remove_edge(node->dependencies.items[0], node);
    for (size_t i = node->index; i + 1 < nodes->count; i++) {
        nodes->items[i] = nodes->items[i + 1];
        nodes->items[i]->index = i;
    }
    nodes->count--;
    free_node(node);
}

cuda_status node_create(struct call *call, struct graph *graph, const cudaGraphNode_t *dependencies,
                        size_t count, struct graph_node **node) {
    if (count) REQUIRE_POINTER(dependencies);
    *node = append_node(graph);
    cuda_status code = cudaSuccess;
    for (size_t i = 0; i < count && !code; i++) code = add_edge(call, dependencies[i], *node);
    if (code) node_destroy(*node);
    return code;
}

static void copy_node(struct graph_node *copy, const struct graph_node *node) {
    copy->origin = node->handle;
    copy->type = node->type;
    copy->operation = node->operation ? operation_copy(node->operation) : NULL;
    copy->event = node->event;
    copy->conditional = node->conditional;
    copy->conditional.phGraph_out = NULL;
    if (node->attributes)
        memcpy(node_attributes(copy), node->attributes, ATTRIBUTE_COUNT * sizeof *node->attributes);
    for (size_t i = 0; i < node->dependencies.count; i++)
        join(copy->graph->nodes.items[node->dependencies.items[i]->index], copy,
             node->edges.items[i]);
    FOR_EACH_ITEM (body, &node->bodies) {
        struct graph *body_copy = graph_copy(*body, copy->handle);
        body_copy->parent = copy->graph;
        LIST_PUSH(NULL, &copy->bodies, body_copy);
    }
}

struct graph *graph_copy(const struct graph *graph, bool visible) {
    struct graph *copy = graph_create(graph->context, visible);
    for (size_t i = 0; i < graph->nodes.count; i++) append_node(copy);
    FOR_EACH_ITEM (node, &graph->nodes) copy_node(copy->nodes.items[(*node)->index], *node);
    FOR_EACH_ITEM (holding, &graph->holdings) graph_hold(copy, *holding);
    FOR_EACH_ITEM (condition, &graph->conditions) LIST_PUSH(NULL, &copy->conditions, *condition);
    return copy;
}

void graph_destroy(struct graph *graph) {
    handle_destroy(graph->handle);
    FOR_EACH_ITEM (node, &graph->nodes) free_node(*node);
    FOR_EACH_ITEM (holding, &graph->holdings) holding_release(*holding);
    free(graph->nodes.items);
    free(graph->holdings.items);
    free(graph->conditions.items);
    free(graph->order.items);
    free(graph->lanes.items);
    free(graph);
}

bool graph_has(const struct graph *graph, enum cudaGraphNodeType type) {
    FOR_EACH_ITEM (node, &graph->nodes) {
        if ((*node)->type == type) return true;
        FOR_EACH_ITEM (body, &(*node)->bodies)
            if (graph_has(*body, type)) return true;
    }
    return false;
}

bool graph_has_memory_nodes(const struct graph *graph) {
    return graph_has(graph, cudaGraphNodeTypeMemAlloc) ||
           graph_has(graph, cudaGraphNodeTypeMemFree);
}

bool graph_is_unique(const struct graph *graph) {
    return graph_has_memory_nodes(graph) || graph_has(graph, cudaGraphNodeTypeConditional);
}

struct graph_node *node_find_copy(const struct graph *graph, cudaGraphNode_t origin) {
    FOR_EACH_ITEM (node, &graph->nodes) {
        if ((*node)->origin == origin) return *node;
        FOR_EACH_ITEM (body, &(*node)->bodies) {
            struct graph_node *found = node_find_copy(*body, origin);
            if (found) return found;
        }
    }
    return NULL;
}

// Depth first, with a stack of its own, since a captured chain may be very long.
bool graph_sort(struct graph *graph) {
    enum { UNSEEN, OPEN, PLACED };
    struct visit {
        int state;
        size_t next;
    } *visits = allocate_zeroed(graph->nodes.count, sizeof *visits);
    node_list path = {0};
    bool acyclic = true;
    graph->order.count = 0;
    FOR_EACH_ITEM (start, &graph->nodes) {
        if (visits[(*start)->index].state == UNSEEN) LIST_PUSH(NULL, &path, *start);
        while (path.count) {
            struct graph_node *node = path.items[path.count - 1];
            struct visit *visit = &visits[node->index];
            visit->state = visit->next < node->dependencies.count ? OPEN : PLACED;
            if (visit->state == PLACED) {
                LIST_PUSH(NULL, &graph->order, path.items[--path.count]);
                continue;
            }
            struct graph_node *dependency = node->dependencies.items[visit->next++];
            acyclic &= visits[dependency->index].state != OPEN;
            if (visits[dependency->index].state == UNSEEN) LIST_PUSH(NULL, &path, dependency);
        }
    }
    free(visits);
    free(path.items);
    return acyclic;
}

void graph_mark_ancestors(struct graph *graph, bool *marks) {
    graph_sort(graph);
    for (size_t i = graph->order.count; i-- > 0;)
        FOR_EACH_ITEM (dependency, &graph->order.items[i]->dependencies)
            marks[(*dependency)->index] |= marks[graph->order.items[i]->index];
}

cuda_status runtime_graph_create(struct call *call, cudaGraph_t *result, unsigned flags) {
    REQUIRE_POINTER(result);
    REQUIRE(flags == 0, "the flags must be 0, not %u", flags);
    *result = graph_create(call->context, true)->handle;
    return cudaSuccess;
}

cuda_status runtime_graph_destroy(struct call *call, cudaGraph_t handle) {
    LOCK_GRAPHS();
    struct graph *graph;
    TRY(graph_get(call, handle, &graph));
    REQUIRE(!graph->parent, "the graph belongs to a node, and is destroyed with it");
    REQUIRE_ELSE(cudaErrorIllegalState, !graph_is_being_captured(call->runtime, handle),
                 "the graph's capture has not ended");
    graph_destroy(graph);
    return cudaSuccess;
}

cuda_status runtime_graph_clone(struct call *call, cudaGraph_t *result, cudaGraph_t handle) {
    LOCK_GRAPHS();
    struct graph *graph;
    REQUIRE_POINTER(result);
    TRY(graph_get(call, handle, &graph));
    REQUIRE_ELSE(cudaErrorNotSupported, !graph_is_unique(graph),
                 "a graph with memory or conditional nodes cannot be cloned");
    *result = graph_copy(graph, true)->handle;
    return cudaSuccess;
}

cuda_status runtime_graph_node_find_in_clone(struct call *call, cudaGraphNode_t *result,
                                             cudaGraphNode_t original, cudaGraph_t handle) {
    LOCK_GRAPHS();
    struct graph *clone;
    REQUIRE_POINTER(result);
    TRY(graph_get(call, handle, &clone));
    struct graph_node *copy = original ? node_find_copy(clone, original) : NULL;
    REQUIRE(copy, "the graph holds no copy of that node");
    *result = copy->handle;
    return cudaSuccess;
}

static cuda_status check_may_shrink(struct call *call, const struct graph *graph) {
    REQUIRE_ELSE(cudaErrorNotSupported, !graph_has_memory_nodes(graph),
                 "a graph with memory nodes cannot lose nodes or edges");
    return cudaSuccess;
}

cuda_status runtime_graph_destroy_node(struct call *call, cudaGraphNode_t handle) {
    LOCK_GRAPHS();
    struct graph_node *node;
    TRY(node_get(call, handle, &node));
    TRY(check_may_shrink(call, node->graph));
    node_destroy(node);
    return cudaSuccess;
}

// The program's arrays, which may be null, and how much of them is filled.
struct listing {
    cudaGraphNode_t *handles;
    cudaGraphEdgeData *edges;
    size_t capacity, count;
    bool is_lossy;
};

static cuda_status begin_listing(struct call *call, struct listing *listing,
                                 cudaGraphNode_t *handles, cudaGraphEdgeData *edges,
                                 const size_t *count) {
    REQUIRE_POINTER(count);
    REQUIRE(!handles || *count, "the array is given, but has no room");
    *listing = (struct listing){handles, edges, .capacity = handles ? *count : 0};
    if (handles) memset(handles, 0, listing->capacity * sizeof *handles);
    if (handles && edges) memset(edges, 0, listing->capacity * sizeof *edges);
    return cudaSuccess;
}

static void list_node(struct listing *listing, const struct graph_node *node) {
    if (listing->count < listing->capacity) listing->handles[listing->count] = node->handle;
    if (listing->count < listing->capacity || !listing->handles) listing->count++;
}

static void list_edge(struct listing *listing, const struct graph_node *from,
                      const struct graph_node *to, const struct graph_node *shown) {
    cudaGraphEdgeData edge = to->edges.items[index_in(&to->dependencies, from)];
    if (listing->count < listing->capacity && listing->edges) listing->edges[listing->count] = edge;
    listing->is_lossy |= listing->handles && !listing->edges && !is_plain(edge);
    list_node(listing, shown);
}

static cuda_status end_listing(struct call *call, const struct listing *listing, size_t *count) {
    *count = listing->count;
    REQUIRE_ELSE(cudaErrorLossyQuery, !listing->is_lossy,
                 "an edge has data, and there is no array for it");
    return cudaSuccess;
}

cuda_status runtime_graph_list_nodes(struct call *call, cudaGraph_t handle, cudaGraphNode_t *result,
                                     size_t *count, bool roots_only) {
    LOCK_GRAPHS();
    struct graph *graph;
    struct listing listing;
    TRY(graph_get(call, handle, &graph));
    TRY(begin_listing(call, &listing, result, NULL, count));
    FOR_EACH_ITEM (node, &graph->nodes)
        if (!roots_only || !(*node)->dependencies.count) list_node(&listing, *node);
    return end_listing(call, &listing, count);
}

cuda_status runtime_graph_get_edges(struct call *call, cudaGraph_t handle, cudaGraphNode_t *from,
                                    cudaGraphNode_t *to, cudaGraphEdgeData *edges, size_t *count) {
    LOCK_GRAPHS();
    struct graph *graph;
    struct listing sources, targets;
    REQUIRE(!from == !to, "only one of the two arrays is null");
    TRY(graph_get(call, handle, &graph));
    TRY(begin_listing(call, &sources, from, edges, count));
    TRY(begin_listing(call, &targets, to, NULL, count));
    FOR_EACH_ITEM (node, &graph->nodes) {
        FOR_EACH_ITEM (dependent, &(*node)->dependents) {
            list_edge(&sources, *node, *dependent, *node);
            list_node(&targets, *dependent);
        }
    }
    return end_listing(call, &sources, count);
}

cuda_status runtime_graph_list_neighbors(struct call *call, cudaGraphNode_t handle,
                                         cudaGraphNode_t *result, cudaGraphEdgeData *edges,
                                         size_t *count, bool later) {
    LOCK_GRAPHS();
    struct graph_node *node;
    struct listing listing;
    TRY(node_get(call, handle, &node));
    TRY(begin_listing(call, &listing, result, edges, count));
    FOR_EACH_ITEM (other, later ? &node->dependents : &node->dependencies)
        list_edge(&listing, later ? node : *other, later ? *other : node, *other);
    return end_listing(call, &listing, count);
}

static cuda_status change_edge(struct call *call, struct graph *graph, cudaGraphNode_t from,
                               cudaGraphNode_t to, cudaGraphEdgeData edge, bool adds) {
    struct graph_node *source, *target;
    TRY(get_member(call, graph, from, &source));
    TRY(get_member(call, graph, to, &target));
    if (!adds) {
        REQUIRE(has_edge(source, target), "the graph has no such edge");
        remove_edge(source, target);
        return cudaSuccess;
    }
    TRY(add_edge(call, from, target));
    cuda_status code = node_set_edge(call, target, target->edges.count - 1, edge);
    if (code) remove_edge(source, target);
    return code;
}

cuda_status runtime_graph_change_edges(struct call *call, cudaGraph_t handle,
                                       const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                                       const cudaGraphEdgeData *edges, size_t count, bool adds) {
    LOCK_GRAPHS();
    struct graph *graph;
    TRY(graph_get(call, handle, &graph));
    REQUIRE(!count || (from && to), "one of the two arrays is null");
    if (!adds) TRY(check_may_shrink(call, graph));
    const cudaGraphEdgeData plain = {0};
    for (size_t i = 0; i < count; i++) {
        cuda_status code = change_edge(call, graph, from[i], to[i], edges ? edges[i] : plain, adds);
        while (code && adds && i-- > 0) change_edge(call, graph, from[i], to[i], plain, false);
        TRY(code);
    }
    return cudaSuccess;
}
