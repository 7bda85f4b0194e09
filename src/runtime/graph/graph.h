// Graphs: operations kept with the order between them. One lock guards them all, and captures too.
#pragma once

#include "runtime/stream/streams.h"

// Holds the lock until the end of the enclosing block. It may be taken again meanwhile.
#define LOCK_GRAPHS()                                                                              \
    __attribute__((cleanup(graphs_unlock), unused)) int graphs_lock_held = graphs_lock()
int graphs_lock(void);
void graphs_unlock(const int *held);

// What lives as long as any graph, copy or launch that uses it.
struct holding {
    _Atomic uint64_t references;
    void (*destroy)(struct holding *holding);
};

void holding_release(struct holding *holding);

// A cudaGraphConditionalHandle is the address of the value, so that a kernel can just store to it.
struct condition {
    struct holding holding;
    struct allocation *value;
    bool has_default, has_node;
    unsigned default_value;
};

typedef LIST_OF(struct graph_node *) node_list;

struct graph_node {
    cudaGraphNode_t handle; // null in an executable graph
    cudaGraphNode_t origin; // the node that it was copied from
    struct graph *graph;
    size_t index; // in its graph's list
    node_list dependencies, dependents;
    LIST_OF(cudaGraphEdgeData) edges; // by dependency

    enum cudaGraphNodeType type;
    struct stream_operation *operation; // null for the types below, and for an empty node
    cudaEvent_t event;                  // recorded or awaited
    LIST_OF(struct graph *) bodies;     // one child graph, or a conditional's bodies
    struct cudaConditionalNodeParams conditional;
    void **argument_pointers;             // handed out by cudaGraphKernelNodeGetParams
    cudaLaunchAttributeValue *attributes; // null until one is set
    bool disabled;

    // In an executable graph: which of its streams runs the node.
    unsigned lane;
    bool awaited_by_other_lane;
    struct stream_mark *mark;
};

struct graph {
    cudaGraph_t handle;         // null in an executable graph
    struct context *context;    // where it was made or instantiated
    struct graph *parent;       // the graph of the node that it belongs to, or null
    cudaGraphExec_t executable; // the latest made from it
    node_list nodes;            // in the order of creation
    LIST_OF(struct holding *) holdings;
    LIST_OF(struct condition *) conditions; // among the holdings

    // In an executable graph.
    node_list order;
    LIST_OF(struct stream *) lanes; // the first is the stream of each launch
};

struct graph *graph_create(struct context *context, bool visible);
struct graph *graph_copy(const struct graph *graph, bool visible);
// Whether it or one of its bodies has a node of the type.
bool graph_has(const struct graph *graph, enum cudaGraphNodeType type);
bool graph_has_memory_nodes(const struct graph *graph);
// Memory and conditions exist once, so a graph that has either cannot be copied for the program.
bool graph_is_unique(const struct graph *graph);
void graph_destroy(struct graph *graph);
void graph_hold(struct graph *graph, struct holding *holding);
cuda_status graph_get(struct call *call, cudaGraph_t handle, struct graph **graph);
void executables_reset(struct context *context);

// Adds an empty node.
cuda_status node_create(struct call *call, struct graph *graph, const cudaGraphNode_t *dependencies,
                        size_t count, struct graph_node **node);
cudaLaunchAttributeValue *node_attributes(struct graph_node *node);
// Gives the node its data on the edge from one of its dependencies.
cuda_status node_set_edge(struct call *call, struct graph_node *node, size_t index,
                          cudaGraphEdgeData edge);
void node_destroy(struct graph_node *node);
cuda_status node_get(struct call *call, cudaGraphNode_t handle, struct graph_node **node);
// Null if the graph and its bodies hold no copy of that node.
struct graph_node *node_find_copy(const struct graph *graph, cudaGraphNode_t origin);

// Adds a node of any type. It may fill in some parameters, such as an allocation's address.
cuda_status node_add(struct call *call, struct graph *graph, const cudaGraphNode_t *dependencies,
                     size_t count, struct cudaGraphNodeParams *parameters,
                     struct graph_node **node);
// Changes a node, but not its type.
cuda_status node_set(struct call *call, struct graph_node *node,
                     struct cudaGraphNodeParams *parameters);
// The node of an executable graph that was made from `origin`.
cuda_status executable_node_get(struct call *call, cudaGraphExec_t handle, cudaGraphNode_t origin,
                                struct graph_node **node);

// update.c
// Gives an executable's graph the parameters of one of the same shape, or says what stands in the
// way.
cudaGraphExecUpdateResultInfo graph_update(struct graph *old, const struct graph *graph);
// Whether an executable's copy or memset may become the other.
bool transfer_may_become(const struct stream_operation *old,
                         const struct stream_operation *operation);

// The operations of memory nodes. The graph comes to hold the memory.
cuda_status graph_allocation_prepare(struct call *call, struct graph_node *node,
                                     struct cudaMemAllocNodeParamsV2 *parameters,
                                     struct stream_operation **operation);
cuda_status graph_free_prepare(struct call *call, struct graph *graph, void *address,
                               struct stream_operation **operation);
const struct allocation *graph_memory_of(const struct stream_operation *operation);
// Whether a launch would allocate only what is free, and free only what is allocated.
cuda_status graph_check_memory(struct call *call, const struct graph *graph, bool frees_first);

// Lists the nodes so that each follows its dependencies. False if they form a cycle.
bool graph_sort(struct graph *graph);

// Given flags by node index, also sets those of all that the flagged nodes depend on.
void graph_mark_ancestors(struct graph *graph, bool *marks);

// A conditional node and all that its bodies hold, as one operation.
struct stream_operation *conditional_prepare(struct call *call, const struct graph_node *node);
// Sets the default values of the conditions that the graph and its bodies own.
void conditions_submit_defaults(struct call *call, const struct graph *graph, struct stream *queue);
// Null unless the graph, or one that it belongs to, made the handle.
struct condition *condition_find(const struct graph *graph, cudaGraphConditionalHandle handle);
