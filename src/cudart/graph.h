// Graphs: operations kept with the order between them. One lock guards them all, and captures too.
#pragma once

#include "cudart/streams.h"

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
    bool has_default;
    unsigned default_value;
};

typedef LIST_OF(struct node *) node_list;

struct node {
    cudaGraphNode_t handle; // null in an executable graph
    cudaGraphNode_t origin; // the node that it was copied from
    struct graph *graph;
    size_t index; // in its graph's list
    node_list dependencies;

    enum cudaGraphNodeType type;
    struct operation *operation;    // null for the types below, and for an empty node
    cudaEvent_t event;              // recorded or awaited
    LIST_OF(struct graph *) bodies; // one child graph, or a conditional's bodies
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
    cudaGraph_t handle; // null in an executable graph
    bool is_body;       // belongs to a node
    node_list nodes;    // in the order of creation
    LIST_OF(struct holding *) holdings;
    LIST_OF(struct condition *) conditions; // among the holdings

    // In an executable graph.
    node_list order;
    LIST_OF(struct stream *) lanes; // the first is the stream of each launch
};

struct graph *graph_create(bool visible);
struct graph *graph_copy(const struct graph *graph, bool visible);
void graph_destroy(struct graph *graph);
void graph_hold(struct graph *graph, struct holding *holding);
cudaError_t graph_get(cudaGraph_t handle, struct graph **graph);
void graphs_reset(void);
void executables_reset(void);

// Adds an empty node.
cudaError_t node_create(struct graph *graph, const cudaGraphNode_t *dependencies, size_t count,
                        struct node **node);
void node_destroy(struct node *node);
cudaError_t node_get(cudaGraphNode_t handle, struct node **node);
// Null if the graph and its bodies hold no copy of that node.
struct node *node_find_copy(const struct graph *graph, cudaGraphNode_t origin);

// Adds a node of any type. It may fill in some parameters, such as an allocation's address.
cudaError_t node_add(struct graph *graph, const cudaGraphNode_t *dependencies, size_t count,
                     struct cudaGraphNodeParams *parameters, struct node **node);
// Changes a node, but not its type.
cudaError_t node_set(struct node *node, struct cudaGraphNodeParams *parameters);
// The node of an executable graph that was made from `origin`.
cudaError_t executable_node_get(cudaGraphExec_t handle, cudaGraphNode_t origin, struct node **node);
// Gives the child graph of an executable's node the parameters of one of the same shape.
cudaError_t executable_set_child(struct node *node, const struct graph *graph);

// The operations of memory nodes. The graph comes to hold the memory.
cudaError_t graph_allocation_prepare(struct node *node, size_t size, void **address,
                                     struct operation **operation);
cudaError_t graph_free_prepare(struct graph *graph, void *address, struct operation **operation);
const struct allocation *graph_memory_of(const struct operation *operation);
cudaError_t graph_check_memory_free(const struct graph *graph);

// Lists the nodes so that each follows its dependencies. False if they form a cycle.
bool graph_sort(struct graph *graph);

// Given flags by node index, also sets those of all that the flagged nodes depend on.
void graph_mark_ancestors(struct graph *graph, bool *marks);

// A conditional node and all that its bodies hold, as one operation.
struct operation *conditional_prepare(const struct node *node);
// Sets the default values of the conditions that the graph and its bodies own.
void conditions_submit_defaults(const struct graph *graph, struct stream *queue);
