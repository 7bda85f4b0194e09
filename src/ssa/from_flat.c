// Turns a structured flat kernel into SSA form, in one walk over its blocks.
//
// Instructions that do two things are taken apart on the way, so that later passes need fewer
// rules.
#include "ir/windows.h"
#include "ssa/edit.h"

#include <stdlib.h>

enum { LARGEST_INDEX_SCALE = 1 << 16 };

struct conversion {
    const struct kernel *kernel;
    struct ssa_builder builder;
    struct arena scratch;
    struct ssa_value **current; // by register
    // By block and predecessor: what each register that is live there holds on that edge.
    struct ssa_value ****arriving;
};

static struct ssa_value *read_special(struct conversion *conversion, struct ptx_operand operand) {
    struct ssa_function *function = conversion->builder.function;
    const uint32_t *block = function->geometry.block;
    unsigned special = operand.index, bits = operand.bits;
    if (special >= PTX_SPECIAL_NTID_X && special <= PTX_SPECIAL_NTID_Z)
        return ssa_constant(function, bits, block[special - PTX_SPECIAL_NTID_X]);
    if (special <= PTX_SPECIAL_LANEMASK_GT && bits > 1) operand.bits = 32;
    return ssa_build_resized(&conversion->builder, ssa_leaf(function, operand), bits, false);
}

static struct ssa_value *read_base(struct conversion *conversion, struct ptx_operand operand) {
    struct ssa_function *function = conversion->builder.function;
    operand.value = 0;
    if (operand.kind == PTX_REGISTER && conversion->current[operand.index])
        return conversion->current[operand.index];
    if (operand.kind == PTX_ARGUMENT) return ssa_leaf(function, operand);
    if (operand.kind != PTX_VARIABLE) return ssa_constant(function, operand.bits, 0);
    const struct kernel_variable *variable = &conversion->kernel->variables.items[operand.index];
    if (window_of(variable->space)) return ssa_constant(function, operand.bits, variable->address);
    operand.index = variable->index;
    return ssa_leaf(function, operand);
}

static struct ssa_value *read_operand(struct conversion *conversion,
                                      const struct ptx_operand *operand) {
    const struct ssa_builder *builder = &conversion->builder;
    struct ssa_value *value =
        operand->kind == PTX_SPECIAL
            ? read_special(conversion, *operand)
            : ssa_build_binary(
                  builder, PTX_OP_ADD, read_base(conversion, *operand),
                  ssa_constant(builder->function, operand->bits, (uint64_t)operand->value));
    if (!operand->negated || operand->bits != 1) return value;
    return ssa_build_binary(builder, PTX_OP_XOR, value, ssa_constant(builder->function, 1, 1));
}

static struct ssa_value *take_product_apart(const struct ssa_builder *builder,
                                            const struct ssa_instruction *product) {
    struct ssa_value *left = product->sources[0], *right = product->sources[1], *result;
    struct ptx_form form = product->form;
    unsigned bits = ssa_result(product)->bits;
    bool is_signed = ptx_type_is_signed(form.types[0]);
    if (ptx_has(&form, PTX_MOD_HI)) return NULL;
    form.opcode = PTX_OP_MUL;
    if (left->bits == bits || (ssa_is_constant(right) && right->leaf.value < LARGEST_INDEX_SCALE))
        result =
            ssa_build_binary(builder, PTX_OP_MUL, ssa_build_resized(builder, left, bits, is_signed),
                             ssa_build_resized(builder, right, bits, is_signed));
    else
        result = ssa_result(ssa_build(builder, form, bits, product->sources, 2));
    return ssa_is(product, PTX_OP_MAD)
               ? ssa_build_binary(builder, PTX_OP_ADD, result, product->sources[2])
               : result;
}

// What the instruction's one result is, in simpler instructions; or null.
static struct ssa_value *take_apart(const struct ssa_builder *builder,
                                    const struct ssa_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    struct ssa_value *result = ssa_result(instruction), *const *sources = instruction->sources;
    if (!result || instruction->marks) return NULL;
    if (form->opcode == PTX_OP_MOV && instruction->source_count == 1)
        return sources[0]->bits == result->bits ? sources[0] : NULL;
    if (form->opcode == PTX_OP_CVT && !form->modifiers[0] && type_is_whole(form->types[0]) &&
        type_is_whole(form->types[1])) {
        struct ssa_value *value =
            ssa_build_resized(builder, sources[0], ptx_type_bits(form->types[1]), false);
        value = ssa_build_resized(builder, value, ptx_type_bits(form->types[0]),
                                  ptx_type_is_signed(form->types[1]));
        return ssa_build_resized(builder, value, result->bits, ptx_type_is_signed(form->types[0]));
    }
    if (!ssa_is_integer(instruction)) return NULL;
    switch (form->opcode) {
    case PTX_OP_MUL:
    case PTX_OP_MAD: return take_product_apart(builder, instruction);
    case PTX_OP_NEG:
        return ssa_build_binary(builder, PTX_OP_SUB,
                                ssa_constant(builder->function, result->bits, 0), sources[0]);
    case PTX_OP_NOT:
        return ssa_build_binary(builder, result->bits == 1 ? PTX_OP_XOR : PTX_OP_SUB,
                                ssa_constant(builder->function, result->bits, UINT64_MAX),
                                sources[0]);
    default: return NULL;
    }
}

static void keep_marks(struct ssa_function *function, struct ssa_instruction *instruction,
                       const struct ptx_instruction *flat) {
    enum ptx_class class = ptx_class_of(&flat->form);
    bool is_video = flat->form.opcode >= PTX_OP_VADD && flat->form.opcode <= PTX_OP_VSET4;
    if (!is_video && class != PTX_CLASS_ENGINE && class != PTX_CLASS_WARP) return;
    uint32_t sources = flat->source_count, count = sources + flat->result_count;
    instruction->marks = ARENA_NEW(&function->arena, struct ssa_mark, count);
    for (uint32_t i = 0; i < count; i++) {
        const struct ptx_operand *operand =
            i < sources ? &flat->sources[i] : &flat->results[i - sources];
        instruction->marks[i] = (struct ssa_mark){operand->group, operand->bits, operand->selector};
    }
}

// The values of a load, store or atomic become as wide as the memory's elements.
static void convert_instruction(struct conversion *conversion, const struct ptx_instruction *flat) {
    struct ssa_builder *builder = &conversion->builder;
    builder->position = flat->position;
    if (flat->form.opcode == PTX_OP_CUT) {
        builder->block->cut = (enum ssa_cut)flat->sources[0].value;
        return;
    }
    unsigned element = ptx_class_of(&flat->form) == PTX_CLASS_MEMORY
                           ? (unsigned)min_u64(max_u64(ptx_type_bits(flat->form.types[0]), 8), 64)
                           : 0;
    struct ssa_instruction *instruction = ssa_instruction_create(
        builder->function, flat->form, flat->result_count, flat->source_count);
    instruction->position = flat->position;
    keep_marks(builder->function, instruction, flat);
    for (uint32_t i = 0; i < flat->source_count; i++) {
        struct ssa_value *source = read_operand(conversion, &flat->sources[i]);
        instruction->sources[i] =
            element && i ? ssa_build_resized(builder, source, element, false) : source;
    }
    for (uint32_t i = 0; i < flat->result_count; i++)
        if (flat->results[i].kind == PTX_REGISTER)
            instruction->results[i] = ssa_define(builder->function, instruction,
                                                 element ? element : flat->results[i].bits);
    struct ssa_value *simpler = take_apart(builder, instruction);
    if (!simpler) ssa_append(builder, instruction);
    for (uint32_t i = 0; i < flat->result_count; i++)
        if (instruction->results[i])
            conversion->current[flat->results[i].index] =
                simpler ? simpler
                        : ssa_build_resized(builder, instruction->results[i], flat->results[i].bits,
                                            ptx_type_is_signed(flat->form.types[0]));
}

static struct bitset written_in_loop(struct conversion *conversion, uint32_t header) {
    const struct kernel *kernel = conversion->kernel;
    struct bitset written = bitset_create(&conversion->scratch, kernel->registers.count);
    for (uint32_t b = header; b <= kernel->blocks.items[header]->loop_end; b++)
        FOR_EACH_ITEM (instruction, &kernel->blocks.items[b]->instructions)
            for (uint32_t i = 0; i < instruction->result_count; i++)
                if (instruction->results[i].kind == PTX_REGISTER)
                    bitset_add(written, instruction->results[i].index);
    return written;
}

static bool leaves_its_loop(const struct kernel *kernel, const struct ssa_value *value,
                            uint32_t to) {
    if (!value->definition) return false;
    uint32_t loop = kernel->blocks.items[value->definition->block->index]->loop;
    return loop != NO_BLOCK && kernel->blocks.items[loop]->loop_end < to;
}

// Until its sources are known, a phi's number is its place among the registers that are live.
static void enter_block(struct conversion *conversion, uint32_t b) {
    const struct kernel *kernel = conversion->kernel;
    const struct basic_block *flat = kernel->blocks.items[b];
    struct ssa_builder *builder = &conversion->builder;
    struct ssa_value ***arriving = conversion->arriving[b];
    bool is_header = flat->loop_end != NO_BLOCK;
    struct bitset written = is_header ? written_in_loop(conversion, b) : (struct bitset){0};
    uint32_t count = (uint32_t)flat->predecessors.count, place = 0;
    if (!count) return;
    FOR_EACH_BIT (slot, flat->live_in) {
        uint32_t reg = kernel->slotted.items[slot];
        struct ssa_value *value = arriving[0][place];
        bool needs_phi = is_header ? bitset_has(written, reg)
                                   : !builder->block->is_stub && leaves_its_loop(kernel, value, b);
        for (uint32_t i = 1; !is_header && i < count; i++) needs_phi |= arriving[i][place] != value;
        if (needs_phi) {
            struct ssa_instruction *phi = ssa_instruction_create(
                builder->function, (struct ptx_form){.opcode = PTX_OP_PHI}, 1, count);
            phi->number = place;
            value = phi->results[0] = ssa_define(builder->function, phi, value->bits);
            ssa_append(builder, phi);
        }
        conversion->current[reg] = value;
        place++;
    }
}

static void leave_block(struct conversion *conversion, uint32_t b) {
    const struct kernel *kernel = conversion->kernel;
    const struct basic_block *flat = kernel->blocks.items[b];
    struct ssa_function *function = conversion->builder.function;
    struct ssa_block *block = conversion->builder.block;
    if (flat->terminator == END_BRANCH) {
        struct ptx_operand condition = flat->condition;
        condition.negated = false;
        block->condition = read_operand(conversion, &condition);
    }
    for (unsigned i = 0; i < block_successor_count(flat); i++) {
        uint32_t next = flat->successors[block->condition && flat->condition.negated ? !i : i];
        struct ssa_block *target = function->blocks.items[next];
        LIST_OF(struct ssa_value *) values = {0};
        FOR_EACH_BIT (slot, kernel->blocks.items[next]->live_in) {
            uint32_t reg = kernel->slotted.items[slot];
            struct ptx_operand operand = {PTX_REGISTER, kernel->registers.items[reg].bits,
                                          .index = reg};
            LIST_PUSH(&conversion->scratch, &values, read_base(conversion, operand));
        }
        conversion->arriving[next][target->predecessors.count] = values.items;
        ssa_add_edge(function, block, target);
    }
}

static void fill_phis(const struct conversion *conversion, const struct ssa_block *block) {
    FOR_EACH_INSTRUCTION (phi, block) {
        if (!ssa_is(phi, PTX_OP_PHI)) return;
        for (uint32_t i = 0; i < phi->source_count; i++)
            phi->sources[i] = conversion->arriving[block->index][i][phi->number];
        phi->number = 0;
    }
}

static bool is_stub(const struct kernel *kernel, const struct basic_block *flat) {
    const struct instruction_list *list = &flat->instructions;
    return flat->terminator == END_EXIT && flat->predecessors.count == 1 &&
           kernel->blocks.items[flat->predecessors.items[0]]->terminator == END_BRANCH &&
           (!list->count || list->items[0].form.opcode == PTX_OP_HAND_OVER);
}

struct ssa_function *ssa_from_flat(const struct kernel *kernel, struct ssa_geometry geometry) {
    struct ssa_function *function = allocate_zeroed(1, sizeof *function);
    *function = (struct ssa_function){.geometry = geometry,
                                      .has_windows = kernel->has_windows,
                                      .has_stack = kernel->has_stack,
                                      .maps_ranks = kernel->maps_ranks};
    FOR_EACH_ITEM (variable, &kernel->variables)
        function->has_shared |= variable->space == PTX_SHARED;
    struct conversion conversion = {kernel, .builder = {.function = function}};
    struct arena *scratch = &conversion.scratch;
    conversion.current = ARENA_NEW(scratch, struct ssa_value *, kernel->registers.count);
    conversion.arriving = ARENA_NEW(scratch, struct ssa_value ***, kernel->blocks.count);
    for (uint32_t b = 0; b < kernel->blocks.count; b++) {
        const struct basic_block *flat = kernel->blocks.items[b];
        struct ssa_block *block = ssa_block_create(function, flat->position);
        block->index = b;
        block->is_stub = is_stub(kernel, flat);
        conversion.arriving[b] = ARENA_NEW(scratch, struct ssa_value **, flat->predecessors.count);
        LIST_PUSH(&function->arena, &function->blocks, block);
    }
    FOR_EACH_BLOCK (block, function) {
        conversion.builder.block = block;
        enter_block(&conversion, block->index);
        FOR_EACH_ITEM (flat, &kernel->blocks.items[block->index]->instructions)
            convert_instruction(&conversion, flat);
        leave_block(&conversion, block->index);
    }
    FOR_EACH_BLOCK (block, function) fill_phis(&conversion, block);
    arena_release(scratch);
    ssa_order(function);
    ssa_sweep(function);
    return function;
}

void ssa_free(struct ssa_function *function) {
    if (!function) return;
    arena_release(&function->arena);
    free(function);
}
