// Gives an executable graph the parameters of another graph.
//
// As in CUDA, nodes without dependents are paired in the order of their creation, and then the
// dependencies of each pair in theirs.
#include "runtime/graph/graph.h"
#include "runtime/launch/launch.h"
#include "runtime/memory/transfers.h"

#include <stdlib.h>

struct node_pair {
    struct graph_node *old;
    const struct graph_node *node;
};

struct pairing {
    LIST_OF(struct node_pair) pairs; // of the graphs and all their bodies
    cudaGraphExecUpdateResultInfo result;
};

static bool has_same_box(const struct host_transfer *a, const struct host_transfer *b) {
    return a->row_bytes == b->row_bytes && a->rows == b->rows && a->slices == b->slices &&
           a->target.row_pitch == b->target.row_pitch && a->source.row_pitch == b->source.row_pitch;
}

bool transfer_may_become(const struct stream_operation *old,
                         const struct stream_operation *operation) {
    const struct host_transfer *a = &((const struct transfer_operation *)old)->transfer;
    const struct host_transfer *b = &((const struct transfer_operation *)operation)->transfer;
    bool copies = old->kind->node_type == cudaGraphNodeTypeMemcpy;
    if (a->rows * a->slices > 1 || b->rows * b->slices > 1)
        return has_same_box(a, b) && (!copies || (a->target.address == b->target.address &&
                                                  a->source.address == b->source.address));
    return !copies ||
           (host_region_is_on_device(&a->target) == host_region_is_on_device(&b->target) &&
            host_region_is_on_device(&a->source) == host_region_is_on_device(&b->source));
}

static enum cudaGraphExecUpdateResult obstacle_of(struct node_pair pair) {
    const struct stream_operation *old = pair.old->operation, *operation = pair.node->operation;
    if (pair.old->type != pair.node->type) return cudaGraphExecUpdateErrorNodeTypeChanged;
    if (pair.old->bodies.count != pair.node->bodies.count)
        return cudaGraphExecUpdateErrorTopologyChanged;
    switch (pair.node->type) {
    case cudaGraphNodeTypeKernel:
        return ((const struct launch_operation *)old)->options.cooperative ==
                       ((const struct launch_operation *)operation)->options.cooperative
                   ? cudaGraphExecUpdateSuccess
                   : cudaGraphExecUpdateErrorAttributesChanged;
    case cudaGraphNodeTypeMemcpy:
    case cudaGraphNodeTypeMemset:
        return transfer_may_become(old, operation) ? cudaGraphExecUpdateSuccess
                                                   : cudaGraphExecUpdateErrorParametersChanged;
    case cudaGraphNodeTypeMemAlloc:
        return graph_memory_of(old) == graph_memory_of(operation) ? cudaGraphExecUpdateSuccess
                                                                  : cudaGraphExecUpdateError;
    default: return cudaGraphExecUpdateSuccess;
    }
}

static bool refuse(struct pairing *pairing, enum cudaGraphExecUpdateResult result,
                   const struct graph_node *node, const struct graph_node *from) {
    pairing->result = (cudaGraphExecUpdateResultInfo){result, node ? node->handle : NULL,
                                                      from ? from->handle : NULL};
    return false;
}

static size_t next_sink(const struct graph *graph, size_t index) {
    while (index < graph->nodes.count && graph->nodes.items[index]->dependents.count) index++;
    return index;
}

// `partners` holds, by the index of each old node, the one that it is paired with.
static bool pair_nodes(struct pairing *pairing, struct graph *old, const struct graph *graph,
                       const struct graph_node **partners) {
    const enum cudaGraphExecUpdateResult shape = cudaGraphExecUpdateErrorTopologyChanged;
    size_t first = pairing->pairs.count, count = graph->nodes.count;
    for (size_t i = next_sink(old, 0), j = next_sink(graph, 0); i < count || j < count;
         i = next_sink(old, i + 1), j = next_sink(graph, j + 1)) {
        if (i >= count || j >= count)
            return refuse(pairing, shape, j < count ? graph->nodes.items[j] : NULL, NULL);
        partners[i] = graph->nodes.items[j];
        LIST_PUSH(NULL, &pairing->pairs, (struct node_pair){old->nodes.items[i], partners[i]});
    }
    for (size_t i = first; i < pairing->pairs.count; i++) {
        struct node_pair pair = pairing->pairs.items[i];
        if (pair.old->dependencies.count != pair.node->dependencies.count)
            return refuse(pairing, shape, pair.node, NULL);
        for (size_t j = 0; j < pair.node->dependencies.count; j++) {
            struct node_pair next = {pair.old->dependencies.items[j],
                                     pair.node->dependencies.items[j]};
            const struct graph_node **partner = &partners[next.old->index];
            if (*partner && *partner != next.node)
                return refuse(pairing, shape, pair.node, next.node);
            if (!*partner) LIST_PUSH(NULL, &pairing->pairs, next);
            *partner = next.node;
        }
    }
    return true;
}

static bool pair_graphs(struct pairing *pairing, struct graph *old, const struct graph *graph) {
    if (old->nodes.count != graph->nodes.count)
        return refuse(pairing, cudaGraphExecUpdateErrorTopologyChanged, NULL, NULL);
    const struct graph_node **partners = allocate_zeroed(old->nodes.count, sizeof *partners);
    bool paired = pair_nodes(pairing, old, graph, partners);
    free(partners);
    return paired;
}

// The old holdings stay too, since a launch may still use them.
static void take_holdings(struct graph *old, const struct graph *graph) {
    FOR_EACH_ITEM (holding, &graph->holdings) {
        bool held = false;
        FOR_EACH_ITEM (other, &old->holdings) held |= *other == *holding;
        if (!held) graph_hold(old, *holding);
    }
    old->conditions.count = 0;
    FOR_EACH_ITEM (condition, &graph->conditions) LIST_PUSH(NULL, &old->conditions, *condition);
}

static void take_parameters(struct graph_node *old, const struct graph_node *node) {
    free(old->operation);
    old->operation = node->operation ? operation_copy(node->operation) : NULL;
    old->event = node->event;
    old->conditional.handle = node->conditional.handle;
    old->conditional.type = node->conditional.type;
    for (size_t i = 0; i < node->bodies.count; i++)
        take_holdings(old->bodies.items[i], node->bodies.items[i]);
}

cudaGraphExecUpdateResultInfo graph_update(struct graph *old, const struct graph *graph) {
    struct pairing pairing = {0};
    bool fits = pair_graphs(&pairing, old, graph);
    for (size_t i = 0; fits && i < pairing.pairs.count; i++) {
        struct node_pair pair = pairing.pairs.items[i];
        if (obstacle_of(pair)) fits = refuse(&pairing, obstacle_of(pair), pair.node, NULL);
        for (size_t j = 0; fits && j < pair.node->bodies.count; j++)
            fits = pair_graphs(&pairing, pair.old->bodies.items[j], pair.node->bodies.items[j]);
    }
    if (fits) {
        take_holdings(old, graph);
        FOR_EACH_ITEM (pair, &pairing.pairs) take_parameters(pair->old, pair->node);
    }
    free(pairing.pairs.items);
    return pairing.result;
}
