// Accesses whose addresses may differ in any way between lanes: usually `start + scale * index`.
//
// The fast tier makes these itself: it turns the range of safe memory into a range of indices,
// and tests the lanes together.
#include "jit/memory/memory.h"

struct gather {
    struct emitter *emitter;
    const struct operation *operation;
    const struct abi_site *site;
    unsigned size; // of all of a lane's elements
    struct lane_addresses lanes;
    LLVMValueRef on[MAX_PARTS];
};

// Index 0 is safe, so it stands in for them.
static void zero_lanes_that_are_off(struct gather *gather) {
    const struct emitter *emitter = gather->emitter;
    for (unsigned p = 0; !emitter->converged && p < emitter->part_count; p++)
        gather->lanes.indices[p] =
            LLVMBuildSelect(emitter->builder, gather->on[p], gather->lanes.indices[p],
                            LLVMConstNull(LLVMTypeOf(gather->lanes.indices[p])), "");
}

// Of shared or local memory, whose addresses are the indices.
static void guard_window(struct gather *gather, LLVMValueRef limit) {
    struct emitter *emitter = gather->emitter;
    zero_lanes_that_are_off(gather);

    LLVMValueRef last =
        ir_splat(emitter, ir_binary(emitter, LLVMSub, limit, gather->size), emitter->vectors.width);
    LLVMValueRef outside =
        LLVMBuildICmp(emitter->builder, LLVMIntUGT,
                      parts_combine(emitter, "llvm.umax", gather->lanes.indices), last, "");
    LLVMValueRef odd = ir_binary(
        emitter, LLVMAnd, parts_combine(emitter, NULL, gather->lanes.indices), gather->size - 1);
    emit_guard(emitter,
               parts_none(emitter, LLVMBuildOr(emitter->builder, outside,
                                               ir_compare(emitter, LLVMIntNE, odd, 0), "")));
}

static void guard_shared(struct gather *gather) {
    struct emitter *emitter = gather->emitter;
    guard_window(gather, LAUNCH_VALUE(emitter, emitter->i32, shared_bytes, 0));
    gather->lanes.host = LAUNCH_VALUE(emitter, emitter->pointer, shared, 0);
}

// The indices become what abi_local_offset gives.
static void guard_local(struct gather *gather) {
    struct emitter *emitter = gather->emitter;
    unsigned width = emitter->vectors.width;
    guard_window(gather, LAUNCH_VALUE(emitter, emitter->i32, local_bytes, 0));
    gather->lanes.host = ir_load_fixed(emitter, emitter->pointer, WARP_FIELD(emitter, local));
    for (unsigned p = 0; p < emitter->part_count; p++) {
        LLVMValueRef address = gather->lanes.indices[p];
        LLVMValueRef word = ir_binary(
            emitter, LLVMMul, ir_binary(emitter, LLVMAnd, address, ~UINT64_C(3)), WARP_SIZE);
        LLVMValueRef within =
            LLVMBuildOr(emitter->builder, ir_binary(emitter, LLVMAnd, address, 3),
                        ir_steps(emitter, 32, width, 4 * p * width, 4, width), "");
        gather->lanes.indices[p] = LLVMBuildOr(emitter->builder, word, within, "");
    }
}

static bool is_machine_scale(int64_t scale) {
    return scale == 1 || scale == 2 || scale == 4 || scale == 8;
}

// How many indices fit in a stretch of memory, in each lane.
static LLVMValueRef indices_in(const struct gather *gather, LLVMValueRef bytes) {
    const struct emitter *emitter = gather->emitter;
    uint64_t most = is_machine_scale(gather->lanes.scale)
                        ? INT32_MAX
                        : INT32_MAX / (uint64_t)gather->lanes.scale;
    LLVMTypeRef type = emitter->i64;
    LLVMValueRef count = ir_intrinsic(
        emitter, "llvm.umin", &type, 1,
        (LLVMValueRef[]){ir_binary(emitter, LLVMUDiv, bytes, (uint64_t)gather->lanes.scale),
                         ir_constant(emitter, 64, most)},
        2);
    return ir_splat(emitter, ir_resize(emitter, count, 32, false), emitter->vectors.width);
}

static void guard_global(struct gather *gather, const struct address_terms *terms) {
    struct emitter *emitter = gather->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef host = range_translate(emitter, terms->start);
    LLVMValueRef before =
        LLVMBuildSub(builder, host, LAUNCH_VALUE(emitter, emitter->i64, global.start, 0), "");
    LLVMValueRef length = LAUNCH_VALUE(emitter, emitter->i64, global.length, 0);
    emit_guard(emitter,
               LLVMBuildAnd(builder, LLVMBuildICmp(builder, LLVMIntULT, before, length, ""),
                            ir_compare(emitter, LLVMIntEQ,
                                       ir_binary(emitter, LLVMAnd, host, gather->size - 1), 0),
                            ""));
    zero_lanes_that_are_off(gather);
    LLVMValueRef last = indices_in(gather, LLVMBuildSub(builder, length, before, ""));
    LLVMValueRef outside = LLVMBuildICmp(
        builder, terms->is_signed ? LLVMIntSGT : LLVMIntUGT,
        parts_combine(emitter, terms->is_signed ? "llvm.smax" : "llvm.umax", gather->lanes.indices),
        last, "");
    if (terms->is_signed) {
        LLVMValueRef first = LLVMBuildNeg(builder, indices_in(gather, before), "");
        LLVMValueRef below =
            LLVMBuildICmp(builder, LLVMIntSLT,
                          parts_combine(emitter, "llvm.smin", gather->lanes.indices), first, "");
        outside = LLVMBuildOr(builder, outside, below, "");
    }
    emit_guard(emitter, parts_none(emitter, outside));
    gather->lanes.host = LLVMBuildIntToPtr(builder, host, emitter->pointer, "");
    if (is_machine_scale(gather->lanes.scale)) return;
    for (unsigned p = 0; p < emitter->part_count; p++)
        gather->lanes.indices[p] =
            ir_binary(emitter, LLVMMul, gather->lanes.indices[p], (uint64_t)gather->lanes.scale);
    gather->lanes.scale = 1;
}

// For addresses of no known form. Their indices count bytes from the start of the range.
static void guard_addresses(struct gather *gather) {
    struct emitter *emitter = gather->emitter;
    LLVMBuilderRef builder = emitter->builder;
    unsigned width = emitter->vectors.width;
    LLVMValueRef start = LAUNCH_VALUE(emitter, emitter->i64, global.start, 0);
    LLVMValueRef length =
        ir_splat(emitter, LAUNCH_VALUE(emitter, emitter->i64, global.length, 0), width);
    LLVMValueRef room[MAX_PARTS] = {0};
    for (unsigned p = 0; p < emitter->part_count; p++) {
        LLVMValueRef host = range_translate(emitter, gather->lanes.indices[p]);
        gather->lanes.indices[p] = LLVMBuildSub(builder, host, ir_splat(emitter, start, width), "");
    }
    zero_lanes_that_are_off(gather);
    for (unsigned p = 0; p < emitter->part_count; p++)
        room[p] = LLVMBuildSub(builder, length, gather->lanes.indices[p], "");
    uint64_t sign = UINT64_C(1) << 63;
    LLVMValueRef wrong =
        LLVMBuildOr(builder,
                    ir_binary(emitter, LLVMAnd, parts_combine(emitter, NULL, gather->lanes.indices),
                              sign | (gather->size - 1)),
                    ir_binary(emitter, LLVMAnd, parts_combine(emitter, NULL, room), sign), "");
    emit_guard(emitter, parts_none(emitter, ir_compare(emitter, LLVMIntNE, wrong, 0)));
    gather->lanes.host = LLVMBuildIntToPtr(builder, start, emitter->pointer, "");
}

static LLVMValueRef host_at(const struct gather *gather, LLVMValueRef index, unsigned element) {
    uint64_t offset = element * gather->site->element_bytes;
    if (gather->site->form.space == PTX_LOCAL) offset = abi_local_offset(offset, 0);
    return lane_host(gather->emitter, &gather->lanes, index, (int64_t)offset);
}

static LLVMValueRef lane_place(const struct emitter *emitter, unsigned operand, LLVMValueRef lane,
                               unsigned bits) {
    LLVMValueRef lanes =
        ir_at(emitter, emitter->operands, (int64_t)(operand * sizeof(union abi_lanes)));
    return ir_index(emitter, lanes, ir_binary(emitter, LLVMMul, lane, bits == 64 ? 8 : 4));
}

static void move_lane(const struct gather *gather, LLVMValueRef lane) {
    const struct emitter *emitter = gather->emitter;
    enum ptx_opcode opcode = gather->site->form.opcode;
    unsigned bytes = gather->site->element_bytes;
    LLVMTypeRef type = ir_integer(emitter, bytes * 8);
    LLVMValueRef index = ir_load(emitter, ir_integer(emitter, gather->lanes.index_bits),
                                 lane_place(emitter, 0, lane, gather->lanes.index_bits), 4);
    for (unsigned i = 0; i < gather->site->element_count; i++) {
        LLVMValueRef own = lane_place(emitter, 1 + i, lane, bytes * 8),
                     host = host_at(gather, index, i);
        LLVMValueRef value = ir_load(emitter, type, opcode == PTX_OP_LD ? host : own, bytes);
        if (opcode != PTX_OP_LD && opcode != PTX_OP_ST)
            value = LLVMBuildAdd(emitter->builder, value, ir_load(emitter, type, host, bytes), "");
        ir_store(emitter, value, opcode == PTX_OP_LD ? own : host, bytes);
    }
}

// A loop over the lanes that are on: over a few at a time, when that is all of them.
static void move_lanes(const struct gather *gather) {
    enum { UNROLLED = 4 };
    struct emitter *emitter = gather->emitter;
    LLVMBuilderRef builder = emitter->builder;
    struct value *indices = value_create(emitter, VARYING_SHAPE, gather->lanes.index_bits);
    memcpy(indices->parts, gather->lanes.indices, sizeof indices->parts);
    site_store_operand(emitter, 0, indices, gather->lanes.index_bits);
    for (unsigned i = 1; i < gather->site->source_count; i++)
        site_store_operand(emitter, i, gather->operation->sources[i],
                           gather->site->element_bytes * 8U);
    LLVMBasicBlockRef before = LLVMGetInsertBlock(builder), loop = ir_new_block(emitter),
                      done = ir_new_block(emitter);
    LLVMValueRef start = emitter->converged ? LLVMConstNull(emitter->i64)
                                            : ir_resize(emitter, emitter->mask, 64, false),
                 next;
    LLVMBuildBr(builder, loop);
    ir_continue_in(emitter, loop);
    LLVMValueRef state = LLVMBuildPhi(builder, emitter->i64, "");
    LLVMAddIncoming(state, &start, &before, 1);
    if (emitter->converged) {
        for (unsigned i = 0; i < UNROLLED; i++)
            move_lane(gather, ir_binary(emitter, LLVMXor, ir_binary(emitter, LLVMAdd, state, i),
                                        abi_store_order(gather->size)));
        next = ir_binary(emitter, LLVMAdd, state, UNROLLED);
    } else {
        move_lane(gather, ir_next_storing_lane(emitter, state, gather->size, &next));
    }
    ir_add_incoming(emitter, state, next);
    ir_branch(emitter, ir_compare(emitter, LLVMIntEQ, next, emitter->converged ? WARP_SIZE : 0),
              done, loop, SELDOM);
    ir_continue_in(emitter, done);
}

// A gather costs the same however few lanes are on, and twice as much with 64-bit indices.
static void emit_loads(const struct gather *gather) {
    struct emitter *emitter = gather->emitter;
    const struct ptx_instruction *load = gather->operation->instruction;
    if (emitter->converged || gather->lanes.index_bits < 64) {
        load_by_lanes(emitter, load, gather->site, &gather->lanes);
        return;
    }
    move_lanes(gather);
    for (unsigned i = 0; i < gather->site->element_count; i++)
        access_write_result(
            emitter, load, i,
            site_load_operand(emitter, 1 + i, VARYING_SHAPE, gather->site->element_bytes * 8U));
}

static void emit_stores(const struct gather *gather) {
    struct emitter *emitter = gather->emitter;
    if (gather->site->form.opcode != PTX_OP_ST ||
        !lanes_may_be_contiguous(emitter, &gather->lanes, gather->site)) {
        move_lanes(gather);
        return;
    }
    LLVMValueRef parts[MAX_PARTS];
    value_parts(emitter, gather->operation->sources[1], parts);
    LLVMBasicBlockRef scattered =
                          ir_if(emitter, lanes_lie_apart(emitter, &gather->lanes, gather->size),
                                EITHER_WAY),
                      done = ir_new_block(emitter);
    for (unsigned i = 0; i < emitter->part_count; i++) {
        unsigned p = i ^ abi_store_order(gather->size) / emitter->vectors.width;
        ir_store(emitter, ir_resize(emitter, parts[p], gather->size * 8, false),
                 host_at(gather, lanes_first_index(emitter, &gather->lanes, p), 0), gather->size);
    }
    LLVMBuildBr(emitter->builder, done);
    ir_continue_in(emitter, scattered);
    move_lanes(gather);
    LLVMBuildBr(emitter->builder, done);
    ir_continue_in(emitter, done);
}

// One thread of the host runs a block, so counting in shared memory needs nothing atomic.
static bool is_shared_count(const struct abi_site *site) {
    return site->form.space == PTX_SHARED && !site->result_used &&
           ptx_has(&site->form, PTX_MOD_ADD) && !ptx_type_is_float(site->form.types[0]);
}

static bool can_gather(const struct emitter *emitter, const struct operation *operation,
                       const struct abi_site *site) {
    const struct ptx_form *form = &site->form;
    bool global = form->space == PTX_GLOBAL || form->space == PTX_CONST ||
                  (form->space == PTX_GENERIC && !emitter->kernel->has_windows);
    if (!emitter_is_fast(emitter) || !emitter->vectors.cpu.avx2) return false;
    if (form->opcode == PTX_OP_LD ? operation->shape.kind != SHAPE_VARYING
                                  : form->opcode != PTX_OP_ST && !is_shared_count(site))
        return false;
    if (form->space == PTX_LOCAL)
        return site->element_bytes <= 4 &&
               emitter->kernel->local_bytes >= site->element_bytes * site->element_count;
    return (global && !site->strong) || form->space == PTX_SHARED;
}

static void guard_lanes(struct gather *gather, const struct address_terms *terms) {
    const struct emitter *emitter = gather->emitter;
    const struct value *address = gather->operation->sources[0];
    enum ptx_space space = gather->site->form.space;
    bool indexed = !window_of(space) && terms->index->bits == 32 &&
                   terms->scale % gather->size == 0 && address->bits == 64;
    gather->lanes.index_bits = window_of(space) || indexed ? 32 : 64;
    gather->lanes.scale = indexed ? terms->scale : 1;
    gather->lanes.may_be_regular = emitter->converged && address->shape.kind == SHAPE_VARYING;
    value_parts(emitter, indexed ? terms->index : address, gather->lanes.indices);
    for (unsigned p = 0; p < emitter->part_count; p++)
        gather->lanes.indices[p] =
            ir_resize(emitter, gather->lanes.indices[p], gather->lanes.index_bits, false);
    if (space == PTX_LOCAL)
        guard_local(gather);
    else if (space == PTX_SHARED)
        guard_shared(gather);
    else if (indexed)
        guard_global(gather, terms);
    else
        guard_addresses(gather);
}

// False if that needs a guard, and it is too late in the block for one.
static bool find_lanes(struct gather *gather, const struct address_terms *terms) {
    struct emitter *emitter = gather->emitter;
    struct tested_base tested =
        tested_describe(emitter, gather->operation, gather->site->form.space, gather->size, true);
    if (tested_reuse(emitter, &tested)) {
        gather->lanes = tested.lanes;
        gather->lanes.host = tested.hosts[0];
        return true;
    }
    if (emitter->has_effect) return false;
    guard_lanes(gather, terms);
    tested.hosts[0] = gather->lanes.host;
    tested.lanes = gather->lanes;
    LIST_PUSH(&emitter->arena, &emitter->tested, tested);
    return true;
}

bool emit_gather(struct emitter *emitter, const struct operation *operation,
                 const struct abi_site *site, const struct address_terms *terms) {
    if (!can_gather(emitter, operation, site)) return false;
    if (load_from_neighbours(emitter, operation->instruction)) return true;
    struct gather gather = {.emitter = emitter,
                            .operation = operation,
                            .site = site,
                            .size = site->element_bytes * site->element_count};
    mask_parts(emitter, emitter->mask, gather.on);
    if (!find_lanes(&gather, terms)) return false;
    if (emitter->converged)
        describe_remark(emitter, ABI_SCATTERED_ACCESS, operation->instruction->position);

    (site->form.opcode == PTX_OP_LD ? emit_loads : emit_stores)(&gather);
    return true;
}
