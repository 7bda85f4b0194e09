// The shape of graphs: making, copying and destroying them, and the calls on their edges.
#include "cudart/graph.h"

#include "cudart/handles.h"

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

struct graph *graph_create(bool visible) {
    struct graph *graph = allocate_zeroed(1, sizeof *graph);
    if (visible) graph->handle = handle_create(HANDLE_GRAPH, graph);
    return graph;
}

cudaError_t graph_get(cudaGraph_t handle, struct graph **graph) {
    return handle_get(HANDLE_GRAPH, handle, graph);
}

cudaError_t node_get(cudaGraphNode_t handle, struct node **node) {
    return handle_get(HANDLE_NODE, handle, node);
}

static cudaError_t get_member(const struct graph *graph, cudaGraphNode_t handle,
                              struct node **node) {
    TRY(node_get(handle, node));
    REQUIRE((*node)->graph == graph, "a node belongs to another graph");
    return cudaSuccess;
}

static struct node *append_node(struct graph *graph) {
    struct node *node = allocate_zeroed(1, sizeof *node);
    node->graph = graph;
    node->index = graph->nodes.count;
    node->type = cudaGraphNodeTypeEmpty;
    if (graph->handle) node->handle = handle_create(HANDLE_NODE, node);
    LIST_PUSH(NULL, &graph->nodes, node);
    return node;
}

static void free_node(struct node *node) {
    handle_destroy(node->handle);
    FOR_EACH_ITEM (body, &node->bodies) graph_destroy(*body);
    free(node->bodies.items);
    free(node->dependencies.items);
    free(node->operation);
    free(node->conditional.phGraph_out);
    free(node->argument_pointers);
    free(node->attributes);
    free(node);
}

static struct node **find_dependency(const struct node *node, const struct node *dependency) {
    FOR_EACH_ITEM (item, &node->dependencies)
        if (*item == dependency) return item;
    return NULL;
}

static bool remove_edge(const struct node *from, struct node *to) {
    struct node **item = find_dependency(to, from);
    if (!item) return false;
    struct node **end = to->dependencies.items + --to->dependencies.count;
    memmove(item, item + 1, (size_t)(end - item) * sizeof *item);
    return true;
}

static cudaError_t add_edge(cudaGraphNode_t from_handle, struct node *to) {
    struct node *from;
    TRY(get_member(to->graph, from_handle, &from));
    REQUIRE(from != to && !find_dependency(to, from),
            "an edge is repeated, or joins a node to itself");
    LIST_PUSH(NULL, &to->dependencies, from);
    return cudaSuccess;
}

void node_destroy(struct node *node) {
    node_list *nodes = &node->graph->nodes;
    FOR_EACH_ITEM (other, nodes) remove_edge(node, *other);
    for (size_t i = node->index; i + 1 < nodes->count; i++) {
        nodes->items[i] = nodes->items[i + 1];
        nodes->items[i]->index = i;
    }
    nodes->count--;
    free_node(node);
}

cudaError_t node_create(struct graph *graph, const cudaGraphNode_t *dependencies, size_t count,
                        struct node **node) {
    if (count) REQUIRE_POINTER(dependencies);
    *node = append_node(graph);
    cudaError_t code = cudaSuccess;
    for (size_t i = 0; i < count && !code; i++) code = add_edge(dependencies[i], *node);
    if (code) node_destroy(*node);
    return code;
}

static void copy_node(struct node *copy, const struct node *node) {
    copy->origin = node->handle;
    copy->type = node->type;
    copy->operation = node->operation ? operation_copy(node->operation) : NULL;
    copy->event = node->event;
    copy->conditional = node->conditional;
    copy->conditional.phGraph_out = NULL;
    if (node->attributes)
        copy->attributes = memcpy(allocate_zeroed(ATTRIBUTE_COUNT, sizeof *node->attributes),
                                  node->attributes, ATTRIBUTE_COUNT * sizeof *node->attributes);
    FOR_EACH_ITEM (dependency, &node->dependencies)
        LIST_PUSH(NULL, &copy->dependencies, copy->graph->nodes.items[(*dependency)->index]);
    FOR_EACH_ITEM (body, &node->bodies) {
        struct graph *body_copy = graph_copy(*body, copy->handle);
        body_copy->is_body = true;
        LIST_PUSH(NULL, &copy->bodies, body_copy);
    }
}

struct graph *graph_copy(const struct graph *graph, bool visible) {
    struct graph *copy = graph_create(visible);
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

static void destroy_unless_body(void *graph) {
    if (!((struct graph *)graph)->is_body) graph_destroy(graph);
}

void graphs_reset(void) {
    LOCK_GRAPHS();
    executables_reset();
    handles_visit(HANDLE_GRAPH, destroy_unless_body);
}

struct node *node_find_copy(const struct graph *graph, cudaGraphNode_t origin) {
    FOR_EACH_ITEM (node, &graph->nodes) {
        if ((*node)->origin == origin) return *node;
        FOR_EACH_ITEM (body, &(*node)->bodies) {
            struct node *found = node_find_copy(*body, origin);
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
            struct node *node = path.items[path.count - 1];
            struct visit *visit = &visits[node->index];
            visit->state = visit->next < node->dependencies.count ? OPEN : PLACED;
            if (visit->state == PLACED) {
                LIST_PUSH(NULL, &graph->order, path.items[--path.count]);
                continue;
            }
            struct node *dependency = node->dependencies.items[visit->next++];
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

cudaError_t api_cudaGraphCreate(cudaGraph_t *result, unsigned flags) {
    ENTER();
    REQUIRE_POINTER(result);
    REQUIRE(flags == 0, "the flags must be 0, not %u", flags);
    *result = graph_create(true)->handle;
    return cudaSuccess;
}

cudaError_t api_cudaGraphDestroy(cudaGraph_t handle) {
    ENTER();
    LOCK_GRAPHS();
    struct graph *graph;
    TRY(graph_get(handle, &graph));
    REQUIRE(!graph->is_body, "the graph belongs to a node, and is destroyed with it");
    graph_destroy(graph);
    return cudaSuccess;
}

cudaError_t api_cudaGraphClone(cudaGraph_t *result, cudaGraph_t handle) {
    ENTER();
    LOCK_GRAPHS();
    struct graph *graph;
    REQUIRE_POINTER(result);
    TRY(graph_get(handle, &graph));
    *result = graph_copy(graph, true)->handle;
    return cudaSuccess;
}

cudaError_t api_cudaGraphNodeFindInClone(cudaGraphNode_t *result, cudaGraphNode_t original,
                                         cudaGraph_t handle) {
    ENTER();
    LOCK_GRAPHS();
    struct graph *clone;
    REQUIRE_POINTER(result);
    TRY(graph_get(handle, &clone));
    struct node *copy = original ? node_find_copy(clone, original) : NULL;
    REQUIRE(copy, "the graph holds no copy of that node");
    *result = copy->handle;
    return cudaSuccess;
}

cudaError_t api_cudaGraphDestroyNode(cudaGraphNode_t handle) {
    ENTER();
    LOCK_GRAPHS();
    struct node *node;
    TRY(node_get(handle, &node));
    node_destroy(node);
    return cudaSuccess;
}

// The program's array of nodes, which may be null, and how much of it is filled.
struct listing {
    cudaGraphNode_t *handles;
    size_t capacity, count;
};

static cudaError_t begin_listing(struct listing *listing, cudaGraphNode_t *handles,
                                 cudaGraphEdgeData *edges, const size_t *count) {
    REQUIRE_POINTER(count);
    *listing = (struct listing){handles, handles ? *count : 0, 0};
    if (listing->capacity) memset(handles, 0, listing->capacity * sizeof *handles);
    if (listing->capacity && edges) memset(edges, 0, listing->capacity * sizeof *edges);
    return cudaSuccess;
}

static void list_node(struct listing *listing, const struct node *node) {
    if (listing->count < listing->capacity) listing->handles[listing->count] = node->handle;
    if (listing->count < listing->capacity || !listing->handles) listing->count++;
}

static cudaError_t list_nodes(cudaGraph_t handle, cudaGraphNode_t *result, size_t *count,
                              bool roots_only) {
    LOCK_GRAPHS();
    struct graph *graph;
    struct listing listing;
    TRY(graph_get(handle, &graph));
    TRY(begin_listing(&listing, result, NULL, count));
    FOR_EACH_ITEM (node, &graph->nodes)
        if (!roots_only || !(*node)->dependencies.count) list_node(&listing, *node);
    *count = listing.count;
    return cudaSuccess;
}

cudaError_t api_cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *result, size_t *count) {
    ENTER();
    return list_nodes(graph, result, count, false);
}

cudaError_t api_cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t *result, size_t *count) {
    ENTER();
    return list_nodes(graph, result, count, true);
}

cudaError_t api_cudaGraphGetEdges(cudaGraph_t handle, cudaGraphNode_t *from, cudaGraphNode_t *to,
                                  cudaGraphEdgeData *edges, size_t *count) {
    ENTER();
    LOCK_GRAPHS();
    struct graph *graph;
    struct listing sources, targets;
    REQUIRE(!from == !to, "only one of the two arrays is null");
    TRY(graph_get(handle, &graph));
    TRY(begin_listing(&sources, from, edges, count));
    TRY(begin_listing(&targets, to, NULL, count));
    FOR_EACH_ITEM (node, &graph->nodes) {
        FOR_EACH_ITEM (dependency, &(*node)->dependencies) {
            list_node(&sources, *dependency);
            list_node(&targets, *node);
        }
    }
    *count = sources.count;
    return cudaSuccess;
}

static cudaError_t list_neighbors(cudaGraphNode_t handle, cudaGraphNode_t *result,
                                  cudaGraphEdgeData *edges, size_t *count, bool later) {
    LOCK_GRAPHS();
    struct node *node;
    struct listing listing;
    TRY(node_get(handle, &node));
    TRY(begin_listing(&listing, result, edges, count));
    const node_list *candidates = later ? &node->graph->nodes : &node->dependencies;
    FOR_EACH_ITEM (other, candidates)
        if (!later || find_dependency(*other, node)) list_node(&listing, *other);
    *count = listing.count;
    return cudaSuccess;
}

cudaError_t api_cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t *result,
                                             cudaGraphEdgeData *edges, size_t *count) {
    ENTER();
    return list_neighbors(node, result, edges, count, false);
}

cudaError_t api_cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t *result,
                                               cudaGraphEdgeData *edges, size_t *count) {
    ENTER();
    return list_neighbors(node, result, edges, count, true);
}

// An edge's data can only let a kernel start early, so a full dependency satisfies it.
static cudaError_t change_edges(cudaGraph_t handle, const cudaGraphNode_t *from,
                                const cudaGraphNode_t *to, size_t count, bool adds) {
    LOCK_GRAPHS();
    struct graph *graph;
    TRY(graph_get(handle, &graph));
    REQUIRE(!count || (from && to), "one of the two arrays is null");
    for (size_t i = 0; i < count; i++) {
        struct node *source, *target;
        TRY(get_member(graph, from[i], &source));
        TRY(get_member(graph, to[i], &target));
        if (adds)
            TRY(add_edge(from[i], target));
        else
            REQUIRE(remove_edge(source, target), "the graph has no such edge");
    }
    return cudaSuccess;
}

cudaError_t api_cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                         const cudaGraphNode_t *to, const cudaGraphEdgeData *edges,
                                         size_t count) {
    ENTER();
    (void)edges;
    return change_edges(graph, from, to, count, true);
}

cudaError_t api_cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                            const cudaGraphNode_t *to,
                                            const cudaGraphEdgeData *edges, size_t count) {
    ENTER();
    (void)edges;
    return change_edges(graph, from, to, count, false);
}
