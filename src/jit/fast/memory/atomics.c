// Atomic updates, a lane at a time, as engine/run/atomic.c makes them.
#include "jit/fast/gang.h"

struct updating {
    const struct gang_access *access;
    const struct ptx_form *form;
    const struct gang_value *offsets, *operands[2];
    bool has_result;
    enum { AT_ONCE, BY_LOG, BY_TOTAL } way;
    LLVMValueRef copy; // on the stack, of the one place that all lanes update; or null
};

enum { OFFSETS, FIRST_OPERAND, OLD_VALUES = FIRST_OPERAND + 2 };

static LLVMValueRef flush(const struct emitter *emitter, LLVMValueRef bits) {
    LLVMValueRef is_subnormal =
        ir_compare(emitter, LLVMIntEQ, ir_binary(emitter, LLVMAnd, bits, 0x7f800000), 0);
    return LLVMBuildSelect(emitter->builder, is_subnormal,
                           ir_binary(emitter, LLVMAnd, bits, 0x80000000), bits, "");
}

static LLVMValueRef add_as_reals(const struct emitter *emitter, LLVMValueRef a, LLVMValueRef b) {
    LLVMBuilderRef builder = emitter->builder;
    LLVMTypeRef real = ir_float(emitter, LLVMGetIntTypeWidth(LLVMTypeOf(a)));
    return LLVMBuildBitCast(builder,
                            LLVMBuildFAdd(builder, LLVMBuildBitCast(builder, a, real, ""),
                                          LLVMBuildBitCast(builder, b, real, ""), ""),
                            LLVMTypeOf(a), "");
}

// There is one NaN, and global memory's adder flushes subnormals. Neither can touch a sum of
// ordinary size.
static LLVMValueRef add_floats(const struct emitter *emitter, LLVMValueRef a, LLVMValueRef b,
                               bool flushes) {
    enum { SMALLEST_ORDINARY = 31 << 23, INFINITE = 0xff << 23 };
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef sums[2] = {add_as_reals(emitter, a, b)},
                 magnitude = ir_binary(emitter, LLVMAnd, sums[0], INT32_MAX);
    LLVMBasicBlockRef ways[2] = {LLVMGetInsertBlock(builder)};
    LLVMBasicBlockRef done = ir_if(
        emitter,
        ir_compare(emitter, LLVMIntUGT, ir_binary(emitter, LLVMSub, magnitude, SMALLEST_ORDINARY),
                   INFINITE - SMALLEST_ORDINARY),
        UNLIKELY);
    sums[1] = LLVMBuildSelect(
        builder, ir_compare(emitter, LLVMIntUGT, magnitude, INFINITE),
        ir_constant(emitter, 32, INT32_MAX),
        flushes ? flush(emitter, add_as_reals(emitter, flush(emitter, a), flush(emitter, b)))
                : sums[0],
        "");
    ways[1] = LLVMGetInsertBlock(builder);
    LLVMBuildBr(builder, done);
    ir_continue_in(emitter, done);
    LLVMValueRef sum = LLVMBuildPhi(builder, emitter->i32, "");
    LLVMAddIncoming(sum, sums, ways, 2);
    return sum;
}

static LLVMValueRef combine(const struct emitter *emitter, const struct ptx_form *form,
                            LLVMValueRef old, const LLVMValueRef *operands) {
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef operand = operands[0];
    bool is_signed = ptx_type_is_signed(form->types[0]);
    if (form->types[0] == PTX_F32)
        return add_floats(emitter, old, operand, form->space != PTX_SHARED);
    if (form->types[0] == PTX_F64) return add_as_reals(emitter, old, operand);
    if (ptx_has(form, PTX_MOD_ADD)) return LLVMBuildAdd(builder, old, operand, "");
    if (ptx_has(form, PTX_MOD_AND)) return LLVMBuildAnd(builder, old, operand, "");
    if (ptx_has(form, PTX_MOD_OR)) return LLVMBuildOr(builder, old, operand, "");
    if (ptx_has(form, PTX_MOD_XOR)) return LLVMBuildXor(builder, old, operand, "");
    if (ptx_has(form, PTX_MOD_EXCH)) return operand;
    if (ptx_has(form, PTX_MOD_CAS))
        return LLVMBuildSelect(builder, LLVMBuildICmp(builder, LLVMIntEQ, old, operand, ""),
                               operands[1], old, "");
    if (ptx_has(form, PTX_MOD_INC))
        return LLVMBuildSelect(builder, LLVMBuildICmp(builder, LLVMIntULT, old, operand, ""),
                               ir_binary(emitter, LLVMAdd, old, 1), LLVMConstNull(LLVMTypeOf(old)),
                               "");
    if (ptx_has(form, PTX_MOD_DEC)) {
        LLVMValueRef lower = ir_binary(emitter, LLVMSub, old, 1);
        return LLVMBuildSelect(builder, LLVMBuildICmp(builder, LLVMIntULT, lower, operand, ""),
                               lower, operand, "");
    }
    LLVMValueRef is_less =
        LLVMBuildICmp(builder, is_signed ? LLVMIntSLT : LLVMIntULT, old, operand, "");
    return ptx_has(form, PTX_MOD_MIN) ? LLVMBuildSelect(builder, is_less, old, operand, "")
                                      : LLVMBuildSelect(builder, is_less, operand, old, "");
}

static LLVMValueRef add_atomically(const struct emitter *emitter, LLVMValueRef place,
                                   LLVMValueRef amount) {
    return LLVMBuildAtomicRMW(emitter->builder, LLVMAtomicRMWBinOpAdd, place, amount,
                              LLVMAtomicOrderingSequentiallyConsistent, false);
}

static void make_room_in_log(const struct gang *gang) {
    struct emitter *emitter = gang->emitter;
    LLVMBasicBlockRef go_on =
        ir_if(emitter,
              ir_compare(emitter, LLVMIntUGT,
                         ir_load(emitter, emitter->i32, BLOCK_FIELD(emitter, sums.logged), 4),
                         ABI_LOGGED_SUMS - gang->threads),
              UNLIKELY);
    ir_call_seldom(emitter, offsetof(struct abi_block, helpers.replay_sums), &emitter->block_state,
                   1);
    LLVMBuildBr(emitter->builder, go_on);
    ir_continue_in(emitter, go_on);
}

static unsigned kind_of_sum(const struct ptx_form *form) {
    enum ptx_type type = form->types[0];
    return type == PTX_F32   ? ABI_SUM_F32
           : type == PTX_F64 ? ABI_SUM_F64
           : type == PTX_U64 ? ABI_SUM_U64
                             : ABI_SUM_U32;
}

// Returns the first of them.
static LLVMValueRef take_entries(struct emitter *emitter, unsigned wanted) {
    LLVMValueRef count = ir_load(emitter, emitter->i32, BLOCK_FIELD(emitter, sums.logged), 4);
    ir_store(emitter, ir_binary(emitter, LLVMAdd, count, wanted), BLOCK_FIELD(emitter, sums.logged),
             4);
    return ir_index(emitter, LAUNCH_VALUE(emitter, emitter->pointer, sums.log, 0),
                    ir_binary(emitter, LLVMMul, ir_resize(emitter, count, 64, false),
                              sizeof(struct abi_logged_sum)));
}

static void log_sum(struct emitter *emitter, unsigned kind, LLVMValueRef place,
                    LLVMValueRef amount) {
    LLVMValueRef entry = take_entries(emitter, 1);
    ir_store(emitter, ir_at(emitter, place, kind), entry, 8);
    ir_store(emitter, amount, ir_at(emitter, entry, offsetof(struct abi_logged_sum, amount)), 8);
}

static void log_every_lane(const struct gang *gang, const struct updating *updating) {
    struct emitter *emitter = gang->emitter;
    LLVMValueRef entries = take_entries(emitter, gang->threads),
                 start = LLVMBuildPtrToInt(
                     emitter->builder,
                     ir_at(emitter, updating->access->start, kind_of_sum(updating->form)),
                     emitter->i64, "");
    unsigned picks[ABI_MAX_GANG];
    for (unsigned i = 0; i < 2 * gang->lanes; i++) picks[i] = i / 2 + i % 2 * gang->lanes;
    for (unsigned part = 0; part < gang->parts; part++) {
        LLVMValueRef fields[] = {
            LLVMBuildAdd(emitter->builder, ir_splat(emitter, start, gang->lanes),
                         ir_resize(emitter, gang_part(gang, updating->offsets, part), 64, true),
                         ""),
            ir_resize(emitter, gang_part(gang, updating->operands[0], part), 64, false)};
        ir_store(emitter,
                 ir_shuffle(emitter, ir_concatenate(emitter, fields, 2), picks, 2 * gang->lanes),
                 ir_at(emitter, entries, part * gang->lanes * sizeof(struct abi_logged_sum)), 8);
    }
}

// See struct abi_late_sums.
static void add_to_total(struct emitter *emitter, LLVMValueRef place, LLVMValueRef amount) {
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef index =
        ir_binary(emitter, LLVMAnd, LLVMBuildPtrToInt(builder, place, emitter->i64, ""),
                  4 * (ABI_LATE_SUMS - 1));
    LLVMValueRef owner = ir_index(emitter, BLOCK_FIELD(emitter, sums.places),
                                  ir_binary(emitter, LLVMMul, index, 2)),
                 total = ir_index(emitter, BLOCK_FIELD(emitter, sums.amounts), index),
                 earlier = ir_load(emitter, emitter->pointer, owner, 8);
    LLVMBasicBlockRef owned =
        ir_if(emitter, LLVMBuildICmp(builder, LLVMIntNE, earlier, place, ""), SELDOM);
    LLVMValueRef due = ir_load(emitter, emitter->i32, total, 4);
    ir_store(emitter, place, owner, 8);
    LLVMBasicBlockRef settled = ir_if(emitter, ir_compare(emitter, LLVMIntNE, due, 0), EITHER_WAY);
    log_sum(emitter, ABI_SUM_U32, earlier, due);
    ir_store(emitter, LLVMConstNull(emitter->i32), total, 4);
    LLVMBuildBr(builder, settled);
    ir_continue_in(emitter, settled);
    LLVMBuildBr(builder, owned);
    ir_continue_in(emitter, owned);
    ir_store(emitter, LLVMBuildAdd(builder, ir_load(emitter, emitter->i32, total, 4), amount, ""),
             total, 4);
}

static LLVMValueRef load_atomically(const struct emitter *emitter, LLVMValueRef place,
                                    unsigned bytes, LLVMBasicBlockRef *again) {
    LLVMBuildBr(emitter->builder, *again = ir_new_block(emitter));
    ir_continue_in(emitter, *again);
    LLVMValueRef old = ir_load(emitter, ir_integer(emitter, 8 * bytes), place, bytes);
    LLVMSetOrdering(old, LLVMAtomicOrderingSequentiallyConsistent);
    return old;
}

// An update that changes nothing leaves the line in other workers' caches.
static void exchange_or_retry(const struct emitter *emitter, LLVMValueRef place, LLVMValueRef old,
                              LLVMValueRef updated, LLVMBasicBlockRef again) {
    LLVMBuilderRef builder = emitter->builder;
    LLVMBasicBlockRef done =
        ir_if(emitter, LLVMBuildICmp(builder, LLVMIntNE, updated, old, ""), EITHER_WAY);
    LLVMValueRef swap = LLVMBuildAtomicCmpXchg(builder, place, old, updated,
                                               LLVMAtomicOrderingSequentiallyConsistent,
                                               LLVMAtomicOrderingMonotonic, false);
    ir_branch(emitter, LLVMBuildExtractValue(builder, swap, 1, ""), done, again, LIKELY);
    ir_continue_in(emitter, done);
}

static bool adds_integers(const struct ptx_form *form) {
    return ptx_has(form, PTX_MOD_ADD) && !ptx_type_is_float(form->types[0]);
}

// One thread of the host runs a block, so shared memory needs nothing atomic.
static LLVMValueRef update(struct emitter *emitter, const struct updating *updating,
                           LLVMValueRef place, const LLVMValueRef *operands) {
    const struct ptx_form *form = updating->form;
    if (updating->copy || form->space == PTX_SHARED) {
        if (updating->copy) place = updating->copy;
        LLVMValueRef old = ir_load(emitter, LLVMTypeOf(operands[0]), place, 1);
        ir_store(emitter, combine(emitter, form, old, operands), place, 1);
        return old;
    }
    if (updating->way == BY_TOTAL) add_to_total(emitter, place, operands[0]);
    if (updating->way == BY_LOG) log_sum(emitter, kind_of_sum(form), place, operands[0]);
    if (updating->way != AT_ONCE) return NULL;
    if (adds_integers(form)) return add_atomically(emitter, place, operands[0]);
    if (ptx_has(form, PTX_MOD_ADD)) ir_prefetch(emitter, place, true);
    LLVMBasicBlockRef again;
    LLVMValueRef old = load_atomically(emitter, place, updating->access->bytes, &again);
    exchange_or_retry(emitter, place, old, combine(emitter, form, old, operands), again);
    return old;
}

static void update_lane(const struct gang *gang, LLVMValueRef lane, const void *context) {
    const struct updating *updating = context;
    LLVMValueRef operands[2] = {0};
    for (unsigned i = 0; i < 2 && updating->operands[i]; i++)
        operands[i] = gang_spilled_lane(gang, FIRST_OPERAND + i, updating->operands[i], lane);
    LLVMValueRef place = access_host(gang, updating->access,
                                     gang_spilled_lane(gang, OFFSETS, updating->offsets, lane), 0);
    LLVMValueRef old = update(gang->emitter, updating, place, operands);
    if (updating->has_result)
        ir_store(gang->emitter, old,
                 gang_spilled(gang, OLD_VALUES, lane, 8 * updating->access->bytes), 1);
}

static bool has_one_place(const struct gang *gang, const struct ssa_instruction *atomic) {
    return !gang_is_scalar(gang) &&
           gang_is_uniform(gang, gang_get(gang, atomic->sources[0])->place->offsets);
}

bool update_is_for_engine(const struct gang *gang, const struct ssa_instruction *atomic) {
    return !gang_is_scalar(gang) && atomic->form.space != PTX_SHARED &&
           !ptx_has(&atomic->form, PTX_MOD_WAIT) &&
           facts_are_uniform(facts_of(&gang->kernel->likely, atomic->sources[0]), SPAN_NARROWEST) &&
           !has_one_place(gang, atomic);
}

// Lanes take turns on a copy, and memory changes once.
static void update_one_place(const struct gang *gang, struct updating updating) {
    struct emitter *emitter = gang->emitter;
    LLVMValueRef place = access_host(gang, updating.access, updating.offsets->bases[0], 0), old;
    LLVMBasicBlockRef again = NULL;
    if (adds_integers(updating.form)) {
        old = update(emitter, &updating, place,
                     (LLVMValueRef[]){gang_reduce(gang, updating.form, updating.operands[0])});
        if (!updating.has_result) return;
    } else {
        old = load_atomically(emitter, place, updating.access->bytes, &again);
    }
    LLVMBuildStore(emitter->builder, old,
                   updating.copy = LLVMBuildAlloca(emitter->prologue, LLVMTypeOf(old), ""));
    gang_for_each_lane(gang, 0, update_lane, &updating);
    if (again)
        exchange_or_retry(emitter, place, old,
                          LLVMBuildLoad2(emitter->builder, LLVMTypeOf(old), updating.copy, ""),
                          again);
}

static void update_lanes(const struct gang *gang, struct updating updating) {
    const struct emitter *emitter = gang->emitter;
    if (has_one_place(gang, updating.access->instruction) &&
        (updating.way == AT_ONCE || adds_integers(updating.form))) {
        update_one_place(gang, updating);
        return;
    }
    LLVMBasicBlockRef done = ir_new_block(emitter);
    if (updating.way == BY_LOG && !gang_is_scalar(gang)) {
        LLVMBasicBlockRef some_off =
            ir_if(emitter,
                  ir_compare(emitter, LLVMIntEQ,
                             LLVMBuildNot(emitter->builder, mask_word(gang, gang->mask), ""), 0),
                  USUALLY);
        log_every_lane(gang, &updating);
        LLVMBuildBr(emitter->builder, done);
        ir_continue_in(emitter, some_off);
    }
    gang_for_each_lane(gang, 0, update_lane, &updating);
    LLVMBuildBr(emitter->builder, done);
    ir_continue_in(emitter, done);
}

static void update_late(const struct gang *gang, struct updating updating) {
    struct emitter *emitter = gang->emitter;
    struct updating scattered = updating;
    emitter->summary.has_late_sums = true;
    updating.way = kind_of_sum(updating.form) == ABI_SUM_U32 ? BY_TOTAL : BY_LOG;
    scattered.way = emitter->summary.has_direct_atomics ? AT_ONCE : BY_LOG;
    make_room_in_log(gang);
    LLVMBasicBlockRef done = ir_new_block(emitter);
    if (scattered.way != updating.way) {
        LLVMValueRef are_scattered =
            ir_load(emitter, ir_integer(emitter, 8), BLOCK_FIELD(emitter, sums.are_scattered), 1);
        LLVMBasicBlockRef otherwise =
            ir_if(emitter, ir_compare(emitter, LLVMIntNE, are_scattered, 0), EITHER_WAY);
        update_lanes(gang, scattered);
        LLVMBuildBr(emitter->builder, done);
        ir_continue_in(emitter, otherwise);
    }
    update_lanes(gang, updating);
    LLVMBuildBr(emitter->builder, done);
    ir_continue_in(emitter, done);
}

const struct gang_value *gang_update(const struct gang *gang, const struct gang_access *access) {
    struct emitter *emitter = gang->emitter;
    const struct ssa_instruction *atomic = access->instruction;
    struct updating updating = {access, &atomic->form, access->offsets,
                                .has_result = ssa_result(atomic) != NULL};
    if (!has_one_place(gang, atomic))
        gang_spill(gang, OFFSETS, updating.offsets = access_scattered(gang, access));
    for (uint32_t i = 0; i + 1 < atomic->source_count && i < 2; i++)
        gang_spill(gang, FIRST_OPERAND + i,
                   updating.operands[i] = gang_get(gang, atomic->sources[i + 1]));
    (ptx_has(&atomic->form, PTX_MOD_WAIT) ? update_late : update_lanes)(gang, updating);
    if (!updating.has_result) return NULL;
    unsigned bits = 8 * access->bytes;
    LLVMTypeRef type = ir_integer(emitter, bits);
    if (gang_is_scalar(gang))
        return gang_uniform(
            gang, ir_load(emitter, type,
                          gang_spilled(gang, OLD_VALUES, LLVMConstNull(emitter->i64), bits), 1));
    struct gang_value *old = gang_value_create(gang, bits, 0, 0);
    for (unsigned part = 0; part < gang->parts; part++)
        old->parts[part] = ir_load(
            emitter, LLVMVectorType(type, gang->lanes),
            gang_spilled(gang, OLD_VALUES, ir_constant(emitter, 64, part * gang->lanes), bits), 1);
    return old;
}
