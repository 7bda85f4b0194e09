// Conditional nodes. Which of their steps run is known only when they do, so a node is one
// operation that holds copies of them all, and runs them one after another.
#include "cudart/graph.h"

#include <stdlib.h>
#include <string.h>

enum { STEP_ALIGNMENT = 16 };

struct step {
    _Alignas(STEP_ALIGNMENT) unsigned body; // the operation follows
};

struct conditional {
    struct operation operation;
    uint64_t value_address;
    enum cudaGraphConditionalNodeType type;
    _Alignas(STEP_ALIGNMENT) char steps[];
};

struct assignment {
    struct operation operation;
    uint64_t value_address;
    unsigned value;
};

static unsigned *value_at(uint64_t address) {
    return memory_translate(runtime.memory, address, sizeof(unsigned));
}

static void run_body(struct conditional *conditional, unsigned body,
                     const struct work_order *order) {
    char *end = (char *)conditional + conditional->operation.size;
    for (char *at = conditional->steps; at < end;) {
        struct operation *operation = (struct operation *)(at + sizeof(struct step));
        if (((struct step *)at)->body == body) {
            if (operation->kind->pace) operation->kind->pace(operation);
            operation_run(operation, order);
        }
        at += sizeof(struct step) + round_up(operation->size, STEP_ALIGNMENT);
    }
}

static void run_conditional(struct operation *operation, const struct work_order *order) {
    struct conditional *conditional = (struct conditional *)operation;
    const unsigned *value = value_at(conditional->value_address);
    switch (conditional->type) {
    case cudaGraphCondTypeIf: run_body(conditional, *value ? 0 : 1, order); break;
    case cudaGraphCondTypeSwitch: run_body(conditional, *value, order); break;
    case cudaGraphCondTypeWhile:
        while (*value && !runtime.fault) run_body(conditional, 0, order);
        break;
    }
}

static enum work_pace conditional_pace(struct operation *operation) {
    (void)operation;
    return WORK_SLOW;
}

static const struct operation_kind conditional_kind = {cudaGraphNodeTypeConditional,
                                                       run_conditional, .pace = conditional_pace};

static struct operation *add_step(struct operation *whole, unsigned body,
                                  const struct operation *step) {
    size_t at = whole->size;
    whole->size += sizeof(struct step) + round_up(step->size, STEP_ALIGNMENT);
    char *bytes = reallocate(whole, 1, whole->size);
    ((struct step *)(bytes + at))->body = body;
    memcpy(bytes + at + sizeof(struct step), step, step->size);
    return (struct operation *)bytes;
}

static struct operation *add_steps(struct operation *whole, unsigned body,
                                   const struct graph *graph) {
    FOR_EACH_ITEM (item, &graph->order) {
        const struct node *node = *item;
        if (node->type == cudaGraphNodeTypeGraph) {
            whole = add_steps(whole, body, node->bodies.items[0]);
        } else if (node->type == cudaGraphNodeTypeConditional) {
            struct operation *nested = conditional_prepare(node);
            whole = add_step(whole, body, nested);
            free(nested);
        } else if (node->operation && !node->disabled) {
            whole = add_step(whole, body, node->operation);
        }
    }
    return whole;
}

struct operation *conditional_prepare(const struct node *node) {
    struct conditional *conditional = operation_create(&conditional_kind, sizeof *conditional);
    conditional->value_address = node->conditional.handle;
    conditional->type = node->conditional.type;
    struct operation *whole = &conditional->operation;
    for (unsigned i = 0; i < node->bodies.count; i++)
        whole = add_steps(whole, i, node->bodies.items[i]);
    return whole;
}

static void run_assignment(struct operation *operation, const struct work_order *order) {
    const struct assignment *assignment = (struct assignment *)operation;
    (void)order;
    *value_at(assignment->value_address) = assignment->value;
}

static const struct operation_kind assignment_kind = {cudaGraphNodeTypeEmpty,
                                                      .run = run_assignment};

void conditions_submit_defaults(const struct graph *graph, struct stream *queue) {
    FOR_EACH_ITEM (condition, &graph->conditions) {
        if (!(*condition)->has_default) continue;
        struct assignment *assignment = operation_create(&assignment_kind, sizeof *assignment);
        assignment->value_address = (*condition)->value->address;
        assignment->value = (*condition)->default_value;
        operation_submit(queue, &assignment->operation, false);
    }
    FOR_EACH_ITEM (node, &graph->nodes)
        FOR_EACH_ITEM (body, &(*node)->bodies) conditions_submit_defaults(*body, queue);
}

static void destroy_condition(struct holding *holding) {
    memory_free(runtime.memory, ((struct condition *)holding)->value);
    free(holding);
}

cudaError_t api_cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle *result,
                                                 cudaGraph_t handle, unsigned default_value,
                                                 unsigned flags) {
    ENTER();
    LOCK_GRAPHS();
    struct graph *graph;
    REQUIRE_POINTER(result);
    REQUIRE(flags <= cudaGraphCondAssignDefault, "%#x is not a flag of this call", flags);
    TRY(graph_get(handle, &graph));
    struct allocation *value = memory_allocate(
        runtime.memory, &(struct allocation){.size = sizeof(unsigned), .kind = MEMORY_INTERNAL});
    if (!value) return fail(cudaErrorMemoryAllocation, "the device's memory is full");
    *value_at(value->address) = 0;
    struct condition *condition = allocate_zeroed(1, sizeof *condition);
    *condition = (struct condition){{0, destroy_condition}, value, flags, default_value};
    graph_hold(graph, &condition->holding);
    LIST_PUSH(NULL, &graph->conditions, condition);
    *result = value->address;
    return cudaSuccess;
}
