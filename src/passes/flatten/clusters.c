// Lowers what PTX says of clusters: their special registers, ranks in addresses, and their barrier.
#include "ir/windows.h"
#include "passes/flatten/flatten.h"

static struct ptx_operand special(struct builder *builder, enum ptx_special which) {
    struct ptx_operand value = kernel_add_register(builder->kernel, 32);
    build_move(builder, value,
               (struct ptx_operand){.kind = PTX_SPECIAL, .bits = 32, .index = which}, false);
    return value;
}

static struct ptx_operand by_cluster(struct builder *builder, enum ptx_opcode operation,
                                     enum ptx_special x, unsigned axis) {
    struct ptx_operand blocks = special(builder, x + axis);
    return build_value(builder, operation, blocks,
                       special(builder, PTX_SPECIAL_CLUSTER_NCTAID_X + axis));
}

static struct ptx_operand own_rank(struct builder *builder) {
    struct ptx_operand rank = by_cluster(builder, PTX_OP_REM, PTX_SPECIAL_CTAID_X, 2);
    for (unsigned axis = 2; axis-- > 0;) {
        struct ptx_operand sources[] = {rank, special(builder, PTX_SPECIAL_CLUSTER_NCTAID_X + axis),
                                        by_cluster(builder, PTX_OP_REM, PTX_SPECIAL_CTAID_X, axis)};
        rank = kernel_add_register(builder->kernel, 32);
        build_instruction(
            builder,
            (struct ptx_form){.opcode = PTX_OP_MAD, .types = {PTX_U32}, .modifiers = {PTX_MOD_LO}},
            &rank, 1, sources, COUNT_OF(sources));
    }
    return rank;
}

// What depends on the block is computed from %ctaid, so that every analysis sees the dependence.
void flatten_cluster_special(struct flattener *flattener, struct ptx_operand *operand) {
    struct builder *builder = &flattener->builder;
    unsigned which = operand->index, axis = (which - PTX_SPECIAL_TID_X) % 3;
    struct ptx_operand value;
    if (which - axis == PTX_SPECIAL_CLUSTERID_X)
        value = by_cluster(builder, PTX_OP_DIV, PTX_SPECIAL_CTAID_X, axis);
    else if (which - axis == PTX_SPECIAL_NCLUSTERID_X)
        value = by_cluster(builder, PTX_OP_DIV, PTX_SPECIAL_NCTAID_X, axis);
    else if (which - axis == PTX_SPECIAL_CLUSTER_CTAID_X)
        value = by_cluster(builder, PTX_OP_REM, PTX_SPECIAL_CTAID_X, axis);
    else if (which == PTX_SPECIAL_CLUSTER_CTARANK)
        value = own_rank(builder);
    else
        return;
    value = build_resized(builder, value, operand->bits);
    value.group = operand->group;
    *operand = value;
}

void flatten_find_own_base(struct flattener *flattener) {
    build_binary(&flattener->builder, PTX_OP_SHL, flattener->own_base,
                 own_rank(&flattener->builder), immediate_operand(32, RANK_SHIFT));
}

struct ptx_operand flatten_own_base(struct flattener *flattener, unsigned bits) {
    return flattener->kernel->maps_ranks
               ? build_resized(&flattener->builder, flattener->own_base, bits)
               : immediate_operand(bits, 0);
}

static struct ptx_operand with_rank(struct builder *builder, struct ptx_operand address,
                                    struct ptx_operand rank_bits) {
    uint64_t field = WINDOW_BYTES - RANK_BYTES;
    rank_bits = build_value(builder, PTX_OP_AND, build_resized(builder, rank_bits, address.bits),
                            immediate_operand(address.bits, field));
    address = build_value(builder, PTX_OP_AND, address, immediate_operand(address.bits, ~field));
    return build_value(builder, PTX_OP_OR, address, rank_bits);
}

void flatten_take_own_rank(struct flattener *flattener, struct ptx_instruction *access) {
    struct builder *builder = &flattener->builder;
    struct ptx_operand *written = &access->sources[0], address = *written;
    address.value = 0;
    if (access->form.space == PTX_SHARED) {
        written->index =
            build_value(builder, PTX_OP_SUB, address, flatten_own_base(flattener, address.bits))
                .index;
    } else if (access->form.space == PTX_GENERIC && address.bits == 64) {
        struct ptx_operand inside =
            build_value(builder, PTX_OP_SUB, address, immediate_operand(64, window_of(PTX_SHARED)));
        struct ptx_operand sources[] = {
            with_rank(builder, address,
                      build_value(builder, PTX_OP_SUB, address, flatten_own_base(flattener, 64))),
            address,
            build_compare(builder, PTX_MOD_LO, inside, immediate_operand(64, WINDOW_BYTES))};
        address = kernel_add_register(flattener->kernel, 64);
        build_instruction(builder, (struct ptx_form){.opcode = PTX_OP_SELP, .types = {PTX_B64}},
                          &address, 1, sources, 3);
        written->index = address.index;
    }
}

void flatten_rank_instruction(struct flattener *flattener,
                              const struct ptx_instruction *instruction) {
    struct builder *builder = &flattener->builder;
    struct ptx_operand address = instruction->sources[0], shift = immediate_operand(32, RANK_SHIFT);
    struct ptx_operand value =
        instruction->form.opcode == PTX_OP_MAPA
            ? with_rank(builder, address,
                        build_value(builder, PTX_OP_SHL, instruction->sources[1], shift))
            : build_value(builder, PTX_OP_SHR, build_resized(builder, address, 32), shift);
    build_move(builder, instruction->results[0], value, false);
}

// A wait is a loop that polls, as at an mbarrier, so the engine goes on to the other blocks.
void flatten_cluster_barrier(struct flattener *flattener, struct ptx_form written) {
    struct kernel *kernel = flattener->kernel;
    struct ptx_form form = {.opcode = PTX_OP_CLUSTER_ARRIVE};
    if (ptx_has(&written, PTX_MOD_ARRIVE)) {
        form.modifiers[0] = ptx_has(&written, PTX_MOD_RELAXED) ? PTX_MOD_RELAXED : PTX_MOD_NONE;
        build_instruction(&flattener->builder, form, NULL, 0, NULL, 0);
        return;
    }
    uint32_t loop = kernel_add_block(kernel), after = kernel_add_block(kernel);
    struct ptx_operand opened = kernel_add_register(kernel, 1);
    flatten_jump(flattener, loop, loop);
    form.opcode = PTX_OP_CLUSTER_TEST;
    build_instruction(&flattener->builder, form, &opened, 1, NULL, 0);
    block_branch(flatten_block(flattener, loop), opened, after, loop);
    flatten_enter_block(flattener, after);
}
