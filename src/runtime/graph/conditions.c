// Conditional nodes. Which of their steps run is known only when they do, so a node is one
// operation that holds copies of them all, and runs them one after another.
#include "runtime/graph/calls.h"
#include "runtime/graph/graph.h"

#include <stdlib.h>
#include <string.h>

enum { STEP_ALIGNMENT = 16 };

struct step {
    _Alignas(STEP_ALIGNMENT) unsigned body; // the operation follows
};

struct conditional {
    struct stream_operation operation;
    uint64_t value_address;
    enum cudaGraphConditionalNodeType type;
    _Alignas(STEP_ALIGNMENT) char steps[];
};

struct assignment {
    struct stream_operation operation;
    uint64_t value_address;
    unsigned value;
};

static unsigned *value_at(struct context *context, uint64_t address) {
    return memory_translate(context->runtime->memory, address, sizeof(unsigned));
}

static void run_body(struct conditional *conditional, unsigned body,
                     const struct work_order *order) {
    char *end = (char *)conditional + conditional->operation.size;
    for (char *at = conditional->steps; at < end;) {
        struct stream_operation *operation = (struct stream_operation *)(at + sizeof(struct step));
        if (((struct step *)at)->body == body) {
            if (operation->kind->pace) operation->kind->pace(operation);
            operation_run(operation, order);
        }
        at += sizeof(struct step) + round_up(operation->size, STEP_ALIGNMENT);
    }
}

static void run_conditional(struct stream_operation *operation, const struct work_order *order) {
    struct context *context = operation->context;
    struct conditional *conditional = (struct conditional *)operation;
    const unsigned *value = value_at(context, conditional->value_address);
    switch (conditional->type) {
    case cudaGraphCondTypeIf: run_body(conditional, *value ? 0 : 1, order); break;
    case cudaGraphCondTypeSwitch: run_body(conditional, *value, order); break;
    case cudaGraphCondTypeWhile:
        while (*value && !context->fault) run_body(conditional, 0, order);
        break;
    }
}

static enum work_pace conditional_pace(struct stream_operation *operation) {
    (void)operation;
    return WORK_SLOW;
}

static const struct operation_kind conditional_kind = {cudaGraphNodeTypeConditional,
                                                       run_conditional, .pace = conditional_pace};

static struct stream_operation *add_step(struct stream_operation *whole, unsigned body,
                                         const struct stream_operation *step) {
    size_t at = whole->size;
    whole->size += sizeof(struct step) + round_up(step->size, STEP_ALIGNMENT);
    char *bytes = reallocate(whole, 1, whole->size);
    ((struct step *)(bytes + at))->body = body;
    memcpy(bytes + at + sizeof(struct step), step, step->size);
    return (struct stream_operation *)bytes;
}

static struct stream_operation *add_steps(struct call *call, struct stream_operation *whole,
                                          unsigned body, const struct graph *graph) {
    FOR_EACH_ITEM (item, &graph->order) {
        const struct graph_node *node = *item;
        if (node->type == cudaGraphNodeTypeGraph) {
            whole = add_steps(call, whole, body, node->bodies.items[0]);
        } else if (node->type == cudaGraphNodeTypeConditional) {
            struct stream_operation *nested = conditional_prepare(call, node);
            whole = add_step(whole, body, nested);
            free(nested);
        } else if (node->operation && !node->disabled) {
            whole = add_step(whole, body, node->operation);
        }
    }
    return whole;
}

struct stream_operation *conditional_prepare(struct call *call, const struct graph_node *node) {
    struct conditional *conditional =
        operation_create(call, &conditional_kind, sizeof *conditional);
    conditional->value_address = node->conditional.handle;
    conditional->type = node->conditional.type;
    struct stream_operation *whole = &conditional->operation;
    for (unsigned i = 0; i < node->bodies.count; i++)
        whole = add_steps(call, whole, i, node->bodies.items[i]);
    return whole;
}

static void run_assignment(struct stream_operation *operation, const struct work_order *order) {
    struct context *context = operation->context;
    const struct assignment *assignment = (struct assignment *)operation;
    (void)order;
    *value_at(context, assignment->value_address) = assignment->value;
}

static const struct operation_kind assignment_kind = {cudaGraphNodeTypeEmpty,
                                                      .run = run_assignment};

void conditions_submit_defaults(struct call *call, const struct graph *graph,
                                struct stream *queue) {
    FOR_EACH_ITEM (condition, &graph->conditions) {
        if (!(*condition)->has_default) continue;
        struct assignment *assignment =
            operation_create(call, &assignment_kind, sizeof *assignment);
        assignment->value_address = (*condition)->value->address;
        assignment->value = (*condition)->default_value;
        operation_submit(queue, &assignment->operation, false);
    }
    FOR_EACH_ITEM (node, &graph->nodes)
        FOR_EACH_ITEM (body, &(*node)->bodies) conditions_submit_defaults(call, *body, queue);
}

struct condition *condition_find(const struct graph *graph, cudaGraphConditionalHandle handle) {
    for (; graph; graph = graph->parent)
        FOR_EACH_ITEM (condition, &graph->conditions)
            if ((*condition)->value->address == handle) return *condition;
    return NULL;
}

static void destroy_condition(struct holding *holding) {
    struct context *context = ((struct condition *)holding)->value->context;
    memory_free(context->runtime->memory, ((struct condition *)holding)->value);
    free(holding);
}

cuda_status runtime_graph_conditional_handle_create(struct call *call,
                                                    cudaGraphConditionalHandle *result,
                                                    cudaGraph_t handle, unsigned default_value,
                                                    unsigned flags) {
    LOCK_GRAPHS();
    struct graph *graph;
    REQUIRE_POINTER(result);
    REQUIRE(flags <= cudaGraphCondAssignDefault, "%#x is not a flag of this call", flags);
    TRY(graph_get(call, handle, &graph));
    struct allocation *value =
        memory_allocate(call->runtime->memory, &(struct allocation){.size = sizeof(unsigned),
                                                                    .kind = MEMORY_INTERNAL,
                                                                    .context = call->context});
    if (!value) return fail(call, cudaErrorMemoryAllocation, "the device's memory is full");
    *value_at(call->context, value->address) = 0;
    struct condition *condition = allocate_zeroed(1, sizeof *condition);
    *condition = (struct condition){{0, destroy_condition}, value, flags, false, default_value};
    graph_hold(graph, &condition->holding);
    LIST_PUSH(NULL, &graph->conditions, condition);
    *result = value->address;
    return cudaSuccess;
}
