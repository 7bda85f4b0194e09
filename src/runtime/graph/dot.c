// Draws a graph in Graphviz's language.
#include "runtime/graph/calls.h"
#include "runtime/graph/graph.h"
#include "runtime/launch/launch.h"

#include <stdio.h>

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
        const struct graph_node *node = *item;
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

cuda_status runtime_graph_debug_dot_print(struct call *call, cudaGraph_t handle, const char *path,
                                          unsigned flags) {
    LOCK_GRAPHS();
    struct graph *graph;
    (void)flags;
    REQUIRE_POINTER(path);
    TRY(graph_get(call, handle, &graph));
    FILE *file = fopen(path, "we");
    if (file) {
        fputs("digraph dot {\n", file);
        write_graph(file, graph);
        fputs("}\n", file);
    }
    if (file && fclose(file) == 0) return cudaSuccess;
    return fail(call, cudaErrorOperatingSystem, "%s cannot be written", path);
}
