#include "passes/flatten/call_graph.h"

// Inlining may grow a kernel to the larger of these; compile time grows with it.
enum { ALLOWED_INSTRUCTIONS = 4000, ALLOWED_GROWTH = 2 };
enum { DEEPEST_INLINING = 256 };

struct planner {
    struct arena *arena;
    const struct ptx_program *program;
    struct call_node *nodes;
    LIST_OF(uint32_t) callees_first; // every function after those that it calls, cycles aside
    LIST_OF(uint32_t) stack;
    uint32_t *visit_number, visits;
};

static bool operands_fit(const struct ptx_program *program, const struct ptx_operand *operands,
                         const uint32_t *declared, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t size = operands[i].kind == PTX_VARIABLE
                            ? program->variables.items[operands[i].index]->size
                            : divide_up(operands[i].bits, 8);
        if (divide_up(size, 8) != divide_up(program->variables.items[declared[i]]->size, 8))
            return false;
    }
    return true;
}

bool call_fits(const struct ptx_program *program, const struct ptx_instruction *call,
               const struct ptx_function *function) {
    return !function->is_kernel && ptx_call_fits(call, function) &&
           operands_fit(program, call->sources + 1, function->parameters.items,
                        function->parameters.count) &&
           operands_fit(program, call->results, function->returns.items, function->returns.count);
}

static void add_edge(struct planner *planner, uint32_t caller, const struct ptx_instruction *call,
                     uint32_t callee) {
    const struct ptx_function *function = planner->program->functions.items[callee];
    if (function->defined && call_fits(planner->program, call, function))
        LIST_PUSH(planner->arena, &planner->nodes[caller].callees, callee);
}

static void add_edges(struct planner *planner, const struct ptx_reach *reach, uint32_t caller) {
    FOR_EACH_ITEM (call, &planner->program->functions.items[caller]->body->instructions) {
        if (call->form.opcode != PTX_OP_CALL) continue;
        if (call->sources[0].kind == PTX_FUNCTION) {
            add_edge(planner, caller, call, call->sources[0].index);
            continue;
        }
        FOR_EACH_ITEM (target, &reach->indirect_targets) add_edge(planner, caller, call, *target);
    }
}

// Tarjan's algorithm. Returns the earliest visit that the function can get back to.
static uint32_t find_cycles(struct planner *planner, uint32_t function) {
    uint32_t number = planner->visit_number[function] = ++planner->visits, earliest = number;
    size_t depth = planner->stack.count;
    LIST_PUSH(planner->arena, &planner->stack, function);
    FOR_EACH_ITEM (callee, &planner->nodes[function].callees) {
        if (*callee == function) planner->nodes[function].recursive = true;
        if (planner->nodes[*callee].cycle) continue;
        uint32_t seen = planner->visit_number[*callee];
        earliest = (uint32_t)min_u64(earliest, seen ? seen : find_cycles(planner, *callee));
    }
    if (earliest != number) return earliest;
    for (size_t i = depth; i < planner->stack.count; i++) {
        struct call_node *node = &planner->nodes[planner->stack.items[i]];
        node->cycle = number;
        node->recursive |= planner->stack.count - depth > 1;
        node->shared = node->recursive;
        LIST_PUSH(planner->arena, &planner->callees_first, planner->stack.items[i]);
    }
    planner->stack.count = depth;
    return earliest;
}

static double own_size(const struct planner *planner, uint32_t function) {
    return (double)planner->program->functions.items[function]->body->instructions.count;
}

// Shares the function whose copies cost most, unless the kernel is small enough already.
static bool share_one(struct planner *planner, double *sizes, double *copies) {
    const uint32_t *order = planner->callees_first.items;
    size_t count = planner->callees_first.count;
    double original = 0, total = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t function = order[i];
        sizes[function] = own_size(planner, function);
        original += sizes[function];
        FOR_EACH_ITEM (callee, &planner->nodes[function].callees)
            if (!planner->nodes[*callee].shared) sizes[function] += sizes[*callee];
        copies[function] = planner->nodes[function].shared || i == count - 1;
        total += copies[function] * sizes[function];
    }
    if (total <= ALLOWED_INSTRUCTIONS || total <= ALLOWED_GROWTH * original) return false;

    uint32_t costliest = 0;
    double most = 0;
    for (size_t i = count; i-- > 0;) {
        uint32_t function = order[i];
        FOR_EACH_ITEM (callee, &planner->nodes[function].callees)
            if (!planner->nodes[*callee].shared) copies[*callee] += copies[function];
        double cost = (copies[function] - 1) * sizes[function];
        if (cost > most) most = cost, costliest = function;
    }
    if (most > 0) planner->nodes[costliest].shared = true;
    return most > 0;
}

// Inlining recurses, so a very long chain of calls would overflow the compiler's own stack.
static void cut_long_chains(struct planner *planner) {
    uint32_t *depths = ARENA_NEW(planner->arena, uint32_t, planner->program->functions.count);
    for (size_t i = 0; i + 1 < planner->callees_first.count; i++) { // the last is the kernel
        uint32_t function = planner->callees_first.items[i];
        FOR_EACH_ITEM (callee, &planner->nodes[function].callees)
            if (!planner->nodes[*callee].shared && depths[*callee] >= depths[function])
                depths[function] = depths[*callee] + 1;
        planner->nodes[function].shared |= depths[function] >= DEEPEST_INLINING;
    }
}

struct call_node *call_graph_build(struct arena *arena, const struct ptx_program *program,
                                   const struct ptx_reach *reach) {
    size_t count = program->functions.count;
    struct planner planner = {.arena = arena,
                              .program = program,
                              .nodes = ARENA_NEW(arena, struct call_node, count),
                              .visit_number = ARENA_NEW(arena, uint32_t, count)};
    FOR_EACH_ITEM (function, &reach->functions) add_edges(&planner, reach, *function);
    find_cycles(&planner, reach->functions.items[0]);
    cut_long_chains(&planner);
    double *sizes = ARENA_NEW(arena, double, count), *copies = ARENA_NEW(arena, double, count);
    while (share_one(&planner, sizes, copies)) continue;
    return planner.nodes;
}
