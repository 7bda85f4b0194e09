// Decides where variables and parameters live, and rewrites the instructions that depend on that.
#include "ir/effects.h"
#include "ir/windows.h"
#include "passes/flatten/flatten.h"

enum { STACK_ALIGNMENT = 16 };

static const struct ptx_variable *declaration(const struct flattener *flattener, uint32_t index) {
    return flattener->program->variables.items[index];
}

static const struct ptx_function *current_function(const struct flattener *flattener) {
    return flattener->program->functions.items[flattener->instance->function];
}

struct parameter flatten_add_parameter(struct flattener *flattener, uint32_t variable) {
    uint64_t size = declaration(flattener, variable)->size;
    struct parameter parameter = {(uint32_t)flattener->kernel->registers.count,
                                  (uint32_t)divide_up(size, 8)};
    for (uint32_t i = 0; i < parameter.register_count; i++)
        kernel_add_register(flattener->kernel, size <= 4 ? 32 : 64);
    return parameter;
}

static void bind_variable(struct flattener *flattener, uint32_t variable, enum ptx_space space,
                          uint32_t address) {
    struct kernel *kernel = flattener->kernel;
    flattener->bindings[variable].kind = BOUND_VARIABLE;
    flattener->bindings[variable].where = (uint32_t)kernel->variables.count;
    LIST_PUSH(&kernel->arena, &kernel->variables,
              (struct kernel_variable){declaration(flattener, variable), variable, space, address});
}

// `stacked` is the size so far of a frame on the stack, or null for a frame at a fixed address.
static void bind_local(struct flattener *flattener, uint32_t variable, uint32_t *stacked) {
    const struct ptx_variable *declared = declaration(flattener, variable);
    uint32_t *top = stacked ? stacked : &flattener->instance->local_top;
    uint32_t address = (uint32_t)round_up(*top, max_u64(declared->alignment, 8));
    *top = (uint32_t)min_u64(address + round_up(declared->size, 8), INT32_MAX);
    if (stacked) {
        flattener->bindings[variable].kind = BOUND_FRAME;
        flattener->bindings[variable].where = address;
        return;
    }
    bind_variable(flattener, variable, PTX_LOCAL, address);
    flattener->kernel->local_bytes = (uint32_t)max_u64(flattener->kernel->local_bytes, *top);
}

static void bind_registers(struct flattener *flattener, uint32_t variable,
                           struct parameter parameter, bool stored) {
    bool *flags = ARENA_NEW(&flattener->kernel->arena, bool, parameter.register_count);
    memset(flags, stored, parameter.register_count);
    flattener->bindings[variable] =
        (struct parameter_binding){BOUND_REGISTERS, 0, parameter, flags};
}

static bool address_is_taken(const struct ptx_body *body, uint32_t variable) {
    FOR_EACH_ITEM (instruction, &body->instructions) {
        enum ptx_opcode opcode = instruction->form.opcode;
        if (opcode != PTX_OP_MOV && opcode != PTX_OP_CVTA) continue;
        const struct ptx_operand *source = &instruction->sources[0];
        if (source->kind == PTX_VARIABLE && source->index == variable) return true;
    }
    return false;
}

static bool uses_alloca(const struct ptx_body *body) {
    FOR_EACH_ITEM (instruction, &body->instructions)
        if (instruction->form.opcode == PTX_OP_ALLOCA) return true;
    return false;
}

// Between a parameter's registers and its copy in memory, if it has one.
static void copy_parameter(struct flattener *flattener, uint32_t variable, bool to_memory) {
    const struct parameter_binding *binding = &flattener->bindings[variable];
    if (binding->kind == BOUND_REGISTERS) return;
    struct ptx_operand address = {.kind = PTX_VARIABLE, .bits = 64, .index = variable};
    flatten_operand(flattener, &address);
    for (uint32_t i = 0; i < binding->parameter.register_count; i++, address.value += 8) {
        struct ptx_operand piece =
            register_operand(flattener->kernel, binding->parameter.first_register + i);
        if (!to_memory) {
            build_internal_load(&flattener->builder, piece, address);
            continue;
        }
        // Observers see this store, so that the program's own loads find the bytes written.
        struct ptx_form form = {
            .opcode = PTX_OP_ST, .space = PTX_LOCAL, .types = {bits_type(piece.bits)}};
        build_instruction(&flattener->builder, form, NULL, 0,
                          (struct ptx_operand[]){address, piece}, 2);
    }
}

// A parameter goes to memory in whole registers, which `check` must not take for an overrun.
static void pad_newest_variable(struct kernel *kernel) {
    struct kernel_variable *variable = &kernel->variables.items[kernel->variables.count - 1];
    struct ptx_variable *padded =
        arena_copy(&kernel->arena, variable->declaration, 1, sizeof *padded);
    padded->size = round_up(padded->size, 8);
    variable->declaration = padded;
}

static void bind_parameters(struct flattener *flattener, const uint32_t *variables,
                            const struct parameter *parameters, size_t count, uint32_t *stacked) {
    for (size_t i = 0; i < count; i++) {
        bind_registers(flattener, variables[i], parameters[i], true);
        if (!address_is_taken(current_function(flattener)->body, variables[i])) continue;
        bind_local(flattener, variables[i], stacked);
        if (!stacked) pad_newest_variable(flattener->kernel);
    }
}

void flatten_open_frame(struct flattener *flattener) {
    struct instance *instance = flattener->instance;
    struct builder *builder = &flattener->builder;
    const struct ptx_function *function = current_function(flattener);
    uint32_t frame_bytes = 0;
    bool recursive = flattener->nodes[instance->function].recursive;
    uint32_t *stacked = recursive ? &frame_bytes : NULL;

    FOR_EACH_ITEM (variable, &function->body->variables) {
        enum ptx_space space = declaration(flattener, *variable)->space;
        if (space == PTX_LOCAL) bind_local(flattener, *variable, stacked);
        if (space == PTX_PARAM)
            bind_registers(flattener, *variable, flatten_add_parameter(flattener, *variable),
                           false);
    }
    if (!function->is_kernel) {
        bind_parameters(flattener, function->parameters.items, instance->parameters,
                        function->parameters.count, stacked);
        bind_parameters(flattener, function->returns.items, instance->returns,
                        function->returns.count, stacked);
    }
    if (recursive || uses_alloca(function->body)) {
        flattener->kernel->has_stack = true;
        instance->frame = build_resized(builder, flattener->stack_pointer, 64);
        build_binary(builder, PTX_OP_ADD, flattener->stack_pointer, instance->frame,
                     immediate_operand(64, round_up(frame_bytes, STACK_ALIGNMENT)));
    }
    if (function->is_kernel) return;
    FOR_EACH_ITEM (variable, &function->parameters) copy_parameter(flattener, *variable, true);
    // A result may be stored in parts, and must not seem to depend on an earlier call's.
    for (size_t i = 0; i < function->returns.count; i++)
        for (uint32_t j = 0; j < instance->returns[i].register_count; j++) {
            struct ptx_operand piece =
                register_operand(flattener->kernel, instance->returns[i].first_register + j);
            build_move(builder, piece, immediate_operand(piece.bits, 0), false);
        }
}

void flatten_close_frame(struct flattener *flattener) {
    FOR_EACH_ITEM (variable, &current_function(flattener)->returns)
        copy_parameter(flattener, *variable, false);
    if (flattener->instance->frame.kind == PTX_REGISTER)
        build_move(&flattener->builder, flattener->stack_pointer, flattener->instance->frame,
                   false);
}

static bool bind_on_first_use(struct flattener *flattener, uint32_t variable) {
    const struct ptx_variable *declared = declaration(flattener, variable);
    uint32_t address = declared->space == PTX_PARAM ? declared->offset : 0;
    FOR_EACH_ITEM (slot, &flattener->reach->shared)
        if (slot->variable == variable) address = slot->address;
    if (declared->space == PTX_LOCAL)
        return error_set(flattener->error, "the local variable %s is outside any function",
                         declared->name);
    bind_variable(flattener, variable, declared->space, address);
    return true;
}

static bool translate_variable(struct flattener *flattener, struct ptx_operand *operand) {
    const struct parameter_binding *binding = &flattener->bindings[operand->index];
    if (binding->kind == BOUND_NOT_YET && !bind_on_first_use(flattener, operand->index))
        return false;
    if (binding->kind == BOUND_REGISTERS)
        return error_set(flattener->error, "the address of the call argument %s is taken",
                         declaration(flattener, operand->index)->name);
    if (binding->kind == BOUND_VARIABLE) {
        bool ranked = flattener->kernel->maps_ranks &&
                      declaration(flattener, operand->index)->space == PTX_SHARED;
        uint8_t group = operand->group;
        operand->index = binding->where;
        if (ranked)
            *operand = build_value(&flattener->builder, PTX_OP_ADD, *operand,
                                   flatten_own_base(flattener, operand->bits));
        operand->group = group;
        return true;
    }
    struct ptx_operand address =
        build_value(&flattener->builder, PTX_OP_ADD, flattener->instance->frame,
                    immediate_operand(64, binding->where + (uint64_t)operand->value));
    address = build_resized(&flattener->builder, address, operand->bits);
    address.group = operand->group;
    *operand = address;
    return true;
}

// Clocks change as the kernel runs, unlike the other special registers.
static void read_clock(struct flattener *flattener, struct ptx_operand *operand) {
    struct ptx_operand which = immediate_operand(32, operand->index);
    struct ptx_operand time = kernel_add_register(flattener->kernel, operand->bits);
    struct ptx_form form = {.opcode = PTX_OP_CLOCK, .types = {bits_type(time.bits)}};
    build_instruction(&flattener->builder, form, &time, 1, &which, 1);
    time.group = operand->group;
    *operand = time;
}

bool flatten_operand(struct flattener *flattener, struct ptx_operand *operand) {
    switch (operand->kind) {
    case PTX_REGISTER: operand->index += flattener->instance->first_register; return true;
    case PTX_VARIABLE: return translate_variable(flattener, operand);
    case PTX_FUNCTION:
        operand->kind = PTX_IMMEDIATE;
        operand->value = (int64_t)ptx_function_address(operand->index);
        return true;
    case PTX_SPECIAL:
        if (special_is_clock(operand->index))
            read_clock(flattener, operand);
        else
            flatten_cluster_special(flattener, operand);
        return true;
    case PTX_LABEL: return error_set(flattener->error, "a label is used as a value");
    default: return true;
    }
}

static void load_piece(struct builder *builder, struct ptx_operand to, struct ptx_operand piece,
                       unsigned position, unsigned bits, bool is_signed) {
    if (position) piece = build_value(builder, PTX_OP_SHR, piece, immediate_operand(32, position));
    if (bits < piece.bits) piece = build_resized(builder, piece, bits);
    build_move(builder, to, piece, is_signed);
}

static void store_piece(struct builder *builder, struct ptx_operand piece, struct ptx_operand value,
                        unsigned position, unsigned bits, bool keep_rest) {
    if (bits < value.bits) value = build_resized(builder, value, bits);
    if (bits == piece.bits || (!position && !keep_rest)) {
        build_move(builder, piece, value, false);
        return;
    }
    value = build_value(builder, PTX_OP_SHL, build_resized(builder, value, piece.bits),
                        immediate_operand(32, position));
    uint64_t kept = keep_rest ? ~(low_bits(UINT64_MAX, bits) << position) : 0;
    struct ptx_operand rest = immediate_operand(piece.bits, kept);
    if (keep_rest) rest = build_value(builder, PTX_OP_AND, piece, rest);
    build_binary(builder, PTX_OP_OR, piece, rest, value);
}

bool flatten_parameter_access(struct flattener *flattener, const struct ptx_instruction *access) {
    const struct parameter_binding *binding = &flattener->bindings[access->sources[0].index];
    const struct ptx_variable *declared = declaration(flattener, access->sources[0].index);
    bool loads = access->form.opcode == PTX_OP_LD;
    const struct ptx_operand *values = loads ? access->results : access->sources + 1;
    uint32_t count = loads ? access->result_count : access->source_count - 1;
    unsigned bits = (unsigned)min_u64(ptx_type_bits(access->form.types[0]), 64);

    for (uint32_t i = 0; i < count; i++) {
        uint64_t offset = (uint64_t)access->sources[0].value + i * bits / 8;
        struct ptx_operand value = values[i];
        if (value.kind == PTX_SINK) continue;
        if (bits < 8 || offset % (bits / 8) || offset >= declared->size ||
            offset + bits / 8 > round_up(declared->size, 4))
            return error_set(flattener->error, "%s is misaligned or outside the parameter %s",
                             ptx_form_name(&access->form).text, declared->name);
        if (!flatten_operand(flattener, &value)) return false;
        struct ptx_operand piece = register_operand(
            flattener->kernel, binding->parameter.first_register + (uint32_t)(offset / 8));
        if (loads) {
            load_piece(&flattener->builder, value, piece, offset % 8 * 8, bits,
                       ptx_type_is_signed(access->form.types[0]));
            continue;
        }
        store_piece(&flattener->builder, piece, value, offset % 8 * 8, bits,
                    binding->stored[offset / 8]);
        binding->stored[offset / 8] = true;
    }
    return true;
}

// The rest of a 32-bit constant address is that of the constant variables, which lie close
// together.
void flatten_widen_constant_address(struct flattener *flattener, struct ptx_operand *address) {
    struct builder *builder = &flattener->builder;
    for (uint32_t i = 0; i < flattener->program->module_variable_count; i++) {
        struct ptx_operand base = {.kind = PTX_VARIABLE, .bits = 64, .index = i};
        if (declaration(flattener, i)->space != PTX_CONST || !flatten_operand(flattener, &base))
            continue;
        struct ptx_operand narrow = *address, distance = kernel_add_register(flattener->kernel, 64);
        narrow.value = 0;
        base = build_resized(builder, base, 64);
        build_move(builder, distance,
                   build_value(builder, PTX_OP_SUB, narrow, build_resized(builder, base, 32)),
                   true);
        address->index = build_value(builder, PTX_OP_ADD, base, distance).index;
        address->bits = 64;
        return;
    }
}

static struct ptx_operand lies_within(struct builder *builder, struct ptx_operand address,
                                      struct ptx_operand start, uint64_t bytes) {
    return build_compare(builder, PTX_MOD_LO, build_value(builder, PTX_OP_SUB, address, start),
                         immediate_operand(64, bytes));
}

static struct ptx_operand is_constant(struct flattener *flattener, struct ptx_operand address) {
    struct builder *builder = &flattener->builder;
    struct ptx_operand inside = immediate_operand(1, 0);
    for (uint32_t i = 0; i < flattener->program->module_variable_count; i++) {
        struct ptx_operand start = {.kind = PTX_VARIABLE, .bits = 64, .index = i};
        if (declaration(flattener, i)->space == PTX_CONST && flatten_operand(flattener, &start))
            inside = build_value(
                builder, PTX_OP_OR,
                lies_within(builder, address, start, declaration(flattener, i)->size), inside);
    }
    return inside;
}

static struct ptx_operand test_space(struct flattener *flattener, struct ptx_operand address,
                                     const struct ptx_form *form) {
    struct builder *builder = &flattener->builder;
    address = build_resized(builder, address, 64);
    if (form->space == PTX_CONST) return is_constant(flattener, address);
    if (form->space == PTX_GLOBAL) { // which holds the kernel's parameters too
        struct ptx_operand other = lies_within(
            builder, address, immediate_operand(64, window_of(PTX_SHARED)), 2 * WINDOW_BYTES);
        other = build_value(builder, PTX_OP_OR, other, is_constant(flattener, address));
        return build_value(builder, PTX_OP_XOR, other, immediate_operand(1, 1));
    }
    bool own_block = form->space == PTX_SHARED && !ptx_has(form, PTX_MOD_SHARED_CLUSTER);
    if (own_block && flattener->kernel->maps_ranks)
        address = build_value(builder, PTX_OP_SUB, address, flatten_own_base(flattener, 64));
    return lies_within(builder, address, immediate_operand(64, window_of(form->space)),
                       own_block ? RANK_BYTES : WINDOW_BYTES);
}

void flatten_address_conversion(struct flattener *flattener,
                                const struct ptx_instruction *convert) {
    struct ptx_operand result = convert->results[0], address = convert->sources[0];
    enum ptx_space space = convert->form.space;
    if (space == PTX_PARAM && !current_function(flattener)->is_kernel) space = PTX_LOCAL;
    if (convert->form.opcode == PTX_OP_ISSPACEP) {
        build_move(&flattener->builder, result, test_space(flattener, address, &convert->form),
                   false);
    } else if (!window_of(space) || result.bits < 64) {
        build_move(&flattener->builder, result, address, false);
    } else {
        bool to_generic = !ptx_has(&convert->form, PTX_MOD_TO);
        flattener->kernel->has_windows |= to_generic;
        if (address.bits < 64) address = build_resized(&flattener->builder, address, 64);
        build_binary(&flattener->builder, to_generic ? PTX_OP_ADD : PTX_OP_SUB, result, address,
                     immediate_operand(64, window_of(space)));
    }
}

static struct ptx_operand align_up(struct builder *builder, struct ptx_operand value,
                                   uint64_t alignment) {
    value = build_value(builder, PTX_OP_ADD, value, immediate_operand(64, alignment - 1));
    return build_value(builder, PTX_OP_AND, value, immediate_operand(64, -alignment));
}

void flatten_stack_instruction(struct flattener *flattener, const struct ptx_instruction *stack) {
    struct builder *builder = &flattener->builder;
    struct ptx_operand top = flattener->stack_pointer;
    flattener->kernel->has_stack = true;
    if (stack->form.opcode == PTX_OP_STACKSAVE) {
        build_move(builder, stack->results[0], top, false);
    } else if (stack->form.opcode == PTX_OP_STACKRESTORE) {
        build_move(builder, top, stack->sources[0], false);
    } else {
        uint64_t asked = stack->source_count > 1 ? (uint64_t)stack->sources[1].value : 0;
        struct ptx_operand start = align_up(builder, top, max_u64(asked, STACK_ALIGNMENT));
        struct ptx_operand size = build_resized(builder, stack->sources[0], 64);
        build_binary(builder, PTX_OP_ADD, top, start, align_up(builder, size, STACK_ALIGNMENT));
        build_move(builder, stack->results[0], start, false);
    }
}
