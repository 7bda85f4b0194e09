// Turns calls into branches.
//
// An inlined callee is copied at each call. A shared one is copied once: a caller sets its return
// point and jumps to it, and it ends by choosing among its callers. Every register is private to
// its lane, so lanes at different depths of a recursion can run the same block together; a call
// that may re-enter its caller only has to push the caller's live registers first.
#include "passes/flatten/flatten.h"

// Functions that the GPU's driver supplies, and the engine supplies here.
static const struct {
    const char *name;
    struct ptx_form form;
} system_calls[] = {
    {"vprintf", {.opcode = PTX_OP_PRINTF}},
    {"__assertfail", {.opcode = PTX_OP_ASSERTFAIL}},
    {"malloc", {.opcode = PTX_OP_MALLOC}},
    {"__cuda_syscall_aligned_malloc", {.opcode = PTX_OP_MALLOC}},
    {"free", {.opcode = PTX_OP_FREE}},
    // A condition's handle is the address of its value.
    {"cudaGraphSetConditional",
     {.opcode = PTX_OP_ST,
      .space = PTX_GLOBAL,
      .types = {PTX_U32},
      .modifiers = {PTX_MOD_RELAXED}}},
};

// The `piece`th register of a call's argument or result.
static bool call_operand(struct flattener *flattener, const struct ptx_operand *written,
                         uint32_t piece, struct ptx_operand *operand) {
    *operand = *written;
    if (written->kind != PTX_VARIABLE || flattener->bindings[written->index].kind == BOUND_NOT_YET)
        return flatten_operand(flattener, operand);
    struct parameter parameter = flattener->bindings[written->index].parameter;
    if (piece >= parameter.register_count)
        return error_set(flattener->error, "a call passes a variable that is not a parameter");
    *operand = register_operand(flattener->kernel, parameter.first_register + piece);
    return true;
}

static bool pass_values(struct flattener *flattener, const struct ptx_operand *written,
                        const struct parameter *parameters, uint32_t count, bool to_callee) {
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t j = 0; j < parameters[i].register_count; j++) {
            struct ptx_operand ours;
            struct ptx_operand theirs =
                register_operand(flattener->kernel, parameters[i].first_register + j);
            if (!call_operand(flattener, &written[i], j, &ours)) return false;
            if (to_callee)
                build_move(&flattener->builder, theirs, ours, false);
            else if (ours.kind == PTX_REGISTER)
                build_move(&flattener->builder, ours, theirs, false);
        }
    return true;
}

static bool pass_arguments(struct flattener *flattener, const struct ptx_instruction *call,
                           const struct instance *callee) {
    return pass_values(flattener, call->sources + 1, callee->parameters, call->source_count - 1,
                       true);
}

static bool take_results(struct flattener *flattener, const struct ptx_instruction *call,
                         const struct instance *callee) {
    return pass_values(flattener, call->results, callee->returns, call->result_count, false);
}

static bool refuse_undefined(struct flattener *flattener, const char *name) {
    error_set(flattener->error, "the device function %s is defined nowhere in the program's PTX",
              name);
    return error_help(flattener->error,
                      "build the file that defines it with -rdc=true and with PTX");
}

static bool call_system(struct flattener *flattener, const struct ptx_instruction *call,
                        const struct ptx_function *function) {
    struct ptx_form form = {.opcode = PTX_OP_CALL};
    for (size_t i = 0; i < COUNT_OF(system_calls); i++)
        if (strcmp(system_calls[i].name, function->name) == 0) form = system_calls[i].form;
    if (form.opcode == PTX_OP_CALL) return refuse_undefined(flattener, function->name);

    struct arena *arena = &flattener->kernel->arena;
    uint32_t source_count = call->source_count - 1;
    struct ptx_operand *results = ARENA_NEW(arena, struct ptx_operand, call->result_count);
    struct ptx_operand *sources = ARENA_NEW(arena, struct ptx_operand, source_count);
    for (uint32_t i = 0; i < call->result_count; i++)
        if (!call_operand(flattener, &call->results[i], 0, &results[i])) return false;
    for (uint32_t i = 0; i < source_count; i++)
        if (!call_operand(flattener, &call->sources[i + 1], 0, &sources[i])) return false;
    build_instruction(&flattener->builder, form, results, call->result_count, sources,
                      source_count);
    // It never returns. An edge onwards would only make the code after it look divergent.
    if (form.opcode == PTX_OP_ASSERTFAIL)
        flatten_enter_block(flattener, kernel_add_block(flattener->kernel));
    return true;
}

static bool call_inlined(struct flattener *flattener, const struct ptx_instruction *call,
                         uint32_t function) {
    struct instance *caller = flattener->instance, *callee = flatten_declare(flattener, function);
    callee->caller = call->position;
    callee->local_top = caller->local_top;
    if (!pass_arguments(flattener, call, callee)) return false;
    flatten_jump(flattener, callee->entry, callee->entry);
    if (!flatten_body(flattener, callee)) return false;
    flattener->instance = caller;
    flattener->builder.position = call->position;
    return take_results(flattener, call, callee);
}

// Ends the current block with a jump to a new one, and returns that.
static uint32_t next_block(struct flattener *flattener) {
    uint32_t next = kernel_add_block(flattener->kernel);
    flatten_jump(flattener, next, next);
    return next;
}

static bool call_shared(struct flattener *flattener, const struct ptx_instruction *call,
                        uint32_t function) {
    struct kernel *kernel = flattener->kernel;
    struct instance *callee = flattener->shared_bodies[function];
    if (!callee) {
        callee = flattener->shared_bodies[function] = flatten_declare(flattener, function);
        callee->return_point = kernel_add_register(kernel, 32);
        callee->caller = call->position;
        LIST_PUSH(&kernel->arena, &flattener->shared_order, callee);
    }
    const struct call_node *caller = &flattener->nodes[flattener->instance->function];
    struct shared_call site = {.may_reenter = caller->cycle == flattener->nodes[function].cycle,
                               .save = next_block(flattener)};
    site.enter = next_block(flattener);
    if (!pass_arguments(flattener, call, callee)) return false;
    build_move(&flattener->builder, callee->return_point,
               immediate_operand(32, callee->continuations.count), false);
    site.back = kernel_add_block(kernel);
    flatten_jump(flattener, callee->entry, site.back);
    LIST_PUSH(&kernel->arena, &callee->continuations, site.back);
    if (!take_results(flattener, call, callee)) return false;
    site.restore = next_block(flattener);
    next_block(flattener);
    LIST_PUSH(&kernel->arena, &flattener->shared_calls, site);
    return true;
}

static bool call_direct(struct flattener *flattener, const struct ptx_instruction *call,
                        uint32_t function) {
    const struct ptx_function *callee = flattener->program->functions.items[function];
    if (!call_fits(flattener->program, call, callee))
        return error_set(flattener->error, "a call of %s does not match its declaration",
                         callee->name);
    if (!callee->defined) return call_system(flattener, call, callee);
    return flattener->nodes[function].shared ? call_shared(flattener, call, function)
                                             : call_inlined(flattener, call, function);
}

// Tries each function that the pointer could hold.
static bool call_indirect(struct flattener *flattener, const struct ptx_instruction *call) {
    struct kernel *kernel = flattener->kernel;
    struct ptx_operand pointer = call->sources[0];
    if (!flatten_operand(flattener, &pointer)) return false;
    uint32_t done = kernel_add_block(kernel);
    FOR_EACH_ITEM (target, &flattener->reach->indirect_targets) {
        const struct ptx_function *function = flattener->program->functions.items[*target];
        if (!function->defined || !call_fits(flattener->program, call, function)) continue;
        uint32_t matches = kernel_add_block(kernel), differs = kernel_add_block(kernel);
        struct ptx_operand address = immediate_operand(pointer.bits, ptx_function_address(*target));
        block_branch(flatten_block(flattener, flattener->block),
                     build_compare(&flattener->builder, PTX_MOD_EQ, pointer, address), matches,
                     differs);
        flatten_enter_block(flattener, matches);
        if (!call_direct(flattener, call, *target)) return false;
        flatten_jump(flattener, done, differs);
    }
    // A trap with an operand reports a call through that bad pointer.
    build_instruction(&flattener->builder, (struct ptx_form){.opcode = PTX_OP_TRAP}, NULL, 0,
                      &pointer, 1);
    flatten_enter_block(flattener, done);
    return true;
}

bool flatten_call(struct flattener *flattener, const struct ptx_instruction *call) {
    return call->sources[0].kind == PTX_FUNCTION
               ? call_direct(flattener, call, call->sources[0].index)
               : call_indirect(flattener, call);
}

static void save_live_registers(struct flattener *flattener, const struct shared_call *call) {
    struct kernel *kernel = flattener->kernel;
    struct ptx_operand top = flattener->stack_pointer, place = top;
    struct basic_block *save = flatten_block(flattener, call->save);
    struct basic_block *restore = flatten_block(flattener, call->restore);
    struct builder saving = {kernel, &save->instructions, save->position};
    struct builder restoring = {kernel, &restore->instructions, save->position};
    LIST_OF(uint32_t) saved = {0};
    FOR_EACH_BIT (slot, restore->live_in) {
        uint32_t reg = kernel->slotted.items[slot];
        if (reg != top.index && !block_writes(flatten_block(flattener, call->back), reg))
            LIST_PUSH(&kernel->arena, &saved, reg);
    }
    struct ptx_operand bytes = immediate_operand(64, round_up(saved.count * 8, 16));
    build_binary(&restoring, PTX_OP_SUB, top, top, bytes);
    FOR_EACH_ITEM (reg, &saved) {
        build_internal_store(&saving, place, register_operand(kernel, *reg));
        build_internal_load(&restoring, register_operand(kernel, *reg), place);
        place.value += 8;
    }
    build_binary(&saving, PTX_OP_ADD, top, top, bytes);
}

// Stands for the callers of a shared body: reads what they will.
static void read_results(struct flattener *flattener, const struct instance *callee) {
    const struct ptx_function *function = flattener->program->functions.items[callee->function];
    flatten_enter_block(flattener, callee->leave);
    build_resized(&flattener->builder, callee->return_point, 32);
    for (size_t i = 0; i < function->returns.count; i++)
        for (uint32_t j = 0; j < callee->returns[i].register_count; j++)
            build_resized(
                &flattener->builder,
                register_operand(flattener->kernel, callee->returns[i].first_register + j), 32);
}

// What a caller still needs is found with each call taken as a step over the callee.
static void protect_recursive_calls(struct flattener *flattener) {
    struct kernel *kernel = flattener->kernel;
    uint32_t *entries = ARENA_NEW(&kernel->arena, uint32_t, kernel->blocks.count);
    FOR_EACH_ITEM (callee, &flattener->shared_order) read_results(flattener, *callee);
    FOR_EACH_ITEM (call, &flattener->shared_calls) {
        entries[call->enter] = flatten_block(flattener, call->enter)->successors[0];
        block_jump(flatten_block(flattener, call->enter), call->back);
        // The callee's parameters and return point may be the caller's own, and outlive the call.
        block_branch(flatten_block(flattener, call->save), immediate_operand(1, 0), call->enter,
                     call->back);
    }
    kernel_find_liveness(kernel);
    FOR_EACH_ITEM (call, &flattener->shared_calls) {
        block_jump(flatten_block(flattener, call->enter), entries[call->enter]);
        block_jump(flatten_block(flattener, call->save), call->enter);
        if (call->may_reenter) save_live_registers(flattener, call);
    }
}

bool flatten_shared_bodies(struct flattener *flattener) {
    // Copying one body may add others to the list.
    for (size_t i = 0; i < flattener->shared_order.count; i++) {
        struct instance *callee = flattener->shared_order.items[i];
        callee->local_top = flattener->kernel->local_bytes;
        if (!flatten_body(flattener, callee)) return false;
    }
    if (flattener->kernel->has_stack) protect_recursive_calls(flattener);
    FOR_EACH_ITEM (item, &flattener->shared_order) {
        const struct instance *callee = *item;
        flatten_enter_block(flattener, callee->leave);
        flatten_switch(flattener, callee->return_point, callee->continuations.items,
                       (uint32_t)callee->continuations.count);
    }
    return true;
}
