// Copies function bodies into the kernel's graph, turning control instructions into edges.
#include "passes/flatten/flatten.h"
#include "passes/passes.h"
#include "passes/watches.h"

enum { MAX_REGISTERS = 1 << 22, MAX_LOCAL_BYTES = 1 << 24 };

void flatten_enter_block(struct flattener *flattener, uint32_t block) {
    flattener->block = block;
    flattener->builder.list = &flatten_block(flattener, block)->instructions;
    flatten_block(flattener, block)->position = flattener->builder.position;
}

static struct basic_block *terminated_block(struct flattener *flattener) {
    struct basic_block *block = flatten_block(flattener, flattener->block);
    block->position = flattener->builder.position;
    return block;
}

void flatten_jump(struct flattener *flattener, uint32_t target, uint32_t next) {
    block_jump(terminated_block(flattener), target);
    flatten_enter_block(flattener, next);
}

static void branch(struct flattener *flattener, struct ptx_operand condition, uint32_t taken,
                   uint32_t otherwise) {
    struct basic_block *block = terminated_block(flattener);
    block_branch(block, condition, taken, otherwise);
    block->user_branch = true;
}

static void choose(struct flattener *flattener, struct ptx_operand index, const uint32_t *targets,
                   uint32_t first, uint32_t end) {
    if (end - first == 1) {
        block_jump(terminated_block(flattener), targets[first]);
        return;
    }
    uint32_t middle = first + (end - first) / 2;
    uint32_t low = kernel_add_block(flattener->kernel), high = kernel_add_block(flattener->kernel);
    struct ptx_operand below = build_compare(&flattener->builder, PTX_MOD_LO, index,
                                             immediate_operand(index.bits, middle));
    block_branch(terminated_block(flattener), below, low, high);
    flatten_enter_block(flattener, low);
    choose(flattener, index, targets, first, middle);
    flatten_enter_block(flattener, high);
    choose(flattener, index, targets, middle, end);
}

void flatten_switch(struct flattener *flattener, struct ptx_operand index, const uint32_t *targets,
                    uint32_t count) {
    choose(flattener, index, targets, 0, count);
}

static bool branch_through_table(struct flattener *flattener, const struct ptx_instruction *brx,
                                 const uint32_t *labelled) {
    uint32_t count = brx->source_count - 1;
    uint32_t *targets = ARENA_NEW(&flattener->kernel->arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) targets[i] = labelled[brx->sources[i + 1].index];
    struct ptx_operand index = brx->sources[0];
    if (!flatten_operand(flattener, &index)) return false;
    flatten_switch(flattener, index, targets, count);
    return true;
}

// Gives the instruction operands of its own, in the kernel's terms.
static bool translate(struct flattener *flattener, struct ptx_instruction *instruction) {
    struct arena *arena = &flattener->kernel->arena;
    size_t size = sizeof(struct ptx_operand);
    instruction->results = arena_copy(arena, instruction->results, instruction->result_count, size);
    instruction->sources = arena_copy(arena, instruction->sources, instruction->source_count, size);
    for (uint32_t i = 0; i < instruction->result_count; i++)
        if (!flatten_operand(flattener, &instruction->results[i])) return false;
    for (uint32_t i = 0; i < instruction->source_count; i++)
        if (!flatten_operand(flattener, &instruction->sources[i])) return false;
    return true;
}

static void wait_at_barrier(struct flattener *flattener, struct ptx_instruction barrier) {
    struct basic_block *block = terminated_block(flattener);
    uint32_t after = kernel_add_block(flattener->kernel);
    block->terminator = END_BARRIER;
    block->successors[0] = after;
    block->barrier = barrier;
    block->barrier.result_count = 0;
    flatten_enter_block(flattener, after);
    if (!barrier.result_count) return;
    barrier.form.opcode = PTX_OP_TALLY;
    build_instruction(&flattener->builder, barrier.form, barrier.results, 1, NULL, 0);
}

// A generic access to a named variable takes its space. A device function's parameters are local.
static void settle_space(const struct flattener *flattener, struct ptx_instruction *access) {
    const struct ptx_operand *address = &access->sources[0];
    bool in_kernel = flattener->instance->function == flattener->reach->functions.items[0];
    if (address->kind == PTX_VARIABLE) {
        enum ptx_space space = flattener->program->variables.items[address->index]->space;
        if (access->form.space == PTX_GENERIC) access->form.space = (uint8_t)space;
    }
    if (access->form.space == PTX_PARAM && !in_kernel) access->form.space = PTX_LOCAL;
}

static bool copy_instruction(struct flattener *flattener, struct ptx_instruction instruction);

// st.async and red.async end at once: an access, and then its bytes counted at the mbarrier.
static bool copy_asynchronous_store(struct flattener *flattener, struct ptx_instruction store) {
    uint32_t bytes = store.form.vector * ptx_type_bits(store.form.types[0]) / 8;
    struct ptx_operand counted[] = {store.sources[--store.source_count],
                                    immediate_operand(32, bytes)};
    struct ptx_instruction completion = {
        .form = {.opcode = PTX_OP_MBARRIER,
                 .space = store.form.space,
                 .vector = 1,
                 .types = {PTX_B64},
                 .modifiers = {PTX_MOD_COMPLETE_TX, PTX_MOD_CLUSTER}},
        .sources = counted,
        .source_count = COUNT_OF(counted),
        .position = store.position};
    ptx_remove(&store.form, PTX_MOD_ASYNC);
    ptx_remove(&store.form, PTX_MOD_MBARRIER_COMPLETE_TX_BYTES);
    return copy_instruction(flattener, store) && copy_instruction(flattener, completion);
}

static bool copy_instruction(struct flattener *flattener, struct ptx_instruction instruction) {
    enum ptx_class class = ptx_class_of(&instruction.form);
    if (flattener->checked && instruction.form.opcode == PTX_OP_GRIDDEPCONTROL &&
        ptx_has(&instruction.form, PTX_MOD_WAIT))
        build_watch(&flattener->builder, WATCH_DEPENDENCY_WAIT, PTX_PRED, immediate_operand(1, 1),
                    NULL, 0);
    if (class == PTX_CLASS_HINT) return true;
    if (class == PTX_CLASS_MEMORY && ptx_has(&instruction.form, PTX_MOD_ASYNC))
        return copy_asynchronous_store(flattener, instruction);
    if (class == PTX_CLASS_MEMORY) {
        const struct ptx_operand *address = &instruction.sources[0];
        if (address->kind == PTX_VARIABLE &&
            flattener->bindings[address->index].kind == BOUND_REGISTERS)
            return flatten_parameter_access(flattener, &instruction);
        settle_space(flattener, &instruction);
        if (instruction.form.opcode == PTX_OP_LDU) instruction.form.opcode = PTX_OP_LD;
    }
    if (instruction.form.opcode == PTX_OP_MBARRIER) settle_space(flattener, &instruction);
    if (!translate(flattener, &instruction)) return false;
    if (class == PTX_CLASS_MEMORY && instruction.form.space == PTX_CONST &&
        instruction.sources[0].kind == PTX_REGISTER && instruction.sources[0].bits == 32)
        flatten_widen_constant_address(flattener, &instruction.sources[0]);
    if (class == PTX_CLASS_MEMORY && flattener->kernel->maps_ranks &&
        instruction.sources[0].kind == PTX_REGISTER)
        flatten_take_own_rank(flattener, &instruction);
    if (instruction.form.n_tiles) return flatten_warpgroup_product(flattener, &instruction);
    switch (instruction.form.opcode) {
    case PTX_OP_MAPA:
    case PTX_OP_GETCTARANK: flatten_rank_instruction(flattener, &instruction); break;
    case PTX_OP_CVTA:
    case PTX_OP_ISSPACEP: flatten_address_conversion(flattener, &instruction); break;
    case PTX_OP_ALLOCA:
    case PTX_OP_STACKSAVE:
    case PTX_OP_STACKRESTORE: flatten_stack_instruction(flattener, &instruction); break;
    default:
        if (class == PTX_CLASS_BARRIER && ptx_has(&instruction.form, PTX_MOD_CLUSTER))
            flatten_cluster_barrier(flattener, instruction.form);
        else if (class == PTX_CLASS_BARRIER)
            wait_at_barrier(flattener, instruction);
        else
            LIST_PUSH(&flattener->kernel->arena, flattener->builder.list, instruction);
    }
    return true;
}

static bool copy_unguarded(struct flattener *flattener, const struct ptx_instruction *instruction,
                           const uint32_t *labelled, uint32_t epilogue) {
    switch (instruction->form.opcode) {
    case PTX_OP_CALL: return flatten_call(flattener, instruction);
    case PTX_OP_BRA:
        block_jump(terminated_block(flattener), labelled[instruction->sources[0].index]);
        break;
    case PTX_OP_BRX:
        if (!branch_through_table(flattener, instruction, labelled)) return false;
        break;
    case PTX_OP_RET: block_jump(terminated_block(flattener), epilogue); break;
    case PTX_OP_EXIT: terminated_block(flattener)->terminator = END_EXIT; break;
    case PTX_OP_TRAP:
        if (!copy_instruction(flattener, *instruction)) return false;
        terminated_block(flattener)->terminator = END_EXIT;
        break;
    default: return copy_instruction(flattener, *instruction);
    }
    flatten_enter_block(flattener, kernel_add_block(flattener->kernel));
    return true;
}

static bool copy_guarded(struct flattener *flattener, struct ptx_instruction instruction,
                         const uint32_t *labelled, uint32_t epilogue) {
    if (!flatten_operand(flattener, &instruction.guard)) return false;
    enum ptx_opcode opcode = instruction.form.opcode;
    if (ptx_class_of(&instruction.form) == PTX_CLASS_PURE && opcode != PTX_OP_CVTA &&
        opcode != PTX_OP_ISSPACEP)
        return copy_instruction(flattener, instruction); // kernel_lower_guards makes it a selection

    uint32_t after = kernel_add_block(flattener->kernel);
    if (opcode == PTX_OP_BRA) {
        branch(flattener, instruction.guard, labelled[instruction.sources[0].index], after);
        flatten_enter_block(flattener, after);
        return true;
    }
    uint32_t guarded = kernel_add_block(flattener->kernel);
    branch(flattener, instruction.guard, guarded, after);
    flatten_enter_block(flattener, guarded);
    instruction.guard.kind = PTX_SINK;
    if (!copy_unguarded(flattener, &instruction, labelled, epilogue)) return false;
    flatten_jump(flattener, after, after);
    return true;
}

// The block that starts at each instruction that a label names; zero for the others.
static uint32_t *make_labelled_blocks(struct kernel *kernel, const struct ptx_body *body) {
    uint32_t *labelled = ARENA_NEW(&kernel->arena, uint32_t, body->instructions.count);
    FOR_EACH_ITEM (instruction, &body->instructions)
        for (uint32_t i = 0; i < instruction->source_count; i++) {
            const struct ptx_operand *source = &instruction->sources[i];
            if (source->kind == PTX_LABEL && !labelled[source->index])
                labelled[source->index] = kernel_add_block(kernel);
        }
    return labelled;
}

static struct ptx_position charged_position(const struct instance *instance,
                                            struct ptx_position own) {
    // A body that several calls share knows only the first, which is still better than no line.
    bool is_inlined = instance->return_point.kind == PTX_SINK;
    bool caller_is_better = instance->caller.file && ((own.in_toolkit && is_inlined) || !own.file);
    return caller_is_better ? instance->caller : own;
}

static struct parameter *add_parameters(struct flattener *flattener, const uint32_t *variables,
                                        size_t count) {
    struct parameter *parameters = ARENA_NEW(&flattener->kernel->arena, struct parameter, count);
    for (size_t i = 0; i < count; i++)
        parameters[i] = flatten_add_parameter(flattener, variables[i]);
    return parameters;
}

struct instance *flatten_declare(struct flattener *flattener, uint32_t function) {
    struct kernel *kernel = flattener->kernel;
    const struct ptx_function *declared = flattener->program->functions.items[function];
    struct instance *instance = ARENA_NEW(&kernel->arena, struct instance, 1);
    instance->function = function;
    instance->entry = kernel_add_block(kernel);
    instance->leave = kernel_add_block(kernel);
    if (declared->is_kernel) return instance;
    instance->parameters =
        add_parameters(flattener, declared->parameters.items, declared->parameters.count);
    instance->returns = add_parameters(flattener, declared->returns.items, declared->returns.count);
    return instance;
}

bool flatten_body(struct flattener *flattener, struct instance *instance) {
    struct kernel *kernel = flattener->kernel;
    const struct ptx_body *body = flattener->program->functions.items[instance->function]->body;
    flattener->instance = instance;
    instance->first_register = (uint32_t)kernel->registers.count;
    FOR_EACH_ITEM (bits, &body->register_bits) kernel_add_register(kernel, *bits);
    uint32_t *labelled = make_labelled_blocks(kernel, body), epilogue = kernel_add_block(kernel);

    flattener->builder.position = charged_position(instance, body->instructions.items[0].position);
    flatten_enter_block(flattener, instance->entry);
    flatten_open_frame(flattener);
    if (kernel->registers.count > MAX_REGISTERS || kernel->local_bytes > MAX_LOCAL_BYTES)
        return error_set(flattener->error,
                         "the kernel needs more than %d registers or %d bytes of local memory",
                         MAX_REGISTERS, MAX_LOCAL_BYTES);

    for (size_t i = 0; i < body->instructions.count; i++) {
        struct ptx_instruction instruction = body->instructions.items[i];
        if (labelled[i]) flatten_jump(flattener, labelled[i], labelled[i]);
        instruction.position = charged_position(instance, instruction.position);
        flattener->builder.position = instruction.position;
        bool copied = instruction.guard.kind == PTX_SINK
                          ? copy_unguarded(flattener, &instruction, labelled, epilogue)
                          : copy_guarded(flattener, instruction, labelled, epilogue);
        if (!copied) return false;
    }
    flatten_enter_block(flattener, epilogue);
    flatten_close_frame(flattener);
    flatten_jump(flattener, instance->leave, instance->leave);
    return true;
}

struct kernel *kernel_flatten(struct ptx_program *program, struct ptx_function *function,
                              bool checked, struct error *error) {
    const struct ptx_reach *reach = ptx_reach_of(program, function, error);
    if (!reach) return NULL;
    struct kernel *kernel = allocate_zeroed(1, sizeof *kernel);
    kernel->function = function;
    kernel->dynamic_shared_address = reach->dynamic_shared_address;
    struct flattener flattener = {
        .program = program,
        .reach = reach,
        .kernel = kernel,
        .error = error,
        .checked = checked,
        .nodes = call_graph_build(&kernel->arena, program, reach),
        .bindings = ARENA_NEW(&kernel->arena, struct parameter_binding, program->variables.count),
        .shared_bodies = ARENA_NEW(&kernel->arena, struct instance *, program->functions.count),
        .stack_pointer = kernel_add_register(kernel, 64),
        .builder = {.kernel = kernel},
    };
    kernel->maps_ranks = reach->maps_ranks;
    if (kernel->maps_ranks) flattener.own_base = kernel_add_register(kernel, 32);
    uint32_t start = kernel_add_block(kernel);
    struct instance *instance = flatten_declare(&flattener, reach->functions.items[0]);
    block_jump(flatten_block(&flattener, start), instance->entry);
    if (!flatten_body(&flattener, instance) || !flatten_shared_bodies(&flattener)) {
        kernel_free(kernel);
        return NULL;
    }
    kernel->local_bytes = (uint32_t)round_up(kernel->local_bytes, 16);
    flatten_enter_block(&flattener, start);
    if (kernel->maps_ranks) flatten_find_own_base(&flattener);
    if (kernel->has_stack)
        build_move(&flattener.builder, flattener.stack_pointer,
                   immediate_operand(64, kernel->local_bytes), false);
    kernel_lower_guards(kernel);
    return kernel;
}
